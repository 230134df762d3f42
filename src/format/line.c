#include "format/line.h"

#include "core/base/text.h"

#include <wchar.h>

void td_line_clear(struct td_line *line)
{
    td_buffer_truncate(&line->text, 0);
    td_buffer_extend(&line->text, 0);
    line->links.length = line->segments.count = line->cells.count = 0;
    line->extras_from = SIZE_MAX;
    line->past_end = false;
}

void td_line_free(struct td_line *line)
{
    td_buffer_free(&line->text);
    td_buffer_free(&line->links);
    td_buffer_free(&line->memo.values);
    free(line->segments.items);
    free(line->cells.items);
    *line = (struct td_line){ 0 };
}

static void close_segment(struct td_line *line, size_t begin, unsigned style, const char *command)
{
    if ((!style && !command) || begin == line->text.length)
        return;
    TD_PUSH(line->segments,
            (struct td_segment){ begin, line->text.length, style, command ? (int32_t)line->links.length : -1 });
    if (command)
        td_buffer_add(&line->links, command, strlen(command) + 1);
}

void td_line_add(struct td_line *line, unsigned style, const char *text, size_t length)
{
    size_t begin = line->text.length;
    td_escape(&line->text, text, length);
    close_segment(line, begin, style, NULL);
}

void td_line_put(struct td_line *line, unsigned style, const char *text)
{
    td_line_add(line, style, text, strlen(text));
}

void td_line_printf(struct td_line *line, unsigned style, const char *format, ...)
{
    struct td_buffer text = { 0 };
    va_list args;
    va_start(args, format);
    td_buffer_vprintf(&text, format, args);
    va_end(args);
    td_line_add(line, style, text.data, text.length);
    td_buffer_free(&text);
}

void td_line_link(struct td_line *line, unsigned style, const char *text, const char *command)
{
    td_line_fit(line, style, text, SIZE_MAX, command);
}

int td_character_width(uint32_t code)
{
    int width = code < 0x7f ? 1 : wcwidth((wchar_t)code);
    return width < 0 ? 1 : width;
}

/* The bytes of the longest start of `text` that is at most `most` columns wide, and that width. */
static size_t measure(const char *text, size_t length, size_t most, size_t *width)
{
    size_t at = 0;
    for (*width = 0; at < length;) {
        uint32_t code = (uint8_t)text[at];
        size_t size = code < 0x80 ? 1 : td_utf8_decode(text + at, length - at, &code);
        size_t columns = td_character_width(code);
        if (*width + columns > most)
            break;
        *width += columns;
        at += TD_MAX(size, 1);
    }
    return at;
}

size_t td_text_width(const char *text, size_t length)
{
    size_t width;
    measure(text, length, SIZE_MAX, &width);
    return width;
}

size_t td_text_fitting(const char *text, size_t length, size_t columns)
{
    size_t width;
    return measure(text, length, columns, &width);
}

size_t td_text_characters(const char *text, size_t length)
{
    size_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += (text[i] & 0xc0) != 0x80;
    return count;
}

size_t td_line_width(const struct td_line *line)
{
    return td_text_width(line->text.data, line->text.length);
}

void td_line_fit(struct td_line *line, unsigned style, const char *text, size_t width, const char *command)
{
    size_t begin = line->text.length, head_width, skipped_width;
    td_escape(&line->text, text, strlen(text));
    const char *added = line->text.data + begin;
    size_t length = line->text.length - begin, whole = length > width ? td_text_width(added, length) : 0;
    if (whole > width) { /* the end of a name says more than its start, so it gets more room */
        size_t dots = TD_MIN(width, 2), head = measure(added, length, (width - dots) * 2 / 5, &head_width);
        size_t dropped = whole - (width - dots - head_width), tail = measure(added, length, dropped, &skipped_width);
        if (skipped_width < dropped)
            tail = measure(added, length, dropped + 1, &skipped_width);
        td_buffer_splice(&line->text, begin + head, tail - head, "..", dots);
    }
    close_segment(line, begin, style, command);
}

void td_line_append(struct td_line *line, const struct td_line *other)
{
    uint32_t shift = line->text.length;
    for (size_t i = 0; i < other->segments.count; i++) {
        struct td_segment s = other->segments.items[i];
        TD_PUSH(line->segments, (struct td_segment){ s.begin + shift, s.end + shift, s.style,
                                                     s.link < 0 ? -1 : s.link + (int32_t)line->links.length });
    }
    for (size_t i = 0; i < other->cells.count; i++) {
        struct td_cell cell = other->cells.items[i];
        TD_PUSH(line->cells, (struct td_cell){ cell.begin + shift, cell.end + shift, cell.flat });
    }
    if (other->extras_from != SIZE_MAX)
        line->extras_from = TD_MIN(line->extras_from, other->extras_from + shift);
    td_buffer_add(&line->text, other->text.data, other->text.length);
    td_buffer_add(&line->links, other->links.data, other->links.length);
}

void td_line_split(struct td_line *line, size_t at, struct td_line *rest)
{
    size_t done = at, kept = 0;
    if (line->extras_from != SIZE_MAX)
        rest->extras_from = rest->text.length + TD_MAX(line->extras_from, at) - at;
    line->extras_from = line->extras_from < at ? line->extras_from : SIZE_MAX;
    for (size_t i = 0; i < line->segments.count; i++) {
        struct td_segment *segment = &line->segments.items[i];
        kept += segment->begin < at;
        if (segment->end <= at)
            continue;
        size_t begin = rest->text.length + TD_MAX(segment->begin, at) - done;
        td_buffer_add(&rest->text, line->text.data + done, segment->end - done);
        close_segment(rest, begin, segment->style, td_segment_link(line, segment));
        done = segment->end;
        segment->end = at;
    }
    td_buffer_add(&rest->text, line->text.data + done, line->text.length - done);
    line->segments.count = kept;
    td_buffer_truncate(&line->text, at);
}

void td_line_pad(struct td_line *line, size_t column)
{
    size_t width = td_line_width(line);
    td_buffer_fill(&line->text, ' ', column > width ? column - width : 0);
}

void td_line_align_right(struct td_line *line, size_t from, size_t column)
{
    size_t width = td_line_width(line), length = line->text.length - from;
    if (width >= column)
        return;
    size_t shift = column - width;
    td_buffer_extend(&line->text, shift);
    memmove(line->text.data + from + shift, line->text.data + from, length);
    memset(line->text.data + from, ' ', shift);
    for (size_t i = line->segments.count; i-- && line->segments.items[i].begin >= from;) {
        line->segments.items[i].begin += shift;
        line->segments.items[i].end += shift;
    }
    for (size_t i = line->cells.count; i-- && line->cells.items[i].begin >= from;) {
        line->cells.items[i].begin += shift;
        line->cells.items[i].end += shift;
    }
}

void td_line_begin_extras(struct td_line *line)
{
    line->extras_from = TD_MIN(line->extras_from, line->text.length);
}

void td_line_mark_cell(struct td_line *line, size_t begin, uint64_t flat)
{
    size_t end = line->text.length;
    while (begin < end && line->text.data[begin] == ' ')
        begin++;
    while (begin < end && line->text.data[end - 1] == ' ')
        end--;
    TD_PUSH(line->cells, (struct td_cell){ begin, end, flat });
}

const char *td_segment_link(const struct td_line *line, const struct td_segment *segment)
{
    return segment->link < 0 ? NULL : line->links.data + segment->link;
}
