/* Resolving the edges of a static graph to datums, where the dump records no edges of its own. */
#include "core/analysis/dataflow.h"

#include "core/base/bisect.h"
#include "core/dump/dump.h"

enum { LONGEST_CHAIN = 1 << 20, MOST_UNRECORDED = 4096 };

struct td_op td_dataflow_op(const struct td_timeline *timeline, const struct td_series *series)
{
    const struct td_node *node = td_timeline_node(timeline, series);
    return node ? node->traits : td_op_describe(td_dump_format(timeline->dump)->ops, series->op);
}

static struct td_span_ids dumps_beside(const struct td_timeline *timeline, const struct td_series *series, td_id id)
{
    return td_timeline_dumps_in_run(timeline, series, td_datum(timeline->dump, id)->run);
}

/* How many of `dumps` are stamped no later than `id`. */
static uint32_t count_until(const struct td_timeline *timeline, struct td_span_ids dumps, td_id id)
{
    int64_t time = td_datum(timeline->dump, id)->time;
    return TD_BISECT(i, 0, dumps.count, td_datum(timeline->dump, dumps.ids[i])->time <= time);
}

static bool is_loop_switch(const struct td_node *node)
{
    return td_node_is(node, TD_OP_SWITCH) && node->data[TD_INPUTS].count == 2 &&
           td_node_is(node->data[TD_INPUTS].items[1].node, TD_OP_LOOP_CONDITION);
}

/* A merge takes one input each time. In a plain loop that is the entry, and then the turn before's result. */
static td_id match_merge(const struct td_timeline *timeline, const struct td_node *merge,
                         const struct td_series *producer, td_id consumer, uint32_t turn, uint32_t turns)
{
    struct td_span_ids dumps = dumps_beside(timeline, producer, consumer);
    const struct td_node *node = td_timeline_node(timeline, producer);
    if (td_node_is(node, TD_OP_LOOP_NEXT) && dumps.count + 1 == turns)
        return turn ? dumps.ids[turn - 1] : TD_NO_ID;
    if (dumps.count == 1 && (turns == 1 || td_node_is(node, TD_OP_LOOP_ENTER)))
        return turn ? TD_NO_ID : dumps.ids[0];
    uint32_t until = count_until(timeline, dumps, consumer);
    const struct td_datum *merged = td_datum(timeline->dump, consumer);
    td_id before = turn ? dumps_beside(timeline, merged->series, consumer).ids[turn - 1] : TD_NO_ID;
    return until && (before == TD_NO_ID || count_until(timeline, dumps, before) < until) ? dumps.ids[until - 1]
                                                                                         : TD_NO_ID;
}

/* Counts settle it where they can, as clocks may be wrong and a producer may run turns ahead. */
td_id td_dataflow_match(const struct td_timeline *timeline, const struct td_series *producer, td_id consumer)
{
    const struct td_datum *datum = td_datum(timeline->dump, consumer);
    struct td_span_ids dumps = dumps_beside(timeline, producer, consumer),
                       own = dumps_beside(timeline, datum->series, consumer);
    if (!dumps.count || !own.count)
        return TD_NO_ID;
    if (dumps.count == 1 && own.count == 1)
        return dumps.ids[0];
    uint32_t turn = TD_MIN(datum->number - td_datum(timeline->dump, *own.ids)->number, own.count - 1);
    const struct td_node *node = td_timeline_node(timeline, datum->series);
    if (td_node_is(node, TD_OP_MERGE))
        return match_merge(timeline, node, producer, consumer, turn, own.count);
    if (dumps.count == 1 || dumps.count == own.count)
        return dumps.ids[dumps.count == 1 ? 0 : turn];
    if (own.count == 1 && (td_node_is(node, TD_OP_LOOP_EXIT) || (is_loop_switch(node) && !datum->series->slot)))
        return dumps.ids[dumps.count - 1];
    if (is_loop_switch(node) && datum->series->slot && dumps.count == own.count + 1)
        return dumps.ids[turn];
    uint32_t until = count_until(timeline, dumps, consumer);
    return until ? dumps.ids[until - 1] : TD_NO_ID;
}

/* The data inputs of a node; those of a receive are its sender's. */
static const td_edges *inputs_of(const struct td_timeline *timeline, const struct td_node *node)
{
    const struct td_node *sender = td_timeline_peer(timeline, node, TD_INPUTS);
    return &(sender ? sender : node)->data[TD_INPUTS];
}

