/* Looking things up in a timeline. indexing.c makes the timelines. */
#include "core/dump/timeline.h"

#include "core/base/bisect.h"
#include "core/base/text.h"

struct td_timeline *td_timeline_ref(struct td_timeline *timeline)
{
    if (timeline)
        td_refs_add(&timeline->refs);
    return timeline;
}

void td_timeline_unref(struct td_timeline *timeline)
{
    if (!timeline || !td_refs_drop(&timeline->refs))
        return;
    if (timeline->by_run != timeline->by_time)
        free(timeline->by_run);
    free(timeline->by_time);
    free(timeline->by_series);
    free(timeline->run_starts);
    if (timeline->series.capacity) /* else the dump owns it */
        free(timeline->series.items);
    free(timeline->series_starts);
    free(timeline->graphs.items);
    free(timeline->facts.items);
    free(timeline);
}

/* Ties never fall back on ids, which depend on the order in which threads found the files. */
int td_time_order(td_id a, td_id b, const void *dump)
{
    const struct td_datum *left = td_datum(dump, a), *right = td_datum(dump, b);
    if (left->time != right->time)
        return TD_ORDER(left->time, right->time);
    if (left->offset != right->offset)
        return TD_ORDER(left->offset, right->offset);
    const struct td_series *x = left->series, *y = right->series;
    int order = td_natural_order(x->name, y->name);
    order = order ? order : strcmp(td_or(x->debug_op, ""), td_or(y->debug_op, ""));
    return order ? order : strcmp(td_or(x->place->label, ""), td_or(y->place->label, ""));
}

uint64_t td_timeline_microseconds(const struct td_timeline *timeline, td_id id)
{
    int64_t start = td_datum(timeline->dump, timeline->count ? timeline->by_time[0] : id)->time;
    return (uint64_t)td_datum(timeline->dump, id)->time - start;
}

double td_timeline_milliseconds(const struct td_timeline *timeline, td_id id)
{
    return (double)td_timeline_microseconds(timeline, id) / 1000;
}

struct td_span_ids td_timeline_run(const struct td_timeline *timeline, uint32_t run)
{
    const uint32_t *start = timeline->run_starts + (run - timeline->first_run);
    return (struct td_span_ids){ timeline->count ? timeline->by_run + start[0] : NULL, start[1] - start[0] };
}

static int compare_ids(const void *a, const void *b)
{
    return TD_ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Most timelines have an unbroken range of series, so a guess is tried first. */
struct td_span_ids td_timeline_dumps(const struct td_timeline *timeline, const struct td_series *series)
{
    const td_ids *ids = &timeline->series;
    if (!ids->count)
        return (struct td_span_ids){ 0 };
    uint32_t guess = series->id - ids->items[0];
    const uint32_t *found = guess < ids->count && ids->items[guess] == series->id
                                ? &ids->items[guess]
                                : bsearch(&series->id, ids->items, ids->count, sizeof *ids->items, compare_ids);
    if (!found)
        return (struct td_span_ids){ 0 };
    size_t at = found - ids->items;
    const uint32_t *starts = timeline->series_starts;
    return starts ? (struct td_span_ids){ timeline->by_series + starts[at], starts[at + 1] - starts[at] }
                  : (struct td_span_ids){ timeline->by_series + at, 1 };
}

static bool is_before_run(const struct td_timeline *timeline, td_id id, uint64_t run)
{
    return td_datum(timeline->dump, id)->run < run;
}

/* Runs never step back within a series. Most series come equally often in each run, so a guess is tried first. */
static uint32_t count_before_run(const struct td_timeline *timeline, struct td_span_ids dumps, uint64_t run)
{
    uint32_t low = 0, high = dumps.count;
    uint32_t guess = TD_MIN(run, timeline->run_count) * dumps.count / timeline->run_count;
    if (guess && is_before_run(timeline, dumps.ids[guess - 1], run))
        low = guess;
    if (guess < high && !is_before_run(timeline, dumps.ids[guess], run))
        high = guess;
    return TD_BISECT(i, low, high, is_before_run(timeline, dumps.ids[i], run));
}

struct td_span_ids td_timeline_dumps_in_run(const struct td_timeline *timeline, const struct td_series *series,
                                            uint32_t run)
{
    struct td_span_ids all = td_timeline_dumps(timeline, series);
    if (timeline->run_count == 1)
        return run == timeline->first_run ? all : (struct td_span_ids){ 0 };
    uint32_t from = count_before_run(timeline, all, run), to = count_before_run(timeline, all, (uint64_t)run + 1);
    return to > from ? (struct td_span_ids){ all.ids + from, to - from } : (struct td_span_ids){ 0 };
}

const struct td_graph *td_timeline_graph(const struct td_timeline *timeline, const struct td_place *place)
{
    return place->id < timeline->graphs.count ? timeline->graphs.items[place->id] : NULL;
}

const struct td_node *td_timeline_node(const struct td_timeline *timeline, const struct td_series *series)
{
    return td_graph_find(td_timeline_graph(timeline, series->place), series->node);
}

const char *td_timeline_op(const struct td_timeline *timeline, const struct td_series *series)
{
    const struct td_node *node = td_timeline_node(timeline, series);
    return node ? node->op : series->op;
}

uint32_t td_timeline_stack(const struct td_timeline *timeline, td_id id)
{
    const struct td_datum *datum = td_datum(timeline->dump, id);
    const struct td_node *node = td_timeline_node(timeline, datum->series);
    return node ? node->stack : datum->stack;
}

const struct td_node *td_timeline_peer(const struct td_timeline *timeline, const struct td_node *node,
                                       enum td_direction direction)
{
    for (size_t i = 0; node->channel && i < timeline->graphs.count; i++) {
        const struct td_graph *graph = timeline->graphs.items[i];
        const struct td_node *peer = graph ? td_map_get(&graph->by_channel[direction], node->channel) : NULL;
        if (peer && peer != node)
            return peer;
    }
    return NULL;
}

/* How much a debug op tells: the values, a summary, or a count. */
static int detail_of(const struct td_series *series)
{
    const char *op = td_or(series->debug_op, "DebugIdentity");
    return td_starts(op, "DebugIdentity") ? 3 : td_starts(op, "DebugNumericSummary") ? 2 : 1;
}

const struct td_series *td_timeline_output(const struct td_timeline *timeline, const struct td_place *place,
                                           const char *node, uint32_t slot)
{
    const struct td_series *best = NULL;
    for (const struct td_series *series = td_dump_find_node(timeline->dump, node); series; series = series->next)
        if (series->place == place && series->slot == slot && (!best || detail_of(series) > detail_of(best)) &&
            td_timeline_dumps(timeline, series).count)
            best = series;
    return best;
}

td_id td_timeline_first_dump(const struct td_timeline *timeline, const struct td_node *node, uint32_t run)
{
    const struct td_series *best = NULL;
    for (const struct td_series *series = td_dump_find_node(timeline->dump, node->name); series;
         series = series->next) {
        bool better =
            !best || series->slot < best->slot || (series->slot == best->slot && detail_of(series) > detail_of(best));
        if (series->place == node->graph->place && better && td_timeline_dumps_in_run(timeline, series, run).count)
            best = series;
    }
    struct td_span_ids dumps = best ? td_timeline_dumps_in_run(timeline, best, run) : (struct td_span_ids){ 0 };
    return dumps.ids ? dumps.ids[0] : TD_NO_ID;
}
