/* list_tensors: the tensors of a run, filtered and sorted. */
#include "core/base/job.h"
#include "core/base/sort.h"
#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "ui/commands/shared/name_filter.h"
#include "ui/commands/shared/operands.h"
#include "ui/commands/shared/tensor_list.h"

#include <math.h>

enum { FILTER, EXCLUDE, NODE, OP, SORT, REVERSE, LONG, WHERE, FOLD, GO_TO, ALL, RUN, RANK };

/* An id is a datum's, or in a dump that is only a graph a node's index. */
static const char *node_of(const struct td_listing *listing, td_id id)
{
    const struct td_graph *graph = listing->graph;
    return graph ? graph->nodes.items[id]->name : td_datum(listing->timeline->dump, id)->series->node;
}

/* Keeps the ids whose node, or op, matches from its start, or those that do not. */
static bool keep_matching(struct td_call *call, struct td_tensor_list *list, int param, bool wanted)
{
    td_ids *ids = &list->ids;
    struct td_name_filter filter;
    bool ok = td_name_filter_open(call, param, &filter), given = ok && filter.at_start;
    size_t kept = 0;
    for (size_t i = 0; given && i < ids->count && !td_job_cancelled(); i++)
        if (td_name_filter_passes(&filter, (param == OP ? td_listing_op : node_of)(&list->listing, ids->items[i])) ==
            wanted)
            ids->items[kept++] = ids->items[i];
    ids->count = given ? kept : ids->count;
    td_name_filter_close(call, &filter);
    return ok && td_job_poll(call->err);
}

static bool keep_passing(struct td_call *call, struct td_tensor_list *list, int param)
{
    const char *text = call->args[param].text;
    struct td_filter filter = { 0 };
    if (!text || (!*text && param == FILTER))
        return true;
    bool ok = param == FILTER ? td_call_filter(call, text, &filter)
                              : (filter.condition = td_condition_parse(text, call->err)) != NULL;
    if (ok && list->listing.graph)
        list->ids.count = 0;
    ok = ok && td_filter_apply(&filter, call->answer->run.timeline, &list->ids, call->err);
    char *before = list->filter;
    list->filter = before ? td_sprintf("%s and (%s)", before, text) : td_strdup(text);
    free(before);
    td_filter_free(&filter);
    return ok;
}

static int compare(td_id a, td_id b, const void *context)
{
    const struct td_answer *answer = context;
    const struct td_listing *listing = &((const struct td_tensor_list *)answer->result)->listing;
    struct td_dump *dump = answer->dump;
    int order;
    if (listing->sort == TD_BY_OP)
        order = strcmp(td_listing_op(listing, a), td_listing_op(listing, b));
    else if (listing->graph)
        order = listing->sort == TD_BY_TENSOR_NAME ? strcmp(node_of(listing, a), node_of(listing, b)) : TD_ORDER(a, b);
    else if (listing->sort == TD_BY_TENSOR_NAME)
        order = strcmp(td_datum(dump, a)->series->name, td_datum(dump, b)->series->name);
    else if (listing->sort == TD_BY_DUMP_SIZE)
        order = TD_ORDER(td_datum_bytes(dump, a), td_datum_bytes(dump, b));
    else if (listing->sort == TD_BY_ELEMENTS)
        order = TD_ORDER(td_datum_known_stats(dump, a).size, td_datum_known_stats(dump, b).size);
    else if (listing->sort == TD_BY_HEALTH)
        order = td_datum_severity(dump, b) - td_datum_severity(dump, a);
    else
        order = TD_ORDER(td_datum(dump, a)->time, td_datum(dump, b)->time);
    return listing->reverse ? -order : order; /* ties keep their order either way, as in tfdbg */
}

struct keyed {
    const double *keys;
    bool reverse;
};

/* What is not known comes last either way. */
static int compare_keys(uint32_t a, uint32_t b, const void *context)
{
    const struct keyed *by = context;
    double x = by->keys[a], y = by->keys[b];
    return isnan(x) || isnan(y) ? !!isnan(x) - !!isnan(y) : by->reverse ? TD_ORDER(y, x) : TD_ORDER(x, y);
}

