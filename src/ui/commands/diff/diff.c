/* diff: choosing the runs to compare, and what becomes of the comparison. */
#include "ui/commands/diff/diff.h"

#include "core/analysis/diff/diff.h"
#include "core/analysis/diff/pairing_file.h"
#include "core/base/sort.h"
#include "core/dump/names.h"
#include "core/readers/open.h"
#include "ui/commands/shared/operands.h"
#include "ui/commands/shared/other_dump.h"

#include <inttypes.h>

enum sort_key { BY_ORDER, BY_ERROR, BY_ABSOLUTE, BY_RELATIVE, BY_NAME };

/* The run of each side to compare, unless all are. */
struct choice {
    uint32_t ranks[2], runs[2];
};

/* With `if_there`, a run that one side lacks leaves the other's unpaired. */
static bool compare_runs(struct td_call *call, struct td_diff_result *result, struct choice choice, bool if_there,
                         const struct td_diff_options *options)
{
    struct td_run runs[2] = { 0 };
    bool ok = true;
    for (int side = 0; ok && side < 2; side++)
        if (!if_there || choice.runs[side] < td_rank_run_count(result->dumps[side], choice.ranks[side]))
            ok = td_dump_run(result->dumps[side], choice.ranks[side], choice.runs[side], &runs[side], call->err);
    if (ok && runs[0].timeline && runs[1].timeline)
        ok = td_diff_runs(&runs[0], &runs[1], options, &result->diff, call->err);
    else if (ok && (runs[0].timeline || runs[1].timeline))
        td_diff_add_unpaired(&runs[!runs[0].timeline], !runs[0].timeline, options, &result->diff);
    td_timeline_unref(runs[0].timeline);
    td_timeline_unref(runs[1].timeline);
    return ok;
}

static bool compare(struct td_call *call, struct td_diff_result *result, struct choice choice,
                    const struct td_diff_options *options)
{
    struct td_dump *const *dumps = result->dumps;
    uint32_t runs = result->run_by_run ? TD_MAX(td_dump_run_count(dumps[0]), td_dump_run_count(dumps[1])) : 1;
    uint32_t ranks = result->rank_by_rank ? TD_MAX(td_dump_rank_count(dumps[0]), td_dump_rank_count(dumps[1])) : 1;
    for (uint32_t run = 0; run < runs; run++)
        for (uint32_t rank = 0; rank < ranks; rank++) {
            for (int side = 0; side < 2; side++) {
                choice.runs[side] = result->run_by_run ? run : choice.runs[side];
                choice.ranks[side] = result->rank_by_rank ? rank : choice.ranks[side];
            }
            if (!compare_runs(call, result, choice, runs > 1 || ranks > 1, options))
                return false;
        }
    return td_diff_finish(dumps, &result->diff, call->err);
}

static char *label_of(const struct td_call *call, const struct td_diff_result *result, struct choice choice, int side)
{
    struct td_buffer label = { 0 };
    bool alone = !call->args[TD_DIFF_OTHER].text;
    if (!alone)
        td_buffer_puts(&label, td_dump_path(result->dumps[side]));
    if (!result->rank_by_rank &&
        (alone ? call->args[TD_DIFF_RANK].text != NULL : td_dump_rank_count(result->dumps[side]) > 1))
        td_buffer_printf(&label, "%srank %" PRIu32, label.length ? ", " : "", choice.ranks[side]);
    if (!result->run_by_run && (!label.length || td_dump_run_count(result->dumps[side]) > 1))
        td_buffer_printf(&label, "%srun %" PRIu32, label.length ? ", " : "", choice.runs[side]);
    return td_buffer_take(&label);
}

/* Also makes the counts of runs exact. */
static bool has_run(struct td_dump *dump, uint32_t rank, uint32_t number, struct td_error *err)
{
    struct td_run run;
    bool ok = td_dump_run(dump, rank, number, &run, err);
    td_timeline_unref(run.timeline);
    return ok;
}

