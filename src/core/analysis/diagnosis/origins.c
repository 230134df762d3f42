/* Finding the origins in the graph of bad datums, and passing back to each what became of its values. */
#include "core/analysis/diagnosis/origins.h"

#include "core/analysis/dataflow.h"
#include "core/analysis/diagnosis/census.h"
#include "core/base/sort.h"
#include "core/dump/dump.h"

#define EACH_CHILD(child, graph, vertex) \
    for (uint32_t k = 0, child; \
         k < (vertex)->children && ((child) = (graph)->edges.items[(vertex)->first_child + k].to, true); k++)

static const struct td_datum *datum_of(const struct td_bad_graph *graph, uint32_t vertex)
{
    return td_datum(graph->timeline->dump, graph->vertices.items[vertex].id);
}

/* Whether values can reach the vertex from outside its graph, or there is no graph. */
static bool has_hidden_input(const struct td_bad_graph *graph, uint32_t vertex, td_inputs *scratch)
{
    const struct td_timeline *timeline = graph->timeline;
    const struct td_node *node = td_timeline_node(timeline, datum_of(graph, vertex)->series);
    if (!node)
        return !td_datum_inputs(timeline->dump, graph->vertices.items[vertex].id, scratch);
    if (!td_dump_format(timeline->dump)->runs_share_timeline || td_node_is(node, TD_OP_VARIABLE_READ))
        return false;
    td_dataflow_inputs(timeline, graph->vertices.items[vertex].id, scratch);
    for (size_t i = 0; i < scratch->count; i++)
        if (scratch->items[i].id == TD_NO_ID && node->data[TD_INPUTS].items[i].node->traits.flags & TD_OP_OPAQUE)
            return true;
    return node->traits.flags & TD_OP_ARGUMENT;
}

void td_link_by_time(struct td_bad_graph *graph, const struct td_pattern *exclude)
{
    /* By writer: the latest vertex, plus one, whose values went where the dump cannot see. */
    struct td_map loose = { 0 };
    td_inputs scratch = { 0 };
    for (uint32_t v = 0; v < graph->vertices.count && !graph->vertices.items[v].is_junction; v++) {
        struct td_vertex *vertex = &graph->vertices.items[v];
        if (td_is_excluded(graph->timeline->dump, exclude, vertex->id))
            continue;
        const char *writer = datum_of(graph, v)->series->place->origin;
        uint64_t *latest = &td_map_at(&loose, &writer, sizeof writer)->number;
        if (!vertex->has_bad_input && *latest && datum_of(graph, *latest - 1)->run == datum_of(graph, v)->run &&
            has_hidden_input(graph, v, &scratch)) {
            td_bad_graph_link(graph, *latest - 1, v);
            vertex->by_time = true;
        }
        if (vertex->ends & (TD_END_UNPROVEN | TD_END_FETCHED))
            *latest = v + 1;
    }
    td_map_free(&loose, NULL);
    free(scratch.items);
}

/* Where a function's arguments are not recorded, a mask that is fed first shows where it is added. */
static bool adds_a_fed_value(const struct td_timeline *timeline, const struct td_series *series)
{
    const struct td_node *node = td_timeline_node(timeline, series);
    for (size_t i = 0; td_node_is(node, TD_OP_ADD) && i < node->data[TD_INPUTS].count; i++) {
        const struct td_node *input = node->data[TD_INPUTS].items[i].node;
        if (input->traits.flags & TD_OP_ARGUMENT && !td_timeline_output(timeline, series->place, input->name, 0))
            return true;
    }
    return false;
}

static bool is_mask(const struct td_bad_graph *graph, uint32_t vertex)
{
    struct td_op op = td_dataflow_op(graph->timeline, datum_of(graph, vertex)->series);
    return !(graph->vertices.items[vertex].ends & TD_END_SAW_NAN) && !graph->vertices.items[vertex].has_bad_input &&
           (op.flags & TD_OP_GIVEN || adds_a_fed_value(graph->timeline, datum_of(graph, vertex)->series));
}

/* Breadth first over what no earlier walk has reached, so that all walks together are linear. */
static void claim(struct td_bad_graph *graph, uint32_t start, bool taint, td_ids *queue)
{
    queue->count = 0;
    TD_PUSH(*queue, start);
    graph->vertices.items[start].visited = true;
    for (size_t next = 0; next < queue->count; next++) {
        struct td_vertex *vertex = &graph->vertices.items[queue->items[next]];
        vertex->tainted = taint;
        EACH_CHILD (child, graph, vertex) {
            struct td_vertex *reached = &graph->vertices.items[child];
            if (reached->visited || (!taint && reached->has_nan))
                continue;
            reached->visited = true;
            reached->parent = queue->items[next];
            TD_PUSH(*queue, child);
        }
    }
}

