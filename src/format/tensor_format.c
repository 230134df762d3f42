/* Which row holds what: by arithmetic where cells have one width, and by a sparse index where they are ragged. */
#include "format/tensor_format.h"

#include "core/base/bisect.h"
#include "core/base/job.h"
#include "core/base/text.h"
#include "format/tensor_rows.h"

enum { MOST_MARKS = 1 << 17 };

static bool is_elided_at(uint64_t index, uint64_t length)
{
    return index >= TD_EDGE && index + TD_EDGE < length;
}

bool td_element_is_elided(const struct td_shape *shape, uint64_t flat)
{
    for (size_t axis = shape->rank; axis--; flat /= shape->dims[axis])
        if (is_elided_at(flat % shape->dims[axis], shape->dims[axis]))
            return true;
    return false;
}

/* An elided axis becomes two: one that picks the end, and one that runs along it. */
static struct td_tensor *shown_part(const struct td_tensor *tensor, const bool *elided)
{
    struct td_tensor *view = td_tensor_view(tensor);
    view->shape.rank = 0;
    view->count = 1;
    for (size_t axis = 0; axis < tensor->shape.rank; axis++) {
        uint64_t length = tensor->shape.dims[axis];
        if (elided[axis]) {
            view->strides[view->shape.rank] = tensor->strides[axis] * (int64_t)(length - TD_EDGE);
            view->count *= view->shape.dims[view->shape.rank++] = 2;
            length = TD_EDGE;
        }
        if (length != 1) {
            view->strides[view->shape.rank] = tensor->strides[axis];
            view->count *= view->shape.dims[view->shape.rank++] = length;
        }
    }
    return view;
}

static uint64_t rows_before(const struct td_tensor_text *self, size_t axis, uint64_t index)
{
    uint64_t gap = td_gap_rows(self, axis, false);
    return index * (self->block_rows[axis + 1] + gap) + (self->elided[axis] && index >= TD_EDGE ? gap + 1 : 0);
}

static void count_even_rows(struct td_tensor_text *self)
{
    size_t last = self->shape.rank - 1, indent = strlen("array(") + self->base.tensor->shape.rank;
    self->words_in_row = TD_MAX(1, (TD_MAX(self->room, indent) - indent + 2) / (self->cells.width + 2));
    uint64_t rows = self->elided[last] ? 0 : TD_MAX(1, TD_CEIL_DIV(self->words, self->words_in_row));
    for (size_t word = 0, column = SIZE_MAX / 2; self->elided[last] && word < self->words; word++) {
        size_t width = word == TD_EDGE ? strlen("...") : self->cells.width;
        column += 2 + width;
        if (column > self->room) {
            self->elided_row_starts[rows++] = word;
            column = indent + width;
        }
    }
    self->block_rows[last] = rows;
    for (size_t axis = last; axis--;)
        self->block_rows[axis] = rows_before(self, axis, self->shape.dims[axis]) - td_gap_rows(self, axis, false);
    self->base.rows = self->block_rows[0];
}

static struct td_row_start even_row_start(const struct td_tensor_text *self, uint64_t row)
{
    size_t last = self->shape.rank - 1;
    struct td_row_start at = { .gap = UINT64_MAX }; /* any gap before the vector has been passed */
    if (row == self->block_rows[0])
        return (struct td_row_start){ .vector = self->vectors };
    for (size_t axis = 0; axis < last; axis++) {
        uint64_t period = rows_before(self, axis, 1), index = row / period;
        while (rows_before(self, axis, index) > row) /* the "..." and its blanks push later blocks down */
            index--;
        row -= rows_before(self, axis, index);
        at.vector = at.vector * self->shape.dims[axis] + index;
        if (row >= self->block_rows[axis + 1]) {
            at = (struct td_row_start){ .vector = at.vector + 1, .gap = row - self->block_rows[axis + 1] };
            while (++axis < last)
                at.vector *= self->shape.dims[axis];
            return at;
        }
    }
    at.word = self->elided[last] ? self->elided_row_starts[row] : row * self->words_in_row;
    return at;
}

static uint64_t even_row_of(const struct td_tensor_text *self, const uint64_t *index, uint64_t word)
{
    size_t last = self->shape.rank - 1;
    uint64_t row = self->elided[last] ? 0 : word / self->words_in_row;
    while (self->elided[last] && row + 1 < self->block_rows[last] && self->elided_row_starts[row + 1] <= word)
        row++;
    for (size_t axis = 0; axis < last; axis++)
        row += rows_before(self, axis, index[axis]);
    return row;
}

