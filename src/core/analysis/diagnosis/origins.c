#include "core/analysis/diagnosis/origins.h"

#include "core/analysis/dataflow.h"
#include "core/base/sort.h"
#include "core/base/text.h"
#include "core/dump/datum_stats.h"

#define EACH_CHILD(child, spread, vertex) \
    for (uint32_t k = 0, child; \
         k < (vertex)->children && ((child) = (spread)->edges.items[(vertex)->first_child + k].to, true); k++)

static const struct td_datum *datum_of(const struct td_spread *spread, uint32_t vertex)
{
    return td_datum(spread->timeline->dump, spread->vertices.items[vertex].id);
}

/* Whether values can reach the vertex from outside its graph, or there is no graph. */
static bool has_blind_input(const struct td_spread *spread, uint32_t vertex, td_ids *scratch)
{
    const struct td_timeline *timeline = spread->timeline;
    const struct td_node *node = td_timeline_node(timeline, datum_of(spread, vertex)->series);
    if (!node)
        return !td_datum_eager_inputs(timeline->dump, spread->vertices.items[vertex].id, scratch);
    if (!td_dump_format(timeline->dump)->single_clock || td_equal(node->op, "ReadVariableOp"))
        return false;
    td_dataflow_inputs(timeline, spread->vertices.items[vertex].id, scratch);
    for (size_t i = 0; i < scratch->count; i++) {
        const char *op = node->data[TD_INPUTS].items[i].node->op;
        if (scratch->items[i] == TD_NO_ID &&
            (!op || td_word_in(op, "Placeholder Identity While StatelessWhile If StatelessIf")))
            return true;
    }
    return td_equal(node->op, "Placeholder");
}

void td_blame_guess_links(struct td_spread *spread)
{
    struct td_map loose = {
        0
    }; /* by writer: the latest vertex, plus one, whose values went where the dump cannot see */
    td_ids scratch = { 0 };
    for (uint32_t v = 0; v < spread->vertices.count; v++) {
        struct td_vertex *vertex = &spread->vertices.items[v];
        const char *writer = datum_of(spread, v)->series->place->origin;
        uint64_t *latest = &td_map_at(&loose, &writer, sizeof writer)->number;
        if (!vertex->has_bad_input && *latest && datum_of(spread, *latest - 1)->run == datum_of(spread, v)->run &&
            has_blind_input(spread, v, &scratch)) {
            td_spread_link(spread, *latest - 1, v);
            vertex->by_time = true;
        }
        if (vertex->ends & (TD_END_UNPROVEN | TD_END_FETCHED))
            *latest = v + 1;
    }
    td_map_free(&loose, NULL);
    free(scratch.items);
}

/* TensorFlow 2 does not record a function's arguments, so a mask that is fed first shows where it is added. */
static bool adds_a_fed_value(const struct td_timeline *timeline, const struct td_series *series)
{
    const struct td_node *node = td_timeline_node(timeline, series);
    for (size_t i = 0; node && td_word_in(td_plain_op(node->op), "Add AddV2") && i < node->data[TD_INPUTS].count; i++) {
        const struct td_node *input = node->data[TD_INPUTS].items[i].node;
        if (td_equal(input->op, "Placeholder") && !td_timeline_output(timeline, series->place, input->name, 0))
            return true;
    }
    return false;
}

static bool is_mask(const struct td_spread *spread, uint32_t vertex)
{
    const char *op = td_timeline_op(spread->timeline, datum_of(spread, vertex)->series);
    return !(spread->vertices.items[vertex].ends & TD_END_SAW_NAN) && !spread->vertices.items[vertex].has_bad_input &&
           (td_word_in(op, "Const HostConst _EagerConst _Arg _Recv Placeholder PlaceholderV2 PlaceholderWithDefault") ||
            adds_a_fed_value(spread->timeline, datum_of(spread, vertex)->series));
}