/* Each statistic is fetched once, as it may lie on disk. */
static bool sort_by_statistic(struct td_call *call, struct td_tensor_list *list)
{
    td_ids *ids = &list->ids;
    if (!td_measure_datums(call->dump, ids->items, ids->count, TD_DEPTH_FULL, call->err))
        return false;
    double *keys = td_calloc(ids->count, sizeof *keys);
    uint32_t *order = td_calloc(ids->count, sizeof *order);
    td_job_label("sorting");
    for (size_t i = 0; i < ids->count; i++) {
        keys[i] = td_job_cancelled() ? 0 : td_listing_statistic(&list->listing, ids->items[i]);
        order[i] = i;
    }
    td_sort(order, ids->count, compare_keys, &(struct keyed){ keys, list->listing.reverse }, true);
    for (size_t i = 0; i < ids->count; i++)
        order[i] = ids->items[order[i]];
    free(ids->items);
    free(keys);
    *ids = (td_ids){ order, ids->count, ids->count };
    if (ids->count && !call->args[GO_TO].text)
        call->answer->subject = *order; /* so that the screen shows the top of the ranking */
    return td_job_poll(call->err);
}

static bool sort(struct td_call *call, struct td_tensor_list *list)
{
    enum td_sort_key key = list->listing.sort;
    td_ids *ids = &list->ids;
    if (key == TD_BY_TIME && !list->listing.reverse)
        return true;
    if (!list->listing.graph && key >= TD_BY_STATISTIC)
        return sort_by_statistic(call, list);
    if (!list->listing.graph && key == TD_BY_DUMP_SIZE &&
        !td_measure_datum_sizes(call->dump, ids->items, ids->count, call->err))
        return false;
    if (!list->listing.graph && key >= TD_BY_ELEMENTS &&
        !td_measure_datums(call->dump, ids->items, ids->count, TD_DEPTH_HEALTH, call->err))
        return false;
    td_job_label("sorting");
    td_sort(ids->items, ids->count, compare, call->answer, true);
    return td_job_poll(call->err);
}

static void collect(struct td_call *call, struct td_tensor_list *list)
{
    const struct td_run *run = &call->answer->run;
    const struct td_timeline *timeline = run->timeline;
    const struct td_graph *graph =
        td_dump_format(call->dump)->graph_only && timeline->graphs.count ? timeline->graphs.items[0] : NULL;
    list->listing.timeline = timeline;
    list->listing.graph = graph;
    list->ids.count = list->ids.capacity = list->all_runs ? timeline->count : run->count;
    list->ids.items = td_memdup(list->all_runs ? timeline->by_time : run->ids, list->ids.count * sizeof(td_id));
    for (size_t i = 0; graph && i < graph->nodes.count; i++)
        if (graph->nodes.items[i]->op)
            TD_PUSH(list->ids, i);
}

static bool is_worse(struct td_dump *dump, td_id a, td_id b)
{
    struct td_stats own = td_datum_known_stats(dump, a), other = td_datum_known_stats(dump, b);
    return !other.bad && (own.bad || td_stats_magnitude(&own) > td_stats_magnitude(&other));
}

/* A module's output is only a note of what one of its ops wrote, so that op is shown where it is kept. */
static td_id op_behind(struct td_dump *dump, td_id id)
{
    td_inputs inputs = { 0 };
    bool noted = td_datum(dump, id)->series->role == TD_ROLE_OUTPUT && td_datum_inputs(dump, id, &inputs);
    td_id op = noted && inputs.count ? inputs.items[0].id : TD_NO_ID;
    free(inputs.items);
    return op != TD_NO_ID && td_datum(dump, op)->run == td_datum(dump, id)->run ? op : id;
}

/* The first bad dump of that name, or else the largest. */
static bool choose_subject(struct td_call *call, const struct td_tensor_list *list, const char *name)
{
    td_id *best = &call->answer->subject;
    size_t length = strlen(name) - td_ends(name, "*");
    for (size_t i = 0; !list->listing.graph && i < list->ids.count; i++) {
        td_id id = list->ids.items[i];
        if (strncmp(td_datum(call->dump, id)->series->name, name, length + !name[length]) != 0)
            continue;
        if (!td_measure_datums(call->dump, &id, 1, TD_DEPTH_FULL, call->err))
            return false;
        *best = *best == TD_NO_ID || is_worse(call->dump, id, *best) ? id : *best;
    }
    if (*best != TD_NO_ID)
        *best = op_behind(call->dump, *best);
    else if (!call->answer->complaint)
        call->answer->complaint = td_sprintf("%s is not in this run", name);
    return true;
}

