/* Ordering origins by the graph, where clocks may be wrong. */
#include "core/analysis/diagnosis/precedence.h"

#include "core/dump/dump.h"

static bool is_lone_dump(const struct td_timeline *timeline, td_id id)
{
    const struct td_datum *datum = td_datum(timeline->dump, id);
    return td_timeline_dumps_in_run(timeline, datum->series, datum->run).count == 1;
}

size_t td_earliest_by_edges(const struct td_timeline *timeline, const td_ids *candidates)
{
    TD_LIST(const struct td_node *) stack = { 0 };
    struct td_map downstream = { 0 };
    uint32_t run = td_datum(timeline->dump, candidates->items[0])->run;
    size_t count = 0, best = 0;
    for (; count < candidates->count && td_datum(timeline->dump, candidates->items[count])->run == run; count++) {
        const struct td_node *node =
            td_timeline_node(timeline, td_datum(timeline->dump, candidates->items[count])->series);
        if (node && candidates->count > 1 && is_lone_dump(timeline, candidates->items[count]))
            TD_PUSH(stack, node);
    }
    while (stack.count) {
        const struct td_node *node = TD_POP(stack), *receiver = td_timeline_peer(timeline, node, TD_RECIPIENTS);
        const td_edges *edges = &(receiver ? receiver : node)->data[TD_RECIPIENTS];
        for (size_t i = 0; i < edges->count && !td_node_is(node, TD_OP_LOOP_NEXT); i++)
            if (!td_map_at(&downstream, &edges->items[i].node, sizeof node)->number++)
                TD_PUSH(stack, edges->items[i].node);
    }
    for (; best < count; best++) {
        const struct td_node *node =
            td_timeline_node(timeline, td_datum(timeline->dump, candidates->items[best])->series);
        if (!td_map_find(&downstream, &node, sizeof node))
            break;
    }
    td_map_free(&downstream, NULL);
    free(stack.items);
    return best < count ? best : 0;
}

size_t td_forward_op_first(const struct td_dump *dump, const td_ids *candidates, size_t chosen)
{
    const struct td_datum *gradient = td_datum(dump, candidates->items[chosen]);
    for (size_t i = 0; i < candidates->count; i++) {
        const struct td_datum *other = td_datum(dump, candidates->items[i]);
        if (other->run == gradient->run &&
            td_op_is_gradient_of(td_dump_format(dump)->ops, gradient->series->node, other->series->node))
            return i;
    }
    return chosen;
}
