#include "ui/commands/diff/error_plot.h"

#include <math.h>

enum { ROWS = 6, EIGHTHS = 8, MARGIN = 9, MOST_COLUMNS = 120, WIDEST_BAR = 3 };

struct plot {
    float columns[MOST_COLUMNS]; /* the largest error of each */
    size_t count, marked;
    int top, rows, decades_in_row; /* the powers of ten that it spans */
};

/* The marked error starts its column, so that the columns before it show only what came before. */
static void fill_columns(struct plot *plot, const float *errors, size_t count, size_t marked, size_t room)
{
    size_t pooled = TD_CEIL_DIV(count, room - 1), shift = marked < count ? (pooled - marked % pooled) % pooled : 0;
    size_t width = TD_MIN(TD_MAX((room - 1) / count, 1), WIDEST_BAR);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < width; k++) {
            float *column = &plot->columns[(i + shift) / pooled * width + k];
            *column = fmaxf(*column, errors[i]);
        }
    plot->count = ((count - 1 + shift) / pooled + 1) * width;
    plot->marked = marked < count ? (marked + shift) / pooled * width : SIZE_MAX;
}

static bool choose_scale(struct plot *plot)
{
    float least = INFINITY, most = 0;
    for (size_t i = 0; i < plot->count; i++)
        if (plot->columns[i] > 0 && isfinite(plot->columns[i])) {
            least = fminf(least, plot->columns[i]);
            most = fmaxf(most, plot->columns[i]);
        }
    if (most == 0)
        return false;
    plot->top = TD_MIN((int)floorf(log10f(most)), 0) + 1; /* nothing is worse than unrelated values */
    int decades = TD_MAX(plot->top - (int)floorf(log10f(least)), 2);
    plot->decades_in_row = TD_CEIL_DIV(decades, ROWS);
    plot->rows = TD_CEIL_DIV(decades, plot->decades_in_row);
    return true;
}

/* Each row is labelled with the error at its foot. */
static void add_row(RichTextLines *text, const struct plot *plot, int row, bool unicode)
{
    static const char *const blocks[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
    static const char *const letters[] = { " ", "_", "_", ".", ":", ":", "#", "#", "#" };
    int foot = plot->top - (row + 1) * plot->decades_in_row;
    struct td_line *line = rich_text_printf(text, TD_DIM, "  1e%-4d%s", foot, unicode ? "│" : "|");
    size_t end = plot->count;
    while (end && !(log10f(plot->columns[end - 1]) >= (float)foot))
        end--;
    for (size_t i = 0; i < end; i++) {
        float share = (log10f(plot->columns[i]) - (float)foot) / (float)plot->decades_in_row;
        int height = share >= 0 ? (int)fmaxf(1, roundf(fminf(share, 1) * EIGHTHS)) : 0;
        td_line_put(line, i >= plot->marked ? TD_NAN : TD_ACCENT, (unicode ? blocks : letters)[height]);
    }
}

void td_add_error_plot(RichTextLines *text, const float *errors, size_t count, size_t marked,
                       const struct td_layout *layout)
{
    struct plot plot = { 0 };
    if (count < 2)
        return;
    fill_columns(&plot, errors, count, marked, TD_MIN(TD_MAX(layout->width, 2 * MARGIN) - MARGIN, MOST_COLUMNS));
    if (!choose_scale(&plot))
        return;
    rich_text_line(text);
    rich_text_printf(text, TD_HEADING, "Relative L2 error of %zu pairs, in order", count);
    for (int row = 0; row < plot.rows; row++)
        add_row(text, &plot, row, layout->unicode);
    if (plot.marked == SIZE_MAX)
        return;
    struct td_line *line = rich_text_line(text);
    bool on_the_left = plot.marked > plot.count / 2;
    td_line_pad(line, MARGIN + plot.marked - (on_the_left ? strlen("suspect ") : 0));
    td_line_put(line, TD_NAN, on_the_left ? "suspect ^" : "^ suspect");
}