static void add_origin(struct td_bad_graph *graph, uint32_t vertex, td_id mask, td_origins *origins, td_ids *queue)
{
    struct td_origin origin = { graph->vertices.items[vertex].id, mask, .is_mask = is_mask(graph, vertex), .count = 1 };
    origin.by_time = graph->vertices.items[vertex].ends & TD_END_NO_GRAPH;
    claim(graph, vertex, !origin.is_mask, queue);
    TD_PUSH(*origins, origin);
}

/* Marks what lies downstream of a NaN that no origin has claimed yet. The remaining NaNs came from a mask's -inf. */
static bool *below_unclaimed_nans(const struct td_bad_graph *graph, td_ids *stack)
{
    bool *below = td_calloc(graph->vertices.count, sizeof *below);
    stack->count = 0;
    for (uint32_t v = 0; v < graph->vertices.count; v++)
        if (!graph->vertices.items[v].visited && graph->vertices.items[v].has_nan)
            TD_PUSH(*stack, v);
    while (stack->count) {
        const struct td_vertex *vertex = &graph->vertices.items[TD_POP(*stack)];
        EACH_CHILD (child, graph, vertex) {
            if (!below[child])
                TD_PUSH(*stack, child);
            below[child] = true;
        }
    }
    return below;
}

static void collect_origins(struct td_bad_graph *graph, td_origins *origins)
{
    td_ids queue = { 0 };
    size_t count = graph->vertices.count;
    for (uint32_t v = 0; v < count; v++)
        if (!graph->vertices.items[v].has_bad_input && !is_mask(graph, v))
            add_origin(graph, v, TD_NO_ID, origins, &queue);
    bool *below = below_unclaimed_nans(graph, &queue);
    size_t first_from_mask = origins->count;
    for (uint32_t v = 0; v < count; v++)
        if (!graph->vertices.items[v].visited && graph->vertices.items[v].has_nan && !below[v])
            add_origin(graph, v, TD_NO_ID, origins, &queue);
    size_t end_from_mask = origins->count;
    td_id *masks = memset(td_calloc(count, sizeof *masks), 0xff, count * sizeof *masks);
    for (uint32_t v = 0; v < count; v++) {
        if (graph->vertices.items[v].visited || !is_mask(graph, v))
            continue;
        add_origin(graph, v, TD_NO_ID, origins, &queue);
        for (size_t i = 0; i < queue.count; i++)
            EACH_CHILD (child, graph, &graph->vertices.items[queue.items[i]])
                masks[child] = graph->vertices.items[v].id;
    }
    for (size_t i = first_from_mask; i < end_from_mask; i++)
        origins->items[i].mask = masks[td_bad_graph_vertex(graph, origins->items[i].id)];
    for (uint32_t v = 0; v < count; v++) /* wrong clocks in a loop can make a ring with no start */
        if (!graph->vertices.items[v].visited)
            add_origin(graph, v, TD_NO_ID, origins, &queue);
    free(masks);
    free(below);
    free(queue.items);
}

/* A mask's values are followed only until other bad values join or replace them. */
static unsigned passed_back(const struct td_vertex *from, const struct td_vertex *to)
{
    return !from->tainted && to->tainted ? TD_END_REPLACED : to->fates;
}

static int by_target(uint32_t a, uint32_t b, const void *edges)
{
    return TD_ORDER(((const struct td_bad_edge *)edges)[a].to, ((const struct td_bad_edge *)edges)[b].to);
}

