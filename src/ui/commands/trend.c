/* trend: one tensor across its dumps and runs. */
#include "core/analysis/trend.h"

#include "core/analysis/diagnosis/diagnosis.h"
#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "core/dump/names.h"
#include "format/labels.h"
#include "format/numbers.h"
#include "format/plots.h"
#include "format/table.h"
#include "ui/commands/shared/operands.h"

#include <inttypes.h>
#include <math.h>

enum { WHEN, MIN, MAX, MEAN, STD, HEALTH, PLOT };
enum { FACTOR, FROM, TO, STEPS, NAME };
enum { RANKED = 20 };

struct trend {
    const struct td_series *series; /* NULL for the ranking */
    td_ids points;
    td_id first_bad;
    double least, greatest; /* magnitudes above zero */
    td_growths growths;
};

struct plot {
    const struct td_answer *answer;
    size_t width;
    bool unicode;
};

static double magnitude_of(struct td_dump *dump, td_id id)
{
    struct td_stats stats = td_datum_known_stats(dump, id);
    return td_stats_magnitude(&stats);
}

static bool rank(struct td_call *call, struct trend *trend)
{
    struct td_diagnosis diagnosis;
    bool ok = td_diagnose(call->dump, &(struct td_question){ .about = TD_NO_ID }, &diagnosis, call->err);
    trend->first_bad = diagnosis.origin.id;
    td_diagnosis_free(&diagnosis);
    ok = ok &&
         td_rank_growth(call->dump, call->answer->run.timeline->rank, trend->first_bad, &trend->growths, call->err);
    trend->growths.count = TD_MIN(trend->growths.count, RANKED);
    for (size_t i = 0; i < trend->growths.count; i++)
        TD_PUSH(trend->points, trend->growths.items[i].last);
    return ok;
}

/* The tensor may be missing from the current run, and still be in others. */
static const struct td_series *find_in_any_run(struct td_call *call)
{
    const char *slice;
    const struct td_series *series = td_call_series(call, call->args[0].text, &slice);
    if (series && slice)
        return td_fail_null(call->err, "trend takes a whole tensor, not a slice");
    td_ids timelines = td_trend_timelines(call->dump, call->answer->run.timeline->rank, UINT32_MAX);
    for (size_t i = 0; !series && !call->choices.count && i < timelines.count; i++) {
        struct td_error other;
        struct td_timeline *timeline = td_dump_timeline(call->dump, timelines.items[i], call->err);
        if (!timeline)
            break;
        series = td_find_series(timeline, call->args[0].text, NULL, &other);
        td_timeline_unref(timeline);
    }
    free(timelines.items);
    return series;
}

static bool run(struct td_call *call, void *result)
{
    struct trend *trend = result;
    if (!call->args[0].text)
        return rank(call, trend);
    if (!(trend->series = find_in_any_run(call)) ||
        !td_trend_points(call->dump, trend->series, &trend->points, call->err))
        return false;
    trend->first_bad = TD_NO_ID;
    trend->least = INFINITY;
    for (size_t i = trend->points.count; i--;) {
        double magnitude = magnitude_of(call->dump, trend->points.items[i]);
        trend->first_bad =
            td_datum(call->dump, trend->points.items[i])->health == TD_BAD ? trend->points.items[i] : trend->first_bad;
        trend->least = magnitude > 0 ? fmin(trend->least, magnitude) : trend->least;
        trend->greatest = fmax(trend->greatest, magnitude);
    }
    return true;
}

static bool is_logarithmic(const struct trend *trend)
{
    return trend->greatest > 1000 * trend->least;
}

static void make_point_cell(const void *context, uint64_t row, size_t column, struct td_line *line)
{
    const struct plot *plot = context;
    const struct trend *trend = plot->answer->result;
    struct td_dump *dump = plot->answer->dump;
    td_id id = trend->points.items[row];
    struct td_stats stats = td_datum_known_stats(dump, id);
    const double figures[] = { [MIN] = stats.min, stats.max, stats.mean, stats.std };
    double magnitude = td_stats_magnitude(&stats);
    if (column == WHEN) {
        struct td_line when = { 0 };
        char *command = td_datum_command(dump, "pt", id);
        td_line_when(&when, dump, id, "");
        td_line_link(line, TD_PLAIN, td_or(when.text.data, "run 0"), command);
        td_line_free(&when);
        free(command);
    } else if (column == HEALTH) {
        td_line_health(line, dump, id);
    } else if (column != PLOT) {
        td_line_put(line, TD_PLAIN, td_stats_have_range(&stats) ? td_figure(figures[column]).text : "-");
    } else if (id == trend->first_bad) {
        td_line_put(line, TD_NAN, "<- first bad");
    } else if (magnitude > 0) {
        double share = is_logarithmic(trend) ? (1 + log10(magnitude) - log10(trend->least)) /
                                                   (1 + log10(trend->greatest) - log10(trend->least))
                                             : magnitude / trend->greatest;
        td_line_bar(line, share, plot->width, stats.bad ? TD_NAN : TD_ACCENT, plot->unicode);
    }
}

