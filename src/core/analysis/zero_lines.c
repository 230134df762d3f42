#include "core/analysis/zero_lines.h"

enum { MOST_COLUMNS = 1 << 20 };

struct td_zero_lines td_zero_lines_new(uint64_t columns)
{
    struct td_zero_lines lines = { columns, .zero_columns = columns <= MOST_COLUMNS ? td_malloc(columns) : NULL };
    if (lines.zero_columns)
        memset(lines.zero_columns, 1, columns);
    return lines;
}

/* Most rows and columns are ruled out by their first value, and cost next to nothing after it. */
static void add_within_row(struct td_zero_lines *lines, const double *values, size_t count)
{
    size_t at = 0;
    while (!lines->row_has_value && at < count && values[at] == 0)
        at++;
    lines->row_has_value |= at < count;
    if (!lines->zero_columns)
        return;
    uint8_t *zero = lines->zero_columns + lines->column;
    for (const uint8_t *next; (next = memchr(zero + at, 1, count - at));)
        for (at = next - zero; at < count && zero[at]; at++)
            zero[at] = values[at] == 0;
}

void td_zero_lines_add(struct td_zero_lines *lines, const double *values, size_t count)
{
    for (size_t done = 0, part; done < count; done += part) {
        part = TD_MIN(count - done, lines->columns - lines->column);
        add_within_row(lines, values + done, part);
        lines->column += part;
        if (lines->column == lines->columns) {
            lines->zero_rows += !lines->row_has_value;
            lines->row_has_value = false;
            lines->column = 0;
        }
    }
}

void td_zero_lines_merge(struct td_zero_lines *lines, const struct td_zero_lines *other)
{
    lines->zero_rows += other->zero_rows;
    for (uint64_t i = 0; lines->zero_columns && i < lines->columns; i++)
        lines->zero_columns[i] &= other->zero_columns[i];
}
