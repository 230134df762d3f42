/* One pair of a diff as text: its name, its figures, and the page of --pair. */
#include "core/analysis/diff/pairing_file.h"
#include "format/labels.h"
#include "format/numbers.h"
#include "ui/commands/diff/diff.h"

#include <inttypes.h>
#include <math.h>

static void add_index(struct td_line *line, const struct td_difference *difference, uint64_t flat)
{
    struct td_shape shape = td_kept_shape(difference->shapes[0]);
    struct td_buffer index = { 0 };
    if (flat != TD_NOWHERE)
        td_index_text(&shape, flat, &index);
    td_line_put(line, TD_DIM, td_buffer_text(&index));
    td_buffer_free(&index);
}

static void add_verdict(struct td_line *line, const struct td_pair *pair, const struct td_difference *difference)
{
    static const char *const words[] = { [TD_AGREE] = "they agree",
                                         [TD_KINDS_DIFFER] = "strings against numbers",
                                         [TD_SUMMARIES_DIFFER] = "their summaries differ",
                                         [TD_BITS_DIFFER] = "their bits differ",
                                         [TD_NOT_COMPARED] = "no values to compare",
                                         [TD_UNREADABLE] = "it cannot be read" };
    struct td_buffer text = { 0 };
    for (int side = 0; side < 2 && pair->verdict == TD_SHAPES_DIFFER; side++) {
        struct td_shape shape = td_kept_shape(difference->shapes[side]);
        td_buffer_puts(&text, side ? " against " : "shape ");
        td_shape_print(&text, shape.dims, shape.rank);
    }
    bool mild = pair->verdict == TD_AGREE || pair->verdict == TD_BITS_DIFFER;
    td_line_put(line, mild ? TD_DIM : TD_WARNING, text.data ? text.data : words[pair->verdict]);
    td_buffer_free(&text);
}

void td_diff_add_figure(struct td_line *line, const struct td_diff_result *result,
                        const struct td_difference *difference, enum td_diff_figure figure)
{
    const struct td_pair *pair = td_diff_pair(result, difference->pair);
    const struct td_comparison *c = &difference->comparison;
    if (figure == TD_FIGURE_L2) {
        bool known = pair->estimate != TD_NO_ESTIMATE && isfinite(pair->error);
        td_line_printf(line, TD_PLAIN, "%s%s", known && pair->estimate == TD_LOWER_BOUND ? ">=" : "",
                       known ? td_rounded(pair->error, 3).text : "-");
    } else if (pair->estimate != TD_FROM_VALUES) {
        if (figure == TD_FIGURE_PASSING)
            add_verdict(line, pair, difference);
    } else if (figure == TD_FIGURE_COUNT) {
        td_line_printf(line, TD_PLAIN, "%" PRIu64 "/%" PRIu64, c->different, pair->count);
    } else if (figure == TD_FIGURE_ABSOLUTE || figure == TD_FIGURE_RELATIVE) {
        /* Where only NaNs or infinities differ, an error of 0 would read as agreement. */
        double error = figure == TD_FIGURE_ABSOLUTE ? c->max_absolute : c->max_relative;
        td_line_put(line, TD_PLAIN, c->unlike && !c->max_absolute ? "-" : td_rounded(error, 3).text);
    } else if (figure == TD_FIGURE_ABSOLUTE_AT || figure == TD_FIGURE_RELATIVE_AT) {
        add_index(line, difference, figure == TD_FIGURE_ABSOLUTE_AT ? c->absolute_at : c->relative_at);
    } else if (figure == TD_FIGURE_COSINE) {
        td_line_put(line, TD_PLAIN, isnan(c->cosine) ? "-" : td_rounded(c->cosine, 6).text);
    } else if (c->unlike) {
        td_line_printf(line, TD_NAN, "none: %" PRIu64 " unlike", c->unlike);
    } else {
        td_line_put(line, TD_PLAIN, td_rounded(td_passing_atol(c), 3).text);
    }
}

void td_diff_add_figures(RichTextLines *text, const struct td_diff_result *result,
                         const struct td_difference *difference)
{
    static const char *const labels[TD_FIGURES] = { "L2 error",     "Differ", "Max absolute", NULL,
                                                    "Max relative", NULL,     "Cosine",       "Passes at --atol" };
    const struct td_pair *pair = td_diff_pair(result, difference->pair);
    struct td_line *line = NULL;
    if (pair->estimate != TD_FROM_VALUES && pair->verdict != TD_BITS_DIFFER)
        add_verdict(rich_text_printf(text, TD_PLAIN, "  "), pair, difference);
    size_t count = pair->estimate == TD_FROM_VALUES ? TD_FIGURES : pair->estimate != TD_NO_ESTIMATE;
    for (enum td_diff_figure figure = 0; figure < count; figure++) {
        if (labels[figure])
            line = rich_text_printf(text, TD_DIM, "  %-17s", labels[figure]);
        else
            td_line_put(line, TD_PLAIN, " ");
        td_diff_add_figure(line, result, difference, figure);
        if (pair->estimate == TD_FROM_SKETCHES && !pair->identical)
            td_line_put(line, TD_DIM, " by their sketches");
        if (difference->comparison.unlike &&
            (figure == TD_FIGURE_ABSOLUTE_AT || figure == TD_FIGURE_RELATIVE_AT || figure == TD_FIGURE_COSINE))
            td_line_put(line, TD_DIM, " where both are finite");
        if (figure == TD_FIGURE_COUNT)
            td_line_printf(line, TD_DIM, " with rtol %s and atol %s", td_rounded(difference->tolerance.rtol, 6).text,
                           td_rounded(difference->tolerance.atol, 6).text);
    }
}