static void make_growth_cell(const void *context, uint64_t row, size_t column, struct td_line *line)
{
    const struct td_answer *answer = context;
    const struct td_growth *growth = &((const struct trend *)answer->result)->growths.items[row];
    if (column == FACTOR) {
        td_line_printf(line, TD_BOLD, "x%s", td_figure(growth->factor).text);
    } else if (column == STEPS) {
        td_line_printf(line, TD_PLAIN, "%" PRIu32, growth->steps);
    } else if (column != NAME) {
        td_line_put(line, TD_PLAIN,
                    td_figure(magnitude_of(answer->dump, column == FROM ? growth->first : growth->last)).text);
    } else {
        const struct td_series *series = td_datum(answer->dump, growth->last)->series;
        char *command = td_series_command(answer->dump, "trend", series);
        td_line_link(line, TD_PLAIN, series->name, command);
        free(command);
    }
}

static void add_ranking(RichTextLines *out, const struct td_answer *answer)
{
    const struct trend *trend = answer->result;
    struct td_line *line = rich_text_printf(out, TD_PLAIN, "Fastest growth of the largest magnitude");
    if (trend->first_bad != TD_NO_ID) {
        td_line_put(line, TD_PLAIN, ", before ");
        td_line_datum(line, answer->dump, trend->first_bad, TD_BOLD);
        td_line_when(line, answer->dump, trend->first_bad, ", ");
    }
    rich_text_line(out);
    if (trend->growths.count)
        rich_text_table(out,
                        &(struct td_table){
                            { { "A step", true }, { "From", true }, { "To", true }, { "Steps", true }, { "Tensor" } },
                            trend->growths.count,
                            make_growth_cell,
                            answer });
    else
        rich_text_printf(out, TD_DIM, "None grew. It takes two dumps of a tensor, with values or ranges.");
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const struct trend *trend = answer->result;
    RichTextLines *out = rich_text_new();
    if (!trend->series) {
        add_ranking(out, answer);
        return out;
    }
    struct td_line *line = rich_text_printf(out, TD_PLAIN, "Trend of ");
    td_line_put(line, TD_BOLD, trend->series->name);
    td_line_printf(line, TD_PLAIN, " over %zu dump%s", trend->points.count, td_plural(trend->points.count));
    if (trend->first_bad != TD_NO_ID) {
        td_line_put(line, TD_NAN, ", first bad");
        td_line_when(line, answer->dump, trend->first_bad, " at ");
    }
    rich_text_line(out);
    bool roomy = layout->width >= 78;
    struct plot plot = { answer, layout->width >= 100 ? 24 : 12, layout->unicode };
    rich_text_table(out, &(struct td_table){ { { "When" },
                                               { "Min", true },
                                               { "Max", true },
                                               { roomy ? "Mean" : NULL, true },
                                               { roomy ? "Std" : NULL, true },
                                               { "Health", true },
                                               { is_logarithmic(trend) ? "Size (log)" : "Size" } },
                                             trend->points.count,
                                             make_point_cell,
                                             rich_text_keep(out, &plot, sizeof plot) });
    return out;
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const struct trend *trend = answer->result;
    td_json_open(out, "growth", '[');
    for (size_t i = 0; i < trend->growths.count; i++)
        td_json_real(out, NULL, trend->growths.items[i].factor);
    td_json_close(out, ']');
    return td_json_datum(out, "first_bad", answer->dump, trend->first_bad, false, err) &&
           td_json_datums(out, "points", answer->dump, trend->points.items, trend->points.count, true, err);
}

static void release(void *result)
{
    free(((struct trend *)result)->points.items);
    free(((struct trend *)result)->growths.items);
}

const struct td_command td_cmd_trend = {
    .name = "trend",
    .summary = "Follow a tensor over the runs, or over a loop's turns",
    .details = "Without a name, it ranks the tensors whose largest magnitude grew fastest before the fault.",
    .example = "trend loss:0",
    .params = {
        { "TENSOR", NULL, TD_ARG_TENSOR, NULL, "The tensor to follow", .optional = true },
        TD_RANK_PARAM,
    },
    .needs_run = true,
    .result_size = sizeof(struct trend),
    .run = run,
    .text = text,
    .json = json,
    .release = release,
};
