#include "core/analysis/dataflow.h"

#include "core/base/text.h"

enum { LONGEST_CHAIN = 1 << 20, MOST_UNRECORDED = 4096, MOST_WAITED_FOR = 4096 };

bool td_op_forwards(const char *op)
{
    return td_word_in(td_plain_op(op),
                      "Identity RefIdentity Snapshot StopGradient PreventGradient Enter RefEnter Exit "
                      "RefExit NextIteration RefNextIteration Switch RefSwitch _Send _Recv _HostSend _HostRecv");
}

static bool has_op(const struct td_node *node, const char *ops)
{
    return node && td_word_in(node->op, ops);
}

static struct td_span_ids dumps_beside(const struct td_timeline *timeline, const struct td_series *series, td_id id)
{
    return td_timeline_dumps_in_run(timeline, series, td_datum(timeline->dump, id)->run);
}

/* How many of `dumps` are stamped no later than `id`. */
static uint32_t count_until(const struct td_timeline *timeline, struct td_span_ids dumps, td_id id)
{
    uint32_t low = 0;
    for (uint32_t high = dumps.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (td_datum(timeline->dump, dumps.ids[middle])->time <= td_datum(timeline->dump, id)->time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_loop_switch(const struct td_node *node)
{
    return has_op(node, "Switch RefSwitch") && node->data[TD_INPUTS].count == 2 &&
           has_op(node->data[TD_INPUTS].items[1].node, "LoopCond");
}

/* A Merge takes one input each time. In a plain loop that is Enter, and then NextIteration one turn behind. */
static td_id match_merge(const struct td_timeline *timeline, const struct td_node *merge,
                         const struct td_series *producer, td_id consumer, uint32_t turn, uint32_t turns)
{
    struct td_span_ids dumps = dumps_beside(timeline, producer, consumer);
    const struct td_node *node = td_timeline_node(timeline, producer);
    if (has_op(node, "NextIteration RefNextIteration") && dumps.count + 1 == turns)
        return turn ? dumps.ids[turn - 1] : TD_NO_ID;
    if (dumps.count == 1 && (turns == 1 || has_op(node, "Enter RefEnter")))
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
    if (has_op(node, "Merge RefMerge"))
        return match_merge(timeline, node, producer, consumer, turn, own.count);
    if (dumps.count == 1 || dumps.count == own.count)
        return dumps.ids[dumps.count == 1 ? 0 : turn];
    if (own.count == 1 && (has_op(node, "Exit RefExit") || (is_loop_switch(node) && !datum->series->slot)))
        return dumps.ids[dumps.count - 1];
    if (is_loop_switch(node) && datum->series->slot && dumps.count == own.count + 1)
        return dumps.ids[turn];
    uint32_t until = count_until(timeline, dumps, consumer);
    return until ? dumps.ids[until - 1] : TD_NO_ID;
}

/* The data inputs of a node; those of a _Recv are its _Send's. */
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

void td_dataflow_inputs(const struct td_timeline *timeline, td_id id, td_ids *inputs)
{
    const struct td_node *node = td_timeline_node(timeline, td_datum(timeline->dump, id)->series);
    if (td_datum_eager_inputs(timeline->dump, id, inputs) || !node)
        return;
    const td_edges *edges = inputs_of(timeline, node);
    for (size_t i = 0; i < edges->count; i++) {
        const struct td_edge *edge = &edges->items[i];
        const struct td_series *series;
        for (size_t steps = 0; !(series = recorded(timeline, edge, id)) && td_op_forwards(edge->node->op) &&
                               inputs_of(timeline, edge->node)->count && steps < LONGEST_CHAIN;
             steps++)
            edge = inputs_of(timeline, edge->node)->items;
        TD_PUSH(*inputs, series ? td_dataflow_match(timeline, series, id) : TD_NO_ID);
    }
}

void td_dataflow_sources(const struct td_timeline *timeline, td_id id, td_ids *sources)
{
    const struct td_node *start = td_timeline_node(timeline, td_datum(timeline->dump, id)->series);
    TD_LIST(const struct td_node *) stack = { 0 };
    struct td_map seen = { 0 };
    if (td_datum_eager_inputs(timeline->dump, id, sources) || !start)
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

bool td_dataflow_waits_for(const struct td_node *node, const struct td_node *earlier)
{
    TD_LIST(const struct td_node *) queue = { 0 };
    struct td_map seen = { 0 };
    bool found = false;
    TD_PUSH(queue, node);
    for (size_t next = 0; !found && next < queue.count && queue.count < MOST_WAITED_FOR; next++) {
        const td_edges *kinds[] = { &queue.items[next]->control[TD_INPUTS], &queue.items[next]->data[TD_INPUTS] };
        for (size_t kind = 0; kind < TD_COUNT(kinds); kind++)
            for (size_t i = 0; !found && i < kinds[kind]->count; i++) {
                const struct td_node *input = kinds[kind]->items[i].node;
                found = input == earlier;
                if (!td_ends(td_or(input->op, ""), "NextIteration") &&
                    !td_map_at(&seen, &input, sizeof input)->number++)
                    TD_PUSH(queue, input);
            }
    }
    td_map_free(&seen, NULL);
    free(queue.items);
    return found;
}

td_id td_dataflow_best(const struct td_timeline *timeline, td_id id)
{
    const struct td_datum *datum = td_datum(timeline->dump, id);
    const struct td_series *own = datum->series;
    if (!own->debug_op || td_equal(own->debug_op, "DebugIdentity"))
        return id;
    const struct td_series *best = td_timeline_output(timeline, own->place, own->node, own->slot);
    struct td_span_ids dumps = best ? td_timeline_dumps(timeline, best) : (struct td_span_ids){ 0 };
    return datum->number < dumps.count ? dumps.ids[datum->number] : id;
}