char *td_diff_pair_command(const struct td_answer *answer, td_id id)
{
    const struct td_datum *datum = td_datum(answer->dump, id);
    struct td_buffer verb = { 0 };
    char *again = td_answer_line(answer, 1 << TD_DIFF_FROM | 1 << TD_DIFF_FROM_RANK | 1 << TD_DIFF_NUMBER |
                                             1 << TD_DIFF_SAVE_PAIRING);
    td_buffer_printf(&verb, "%s --from %" PRIu32, again, datum->run);
    if (td_dump_rank_count(answer->dump) > 1)
        td_buffer_printf(&verb, " --from-rank %" PRIu32, datum->series->place->rank);
    td_buffer_printf(&verb, " -n %" PRIu32 " --pair", datum->number);
    char *command = td_series_command(answer->dump, verb.data, datum->series);
    td_buffer_free(&verb);
    free(again);
    return command;
}

void td_diff_add_datum(struct td_line *line, const struct td_answer *answer, td_id id, bool paired)
{
    const struct td_series *series = td_datum(answer->dump, id)->series;
    struct td_timeline *timeline = td_datum_timeline(answer->dump, id);
    const char *op = td_timeline_op(timeline, series);
    char *command = paired ? td_diff_pair_command(answer, id) : td_datum_command(answer->dump, "pt", id);
    td_line_link(line, TD_BOLD, series->name, command);
    if (op)
        td_line_printf(line, TD_PLAIN, " (%s)", op);
    if (((const struct td_diff_result *)answer->result)->rank_by_rank)
        td_line_printf(line, TD_DIM, ", rank %" PRIu32, series->place->rank);
    td_line_when(line, answer->dump, id, ", ");
    td_timeline_unref(timeline);
    free(command);
}

struct td_line *td_diff_add_pairing(RichTextLines *text, const char *label, const struct td_diff_result *result,
                                    const struct td_pair *pair)
{
    struct td_buffer pairing = { 0 };
    struct td_line *line = rich_text_printf(text, TD_DIM, "  %-17s", label);
    td_pair_print(result->dumps, pair, &pairing);
    td_line_put(line, TD_PLAIN, pairing.data);
    td_buffer_free(&pairing);
    return line;
}

static bool add_neighbours(RichTextLines *text, const struct td_diff_result *result, struct td_error *err)
{
    enum { NEIGHBOURS = 3 };
    const struct td_difference *difference = td_diff_row(result, 0);
    uint64_t worst = td_comparison_worst(&difference->comparison), centre = worst == TD_NOWHERE ? 0 : worst;
    struct td_buffer value = { 0 };
    bool ok = true;
    rich_text_line(text);
    rich_text_printf(text, TD_HEADING, "  %-18s%-26s%s", "Index", "This", "Other");
    for (uint64_t flat = centre - TD_MIN(centre, NEIGHBOURS);
         ok && flat < TD_MIN(centre + NEIGHBOURS + 1, result->pair[0]->count); flat++) {
        struct td_line *line = rich_text_printf(text, TD_BOLD, flat == worst ? "> " : "  ");
        add_index(line, difference, flat);
        for (int side = 0; side < 2 && (ok = td_element_text(result->pair[side], flat, 200, &value, err)); side++) {
            td_line_pad(line, TD_MAX(side ? 46 : 20, td_line_width(line) + 1));
            td_line_put(line, flat == worst ? TD_BOLD : TD_PLAIN, value.data);
        }
        td_line_put(line, TD_DIM, flat == worst ? "  worst" : "");
    }
    td_buffer_free(&value);
    return ok;
}

bool td_diff_add_pair_page(RichTextLines *text, const struct td_answer *answer, bool screen, struct td_error *err)
{
    const struct td_diff_result *result = answer->result;
    const struct td_pair *pair = td_diff_pair(result, td_diff_row(result, 0)->pair);
    struct td_line *line = rich_text_line(text);
    td_line_datum(line, answer->dump, answer->subject, TD_BOLD);
    td_line_printf(line, TD_PLAIN, " in %s against %s", result->labels[0], result->labels[1]);
    if (pair->basis != TD_BY_SAME_NAME || pair->transform)
        td_diff_add_pairing(text, "Paired as", result, pair);
    td_diff_add_figures(text, result, td_diff_row(result, 0));
    td_diff_add_source(text, answer->dump, pair->a, "Made at");
    if (screen && answer->tensor) {
        line = rich_text_printf(text, TD_DIM, "  %-17s", "The error as");
        for (const char *const *verb = (const char *const[]){ "heatmap", "histogram", "grid", NULL }; *verb; verb++) {
            td_line_link(line, TD_ACCENT, *verb, *verb);
            td_line_put(line, TD_PLAIN, " ");
        }
    }
    return !result->pair[0] || add_neighbours(text, result, err);
}