static bool skip_row(const struct td_tensor_text *self, struct td_row_start *at, struct td_line *scratch,
                     struct td_error *err)
{
    bool ok = td_job_poll(err) && td_write_row(self, at, true, scratch, err);
    td_line_clear(scratch);
    return ok;
}

static bool index_ragged_rows(struct td_tensor_text *self, struct td_error *err)
{
    struct td_line scratch = { 0 };
    bool ok = true;
    self->mark_spacing = 1;
    for (struct td_row_start at = { 0 }; ok && at.vector < self->vectors; self->base.rows++) {
        if (self->marks.count == MOST_MARKS) {
            for (size_t i = 0; i < MOST_MARKS / 2; i++)
                self->marks.items[i] = self->marks.items[2 * i];
            self->marks.count /= 2;
            self->mark_spacing *= 2;
        }
        if (self->base.rows % self->mark_spacing == 0)
            TD_PUSH(self->marks, at);
        ok = skip_row(self, &at, &scratch, err);
    }
    td_line_free(&scratch);
    return ok;
}

static bool is_at_or_before(struct td_row_start at, uint64_t vector, uint64_t word)
{
    return at.vector < vector || (at.vector == vector && at.word <= word);
}

static bool ragged_row_of(const struct td_tensor_text *self, uint64_t vector, uint64_t word, uint64_t *row,
                          struct td_error *err)
{
    size_t mark = TD_BISECT(i, 1, self->marks.count, is_at_or_before(self->marks.items[i], vector, word)) - 1;
    struct td_row_start at = self->marks.items[mark];
    struct td_line scratch = { 0 };
    bool ok;
    for (*row = mark * self->mark_spacing;
         (ok = skip_row(self, &at, &scratch, err)) && is_at_or_before(at, vector, word);)
        ++*row;
    td_line_free(&scratch);
    return ok;
}

static bool find_element(const RichTextLines *text, uint64_t flat, uint64_t *row, bool *omitted, struct td_error *err)
{
    const struct td_tensor_text *self = (const struct td_tensor_text *)text;
    const struct td_shape *shape = &text->tensor->shape;
    size_t last = self->shape.rank - 1, hidden_by = SIZE_MAX;
    uint64_t index[TD_MAX_RANK] = { 0 };
    td_shape_unravel(shape, flat, index);
    for (size_t axis = 0; axis < shape->rank; axis++) { /* an omitted element goes to the first one after its "..." */
        if (hidden_by < axis) {
            index[axis] = 0;
        } else if (self->elided[axis] && is_elided_at(index[axis], shape->dims[axis])) {
            hidden_by = axis;
            index[axis] = TD_EDGE;
        } else if (self->elided[axis] && index[axis] >= TD_EDGE) {
            index[axis] -= shape->dims[axis] - 2 * TD_EDGE;
        }
    }
    *omitted = hidden_by != SIZE_MAX;
    uint64_t word = index[last] + (self->elided[last] && index[last] >= TD_EDGE && hidden_by != last);
    if (self->cells.kind != TD_CELLS_RAGGED)
        *row = even_row_of(self, index, word);
    else if (!ragged_row_of(self, td_shape_ravel(&self->shape, index) / self->shape.dims[last], word, row, err))
        return false;
    if (hidden_by < last)
        *row -= td_gap_rows(self, hidden_by, false) + 1;
    return true;
}

static bool render_row(const RichTextLines *text, uint64_t row, struct td_line *line, struct td_error *err)
{
    const struct td_tensor_text *self = (const struct td_tensor_text *)text;
    struct td_memo *memo = &line->memo;
    struct td_row_start at;
    bool in_order = memo->text_serial == self->serial && memo->row == row;
    if (in_order) {
        memcpy(&at, memo->state, sizeof at);
    } else if (self->cells.kind != TD_CELLS_RAGGED) {
        at = even_row_start(self, row);
    } else {
        size_t mark = TD_MIN(row / self->mark_spacing, self->marks.count - 1);
        at = self->marks.items[mark];
        for (uint64_t passed = mark * self->mark_spacing; passed < row; passed++)
            if (!skip_row(self, &at, line, err))
                return false;
    }
    if (!td_write_row(self, &at, in_order, line, err))
        return false;
    memo->row = row + 1;
    memcpy(memo->state, &at, sizeof at);
    return true;
}