/* Each vertex is queued again only when it gains one of the few bits. */
static void propagate_fates(struct td_bad_graph *graph)
{
    size_t count = graph->vertices.count;
    uint32_t *incoming = td_calloc(graph->edges.count, sizeof *incoming),
             *starts = td_calloc(count + 1, sizeof *starts);
    td_ids stack = { 0 };
    for (uint32_t e = 0; e < graph->edges.count; e++) {
        incoming[e] = e;
        starts[graph->edges.items[e].to + 1]++;
    }
    td_sort(incoming, graph->edges.count, by_target, graph->edges.items, false);
    for (uint32_t v = 0; v < count; v++) {
        starts[v + 1] += starts[v];
        graph->vertices.items[v].fates = graph->vertices.items[v].ends;
        TD_PUSH(stack, v);
    }
    while (stack.count) {
        uint32_t v = TD_POP(stack);
        for (uint32_t i = starts[v]; i < starts[v + 1]; i++) {
            uint32_t before = graph->edges.items[incoming[i]].from;
            struct td_vertex *from = &graph->vertices.items[before];
            unsigned gained = passed_back(from, &graph->vertices.items[v]) & ~from->fates;
            from->fates |= gained;
            if (gained)
                TD_PUSH(stack, before);
        }
    }
    free(stack.items);
    free(starts);
    free(incoming);
}

static int by_time(const void *left, const void *right, void *graph)
{
    const struct td_origin *a = left, *b = right;
    return TD_ORDER(td_bad_graph_vertex(graph, a->id), td_bad_graph_vertex(graph, b->id));
}

/* Returns whether any is harmful. */
static bool mark_harmful(const struct td_bad_graph *graph, td_origins *origins, bool spare_replaced_masks)
{
    bool any = false;
    for (size_t i = 0; i < origins->count; i++) {
        struct td_origin *origin = &origins->items[i];
        origin->fates = graph->vertices.items[td_bad_graph_vertex(graph, origin->id)].fates;
        if (!(origin->fates & ~TD_END_SAW_NAN)) /* its values only go round a ring */
            origin->fates |= TD_END_UNUSED;
        bool spared = spare_replaced_masks && origin->is_mask && origin->fates & TD_END_REPLACED;
        origin->harmful = origin->fates & (TD_END_PROVEN | TD_END_UNPROVEN) && !spared;
        if (origin->harmful)
            origin->fates &= ~TD_END_REPLACED;
        any |= origin->harmful;
    }
    return any;
}

void td_find_origins(struct td_bad_graph *graph, td_origins *origins)
{
    collect_origins(graph, origins);
    propagate_fates(graph);
    /* If what stands in a mask's place is harmless, the mask still answers for its other paths. */
    if (!mark_harmful(graph, origins, true))
        mark_harmful(graph, origins, false);
    TD_SORT_LIST_WITH(*origins, by_time, graph);
}

static enum td_end decisive_end(const struct td_origin *origin)
{
    static const enum td_end order[] = { TD_END_FETCHED,  TD_END_STORED, TD_END_ABSORBED, TD_END_UNSEEN,
                                         TD_END_NO_GRAPH, TD_END_UNUSED, TD_END_DROPPED };
    for (size_t i = 0; i < TD_COUNT(order); i++)
        if (origin->fates & order[i])
            return order[i];
    return TD_END_SHAPE;
}

void td_explain_origin(struct td_bad_graph *graph, struct td_origin *origin, td_ids *path)
{
    enum td_end end = decisive_end(origin);
    struct td_map came_from = { 0 }; /* by vertex: the one before it, plus one */
    td_ids queue = { 0 };
    uint32_t start = td_bad_graph_vertex(graph, origin->id), last = start;
    TD_PUSH(queue, start);
    td_map_at(&came_from, &start, sizeof start)->number = start + 1;
    for (size_t next = 0; next < queue.count && !(graph->vertices.items[last = queue.items[next]].ends & end); next++) {
        const struct td_vertex *vertex = &graph->vertices.items[last];
        EACH_CHILD (child, graph, vertex) {
            uint64_t *from = passed_back(vertex, &graph->vertices.items[child]) & end
                                 ? &td_map_at(&came_from, &child, sizeof child)->number
                                 : NULL;
            if (from && !*from) {
                *from = last + 1;
                TD_PUSH(queue, child);
            }
        }
    }
    origin->ending = (struct td_ending){ end, TD_NO_ID, NULL };
    for (size_t i = 0; i < graph->witnesses.count; i++)
        if (graph->witnesses.items[i].vertex == last && graph->witnesses.items[i].ending.end == end)
            origin->ending = graph->witnesses.items[i].ending;
    for (queue.count = 0; path && last != start; last = td_map_at(&came_from, &last, sizeof last)->number - 1)
        if (!graph->vertices.items[last].is_junction)
            TD_PUSH(queue, graph->vertices.items[last].id);
    TD_PUSH(queue, origin->id);
    while (path && queue.count)
        TD_PUSH(*path, TD_POP(queue));
    td_map_free(&came_from, NULL);
    free(queue.items);
}
