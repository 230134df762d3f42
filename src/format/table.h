/* Tables whose rows are made on demand. */
#pragma once

#include "format/rich_text.h"

enum { TD_MOST_COLUMNS = 12 };

struct td_column {
    const char *head; /* NULL leaves the column out */
    bool right;       /* aligned to the right */
    const char *link; /* of the head, or NULL */
};

struct td_table {
    struct td_column columns[TD_MOST_COLUMNS];
    uint64_t rows;
    /* Appends one cell to the line. */
    void (*cell)(const void *context, uint64_t row, size_t column, struct td_line *line);
    const void *context; /* must outlive the text */
    size_t indent;
    bool headless;
};

/* The widths come from a few thousand rows spread over the table, so put the least predictable column last. */
void rich_text_table(RichTextLines *text, const struct td_table *table);