static void destroy(RichTextLines *text)
{
    struct td_tensor_text *self = (struct td_tensor_text *)text;
    td_tensor_unref((struct td_tensor *)text->tensor);
    td_tensor_unref(self->shown);
    free(self->marked);
    free(self->ending);
    free(self->marks.items);
}

static char *ending_for(const struct td_tensor *tensor, bool over_threshold)
{
    struct td_buffer ending = { 0 };
    if (over_threshold || (!tensor->count && tensor->shape.rank != 1)) {
        td_buffer_puts(&ending, "shape=");
        td_shape_print(&ending, tensor->shape.dims, tensor->shape.rank);
    }
    if (!tensor->count || !td_word_in(tensor->dtype->name, "bool int64 float64 complex128"))
        td_buffer_printf(&ending, "%sdtype=%s", ending.length ? ", " : "", tensor->dtype->name);
    if (ending.length)
        td_buffer_putc(&ending, ')');
    return ending.data;
}

static bool place_ending(struct td_tensor_text *self, size_t width, struct td_error *err)
{
    struct td_line line = { 0 };
    bool ok = !self->ending || rich_text_render(&self->base, self->base.rows - 1, &line, err);
    self->ending_wraps = ok && self->ending && td_text_characters(line.text.data, line.text.length) > width;
    self->base.rows += self->ending_wraps;
    td_line_free(&line);
    return ok;
}

/* Few enough values are held, so that their rows never touch the disk again. */
static bool hold_values(struct td_tensor_text *self, struct td_error *err)
{
    struct td_tensor *shown = self->shown;
    if (shown->count > TD_FIXED_CELLS_ABOVE || !shown->dtype->size)
        return true;
    void *values = td_calloc(shown->count, shown->dtype->size);
    bool ok = td_tensor_read(shown, 0, shown->count, values, err);
    self->shown = td_tensor_adopt(shown->dtype, &shown->shape, values);
    td_tensor_unref(shown);
    return ok;
}

static bool lay_out(struct td_tensor_text *self, const struct td_layout *layout, struct td_error *err)
{
    if (layout->screen && self->shown->count > TD_FIXED_CELLS_ABOVE)
        self->cells = td_cell_format_fixed(self->shown->dtype);
    else if (!hold_values(self, err) ||
             !td_cell_format_measure(self->shown, !self->base.tensor->shape.rank, &self->cells, err))
        return false;
    if (self->cells.kind != TD_CELLS_RAGGED)
        count_even_rows(self);
    else if (!index_ragged_rows(self, err))
        return false;
    return place_ending(self, layout->width, err);
}

RichTextLines *tensor_format(const struct td_tensor *tensor, const struct td_layout *layout,
                             const struct td_interval *marked, size_t marked_count, struct td_error *err)
{
    static const struct td_text_type type = { render_row, destroy, find_element };
    static _Atomic uint64_t serial;
    struct td_tensor_text *self = TD_NEW(struct td_tensor_text, .serial = ++serial, .marked_count = marked_count);
    self->base = (RichTextLines){ .type = &type, .view = TD_VIEW_TENSOR, .tensor = td_tensor_ref(tensor) };
    self->marked = td_memdup(marked, marked_count * sizeof *marked);
    bool elide = !layout->whole && tensor->count > TD_ELIDE_ABOVE;
    self->shape = tensor->shape.rank && tensor->count ? tensor->shape : (struct td_shape){ 1, { tensor->count } };
    self->vectors = 1;
    for (size_t axis = 0; axis < self->shape.rank; axis++) {
        self->base.elided |= self->elided[axis] = elide && self->shape.dims[axis] > 2 * TD_EDGE;
        self->shape.dims[axis] = self->elided[axis] ? 2 * TD_EDGE : self->shape.dims[axis];
        self->vectors *= axis + 1 < self->shape.rank ? self->shape.dims[axis] : 1;
        self->words = self->shape.dims[axis] + self->elided[axis];
    }
    self->shown = tensor->count ? shown_part(tensor, self->elided) : td_tensor_ref(tensor);
    self->room = TD_MAX(layout->width, tensor->shape.rank + 1) - tensor->shape.rank - 1;
    self->ending = ending_for(tensor, elide);
    td_job_label("laying out");
    if (lay_out(self, layout, err))
        return &self->base;
    rich_text_unref(&self->base);
    return NULL;
}
