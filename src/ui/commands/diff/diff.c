#include "ui/commands/diff/diff.h"

#include "core/base/text.h"
#include "core/dump/names.h"
#include "core/readers/open.h"
#include "ui/commands/shared/operands.h"

#include <inttypes.h>
#include <math.h>

static bool compare_runs(struct td_call *call, struct td_diff_result *result, const uint32_t numbers[2],
                         const struct td_diff_options *options)
{
    struct td_run runs[2] = { 0 };
    bool ok = td_dump_run(result->dumps[0], call->context->rank, numbers[0], &runs[0], call->err) &&
              td_dump_run(result->dumps[1], call->context->rank, numbers[1], &runs[1], call->err) &&
              td_diff_runs(&runs[0], &runs[1], options, &result->diff, call->err);
    td_timeline_unref(runs[0].timeline);
    td_timeline_unref(runs[1].timeline);
    return ok;
}

/* The runs that only one side has are unpaired whole. */
static bool compare_all_runs(struct td_call *call, struct td_diff_result *result, const struct td_diff_options *options)
{
    uint32_t counts[] = { td_dump_run_count(result->dumps[0]), td_dump_run_count(result->dumps[1]) };
    int longer = counts[1] > counts[0];
    for (uint32_t number = 0; number < counts[longer]; number++) {
        struct td_run extra = { 0 };
        if (number < counts[!longer]
                ? !compare_runs(call, result, (uint32_t[]){ number, number }, options)
                : !td_dump_run(result->dumps[longer], call->context->rank, number, &extra, call->err))
            return false;
        for (uint32_t i = 0; i < extra.count; i++)
            TD_PUSH(result->diff.unpaired[longer], extra.ids[i]);
        td_timeline_unref(extra.timeline);
    }
    return true;
}

static bool load_pair(struct td_call *call, struct td_diff_result *result)
{
    struct td_answer *answer = call->answer;
    const char *name = td_datum(call->dump, answer->subject)->series->name;
    if (!result->diff.differences.count)
        return td_fail(call->err, "%s has no partner in %s", name, result->labels[1]);
    const struct td_difference *pair = result->diff.differences.items;
    if (pair->verdict > TD_VALUES_DIFFER)
        return true;
    if (!(result->pair[0] = td_datum_tensor(result->dumps[0], pair->a, call->err)) ||
        !(result->pair[1] = td_datum_tensor(result->dumps[1], pair->b, call->err)))
        return false;
    answer->tensor = td_is_numeric(result->pair[0]->dtype) ? td_tensor_error(result->pair[0], result->pair[1]) : NULL;
    answer->label = td_sprintf("the error of %s", name);
    return true;
}

static bool open_other(struct td_call *call, struct td_diff_result *result, uint32_t numbers[2])
{
    const struct td_arg *other = &call->args[TD_DIFF_OTHER], *run = &call->args[TD_DIFF_RUN],
                        *from = &call->args[TD_DIFF_FROM];
    struct td_run probe;
    if (!other->text && !run->text)
        return td_fail(call->err, "diff needs another dump, or --run N");
    result->dumps[0] = call->dump;
    result->dumps[1] = other->text ? td_dump_open(other->text, false, call->err) : td_dump_ref(call->dump);
    call->answer->other = result->dumps[1];
    numbers[0] = from->text ? (uint32_t)TD_MIN(from->integer, UINT32_MAX) : call->context->run;
    if (!result->dumps[1] || !td_dump_run(result->dumps[1], call->context->rank, 0, &probe, call->err))
        return false;
    td_timeline_unref(probe.timeline);
    if (!td_dump_run(call->dump, call->context->rank, numbers[0], &call->answer->run, call->err))
        return false;
    bool both_have_runs = td_dump_run_count(call->dump) > 1 && td_dump_run_count(result->dumps[1]) > 1;
    numbers[1] = run->text ? (uint32_t)TD_MIN(run->integer, UINT32_MAX) : both_have_runs ? numbers[0] : 0;
    result->run_by_run = both_have_runs && !run->text && !from->text && !call->args[TD_DIFF_PAIR].text;
    for (int side = 0; side < 2; side++) {
        bool name_run = !result->run_by_run && td_dump_run_count(result->dumps[side]) > 1;
        result->labels[side] = other->text ? td_sprintf(name_run ? "%s, run %" PRIu32 : "%s",
                                                        td_dump_path(result->dumps[side]), numbers[side])
                                           : td_sprintf("run %" PRIu32, numbers[side]);
    }
    return true;
}

