#include "core/analysis/diff/diff.h"

#include "core/analysis/dataflow.h"
#include "core/analysis/diff/align/align.h"
#include "core/analysis/diff/conclusion.h"
#include "core/analysis/diff/measure.h"
#include "core/analysis/diff/ops/call_sites.h"
#include "core/analysis/diff/ops/forks.h"
#include "core/analysis/diff/pairing_file.h"
#include "core/dump/dump.h"

static const char *name_of(struct td_dump *dump, td_id id)
{
    return td_datum(dump, id)->series->name;
}

/* A pair goes by either of its names. */
static bool is_wanted(const struct td_diff_options *options, const char *name, const char *other)
{
    return (!options->include || td_pattern_matches(options->include, name) ||
            td_pattern_matches(options->include, other)) &&
           !(options->exclude &&
             (td_pattern_matches(options->exclude, name) || td_pattern_matches(options->exclude, other)));
}

static void keep_wanted(struct td_dump *dump, const struct td_diff_options *options, td_ids *ids, size_t first)
{
    size_t kept = first;
    for (size_t i = first; i < ids->count; i++)
        if (is_wanted(options, name_of(dump, ids->items[i]), name_of(dump, ids->items[i])))
            ids->items[kept++] = ids->items[i];
    ids->count = kept;
}

static bool is_pair_wanted(struct td_dump *const dumps[2], const struct td_diff_options *options,
                           const struct td_pair *pair)
{
    return (options->only == TD_NO_ID || options->only == pair->a) &&
           is_wanted(options, name_of(dumps[0], pair->a), name_of(dumps[1], pair->b));
}

static bool pair_up(const struct td_run *a, const struct td_run *b, const struct td_diff_options *options,
                    struct td_diff *out, struct td_error *err)
{
    struct td_dump *dumps[] = { a->timeline->dump, b->timeline->dump };
    size_t pairs = out->pairs.count, oddities = out->oddities.count;
    size_t unpaired[] = { out->unpaired[0].count, out->unpaired[1].count };
    const struct td_format *own = td_dump_format(dumps[0]), *other = td_dump_format(dumps[1]);
    struct td_pairing pairing = td_pairing_start(a, b, out);
    bool ok =
        (!options->given || td_pair_as_given(&pairing, options->given, err)) &&
        (own != other || !(own->has_journal || (options->align && own->ops)) || td_pair_call_sites(&pairing, err)) &&
        td_pair_by_name(&pairing, options->renames, err) && (!options->align || td_align(&pairing, err));
    td_pairing_finish(&pairing);
    for (size_t i = pairs; i < out->pairs.count; i++)
        if (is_pair_wanted(dumps, options, &out->pairs.items[i]))
            out->pairs.items[pairs++] = out->pairs.items[i];
    for (size_t i = oddities; i < out->oddities.count; i++)
        if (is_pair_wanted(dumps, options, &out->oddities.items[i].found))
            out->oddities.items[oddities++] = out->oddities.items[i];
    out->pairs.count = pairs;
    out->oddities.count = oddities;
    for (int side = 0; side < 2; side++)
        keep_wanted(dumps[side], options, &out->unpaired[side], unpaired[side]);
    return ok;
}

/* As a safetensors file and a folder of arrays are. Such an order says nothing of when each was computed. */
static bool is_in_name_order(const struct td_run *run)
{
    struct td_dump *dump = run->timeline->dump;
    if (td_dump_format(dump)->has_clock || run->count < 3)
        return false;
    for (uint32_t i = 1; i < run->count; i++)
        if (td_natural_order(name_of(dump, run->ids[i - 1]), name_of(dump, run->ids[i])) > 0)
            return false;
    return true;
}

struct pair_order {
    struct td_dump *const *dumps;
    const struct td_diff *diff;
    int side; /* whose time decides */
};

static int pairs_by_time(const void *left, const void *right, void *context)
{
    const struct pair_order *order = context;
    const struct td_pair *x = left, *y = right;
    int times[] = { td_time_order(x->a, y->a, order->dumps[0]), 0 };
    if (order->side || x->a == y->a)
        times[1] = td_time_order(x->b, y->b, order->dumps[1]);
    if (x->a == y->a && x->transform && y->transform && !order->side) /* the parts of a fused tensor */
        times[0] = td_natural_order(x->transform->after[0], y->transform->after[0]);
    return times[order->side] ? times[order->side] : times[!order->side];
}

