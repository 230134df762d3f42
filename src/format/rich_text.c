#include "format/rich_text.h"

#include "core/base/bisect.h"
#include "core/base/text.h"

RichTextLines *rich_text_ref(const RichTextLines *text)
{
    RichTextLines *shared = (RichTextLines *)text;
    if (shared)
        td_refs_add(&shared->refs);
    return shared;
}

void rich_text_unref(RichTextLines *text)
{
    if (text && td_refs_drop(&text->refs)) {
        text->type->destroy(text);
        free(text);
    }
}

bool rich_text_render(const RichTextLines *text, uint64_t row, struct td_line *line, struct td_error *err)
{
    td_line_clear(line);
    return text->type->render(text, row, line, err);
}

RichTextLines *rich_text_gesture(const RichTextLines *text, enum td_gesture gesture, struct td_cursor *cursor)
{
    return text->type->gesture ? text->type->gesture(text, gesture, cursor) : NULL;
}

RichTextLines *rich_text_inherit(const RichTextLines *text, const RichTextLines *old, struct td_cursor *cursor)
{
    return old && old->type == text->type && text->type->inherit ? text->type->inherit(text, old, cursor) : NULL;
}

/* One of a line, another text, or rows on demand. */
struct part {
    uint64_t first_row;
    struct td_line *line;
    RichTextLines *text;
    td_row_maker *make;
    const void *context;
};

struct composite {
    RichTextLines base;
    TD_LIST(struct part) parts;
    TD_LIST(void *) kept;
    size_t tensor_part;
};

static bool render_composite(const RichTextLines *text, uint64_t row, struct td_line *line, struct td_error *err)
{
    const struct composite *self = (const struct composite *)text;
    size_t after = TD_BISECT(i, 1, self->parts.count, self->parts.items[i].first_row <= row);
    const struct part *part = &self->parts.items[after - 1];
    if (part->text)
        return rich_text_render(part->text, row - part->first_row, line, err);
    if (part->line)
        td_line_append(line, part->line);
    else
        part->make(part->context, row - part->first_row, line);
    return true;
}

static bool find_in_composite(const RichTextLines *text, uint64_t flat, uint64_t *row, bool *omitted,
                              struct td_error *err)
{
    const struct composite *self = (const struct composite *)text;
    const struct part *part = &self->parts.items[self->tensor_part];
    if (!part->text->type->find(part->text, flat, row, omitted, err))
        return false;
    *row += part->first_row;
    return true;
}

static void destroy_composite(RichTextLines *text)
{
    struct composite *self = (struct composite *)text;
    for (size_t i = 0; i < self->parts.count; i++) {
        if (self->parts.items[i].line)
            td_line_free(self->parts.items[i].line);
        free(self->parts.items[i].line);
        rich_text_unref(self->parts.items[i].text);
    }
    for (size_t i = 0; i < self->kept.count; i++)
        free(self->kept.items[i]);
    free(self->parts.items);
    free(self->kept.items);
}

RichTextLines *rich_text_new(void)
{
    static const struct td_text_type type = { render_composite, destroy_composite, find_in_composite };
    return (RichTextLines *)TD_NEW(struct composite, .base.type = &type);
}

static void add_part(RichTextLines *text, struct part part, uint64_t rows)
{
    part.first_row = text->rows;
    TD_PUSH(((struct composite *)text)->parts, part);
    text->rows += rows;
}

struct td_line *rich_text_line(RichTextLines *text)
{
    struct td_line *line = td_calloc(1, sizeof *line);
    td_line_clear(line);
    add_part(text, (struct part){ .line = line }, 1);
    return line;
}

struct td_line *rich_text_printf(RichTextLines *text, unsigned style, const char *format, ...)
{
    struct td_buffer words = { 0 };
    va_list args;
    va_start(args, format);
    td_buffer_vprintf(&words, format, args);
    va_end(args);
    struct td_line *line = rich_text_line(text);
    td_line_add(line, style, words.data, words.length);
    td_buffer_free(&words);
    return line;
}

