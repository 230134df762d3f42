#include "format/tensor_rows.h"

enum { READ_AHEAD = 2048, RAGGED_READ = 32 };

static const char OPENING[] = "array(";

uint64_t td_gap_rows(const struct td_tensor_text *self, size_t axis, bool with_dots)
{
    uint64_t blanks = self->shape.rank - axis - 2;
    return with_dots ? 2 * blanks + 1 : blanks;
}

static uint64_t true_index(const struct td_tensor_text *self, size_t axis, uint64_t shown)
{
    return self->elided[axis] && shown >= TD_EDGE ? self->base.tensor->shape.dims[axis] - 2 * TD_EDGE + shown : shown;
}

static bool read_value(const struct td_tensor_text *self, uint64_t ordinal, bool in_order, struct td_memo *memo,
                       struct td_value *value, struct td_error *err)
{
    size_t size = self->shown->dtype->size;
    if (ordinal - memo->first_value >= memo->values.length / size) {
        size_t wanted = in_order ? READ_AHEAD : self->words_in_row ? self->words_in_row : RAGGED_READ;
        size_t count = TD_MIN(wanted, self->shown->count - ordinal);
        memo->first_value = ordinal;
        memo->values.length = 0;
        if (!td_tensor_read(self->shown, ordinal, count, td_buffer_extend(&memo->values, count * size), err)) {
            memo->values.length = 0;
            return false;
        }
    }
    *value = td_decode(self->shown->dtype, memo->values.data + (ordinal - memo->first_value) * size);
    return true;
}

/* One word, ready to be added if it fits. */
struct word {
    struct td_word number;
    struct td_buffer string;
    const char *text;
    size_t length, columns;
    unsigned style;
};

static bool make_string(const struct td_tensor_text *self, uint64_t ordinal, struct word *word, struct td_error *err)
{
    size_t width = self->cells.width;
    if (!td_element_text(self->shown, ordinal, width ? width : TD_LONGEST_STRING, &word->string, err))
        return false;
    if (width) {
        struct td_line fitted = { 0 };
        td_line_fit(&fitted, TD_PLAIN, word->string.data, width, NULL);
        td_line_pad(&fitted, width);
        td_buffer_free(&word->string);
        word->string = fitted.text;
    }
    word->text = word->string.data;
    word->length = word->string.length;
    word->columns = width ? width : td_text_characters(word->text, word->length);
    return true;
}

static bool make_element(const struct td_tensor_text *self, uint64_t ordinal, bool in_order, struct td_memo *memo,
                         struct word *word, struct td_error *err)
{
    struct td_value value;
    word->style = TD_PLAIN;
    if (self->shown->dtype->kind == TD_STRING)
        return make_string(self, ordinal, word, err);
    if (!read_value(self, ordinal, in_order, memo, &value, err))
        return false;
    word->number = td_cell_text(&self->cells, value);
    word->text = word->number.text;
    word->length = word->columns = word->number.length;
    word->style =
        td_value_style(value) | (td_intervals_hold(self->marked, self->marked_count, value.real) ? TD_MARKED : 0);
    return true;
}

static void add_element(struct td_line *line, const struct word *word, uint64_t flat)
{
    size_t begin = line->text.length;
    td_buffer_add(&line->text, word->text, word->length);
    td_line_mark_cell(line, begin, flat);
    if (word->style)
        TD_PUSH(line->segments,
                (struct td_segment){ TD_LAST(line->cells).begin, TD_LAST(line->cells).end, word->style, -1 });
}

static bool add_words(const struct td_tensor_text *self, struct td_row_start *at, uint64_t first_flat, bool in_order,
                      struct td_line *line, struct td_error *err)
{
    size_t last = self->shape.rank - 1, column = line->text.length;
    struct word word = { .length = 0 };
    bool ok = true;
    for (bool first = true; ok && at->word < self->words; at->word++, first = false) {
        bool dots = self->elided[last] && at->word == TD_EDGE;
        uint64_t shown = at->word - (self->elided[last] && at->word > TD_EDGE);
        size_t known_width = dots ? strlen("...") : self->cells.width;
        if (!first && column + 2 + known_width > self->room)
            break;
        ok = dots || make_element(self, at->vector * self->shape.dims[last] + shown, in_order, &line->memo, &word, err);
        column += (first ? 0 : 2) + (dots ? known_width : word.columns);
        if (!ok || (!first && column > self->room))
            break;
        td_buffer_add(&line->text, ", ", first ? 0 : 2);
        if (dots)
            td_line_put(line, TD_DIM, "...");
        else
            add_element(line, &word, first_flat + true_index(self, last, shown));
    }
    td_buffer_free(&word.string);
    return ok;
}

static void add_ending(const struct td_tensor_text *self, struct td_line *line)
{
    td_buffer_puts(&line->text, !self->ending ? ")" : self->ending_wraps ? "," : ", ");
    if (self->ending && !self->ending_wraps)
        td_buffer_puts(&line->text, self->ending);
}

static bool write_vector_row(const struct td_tensor_text *self, struct td_row_start *at, bool in_order,
                             struct td_line *line, struct td_error *err)
{
    const struct td_shape *shape = &self->base.tensor->shape;
    size_t rank = shape->rank, opened = rank > 0, closed = opened;
    uint64_t index[TD_MAX_RANK];
    td_shape_unravel(&self->shape, at->vector * self->shape.dims[self->shape.rank - 1], index);
    while (opened < rank && index[rank - 1 - opened] == 0)
        opened++;
    while (closed < rank && index[rank - 1 - closed] == self->shape.dims[rank - 1 - closed] - 1)
        closed++;
    if (!at->word && !at->vector) {
        td_buffer_puts(&line->text, OPENING);
    } else if (!at->word) {
        size_t axis = rank - 1 - opened;
        bool with_dots = self->elided[axis] && index[axis] == TD_EDGE;
        if (at->gap < td_gap_rows(self, axis, with_dots)) {
            if (at->gap++ == td_gap_rows(self, axis, false))
                td_line_printf(line, TD_DIM, "%*s...,", (int)(strlen(OPENING) + axis + 1), "");
            return true;
        }
    }
    opened = at->word ? 0 : opened;
    td_buffer_fill(&line->text, ' ', strlen(OPENING) + rank - opened - line->text.length);
    td_buffer_fill(&line->text, '[', opened);
    for (size_t axis = 0; axis < rank; axis++)
        index[axis] = true_index(self, axis, index[axis]);
    if (!add_words(self, at, td_shape_ravel(shape, index), in_order, line, err))
        return false;
    if (at->word == self->words) {
        td_buffer_fill(&line->text, ']', closed);
        *at = (struct td_row_start){ .vector = at->vector + 1 };
    }
    if (at->vector < self->vectors)
        td_buffer_putc(&line->text, ',');
    else
        add_ending(self, line);
    return true;
}

bool td_write_row(const struct td_tensor_text *self, struct td_row_start *at, bool in_order, struct td_line *line,
                  struct td_error *err)
{
    if (line->memo.text_serial != self->serial) {
        line->memo.text_serial = self->serial;
        line->memo.row = UINT64_MAX;
        line->memo.values.length = 0;
    }
    if (at->vector == self->vectors) {
        td_buffer_printf(&line->text, "%*s%s", (int)strlen(OPENING), "", self->ending);
        return true;
    }
    if (self->words)
        return write_vector_row(self, at, in_order, line, err);
    td_buffer_printf(&line->text, "%s[]", OPENING);
    add_ending(self, line);
    at->vector++;
    return true;
}