static int differences_by_time(const void *left, const void *right, void *context)
{
    const struct td_pair *pairs = ((const struct pair_order *)context)->diff->pairs.items;
    return pairs_by_time(&pairs[((const struct td_difference *)left)->pair],
                         &pairs[((const struct td_difference *)right)->pair], context);
}

bool td_diff_runs(const struct td_run *a, const struct td_run *b, const struct td_diff_options *options,
                  struct td_diff *out, struct td_error *err)
{
    struct td_dump *dumps[] = { a->timeline->dump, b->timeline->dump };
    size_t first = out->pairs.count, first_difference = out->differences.count;
    if (!pair_up(a, b, options, out, err))
        return false;
    bool own_order_tells = !is_in_name_order(a);
    out->in_name_order = !own_order_tells && is_in_name_order(b);
    struct pair_order order = { dumps, out,
                                !own_order_tells && !out->in_name_order && !options->align && !options->given };
    if (out->pairs.count > first)
        qsort_r(out->pairs.items + first, out->pairs.count - first, sizeof(struct td_pair), pairs_by_time, &order);
    if (!td_measure_pairs(dumps, options, out, first, err))
        return false;
    if (order.side && out->differences.count > first_difference)
        qsort_r(out->differences.items + first_difference, out->differences.count - first_difference,
                sizeof(struct td_difference), differences_by_time, &(struct pair_order){ dumps, out });
    return true;
}

void td_diff_add_unpaired(const struct td_run *run, int side, const struct td_diff_options *options,
                          struct td_diff *out)
{
    size_t first = out->unpaired[side].count;
    for (uint32_t i = 0; i < run->count; i++)
        TD_PUSH(out->unpaired[side], run->ids[i]);
    keep_wanted(run->timeline->dump, options, &out->unpaired[side], first);
}

/* Of the first run that has differences, the earliest none of whose recorded inputs differs. */
static size_t first_with_agreeing_inputs(const struct td_pair_graph *graph)
{
    const struct td_diff *diff = graph->diff;
    struct td_dump *dump = graph->dumps[0];
    td_ids sources = { 0 };
    size_t first = 0;
    for (size_t i = 0; !graph->traced && i < diff->differences.count; i++) {
        td_id id = diff->pairs.items[diff->differences.items[i].pair].a;
        if (td_datum(dump, id)->run != td_datum(dump, diff->pairs.items[diff->differences.items->pair].a)->run)
            break;
        struct td_timeline *timeline = td_datum_timeline(dump, id);
        td_dataflow_sources(timeline, id, &sources);
        td_timeline_unref(timeline);
        bool inherited = false;
        for (size_t k = 0; k < sources.count; k++) {
            const struct td_pair *source = td_pair_of(graph, 0, sources.items[k]);
            inherited |= source && td_verdict_differs(source->verdict) &&
                         td_datum(dump, source->a)->run == td_datum(dump, id)->run;
        }
        if (!inherited) {
            first = i;
            break;
        }
    }
    free(sources.items);
    return first;
}

bool td_diff_finish(struct td_dump *const dumps[2], struct td_diff *diff, struct td_error *err)
{
    struct td_pair_graph graph = td_pair_graph_new(dumps, diff);
    diff->first = first_with_agreeing_inputs(&graph);
    bool ok = td_find_forks(&graph, diff, err) && td_conclude(&graph, &diff->judgement, err);
    diff->has_cause =
        ok && diff->judgement.suspect != TD_NO_PAIR && td_fork_of_pair(&graph, diff->judgement.suspect, &diff->cause);
    td_pair_graph_free(&graph);
    return ok;
}

void td_diff_free(struct td_diff *diff)
{
    td_map_free(&diff->shapes, NULL);
    td_map_free(&diff->transforms, free);
    td_map_free(&diff->fork_sites, NULL);
    free(diff->pairs.items);
    free(diff->differences.items);
    free(diff->oddities.items);
    free(diff->forks.items);
    free(diff->unpaired[0].items);
    free(diff->unpaired[1].items);
}