void rich_text_wrap(RichTextLines *text, unsigned style, size_t indent, size_t width, const char *words)
{
    size_t room = TD_MAX(width, indent + 20) - indent;
    while (*words) {
        size_t length = strcspn(words, " ");
        while (words[length] && length + 1 + strcspn(words + length + 1, " ") <= room)
            length += 1 + strcspn(words + length + 1, " ");
        struct td_line *line = rich_text_line(text);
        td_line_pad(line, indent);
        td_line_add(line, style, words, length);
        words += length + strspn(words + length, " ");
    }
}

/* The byte at which the next line starts: after the last blank that fits, or within a word that no line could hold
 * after a separator, or anywhere. */
static size_t break_point(const struct td_line *line, size_t indent, size_t width)
{
    const char *text = line->text.data;
    size_t end = td_text_fitting(text, line->text.length, width), blank = 0, separator = 0;
    for (size_t at = indent + 1; at <= end; at++) {
        blank = text[at] == ' ' ? at + 1 : blank;
        separator = at < end && strchr("/.:_", text[at]) ? at + 1 : separator;
    }
    if (blank && strcspn(text + blank, " ") <= width - indent)
        return blank;
    return separator > TD_MAX(blank, width / 2) ? separator : end;
}

/* Moves what does not fit to a new line, or returns NULL. */
static struct td_line *break_line(struct td_line *line, size_t width)
{
    size_t indent = strspn(td_buffer_text(&line->text), " ");
    if (line->segments.count && !line->segments.items->begin && line->segments.items->style == TD_DIM &&
        line->segments.items->end <= width / 2)
        indent = line->segments.items->end;
    if (td_line_width(line) <= width || indent + 2 > width / 2 + 1 || line->cells.count)
        return NULL;
    size_t cut = break_point(line, indent, width);
    if (cut >= line->text.length)
        return NULL;
    struct td_line *rest = td_calloc(1, sizeof *rest);
    td_line_clear(rest);
    td_line_pad(rest, indent);
    td_line_split(line, cut, rest);
    return rest;
}

void rich_text_break_lines(RichTextLines *text, uint64_t count, size_t width)
{
    struct composite *self = (struct composite *)text;
    if (text->type->render != render_composite)
        return;
    __typeof__(self->parts) old = self->parts;
    uint64_t end = text->rows, first_row = text->first_row, pinned_rows = text->pinned_rows;
    size_t tensor_part = self->tensor_part;
    self->parts = (__typeof__(old)){ 0 };
    text->rows = 0;
    for (size_t i = 0; i < old.count; i++) {
        uint64_t row = old.items[i].first_row;
        add_part(text, old.items[i], (i + 1 < old.count ? old.items[i + 1].first_row : end) - row);
        for (struct td_line *line = old.items[i].line; row < count && line && (line = break_line(line, width));) {
            add_part(text, (struct part){ .line = line }, 1);
            text->first_row += row < first_row;
            text->pinned_rows += row < pinned_rows;
            text->first_value_row += i < tensor_part;
            self->tensor_part += i < tensor_part;
        }
    }
    free(old.items);
}

void rich_text_embed(RichTextLines *text, RichTextLines *part)
{
    if (part->tensor) {
        ((struct composite *)text)->tensor_part = ((struct composite *)text)->parts.count;
        text->tensor = part->tensor;
        text->view = part->view;
        text->elided = part->elided;
        text->first_value_row = text->rows + part->first_value_row;
    }
    add_part(text, (struct part){ .text = part }, part->rows);
}

void rich_text_rows(RichTextLines *text, uint64_t count, td_row_maker *make, const void *context)
{
    add_part(text, (struct part){ .make = make, .context = context }, count);
}

void *rich_text_keep(RichTextLines *text, const void *bytes, size_t size)
{
    void *copy = td_memdup(bytes, size);
    TD_PUSH(((struct composite *)text)->kept, copy);
    return copy;
}
