/* The text of the diff command. */
#include "core/base/text.h"
#include "format/labels.h"
#include "format/numbers.h"
#include "format/table.h"
#include "ui/commands/diff/diff.h"

#include <inttypes.h>
#include <math.h>

enum { NAME, WHEN, COUNT, ABSOLUTE, ABSOLUTE_AT, RELATIVE, RELATIVE_AT, COSINE, PASSING, COLUMNS };
enum { NEIGHBOURS = 3, UNPAIRED_SHOWN = 1000, ROOM_FOR_INDICES = 96 };

static const char *const heads[] = { "Tensor",  "",   "Differ", "Max abs",         "at",
                                     "Max rel", "at", "Cosine", "Passes at --atol" };

static void add_index(struct td_line *line, const struct td_difference *pair, uint64_t flat)
{
    struct td_shape shape = td_difference_shape(pair, 0);
    struct td_buffer index = { 0 };
    if (flat != TD_NOWHERE)
        td_index_text(&shape, flat, &index);
    td_line_put(line, TD_DIM, td_buffer_text(&index));
    td_buffer_free(&index);
}

static void add_other_verdict(struct td_line *line, const struct td_difference *pair)
{
    static const char *const words[] = { [TD_KINDS_DIFFER] = "strings against numbers",
                                         [TD_SUMMARIES_DIFFER] = "their summaries differ",
                                         [TD_NOT_COMPARED] = "no values to compare",
                                         [TD_UNREADABLE] = "it cannot be read" };
    struct td_buffer text = { 0 };
    for (int side = 0; side < 2 && pair->verdict == TD_SHAPES_DIFFER; side++) {
        struct td_shape shape = td_difference_shape(pair, side);
        td_buffer_puts(&text, side ? " against " : "shape ");
        td_shape_print(&text, shape.dims, shape.rank);
    }
    td_line_put(line, TD_WARNING, text.data ? text.data : words[pair->verdict]);
    td_buffer_free(&text);
}

static void add_figure(struct td_line *line, const struct td_difference *pair, size_t column)
{
    const struct td_comparison *c = &pair->comparison;
    struct td_shape shape = td_difference_shape(pair, 0);
    uint64_t count = 0;
    if (pair->verdict > TD_VALUES_DIFFER) {
        if (column == PASSING)
            add_other_verdict(line, pair);
    } else if (column == COUNT && td_shape_count(&shape, &count)) {
        td_line_printf(line, TD_PLAIN, "%" PRIu64 "/%" PRIu64, c->different, count);
    } else if (column == ABSOLUTE || column == RELATIVE) {
        /* Where only NaNs or infinities differ, an error of 0 would read as agreement. */
        td_line_put(line, TD_PLAIN,
                    c->unlike && !c->max_absolute
                        ? "-"
                        : td_rounded(column == ABSOLUTE ? c->max_absolute : c->max_relative, 3).text);
    } else if (column == ABSOLUTE_AT || column == RELATIVE_AT) {
        add_index(line, pair, column == ABSOLUTE_AT ? c->absolute_at : c->relative_at);
    } else if (column == COSINE) {
        td_line_put(line, TD_PLAIN, isnan(c->cosine) ? "-" : td_rounded(c->cosine, 6).text);
    } else if (c->unlike) {
        td_line_printf(line, TD_NAN, "none: %" PRIu64 " unlike", c->unlike);
    } else {
        td_line_put(line, TD_PLAIN, td_rounded(td_passing_atol(c), 3).text);
    }
}

static void add_pair_link(struct td_line *line, const struct td_answer *answer, const struct td_difference *pair,
                          unsigned style, size_t width)
{
    const struct td_datum *datum = td_datum(answer->dump, pair->a);
    char *again = td_answer_line(answer, 1 << TD_DIFF_FROM | 1 << TD_DIFF_NUMBER);
    char *verb = td_sprintf("%s --from %" PRIu32 " -n %" PRIu32 " --pair", again, datum->run, datum->number);
    char *command = td_series_command(answer->dump, verb, datum->series);
    td_line_fit(line, style, datum->series->name, width, command);
    free(command);
    free(verb);
    free(again);
}