static void set_status(struct td_answer *answer, const struct td_diff_result *result)
{
    const struct td_diff *diff = &result->diff;
    td_problems problems = { 0 };
    for (int side = 1; side >= 0 && !answer->complaint; side--) {
        if (td_dump_damage_count(result->dumps[side]))
            td_dump_problems(result->dumps[side], &problems);
        if (problems.count)
            answer->complaint = td_sprintf("not everything could be compared: %s", problems.items->text);
    }
    td_problems_free(&problems);
    if (!answer->complaint && diff->unreadable)
        answer->complaint =
            td_sprintf("%" PRIu64 " pair%s could not be read", diff->unreadable, td_plural(diff->unreadable));
    if (!answer->complaint && !diff->compared)
        answer->complaint =
            td_strdup(diff->not_compared ? "nothing was compared: the pairs hold no values, and their summaries agree"
                                         : "nothing was compared: no names pair up; --rename REGEX=TEXT may help");
    enum td_verdict first = diff->differences.count ? diff->differences.items->verdict : TD_AGREE;
    answer->status = first != TD_AGREE && first < TD_NOT_COMPARED ? 1 : answer->complaint ? 2 : 0;
}

static bool run(struct td_call *call, void *memory)
{
    struct td_diff_result *result = memory;
    const struct td_arg *args = call->args;
    struct td_diff_options options = { { args[TD_DIFF_RTOL].text ? args[TD_DIFF_RTOL].real : -1,
                                         args[TD_DIFF_ATOL].text ? args[TD_DIFF_ATOL].real : -1 },
                                       &args[TD_DIFF_RENAME].all,
                                       TD_NO_ID };
    uint32_t numbers[2];
    if (!open_other(call, result, numbers))
        return false;
    if (args[TD_DIFF_PAIR].text) {
        const char *slice;
        const struct td_series *series = td_call_series(call, args[TD_DIFF_PAIR].text, &slice);
        if (!series || !td_pick_dump(&call->answer->run, series, td_call_number(call), &options.only, call->err))
            return false;
        call->answer->subject = options.only;
    }
    if (!(result->run_by_run ? compare_all_runs(call, result, &options)
                             : compare_runs(call, result, numbers, &options)) ||
        (options.only != TD_NO_ID && !load_pair(call, result)))
        return false;
    set_status(call->answer, result);
    return true;
}