/* Breadth first over what no earlier walk has reached, so that all walks together are linear. */
static void claim(struct td_spread *spread, uint32_t start, bool taint, td_ids *queue)
{
    queue->count = 0;
    TD_PUSH(*queue, start);
    spread->vertices.items[start].visited = true;
    for (size_t next = 0; next < queue->count; next++) {
        struct td_vertex *vertex = &spread->vertices.items[queue->items[next]];
        vertex->tainted = taint;
        EACH_CHILD (child, spread, vertex) {
            struct td_vertex *reached = &spread->vertices.items[child];
            if (reached->visited || (!taint && reached->has_nan))
                continue;
            reached->visited = true;
            reached->parent = queue->items[next];
            TD_PUSH(*queue, child);
        }
    }
}

static void add_origin(struct td_spread *spread, uint32_t vertex, td_id mask, td_origins *origins, td_ids *queue)
{
    struct td_origin origin = { spread->vertices.items[vertex].id, mask, .is_mask = is_mask(spread, vertex),
                                .count = 1 };
    origin.by_time = spread->vertices.items[vertex].ends & TD_END_NO_GRAPH;
    claim(spread, vertex, !origin.is_mask, queue);
    TD_PUSH(*origins, origin);
}

/* Marks what lies downstream of a NaN that no origin has claimed yet. The NaNs left over are where a mask turned. */
static bool *below_unclaimed_nans(const struct td_spread *spread, td_ids *stack)
{
    bool *below = td_calloc(spread->vertices.count, sizeof *below);
    stack->count = 0;
    for (uint32_t v = 0; v < spread->vertices.count; v++)
        if (!spread->vertices.items[v].visited && spread->vertices.items[v].has_nan)
            TD_PUSH(*stack, v);
    while (stack->count) {
        const struct td_vertex *vertex = &spread->vertices.items[TD_POP(*stack)];
        EACH_CHILD (child, spread, vertex) {
            if (!below[child])
                TD_PUSH(*stack, child);
            below[child] = true;
        }
    }
    return below;
}

static void find_origins(struct td_spread *spread, td_origins *origins)
{
    td_ids queue = { 0 };
    size_t count = spread->vertices.count;
    for (uint32_t v = 0; v < count; v++)
        if (!spread->vertices.items[v].has_bad_input && !is_mask(spread, v))
            add_origin(spread, v, TD_NO_ID, origins, &queue);
    bool *below = below_unclaimed_nans(spread, &queue);
    size_t first_turned = origins->count;
    for (uint32_t v = 0; v < count; v++)
        if (!spread->vertices.items[v].visited && spread->vertices.items[v].has_nan && !below[v])
            add_origin(spread, v, TD_NO_ID, origins, &queue);
    size_t end_turned = origins->count;
    td_id *masks = memset(td_calloc(count, sizeof *masks), 0xff, count * sizeof *masks);
    for (uint32_t v = 0; v < count; v++) {
        if (spread->vertices.items[v].visited || !is_mask(spread, v))
            continue;
        add_origin(spread, v, TD_NO_ID, origins, &queue);
        for (size_t i = 0; i < queue.count; i++)
            EACH_CHILD (child, spread, &spread->vertices.items[queue.items[i]])
                masks[child] = spread->vertices.items[v].id;
    }
    for (size_t i = first_turned; i < end_turned; i++)
        origins->items[i].mask = masks[td_spread_vertex(spread, origins->items[i].id)];
    for (uint32_t v = 0; v < count; v++) /* wrong clocks in a loop can make a ring with no start */
        if (!spread->vertices.items[v].visited)
            add_origin(spread, v, TD_NO_ID, origins, &queue);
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
    return TD_ORDER(((const struct td_spread_edge *)edges)[a].to, ((const struct td_spread_edge *)edges)[b].to);
}

/* Each vertex is queued again only when it gains one of the few bits. */
static void propagate_fates(struct td_spread *spread)
{
    size_t count = spread->vertices.count;
    uint32_t *incoming = td_calloc(spread->edges.count, sizeof *incoming),
             *starts = td_calloc(count + 1, sizeof *starts);
    td_ids stack = { 0 };
    for (uint32_t e = 0; e < spread->edges.count; e++) {
        incoming[e] = e;
        starts[spread->edges.items[e].to + 1]++;
    }
    td_sort(incoming, spread->edges.count, by_target, spread->edges.items, false);
    for (uint32_t v = 0; v < count; v++) {
        starts[v + 1] += starts[v];
        spread->vertices.items[v].fates = spread->vertices.items[v].ends;
        TD_PUSH(stack, v);
    }
    while (stack.count) {
        uint32_t v = TD_POP(stack);
        for (uint32_t i = starts[v]; i < starts[v + 1]; i++) {
            uint32_t before = spread->edges.items[incoming[i]].from;
            struct td_vertex *from = &spread->vertices.items[before];
            unsigned gained = passed_back(from, &spread->vertices.items[v]) & ~from->fates;
            from->fates |= gained;
            if (gained)
                TD_PUSH(stack, before);
        }
    }
    free(stack.items);
    free(starts);
    free(incoming);
}