static bool run(struct td_call *call, void *result)
{
    struct td_tensor_list *list = result;
    const struct td_arg *args = call->args;
    call->answer->show = TD_SHOW_LIST;
    list->long_form = args[LONG].text || args[SORT].integer >= TD_BY_STATISTIC;
    list->all_runs = args[ALL].text;
    list->listing = (struct td_listing){ .sort = args[SORT].integer,
                                         .reverse = args[REVERSE].text,
                                         .fold = args[FOLD].text ? args[FOLD].integer : TD_FOLD_AUTO };
    list->base_line =
        td_answer_line(call->answer, 1 << SORT | 1 << REVERSE | 1 << FOLD | 1 << GO_TO | 1 << RUN | 1 << RANK);
    if (list->all_runs && td_dump_timeline_count(call->dump) > 1)
        return td_fail(
            call->err,
            "--all is for TensorFlow 2 dumps; here each run has its own clock, so use \"run -f FILTER\" or \"check\"");
    collect(call, list);
    if (!keep_matching(call, list, EXCLUDE, false) || !keep_passing(call, list, FILTER) ||
        !keep_passing(call, list, WHERE))
        return false;
    if (!list->listing.graph)
        td_tensor_list_measure(call->answer, list);
    if (args[OP].text && *args[OP].text)
        TD_PUSH(list->notes, td_sprintf("Op type regex filter: \"%s\"", args[OP].text));
    if (args[NODE].text && *args[NODE].text)
        TD_PUSH(list->notes, td_sprintf("Node name regex filter: \"%s\"", args[NODE].text));
    return keep_matching(call, list, NODE, true) && keep_matching(call, list, OP, true) && sort(call, list) &&
           (!args[GO_TO].text || choose_subject(call, list, args[GO_TO].text)) &&
           (!list->long_form || list->listing.graph ||
            td_measure_datums(call->dump, list->ids.items, list->ids.count, TD_DEPTH_FULL, call->err));
}

const struct td_command td_cmd_list_tensors = {
    .name = "list_tensors",
    .aliases = "lt",
    .summary = "List the run's tensors",
    .details = "Patterns match from the start of the name. --where takes a condition on name, op, dtype, shape, size, "
               "nan, inf, min, max, mean, std and more, such as \"max > 50 and dtype == 'float32'\".",
    .example = "lt -f has_inf_or_nan -l",
    .params = {
        [FILTER] = { "--tensor_filter", "-f", TD_ARG_FILTER, "FILTER", "Only those that pass, such as has_inf_or_nan" },
        [EXCLUDE] = { "--filter_exclude_node_names", "-fenn", TD_ARG_TEXT, "REGEX", "Leave out the nodes that match" },
        [NODE] = { "--node_name_filter", "-n", TD_ARG_TEXT, "REGEX", "Only the nodes that match" },
        [OP] = { "--op_type_filter", "-t", TD_ARG_TEXT, "REGEX", "Only the op types that match" },
        [SORT] = { "--sort_by", "-s", TD_ARG_CHOICE, TD_SORT_KEYS, "The order. A statistic implies --long" },
        [REVERSE] = { "--reverse", "-r", TD_ARG_FLAG, NULL, "Reverse the order" },
        [LONG] = { "--long", "-l", TD_ARG_FLAG, NULL, "Add dtype, shape, health and range" },
        [WHERE] = { "--where", NULL, TD_ARG_TEXT, "EXPR", "Only those for which the condition holds" },
        [FOLD] = { "--fold", NULL, TD_ARG_CHOICE, TD_FOLDS, "On the screen, group by name scope or by loop turn" },
        [GO_TO] = { "--go_to", NULL, TD_ARG_TENSOR, "TENSOR", "On the screen, select this tensor's worst dump", .newer = true },
        [ALL] = { "--all", "-a", TD_ARG_FLAG, NULL, "Every run of a TensorFlow 2 dump" },
        [RUN] = TD_RUN_PARAM,
    },
    .needs_run = true,
    .run = run,
    TD_TENSOR_LIST_RESULT,
};