static bool add_difference(const struct td_diff_result *result, const struct td_difference *pair, struct td_json *out,
                           struct td_error *err)
{
    static const char *const verdicts[] = {
        "agree", "values", "shape", "kind", "summary", "not compared", "unreadable"
    };
    const struct td_comparison *c = &pair->comparison;
    struct td_shape shape = td_difference_shape(pair, 0);
    struct td_timeline *timeline = td_datum_timeline(result->dumps[0], pair->a);
    bool valued = pair->verdict <= TD_VALUES_DIFFER;
    td_json_open(out, NULL, '{');
    td_json_datum_keys(out, timeline, pair->a);
    td_timeline_unref(timeline);
    td_json_string(out, "verdict", verdicts[pair->verdict]);
    td_json_uint_if(out, "different", valued, c->different);
    td_json_real_if(out, "max_abs_error", valued, c->max_absolute);
    td_json_index(out, "max_abs_index", &shape, valued ? c->absolute_at : TD_NOWHERE);
    td_json_real_if(out, "max_rel_error", valued, c->max_relative);
    td_json_index(out, "max_rel_index", &shape, valued ? c->relative_at : TD_NOWHERE);
    td_json_index(out, "worst_index", &shape, valued ? td_comparison_worst(c) : TD_NOWHERE);
    td_json_real_if(out, "cosine", valued && !isnan(c->cosine), c->cosine);
    td_json_real(out, "rtol", pair->tolerance.rtol);
    td_json_real(out, "atol", pair->tolerance.atol);
    td_json_real_if(out, "passing_atol", valued && !c->unlike, td_passing_atol(c));
    bool ok = td_json_datum(out, "other", result->dumps[1], pair->b, false, err);
    td_json_close(out, '}');
    return ok;
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const struct td_diff_result *result = answer->result;
    const struct td_diff *diff = &result->diff;
    size_t different = answer->status == 1 ? diff->differences.count : 0;
    td_json_uint(out, "compared", diff->compared);
    td_json_uint(out, "different", different);
    td_json_uint(out, "not_compared", diff->not_compared);
    td_json_uint(out, "damaged", diff->unreadable);
    bool ok = td_json_datum(out, "first", answer->dump, different ? diff->differences.items[diff->first].a : TD_NO_ID,
                            false, err) &&
              td_json_datums(out, "unmatched", result->dumps[0], diff->unpaired[0].items, diff->unpaired[0].count,
                             false, err) &&
              td_json_datums(out, "unmatched_other", result->dumps[1], diff->unpaired[1].items, diff->unpaired[1].count,
                             false, err);
    td_json_open(out, "errors", '[');
    for (size_t i = 0; ok && i < diff->differences.count; i++)
        ok = add_difference(result, &diff->differences.items[i], out, err);
    td_json_close(out, ']');
    return ok;
}

static void release(void *memory)
{
    struct td_diff_result *result = memory;
    for (int side = 0; side < 2; side++) {
        td_tensor_unref(result->pair[side]);
        free(result->labels[side]);
    }
    td_diff_free(&result->diff);
    td_dump_unref(result->dumps[1]);
}

const struct td_command td_cmd_diff = {
    .name = "diff",
    .summary = "Compare with another dump, or another run",
    .details = "Tensors pair by name and dump number, and agree where |a - b| <= atol + rtol * |b|. The tolerances "
               "default to those of torch.testing for the coarser dtype. Two dumps with several runs are compared run "
               "by run. After --pair, heatmap, histogram and grid show that pair's error.",
    .example = "diff --run 1",
    .params = {
        [TD_DIFF_OTHER] = { "OTHER", NULL, TD_ARG_PATH, NULL, "The other dump, in any format", .optional = true },
        [TD_DIFF_RUN] = { "--run", NULL, TD_ARG_COUNT, "N", "Compare with run N, of the other dump if there is one" },
        [TD_DIFF_RENAME] = { "--rename", NULL, TD_ARG_TEXT, "REGEX=TEXT", "Pair names that differ; may be repeated" },
        [TD_DIFF_RTOL] = { "--rtol", NULL, TD_ARG_REAL, "X", "The relative tolerance" },
        [TD_DIFF_ATOL] = { "--atol", NULL, TD_ARG_REAL, "X", "The absolute tolerance" },
        [TD_DIFF_PAIR] = { "--pair", NULL, TD_ARG_TENSOR, "TENSOR", "Show one pair, with both values at its worst element" },
        [TD_DIFF_NUMBER] = TD_NUMBER_PARAM,
        [TD_DIFF_FROM] = { "--from", NULL, TD_ARG_COUNT, "N", "Compare run N of this dump, not the current one" },
    },
    .wide = true,
    .result_size = sizeof(struct td_diff_result),
    .run = run,
    .text = td_diff_text,
    .json = json,
    .release = release,
};
