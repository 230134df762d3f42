#include "format/table.h"

enum { ROWS_MEASURED = 2048, COLUMN_GAP = 2 };

struct laid_out {
    struct td_table table;
    size_t widths[TD_MOST_COLUMNS];
};

static const uint64_t HEAD_ROW = UINT64_MAX;

static void make_row(const void *context, uint64_t row, struct td_line *line)
{
    const struct laid_out *self = context;
    size_t start = self->table.indent;
    for (size_t i = 0; i < TD_MOST_COLUMNS; i++) {
        const struct td_column *column = &self->table.columns[i];
        if (!self->widths[i])
            continue;
        td_line_pad(line, start);
        size_t from = line->text.length;
        if (row == HEAD_ROW)
            td_line_link(line, TD_HEADING, column->head, column->link);
        else
            self->table.cell(self->table.context, row, i, line);
        if (column->right)
            td_line_align_right(line, from, start + self->widths[i]);
        start = TD_MAX(start + self->widths[i] + COLUMN_GAP, td_line_width(line) + 1);
    }
    while (line->text.length && line->text.data[line->text.length - 1] == ' ' &&
           (!line->segments.count || TD_LAST(line->segments).end < line->text.length))
        td_buffer_truncate(&line->text, line->text.length - 1);
}

void rich_text_table(RichTextLines *text, const struct td_table *table)
{
    struct laid_out *self = rich_text_keep(text, &(struct laid_out){ *table }, sizeof *self);
    struct td_line cell = { 0 };
    uint64_t samples = TD_MIN(table->rows, ROWS_MEASURED);
    for (size_t i = 0; i < TD_MOST_COLUMNS; i++) {
        if (!table->columns[i].head)
            continue;
        self->widths[i] = table->headless ? 0 : strlen(table->columns[i].head);
        for (uint64_t k = 0; k < samples; k++) {
            td_line_clear(&cell);
            table->cell(table->context, samples == table->rows ? k : k * (table->rows - 1) / (samples - 1), i, &cell);
            self->widths[i] = TD_MAX(self->widths[i], td_line_width(&cell));
        }
    }
    td_line_free(&cell);
    if (!table->headless)
        make_row(self, HEAD_ROW, rich_text_line(text));
    rich_text_rows(text, table->rows, make_row, self);
}