static bool choose(struct td_call *call, struct td_diff_result *result, struct choice *choice)
{
    const struct td_arg *args = call->args;
    const char *path = args[TD_DIFF_OTHER].text;
    if (!path && !args[TD_DIFF_RUN].text && !args[TD_DIFF_RANK].text)
        return td_fail(call->err, "diff needs another dump, or --run N, or --rank N");
    struct td_dump *other = path ? td_dump_open(path, false, call->err) : td_dump_ref(call->dump);
    call->answer->other = result->dumps[1] = other;
    result->dumps[0] = call->dump;
    if (!other || !has_run(other, td_dump_first_rank(other), 0, call->err))
        return false;
    choice->ranks[0] = td_arg_count_or(&args[TD_DIFF_FROM_RANK], call->context->rank);
    choice->runs[0] = td_arg_count_or(&args[TD_DIFF_FROM], call->context->run);
    if (!td_dump_run(call->dump, choice->ranks[0], choice->runs[0], &call->answer->run, call->err))
        return false;
    bool have_runs = td_dump_run_count(call->dump) > 1 && td_dump_run_count(other) > 1;
    bool have_ranks = td_dump_rank_count(call->dump) > 1 && td_dump_rank_count(other) > 1;
    bool whole = !args[TD_DIFF_PAIR].text;
    choice->ranks[1] = td_arg_count_or(&args[TD_DIFF_RANK], have_ranks ? choice->ranks[0] : td_dump_first_rank(other));
    choice->runs[1] = td_arg_count_or(&args[TD_DIFF_RUN], have_runs ? choice->runs[0] : 0);
    result->run_by_run = whole && have_runs && !args[TD_DIFF_RUN].text && !args[TD_DIFF_FROM].text;
    result->rank_by_rank = whole && have_ranks && path && !args[TD_DIFF_RANK].text && !args[TD_DIFF_FROM_RANK].text;
    for (int side = 0; side < 2; side++)
        result->labels[side] = label_of(call, result, *choice, side);
    return has_run(other, result->rank_by_rank ? td_dump_first_rank(other) : choice->ranks[1],
                   result->run_by_run ? 0 : choice->runs[1], call->err);
}

static bool choose_pair(struct td_call *call, struct td_diff_options *options)
{
    const char *slice;
    const struct td_series *series = td_call_series(call, call->args[TD_DIFF_PAIR].text, &slice);
    if (!series || !td_pick_dump(&call->answer->run, series, td_call_number(call), &options->only, call->err))
        return false;
    call->answer->subject = options->only;
    return true;
}

/* Of the parts of a fused tensor, the worst is the first row. */
static bool load_pair(struct td_call *call, struct td_diff_result *result)
{
    struct td_answer *answer = call->answer;
    const char *name = td_datum(call->dump, answer->subject)->series->name;
    if (!result->rows.count)
        return td_fail(call->err, "%s has no partner in %s", name, result->labels[1]);
    const struct td_pair *pair = td_diff_pair(result, td_diff_row(result, 0)->pair);
    if (pair->verdict > TD_VALUES_DIFFER || pair->estimate != TD_FROM_VALUES)
        return true;
    for (int side = 0; side < 2; side++) {
        struct td_tensor *stored = td_tensor_of_other_dump(result->dumps[side], side ? pair->b : pair->a, call->err);
        if (!(result->pair[side] = td_transform_apply(pair->transform, side, stored, call->err)))
            return false;
    }
    answer->tensor = td_is_numeric(result->pair[0]->dtype) ? td_tensor_error(result->pair[0], result->pair[1]) : NULL;
    answer->label = td_sprintf("the error of %s", name);
    return true;
}

struct row_order {
    const struct td_diff_result *result;
    enum sort_key key;
};

static int by_key(uint32_t left, uint32_t right, const void *context)
{
    const struct row_order *order = context;
    const struct td_diff_result *result = order->result;
    const struct td_difference *a = &result->diff.differences.items[left], *b = &result->diff.differences.items[right];
    const struct td_pair *x = td_diff_pair(result, a->pair), *y = td_diff_pair(result, b->pair);
    if (order->key == BY_NAME)
        return td_natural_order(td_datum(result->dumps[0], x->a)->series->name,
                                td_datum(result->dumps[0], y->a)->series->name);
    if (order->key == BY_ERROR)
        return TD_ORDER(y->error, x->error);
    return order->key == BY_ABSOLUTE ? TD_ORDER(b->comparison.max_absolute, a->comparison.max_absolute)
                                     : TD_ORDER(b->comparison.max_relative, a->comparison.max_relative);
}