static int by_time(const void *left, const void *right, void *spread)
{
    const struct td_origin *a = left, *b = right;
    return TD_ORDER(td_spread_vertex(spread, a->id), td_spread_vertex(spread, b->id));
}

/* Returns whether any is harmful. */
static bool mark_harmful(const struct td_spread *spread, td_origins *origins, bool spare_replaced_masks)
{
    bool any = false;
    for (size_t i = 0; i < origins->count; i++) {
        struct td_origin *origin = &origins->items[i];
        origin->fates = spread->vertices.items[td_spread_vertex(spread, origin->id)].fates;
        bool spared = spare_replaced_masks && origin->is_mask && origin->fates & TD_END_REPLACED;
        origin->harmful = origin->fates & (TD_END_PROVEN | TD_END_UNPROVEN) && !spared;
        if (origin->harmful)
            origin->fates &= ~TD_END_REPLACED;
        any |= origin->harmful;
    }
    return any;
}

void td_blame(struct td_spread *spread, td_origins *origins)
{
    find_origins(spread, origins);
    propagate_fates(spread);
    /* If what stands in a mask's place is harmless, the mask still answers for its other paths. */
    if (!mark_harmful(spread, origins, true))
        mark_harmful(spread, origins, false);
    if (origins->count)
        qsort_r(origins->items, origins->count, sizeof *origins->items, by_time, spread);
}

static enum td_end most_telling(const struct td_origin *origin)
{
    static const enum td_end order[] = { TD_END_FETCHED,  TD_END_STORED, TD_END_ABSORBED, TD_END_UNSEEN,
                                         TD_END_NO_GRAPH, TD_END_UNUSED, TD_END_DROPPED };
    for (size_t i = 0; i < TD_COUNT(order); i++)
        if (origin->fates & order[i])
            return order[i];
    return TD_END_SHAPE;
}

void td_blame_explain(struct td_spread *spread, struct td_origin *origin, td_ids *path)
{
    enum td_end end = most_telling(origin);
    struct td_map came_from = { 0 }; /* by vertex: the one before it, plus one */
    td_ids queue = { 0 };
    uint32_t start = td_spread_vertex(spread, origin->id), last = start;
    TD_PUSH(queue, start);
    td_map_at(&came_from, &start, sizeof start)->number = start + 1;
    for (size_t next = 0; next < queue.count && !(spread->vertices.items[last = queue.items[next]].ends & end);
         next++) {
        const struct td_vertex *vertex = &spread->vertices.items[last];
        EACH_CHILD (child, spread, vertex) {
            uint64_t *from = passed_back(vertex, &spread->vertices.items[child]) & end
                                 ? &td_map_at(&came_from, &child, sizeof child)->number
                                 : NULL;
            if (from && !*from) {
                *from = last + 1;
                TD_PUSH(queue, child);
            }
        }
    }
    origin->ending = (struct td_ending){ end, spread->vertices.items[last].id, TD_NO_ID, NULL };
    for (size_t i = 0; i < spread->witnesses.count; i++)
        if (spread->witnesses.items[i].vertex == last && spread->witnesses.items[i].ending.end == end)
            origin->ending = spread->witnesses.items[i].ending;
    for (queue.count = 0; path && last != start; last = td_map_at(&came_from, &last, sizeof last)->number - 1)
        TD_PUSH(queue, spread->vertices.items[last].id);
    TD_PUSH(queue, origin->id);
    while (path && queue.count)
        TD_PUSH(*path, TD_POP(queue));
    td_map_free(&came_from, NULL);
    free(queue.items);
}
