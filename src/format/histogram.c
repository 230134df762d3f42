/* The distribution of a tensor's values, as bars. */
#include "core/base/text.h"
#include "format/labels.h"
#include "format/numbers.h"
#include "format/plots.h"

#include <inttypes.h>
#include <math.h>

enum { EDGE_COLUMNS = 10, WIDEST_BAR = 80 };

void td_line_bar(struct td_line *line, double share, size_t width, unsigned style, bool unicode)
{
    static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
    size_t length = share > 0 ? TD_MAX(1, (size_t)(fmin(share, 1) * (double)width * 8 + 0.5)) : 0;
    struct td_buffer bar = { 0 };
    for (size_t i = 0; i < length / 8; i++)
        td_buffer_puts(&bar, unicode ? "█" : "#");
    td_buffer_puts(&bar, unicode ? eighths[length % 8] : length % 8 >= 4 ? "#" : length && length < 8 ? "|" : "");
    td_line_put(line, style, td_buffer_text(&bar));
    td_buffer_free(&bar);
}

struct plot {
    RichTextLines *text;
    const struct td_layout *layout;
    uint64_t tallest;
    int count_columns;
};

static struct td_line *add_row(const struct plot *plot, const char *label, uint64_t count, unsigned style,
                               size_t reserved)
{
    struct td_line *line =
        rich_text_printf(plot->text, style == TD_ACCENT ? TD_PLAIN : style, "%*s", 2 * EDGE_COLUMNS + 4, label);
    td_line_printf(line, count ? TD_PLAIN : TD_DIM, "  %*" PRIu64 "%s", plot->count_columns, count, count ? " " : "");
    size_t used = td_line_width(line) + reserved, room = TD_MAX(plot->layout->width, used + 4) - used;
    td_line_bar(line, (double)count / (double)plot->tallest, TD_MIN(room, WIDEST_BAR), style, plot->layout->unicode);
    return line;
}

/* The name of a limit of the dtype that lies in the bin, or NULL. */
static const char *limit_in(const struct td_dtype *dtype, const struct td_histogram *histogram, size_t bin)
{
    const double limits[] = { td_dtype_highest(dtype), histogram->logarithmic ? NAN : td_dtype_lowest(dtype),
                              histogram->logarithmic && td_is_inexact(dtype) ? td_dtype_least_normal(dtype) : NAN };
    static const char *const names[] = { " < dtype max", " < dtype min", " < subnormal" };
    for (size_t i = 0; dtype->kind != TD_BOOL && i < TD_COUNT(limits); i++)
        if (limits[i] >= histogram->edges[bin] &&
            (limits[i] < histogram->edges[bin + 1] ||
             (bin + 1 == histogram->bins && limits[i] == histogram->edges[bin + 1])))
            return names[i];
    return NULL;
}

static void add_limits(RichTextLines *text, const struct td_stats *stats, size_t width)
{
    const struct td_dtype *dtype = stats->dtype;
    struct td_buffer words = { 0 };
    td_buffer_printf(&words, "%s holds %s to %s", dtype->name, td_figure(td_dtype_lowest(dtype)).text,
                     td_figure(td_dtype_highest(dtype)).text);
    if (td_is_inexact(dtype))
        td_buffer_printf(&words, ", and loses digits below %s", td_figure(td_dtype_least_normal(dtype)).text);
    if (td_stats_magnitude(stats) >= td_dtype_highest(dtype) / 1000)
        td_buffer_printf(&words, "; these reach %s%% of the limit",
                         td_rounded(td_stats_magnitude(stats) / td_dtype_highest(dtype) * 100, 3).text);
    rich_text_line(text);
    rich_text_wrap(text, TD_DIM, 0, width, words.data);
    td_buffer_free(&words);
}

/* Enough digits to tell neighbouring edges apart. */
static int digits_for(const struct td_histogram *histogram)
{
    int digits = 4;
    for (size_t i = 0; i < histogram->bins && histogram->bins > 1; i++)
        while (digits < 17 &&
               td_equal(td_rounded(histogram->edges[i], digits).text, td_rounded(histogram->edges[i + 1], digits).text))
            digits++;
    return digits;
}

RichTextLines *td_histogram_text(const char *label, const struct td_stats *stats, const struct td_histogram *histogram,
                                 const struct td_layout *layout)
{
    const struct {
        const char *label;
        uint64_t count;
        unsigned style;
    } apart[] = { { "nan", stats->nan, TD_NAN },
                  { "-inf", stats->neg_inf, TD_INF },
                  { "+inf", stats->pos_inf, TD_INF },
                  { "zero", histogram->logarithmic ? stats->zero : 0, TD_DIM } };
    char digits[20];
    struct plot plot = { rich_text_new(), layout, 1 };
    size_t reserved = 0;
    for (size_t i = 0; i < histogram->bins; i++) {
        plot.tallest = TD_MAX(plot.tallest, histogram->counts[i]);
        reserved = limit_in(stats->dtype, histogram, i) ? strlen(" < dtype max") : reserved;
    }
    for (size_t i = 0; i < TD_COUNT(apart); i++)
        plot.tallest = TD_MAX(plot.tallest, apart[i].count);
    plot.count_columns = td_write_unsigned(plot.tallest, digits);
    struct td_line *line = rich_text_printf(plot.text, TD_PLAIN, "Histogram of ");
    td_line_put(line, TD_BOLD, label);
    td_line_printf(line, TD_PLAIN, ": %" PRIu64 " %s%s", stats->size,
                   histogram->logarithmic || stats->dtype->part ? "magnitude" : "value", td_plural(stats->size));
    if (layout->screen) {
        td_line_begin_extras(line);
        td_line_put(line, TD_PLAIN, "  ");
        td_line_link(line, TD_ACCENT, histogram->logarithmic ? "linear" : "log",
                     histogram->logarithmic ? "histogram" : "histogram --log");
    }
    rich_text_line(plot.text);
    for (size_t i = 0, shown = digits_for(histogram); i < histogram->bins; i++) {
        bool integers =
            !td_is_inexact(stats->dtype) && !histogram->logarithmic && histogram->edges[histogram->bins] > stats->max;
        char *range = td_sprintf("%s .. %*s", td_rounded(histogram->edges[i], (int)shown).text, EDGE_COLUMNS,
                                 td_rounded(histogram->edges[i + 1] - integers, (int)shown).text);
        td_line_put(add_row(&plot, range, histogram->counts[i], TD_ACCENT, reserved), TD_WARNING,
                    td_or(limit_in(stats->dtype, histogram, i), ""));
        free(range);
    }
    for (size_t i = 0; i < TD_COUNT(apart); i++)
        if (apart[i].count)
            add_row(&plot, apart[i].label, apart[i].count, apart[i].style, reserved);
    if (stats->dtype->kind != TD_BOOL)
        add_limits(plot.text, stats, layout->width);
    return plot.text;
}