static void list_rows(const struct td_arg *args, struct td_diff_result *result)
{
    bool worst_first = args[TD_DIFF_TOP].text || args[TD_DIFF_PAIR].text;
    struct row_order order = { result, td_arg_count_or(&args[TD_DIFF_SORT], worst_first ? BY_ERROR : BY_ORDER) };
    for (size_t i = 0; i < result->diff.differences.count; i++)
        TD_PUSH(result->rows, i);
    if (order.key != BY_ORDER)
        td_sort(result->rows.items, result->rows.count, by_key, &order, false);
    if (args[TD_DIFF_PAIR].text)
        return;
    result->rows.count = TD_MIN(result->rows.count, td_arg_count_or(&args[TD_DIFF_TOP], UINT32_MAX));
    for (size_t i = 0; i < result->rows.count; i += result->rows.count / 1000 + 1)
        td_name_set_add(
            &result->names,
            td_datum(result->dumps[0], td_diff_pair(result, td_diff_row(result, i)->pair)->a)->series->name);
    bool changed = false;
    for (size_t i = 0; !changed && i < result->diff.pairs.count; i++)
        changed = td_diff_pair(result, i)->verdict < TD_NOT_COMPARED && !td_diff_pair(result, i)->identical;
    if (changed && !td_dump_format(result->dumps[0])->ops)
        result->layers = td_changes_by_layer(result->dumps[0], &result->diff);
}

static bool save_pairing(struct td_call *call, const struct td_diff_result *result, const char *path)
{
    struct td_output output;
    return td_create_outside(call->answer, path, &output, call->err) &&
           td_output_finish(&output, td_pairing_write(result->dumps, &result->diff, &output, call->err), call->err);
}

static const char *why_nothing_was_compared(const struct td_answer *answer, const struct td_diff *diff)
{
    if (diff->not_compared)
        return "the pairs hold no values, and their summaries agree";
    if (answer->args[TD_DIFF_INCLUDE].text || answer->args[TD_DIFF_EXCLUDE].text)
        return "no pair is left after --include and --exclude";
    return answer->args[TD_DIFF_ALIGN].text
               ? "neither names nor values pair up; --rename REGEX=TEXT or --pairing FILE may help"
               : "no names pair up; --align pairs by values and order, and --rename REGEX=TEXT by a rule";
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
        answer->complaint = td_sprintf("nothing was compared: %s", why_nothing_was_compared(answer, diff));
    size_t unpaired = answer->args[TD_DIFF_COMPLETE].text ? diff->unpaired[0].count + diff->unpaired[1].count : 0;
    enum td_conclusion least = answer->args[TD_DIFF_ALLOW_ROUNDING].text ? TD_FAULT : TD_ROUNDING;
    answer->status = diff->judgement.conclusion >= least || unpaired ? 1 : answer->complaint ? 2 : 0;
}

static bool run(struct td_call *call, void *memory)
{
    struct td_diff_result *result = memory;
    const struct td_arg *args = call->args;
    struct td_pattern *include = NULL, *exclude = NULL;
    struct td_given_pairing *given = NULL;
    struct choice choice;
    bool ok = td_pattern_optional(args[TD_DIFF_INCLUDE].text, TD_ANYWHERE, &include, call->err) &&
              td_pattern_optional(args[TD_DIFF_EXCLUDE].text, TD_ANYWHERE, &exclude, call->err) &&
              (!args[TD_DIFF_PAIRING].text || (given = td_given_pairing_read(args[TD_DIFF_PAIRING].text, call->err)));
    struct td_diff_options options = { .tolerance = { args[TD_DIFF_RTOL].text ? args[TD_DIFF_RTOL].real : -1,
                                                      args[TD_DIFF_ATOL].text ? args[TD_DIFF_ATOL].real : -1 },
                                       .renames = &args[TD_DIFF_RENAME].all,
                                       .given = given,
                                       .include = include,
                                       .exclude = exclude,
                                       .align = args[TD_DIFF_ALIGN].text,
                                       .only = TD_NO_ID };
    ok = ok && choose(call, result, &choice) && (!args[TD_DIFF_PAIR].text || choose_pair(call, &options)) &&
         compare(call, result, choice, &options);
    td_given_pairing_free(given);
    td_pattern_free(include);
    td_pattern_free(exclude);
    if (!ok)
        return false;
    list_rows(args, result);
    set_status(call->answer, result);
    td_diff_list_doubts(call->answer, result);
    return (!args[TD_DIFF_PAIR].text || load_pair(call, result)) &&
           (!args[TD_DIFF_SAVE_PAIRING].text || save_pairing(call, result, args[TD_DIFF_SAVE_PAIRING].text));
}