struct overview {
    const struct td_answer *answer;
    size_t name_width;
};

static void make_cell(const void *context, uint64_t row, size_t column, struct td_line *line)
{
    const struct overview *overview = context;
    const struct td_answer *answer = overview->answer;
    const struct td_diff_result *result = answer->result;
    const struct td_difference *pair = &result->diff.differences.items[row];
    if (column == NAME)
        add_pair_link(line, answer, pair, TD_PLAIN, overview->name_width);
    else if (column == WHEN && (result->run_by_run || td_datum(answer->dump, pair->a)->number))
        td_line_when(line, answer->dump, pair->a, "");
    else if (column != WHEN)
        add_figure(line, pair, column);
}

static void add_pair_figures(RichTextLines *text, const struct td_difference *pair)
{
    static const char *const labels[] = { [COUNT] = "Differ",
                                          [ABSOLUTE] = "Max absolute",
                                          [RELATIVE] = "Max relative",
                                          [COSINE] = "Cosine",
                                          [PASSING] = "Passes at --atol" };
    struct td_line *line = NULL;
    if (pair->verdict > TD_VALUES_DIFFER)
        add_other_verdict(rich_text_printf(text, TD_PLAIN, "  "), pair);
    for (size_t column = COUNT; column < COLUMNS && pair->verdict <= TD_VALUES_DIFFER; column++) {
        if (labels[column])
            line = rich_text_printf(text, TD_DIM, "  %-17s", labels[column]);
        else
            td_line_put(line, TD_PLAIN, " ");
        add_figure(line, pair, column);
        if (pair->comparison.unlike && (column == ABSOLUTE_AT || column == RELATIVE_AT || column == COSINE))
            td_line_put(line, TD_DIM, " where both are finite");
        if (column == COUNT)
            td_line_printf(line, TD_DIM, " with rtol %s and atol %s", td_rounded(pair->tolerance.rtol, 6).text,
                           td_rounded(pair->tolerance.atol, 6).text);
    }
}

static bool add_neighbours(RichTextLines *text, const struct td_diff_result *result, struct td_error *err)
{
    const struct td_difference *pair = result->diff.differences.items;
    uint64_t worst = td_comparison_worst(&pair->comparison), centre = worst == TD_NOWHERE ? 0 : worst;
    struct td_buffer value = { 0 };
    bool ok = true;
    rich_text_line(text);
    rich_text_printf(text, TD_HEADING, "  %-18s%-26s%s", "Index", "This", "Other");
    for (uint64_t flat = centre - TD_MIN(centre, NEIGHBOURS);
         ok && flat < TD_MIN(centre + NEIGHBOURS + 1, result->pair[0]->count); flat++) {
        struct td_line *line = rich_text_printf(text, TD_BOLD, flat == worst ? "> " : "  ");
        add_index(line, pair, flat);
        for (int side = 0; side < 2 && (ok = td_element_text(result->pair[side], flat, 200, &value, err)); side++) {
            td_line_pad(line, TD_MAX(side ? 46 : 20, td_line_width(line) + 1));
            td_line_put(line, flat == worst ? TD_BOLD : TD_PLAIN, value.data);
        }
        td_line_put(line, TD_DIM, flat == worst ? "  worst" : "");
    }
    td_buffer_free(&value);
    return ok;
}

static bool add_pair(RichTextLines *text, const struct td_answer *answer, bool screen, struct td_error *err)
{
    const struct td_diff_result *result = answer->result;
    struct td_line *line = rich_text_line(text);
    td_line_datum(line, answer->dump, answer->subject, TD_BOLD);
    td_line_printf(line, TD_PLAIN, " in %s against %s", result->labels[0], result->labels[1]);
    add_pair_figures(text, result->diff.differences.items);
    if (screen && answer->tensor) {
        line = rich_text_printf(text, TD_DIM, "  %-17s", "The error as");
        for (const char *const *verb = (const char *const[]){ "heatmap", "histogram", "grid", NULL }; *verb; verb++) {
            td_line_link(line, TD_ACCENT, *verb, *verb);
            td_line_put(line, TD_PLAIN, " ");
        }
    }
    return !result->pair[0] || add_neighbours(text, result, err);
}