static const struct td_series *recorded(const struct td_timeline *timeline, const struct td_edge *edge, td_id beside)
{
    const struct td_series *series =
        td_timeline_output(timeline, edge->node->graph->place, edge->node->name, edge->slot);
    return series && dumps_beside(timeline, series, beside).count ? series : NULL;
}

void td_dataflow_inputs(const struct td_timeline *timeline, td_id id, td_inputs *inputs)
{
    const struct td_node *node = td_timeline_node(timeline, td_datum(timeline->dump, id)->series);
    if (td_datum_inputs(timeline->dump, id, inputs) || !node)
        return;
    const td_edges *edges = inputs_of(timeline, node);
    for (size_t i = 0; i < edges->count; i++) {
        const struct td_edge *edge = &edges->items[i];
        const struct td_series *series;
        for (size_t steps = 0; !(series = recorded(timeline, edge, id)) && edge->node->traits.flags & TD_OP_FORWARDS &&
                               inputs_of(timeline, edge->node)->count && steps < LONGEST_CHAIN;
             steps++)
            edge = inputs_of(timeline, edge->node)->items;
        TD_PUSH(*inputs,
                (struct td_datum_input){ series ? td_dataflow_match(timeline, series, id) : TD_NO_ID, TD_EDGE_DATA });
    }
}

static bool recorded_sources(struct td_dump *dump, td_id id, td_ids *sources)
{
    td_inputs inputs = { 0 };
    bool known = td_datum_inputs(dump, id, &inputs);
    sources->count = 0;
    for (size_t i = 0; i < inputs.count; i++)
        TD_PUSH(*sources, inputs.items[i].id);
    free(inputs.items);
    return known;
}

void td_dataflow_sources(const struct td_timeline *timeline, td_id id, td_ids *sources)
{
    const struct td_node *start = td_timeline_node(timeline, td_datum(timeline->dump, id)->series);
    TD_LIST(const struct td_node *) stack = { 0 };
    struct td_map seen = { 0 };
    if (recorded_sources(timeline->dump, id, sources) || !start)
        return;
    TD_PUSH(stack, start);
    while (stack.count && seen.count < MOST_UNRECORDED) {
        const td_edges *edges = inputs_of(timeline, TD_POP(stack));
        for (size_t i = 0; i < edges->count; i++) {
            const struct td_node *node = edges->items[i].node;
            const struct td_series *series = recorded(timeline, &edges->items[i], id);
            if (series)
                TD_PUSH(*sources, td_dataflow_match(timeline, series, id));
            else if (!td_map_at(&seen, &node, sizeof node)->number++)
                TD_PUSH(stack, node);
        }
    }
    td_map_free(&seen, NULL);
    free(stack.items);
}

/* It searches from `earlier`, a write as a rule, since little comes after one. */
bool td_dataflow_waits_for(const struct td_node *node, const struct td_node *earlier)
{
    TD_LIST(const struct td_node *) stack = { 0 };
    struct td_map seen = { 0 };
    bool found = false;
    TD_PUSH(stack, earlier);
    while (!found && stack.count) {
        const struct td_node *from = TD_POP(stack);
        const td_edges *kinds[] = { &from->control[TD_RECIPIENTS], &from->data[TD_RECIPIENTS] };
        for (size_t kind = 0; kind < TD_COUNT(kinds); kind++)
            for (size_t i = 0; !found && i < kinds[kind]->count; i++) {
                const struct td_node *next = kinds[kind]->items[i].node;
                found = next == node;
                if (next->traits.kind != TD_OP_LOOP_NEXT && !td_map_at(&seen, &next, sizeof next)->number++)
                    TD_PUSH(stack, next);
            }
    }
    td_map_free(&seen, NULL);
    free(stack.items);
    return found;
}

td_id td_dataflow_best(const struct td_timeline *timeline, td_id id)
{
    const struct td_datum *datum = td_datum(timeline->dump, id);
    const struct td_series *own = datum->series;
    if (!own->debug_op)
        return id;
    const struct td_series *best = td_timeline_output(timeline, own->place, own->node, own->slot);
    if (best == own)
        return id;
    struct td_span_ids dumps = best ? td_timeline_dumps(timeline, best) : (struct td_span_ids){ 0 };
    return datum->number < dumps.count ? dumps.ids[datum->number] : id;
}