static void release(void *memory)
{
    struct td_diff_result *result = memory;
    for (int side = 0; side < 2; side++) {
        td_tensor_unref(result->pair[side]);
        free(result->labels[side]);
    }
    free(result->rows.items);
    free(result->layers.items);
    td_name_set_free(&result->names);
    td_strings_free(&result->doubts);
    td_diff_free(&result->diff);
    td_dump_unref(result->dumps[1]);
}

const struct td_command td_cmd_diff = {
    .name = "diff",
    .summary = "Compare with another dump, run or rank",
    .details = "It concludes that the two are the same, that they differ by rounding only, or that a fault enters at a "
               "named tensor. Tensors pair by name and dump number, and the ops of two traces by their call sites. A "
               "pair agrees where |a - b| <= atol + rtol * |b|, by default as in torch.testing. Two dumps with several "
               "runs or ranks are compared one by one. After --pair, heatmap, histogram and grid show that pair's "
               "error.",
    .example = "diff --run 1",
    .params = {
        [TD_DIFF_OTHER] = { "OTHER", NULL, TD_ARG_PATH, NULL, "The other dump, in any format", .optional = true },
        [TD_DIFF_RUN] = { "--run", NULL, TD_ARG_COUNT, "N", "Compare with run N, of the other dump if there is one" },
        [TD_DIFF_RANK] = { "--rank", NULL, TD_ARG_COUNT, "N", "Compare with rank N, likewise", .newer = true },
        [TD_DIFF_ALLOW_ROUNDING] = { "--allow-rounding", NULL, TD_ARG_FLAG, NULL, "Exit with 1 only for a fault", .newer = true },
        [TD_DIFF_COMPLETE] = { "--complete", NULL, TD_ARG_FLAG, NULL, "Exit with 1 if a tensor has no partner" },
        [TD_DIFF_ALIGN] = { "--align", NULL, TD_ARG_FLAG, NULL, "Pair by values and order what names do not", .newer = true },
        [TD_DIFF_SAVE_PAIRING] = { "--save-pairing", NULL, TD_ARG_PATH, "FILE", "Write the pairs and their transforms, to edit" },
        [TD_DIFF_PAIRING] = { "--pairing", NULL, TD_ARG_PATH, "FILE", "Pair as that file says, and the rest as usual", .newer = true },
        [TD_DIFF_RENAME] = { "--rename", NULL, TD_ARG_TEXT, "REGEX=TEXT", "Pair names that differ; may be repeated" },
        [TD_DIFF_INCLUDE] = { "--include", NULL, TD_ARG_TEXT, "REGEX", "Compare only the tensors whose names match" },
        [TD_DIFF_EXCLUDE] = { "--exclude", NULL, TD_ARG_TEXT, "REGEX", "Leave out those whose names match" },
        [TD_DIFF_SORT] = { "--sort", NULL, TD_ARG_CHOICE, "order error abs rel name", "How to list the pairs that differ" },
        [TD_DIFF_TOP] = { "--top", NULL, TD_ARG_COUNT, "N", "List only N of them, by default those with the largest error" },
        [TD_DIFF_RTOL] = { "--rtol", NULL, TD_ARG_REAL, "X", "The relative tolerance" },
        [TD_DIFF_ATOL] = { "--atol", NULL, TD_ARG_REAL, "X", "The absolute tolerance" },
        [TD_DIFF_PAIR] = { "--pair", NULL, TD_ARG_TENSOR, "TENSOR", "Show one pair, with both values at its worst element" },
        [TD_DIFF_NUMBER] = TD_NUMBER_PARAM,
        [TD_DIFF_FROM] = { "--from", NULL, TD_ARG_COUNT, "N", "Compare run N of this dump, not the current one" },
        [TD_DIFF_FROM_RANK] = { "--from-rank", NULL, TD_ARG_COUNT, "N", "Compare rank N of this dump, not the current one", .newer = true },
    },
    .wide = true,
    .prose = true,
    .result_size = sizeof(struct td_diff_result),
    .run = run,
    .text = td_diff_text,
    .json = td_diff_json,
    .release = release,
};