static void add_unpaired(RichTextLines *text, const struct td_diff_result *result, int side)
{
    const td_ids *ids = &result->diff.unpaired[side];
    if (!ids->count)
        return;
    rich_text_line(text);
    rich_text_printf(text, TD_HEADING, "Only in %s (%zu):", result->labels[side], ids->count);
    for (size_t i = 0; i < TD_MIN(ids->count, UNPAIRED_SHOWN); i++)
        td_line_when(
            rich_text_printf(text, TD_PLAIN, "  %s", td_datum(result->dumps[side], ids->items[i])->series->name),
            result->dumps[side], ids->items[i], ", ");
    if (ids->count > UNPAIRED_SHOWN)
        rich_text_printf(text, TD_DIM, "  and %zu more, which --json lists", ids->count - UNPAIRED_SHOWN);
}

static void add_overview(RichTextLines *text, const struct td_answer *answer, const struct td_layout *layout)
{
    const struct td_diff_result *result = answer->result;
    size_t width = layout->width, figures = width < ROOM_FOR_INDICES ? 58 : 76;
    struct overview overview = { answer, layout->screen ? TD_MAX(width, figures + 16) - figures : SIZE_MAX };
    const struct td_diff *diff = &result->diff;
    struct td_table table = { .rows = diff->differences.count,
                              .cell = make_cell,
                              .context = rich_text_keep(text, &overview, sizeof overview) };
    if (table.rows) {
        const struct td_difference *first = &diff->differences.items[diff->first];
        struct td_timeline *timeline = td_datum_timeline(answer->dump, first->a);
        const char *op = td_timeline_op(timeline, td_datum(answer->dump, first->a)->series);
        struct td_line *line = rich_text_printf(text, TD_WARNING, "First to differ: ");
        add_pair_link(line, answer, first, TD_BOLD, SIZE_MAX);
        if (op)
            td_line_printf(line, TD_PLAIN, " (%s)", op);
        td_line_when(line, answer->dump, first->a, ", ");
        td_timeline_unref(timeline);
        add_pair_figures(text, first);
        rich_text_line(text);
    }
    struct td_line *line =
        rich_text_printf(text, answer->status ? TD_PLAIN : TD_GOOD, "%" PRIu64 " of %" PRIu64 " pair%s differ",
                         table.rows, diff->compared, td_plural(diff->compared));
    td_line_printf(line, TD_PLAIN, " between %s and %s", result->labels[0], result->labels[1]);
    if (diff->not_compared)
        rich_text_printf(text, TD_DIM, "%" PRIu64 " more have no values to compare", diff->not_compared);
    if (diff->unreadable)
        rich_text_printf(text, TD_WARNING, "%" PRIu64 " more cannot be read", diff->unreadable);
    for (size_t i = 0; i < COLUMNS; i++) {
        bool index = i == ABSOLUTE_AT || i == RELATIVE_AT;
        table.columns[i] = (struct td_column){ index && width < ROOM_FOR_INDICES ? NULL : heads[i],
                                               i > WHEN && i < PASSING && !index };
    }
    if (table.rows) {
        rich_text_line(text);
        rich_text_table(text, &table);
    }
    add_unpaired(text, result, 0);
    add_unpaired(text, result, 1);
}

RichTextLines *td_diff_text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    RichTextLines *text = rich_text_new();
    if (!answer->args[TD_DIFF_PAIR].text) {
        add_overview(text, answer, layout);
    } else if (!add_pair(text, answer, layout->screen, err)) {
        rich_text_unref(text);
        return NULL;
    }
    return text;
}
