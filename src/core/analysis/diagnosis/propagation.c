/* Following each bad tensor forward to whatever consumed it. */
#include "core/analysis/diagnosis/propagation.h"

#include "core/analysis/dataflow.h"
#include "core/base/job.h"
#include "core/base/sort.h"
#include "core/dump/datum_stats.h"

/* One step of the walk from a bad tensor to the recorded ops that it reaches. */
struct use {
    struct td_edge edge;
    const struct td_node *unseen; /* the first unrecorded op on the way that computes something, or NULL */
};

struct junction {
    uint32_t vertex;
    const struct td_node *node;
};

struct walk {
    struct td_bad_graph *graph;
    const struct td_timeline *timeline;
    const struct td_series *series;
    uint32_t run;
    td_ids vertices;   /* the series' bad dumps in that run, or a junction that they reach */
    bool in_loop;      /* it has several dumps, which a junction could not tell apart */
    uint32_t *reached; /* by vertex: the serial of the last use that consumed it */
    uint32_t serial;
    TD_LIST(struct use) uses;
    struct td_map seen;
    struct td_map junctions;          /* of this run, by node: the vertex */
    TD_LIST(struct junction) waiting; /* those not yet walked from */
};

uint32_t td_bad_graph_vertex(const struct td_bad_graph *graph, td_id id)
{
    return id != TD_NO_ID && id - graph->lowest_id < graph->id_span ? graph->vertex_of[id - graph->lowest_id]
                                                                    : TD_NO_VERTEX;
}

void td_bad_graph_link(struct td_bad_graph *graph, uint32_t from, uint32_t to)
{
    if (from == to)
        return;
    TD_PUSH(graph->edges, (struct td_bad_edge){ from, to });
    graph->vertices.items[to].has_bad_input = true;
}

static void end_one(struct td_bad_graph *graph, uint32_t index, enum td_end end, td_id consumer,
                    const struct td_node *node)
{
    enum { MOST_WITNESSES = 1 << 16 };
    struct td_vertex *vertex = &graph->vertices.items[index];
    if (!(vertex->ends & end) && graph->witnesses.count < MOST_WITNESSES)
        TD_PUSH(graph->witnesses, (struct td_witness){ index, { end, consumer, node } });
    vertex->ends |= end;
}

static void end_all(struct walk *walk, enum td_end end, const struct td_node *node)
{
    for (size_t i = 0; i < walk->vertices.count; i++)
        end_one(walk->graph, walk->vertices.items[i], end, TD_NO_ID, node);
}

/* A test for bad values, or a comparison that only steers selects, belongs to the select that drops them. */
static bool is_guard(struct td_op op, const struct td_node *node)
{
    if (op.kind == TD_OP_TEST_FINITE)
        return true;
    bool guard = op.kind == TD_OP_COMPARE && node && node->data[TD_RECIPIENTS].count;
    for (size_t i = 0; guard && i < node->data[TD_RECIPIENTS].count; i++) {
        const struct td_edge *edge = &node->data[TD_RECIPIENTS].items[i];
        guard = td_node_is(edge->node, TD_OP_SELECT) && !edge->position;
    }
    return guard;
}

/* The maximum that a softmax, spelled out in ops, subtracts from its own input. */
static bool is_softmax_shift(const struct td_node *node)
{
    if (!td_node_is(node, TD_OP_REDUCE_MAX) || !node->data[TD_INPUTS].count)
        return false;
    const td_edges *siblings = &node->data[TD_INPUTS].items->node->data[TD_RECIPIENTS];
    for (size_t i = 0; i < siblings->count; i++) {
        const struct td_node *sibling = siblings->items[i].node;
        const td_edges *after = &sibling->data[TD_RECIPIENTS];
        if (td_node_is(sibling, TD_OP_SUBTRACT) && after->count && td_node_is(after->items->node, TD_OP_EXP) &&
            after->items->node->traits.flags & TD_OP_DROPS_NEG_INF)
            return true;
    }
    return false;
}

/* A softmax or exp whose outputs are finite can only have been given -inf. */
static bool is_meant_to_drop(struct td_op op, const struct td_node *node)
{
    return op.kind == TD_OP_SELECT || op.flags & TD_OP_DROPS_NEG_INF || is_guard(op, node) || is_softmax_shift(node);
}

/* A select hands values on unchanged, so if its output has none of the kinds that an input has, it took the other. */
static bool shares_no_kind(const struct td_bad_graph *graph, uint32_t vertex, td_id select)
{
    struct td_stats in = td_datum_known_stats(graph->timeline->dump, graph->vertices.items[vertex].id);
    struct td_stats out = td_datum_known_stats(graph->timeline->dump, select);
    return td_stats_know(&in, TD_KNOW_COUNTS) && td_stats_know(&out, TD_KNOW_COUNTS) && !(in.nan && out.nan) &&
           !(in.neg_inf && out.neg_inf) && !(in.pos_inf && out.pos_inf);
}

static void consume(struct td_bad_graph *graph, uint32_t vertex, td_id consumer, const struct td_node *unseen)
{
    const struct td_datum *datum = td_datum(graph->timeline->dump, consumer);
    const struct td_node *node = td_timeline_node(graph->timeline, datum->series);
    struct td_op op = td_dataflow_op(graph->timeline, datum->series);
    uint32_t next = td_bad_graph_vertex(graph, consumer);
    if (next != TD_NO_VERTEX && !unseen && op.kind == TD_OP_SELECT && shares_no_kind(graph, vertex, consumer)) {
        end_one(graph, vertex, TD_END_REPLACED, consumer, node);
        return;
    }
    if (next != TD_NO_VERTEX)
        td_bad_graph_link(graph, vertex, next);
    if (unseen)
        end_one(graph, vertex, TD_END_UNSEEN, TD_NO_ID, unseen);
    else if (next != TD_NO_VERTEX)
        return;
    else if (op.kind == TD_OP_SHAPE_ONLY)
        end_one(graph, vertex, TD_END_SHAPE, consumer, node);
    else if (datum->health != TD_FINE && datum->health != TD_NOT_FLOAT && !is_guard(op, node))
        end_one(graph, vertex, TD_END_UNSEEN, consumer, node);
    else if (op.kind != TD_OP_MERGE) /* which took another input */
        end_one(graph, vertex, is_meant_to_drop(op, node) ? TD_END_DROPPED : TD_END_ABSORBED, consumer, node);
}

static bool reaches_slot(const struct td_edge *edge, uint32_t slot)
{
    if (td_node_is(edge->node, TD_OP_MERGE)) /* whose second output only says which input it took */
        return slot == 0;
    return !td_node_is(edge->node, TD_OP_TUPLE) || slot == edge->position;
}

/* Returns whether the node has recorded outputs in the run. */
static bool reach_recorded(struct walk *walk, const struct use *use)
{
    const struct td_timeline *timeline = walk->timeline;
    const struct td_node *node = use->edge.node;
    bool recorded = false;
    walk->serial++;
    for (const struct td_series *s = td_dump_find_node(timeline->dump, node->name); s; s = s->next) {
        if (s->place != node->graph->place || s != td_timeline_output(timeline, s->place, s->node, s->slot) ||
            !reaches_slot(&use->edge, s->slot))
            continue;
        struct td_span_ids dumps = td_timeline_dumps_in_run(timeline, s, walk->run);
        recorded |= dumps.count > 0;
        for (uint32_t i = 0; i < dumps.count; i++) {
            uint32_t vertex = td_bad_graph_vertex(walk->graph, td_dataflow_match(timeline, walk->series, dumps.ids[i]));
            if (vertex == TD_NO_VERTEX)
                continue;
            walk->reached[vertex] = walk->serial;
            consume(walk->graph, walk->in_loop ? vertex : walk->vertices.items[0], dumps.ids[i], use->unseen);
        }
    }
    for (size_t i = 0; recorded && i < walk->vertices.count; i++)
        if (!walk->graph->vertices.items[walk->vertices.items[i]].is_junction &&
            walk->reached[walk->vertices.items[i]] != walk->serial)
            end_one(walk->graph, walk->vertices.items[i], TD_END_UNSEEN, TD_NO_ID, node);
    return recorded;
}

static const struct td_node *behind_forwarders(const struct td_node *node)
{
    size_t steps = node->graph->nodes.count; /* a damaged graph may hold a ring */
    while (node->traits.flags & TD_OP_FORWARDS && node->data[TD_INPUTS].count && steps--)
        node = node->data[TD_INPUTS].items->node;
    return node;
}

static void note_write(struct walk *walk, const struct td_node *writer)
{
    end_all(walk, TD_END_STORED, writer);
    for (size_t i = 0; i < writer->data[TD_INPUTS].count; i++) {
        const struct td_node *variable = behind_forwarders(writer->data[TD_INPUTS].items[i].node);
        if (!i || td_node_is(variable, TD_OP_VARIABLE) || variable->traits.flags & TD_OP_HANDLE)
            TD_PUSH(walk->graph->variable_uses, (struct td_variable_use){ walk->vertices.items[0], variable, writer });
    }
}

/* Queues the recipients of one slot, or of all if `slot` is negative. Returns whether there are any. */
static bool queue_recipients(struct walk *walk, const struct td_node *node, int64_t slot, const struct td_node *unseen)
{
    const td_edges *edges = &node->data[TD_RECIPIENTS];
    size_t before = walk->uses.count;
    for (size_t i = 0; i < edges->count; i++)
        if (slot < 0 || edges->items[i].slot == slot)
            TD_PUSH(walk->uses, (struct use){ edges->items[i], unseen });
    return walk->uses.count > before;
}

/* Ends the walk at an unrecorded op, whose junction takes the values further. */
static void join(struct walk *walk, const struct td_node *node, const struct td_node *unseen)
{
    struct td_bad_graph *graph = walk->graph;
    uint64_t *junction = &td_map_at(&walk->junctions, &node, sizeof node)->number;
    uint32_t from = walk->vertices.items[0];
    if (!*junction) {
        *junction = graph->vertices.count;
        TD_PUSH(graph->vertices,
                (struct td_vertex){ graph->vertices.items[from].id, .parent = TD_NO_VERTEX, .is_junction = true });
        TD_PUSH(walk->waiting, (struct junction){ *junction, node });
    }
    td_bad_graph_link(graph, from, *junction);
    end_all(walk, TD_END_UNSEEN, unseen);
}

static void follow(struct walk *walk, struct use use)
{
    const struct td_node *node = use.edge.node, *receiver = td_timeline_peer(walk->timeline, node, TD_RECIPIENTS);
    if (receiver)
        node = use.edge.node = (struct td_node *)receiver;
    uintptr_t key[] = { (uintptr_t)node, use.edge.position, !use.unseen };
    if (td_map_at(&walk->seen, key, sizeof key)->number++)
        return;
    if (td_node_is(node, TD_OP_SHAPE_ONLY)) {
        end_all(walk, use.unseen ? TD_END_UNSEEN : TD_END_SHAPE, use.unseen ? use.unseen : node);
        return;
    }
    bool writes = td_node_is(node, TD_OP_VARIABLE_WRITE) && use.edge.position > 0;
    if (writes)
        note_write(walk, node);
    if (reach_recorded(walk, &use) || writes)
        return;
    bool forwards = node->traits.flags & TD_OP_FORWARDS || td_node_is(node, TD_OP_RESULT);
    if (!use.unseen && is_guard(node->traits, node)) { /* a dump of health alone records no bools */
        end_all(walk, TD_END_DROPPED, node);
        return;
    }
    const struct td_node *unseen = use.unseen ? use.unseen : forwards ? NULL : node;
    if (unseen && !walk->in_loop && node->data[TD_INPUTS].count > 1 && !td_node_is(node, TD_OP_SUBGRAPH)) {
        join(walk, node, unseen);
        return;
    }
    /* What an op with a graph of its own does to the values is not known from out here. */
    if (td_node_is(node, TD_OP_SUBGRAPH) || !queue_recipients(walk, node, -1, unseen))
        end_all(walk, unseen ? TD_END_UNSEEN : TD_END_FETCHED, unseen ? unseen : node);
}

static void follow_queued(struct walk *walk)
{
    while (walk->uses.count)
        follow(walk, TD_POP(walk->uses));
    td_map_free(&walk->seen, NULL);
}

static void walk_from(struct walk *walk)
{
    const struct td_node *node = td_timeline_node(walk->timeline, walk->series);
    if (!node) {
        if (!walk->series->op) /* an op outside any graph has consumers that name it */
            end_all(walk, TD_END_NO_GRAPH, NULL);
        return;
    }
    const td_edges *inputs = &node->data[TD_INPUTS];
    bool reads = inputs->count && (td_node_is(node, TD_OP_VARIABLE_READ) || td_node_is(node, TD_OP_VARIABLE_GATHER));
    const struct td_node *variable = td_node_is(node, TD_OP_VARIABLE) ? node
                                     : reads                          ? behind_forwarders(inputs->items->node)
                                                                      : NULL;
    for (size_t i = 0; variable && i < walk->vertices.count; i++)
        TD_PUSH(walk->graph->variable_uses, (struct td_variable_use){ walk->vertices.items[i], variable, NULL });
    /* A switch is the select of control flow: what it sends to an output that nothing takes is a branch not taken. */
    bool chooses = td_node_is(node, TD_OP_SWITCH);
    if (!queue_recipients(walk, node, walk->series->slot, NULL))
        end_all(walk, chooses ? TD_END_DROPPED : TD_END_UNUSED, chooses ? node : NULL);
    follow_queued(walk);
    while (walk->waiting.count) {
        struct junction junction = TD_POP(walk->waiting);
        walk->vertices.items[0] = junction.vertex;
        queue_recipients(walk, junction.node, -1, junction.node);
        follow_queued(walk);
    }
}

static bool follow_graphs(struct td_bad_graph *graph, struct td_error *err)
{
    const struct td_timeline *timeline = graph->timeline;
    struct walk walk = { graph, timeline, .reached = td_calloc(graph->vertices.count, sizeof(uint32_t)) };
    bool *walked = td_calloc(graph->vertices.count, sizeof *walked);
    for (uint32_t v = 0, count = graph->vertices.count; v < count && !td_job_cancelled(); v++) {
        if (walked[v])
            continue;
        const struct td_datum *first = td_datum(timeline->dump, graph->vertices.items[v].id);
        walk.series = first->series;
        if (walk.run != first->run)
            td_map_free(&walk.junctions, NULL);
        walk.run = first->run;
        walk.vertices.count = 0;
        struct td_span_ids dumps = td_timeline_dumps_in_run(timeline, walk.series, walk.run);
        walk.in_loop = dumps.count > 1;
        for (uint32_t i = 0; i < dumps.count; i++) {
            uint32_t vertex = td_bad_graph_vertex(graph, dumps.ids[i]);
            if (vertex == TD_NO_VERTEX)
                continue;
            walked[vertex] = true;
            TD_PUSH(walk.vertices, vertex);
        }
        if (walk.vertices.count)
            walk_from(&walk);
    }
    free(walked);
    free(walk.vertices.items);
    free(walk.reached);
    td_map_free(&walk.junctions, NULL);
    free(walk.waiting.items);
    free(walk.uses.items);
    return td_job_poll(err);
}

static bool follow_recorded_edges(struct td_bad_graph *graph, uint32_t first_bad, struct td_error *err)
{
    const struct td_timeline *timeline = graph->timeline;
    td_inputs inputs = { 0 };
    bool *consumed = td_calloc(graph->vertices.count, sizeof *consumed);
    for (uint32_t i = first_bad; i < timeline->count && !td_job_cancelled(); i++) {
        td_id id = timeline->by_time[i];
        if (!td_timeline_step(timeline, i)->series->op || !td_datum_inputs(timeline->dump, id, &inputs))
            continue;
        for (size_t k = 0; k < inputs.count; k++) {
            uint32_t vertex = td_bad_graph_vertex(graph, inputs.items[k].id);
            if (vertex != TD_NO_VERTEX) {
                consumed[vertex] = true;
                consume(graph, vertex, id, NULL);
            }
        }
    }
    for (uint32_t v = 0; v < graph->vertices.count; v++)
        if (td_datum(timeline->dump, graph->vertices.items[v].id)->series->op && !consumed[v])
            end_one(graph, v, TD_END_UNUSED, TD_NO_ID, NULL);
    free(consumed);
    free(inputs.items);
    return td_job_poll(err);
}

bool td_bad_graph_build(struct td_bad_graph *graph, const struct td_timeline *timeline, const td_ids *bad,
                        struct td_error *err)
{
    td_id highest = 0;
    *graph = (struct td_bad_graph){ .timeline = timeline, .lowest_id = TD_NO_ID };
    for (size_t i = 0; i < bad->count; i++) {
        td_id id = timeline->by_time[bad->items[i]];
        if (td_dataflow_best(timeline, id) != id)
            continue;
        struct td_stats stats = td_datum_known_stats(timeline->dump, id);
        bool counted = td_stats_know(&stats, TD_KNOW_COUNTS);
        TD_PUSH(graph->vertices,
                (struct td_vertex){ id, .parent = TD_NO_VERTEX, .has_nan = stats.nan || !counted,
                                    .ends = stats.nan || stats.pos_inf || !counted ? TD_END_SAW_NAN : 0 });
        graph->lowest_id = TD_MIN(graph->lowest_id, id);
        highest = TD_MAX(highest, id);
    }
    if (!graph->vertices.count)
        return true;
    graph->id_span = highest - graph->lowest_id + 1;
    graph->vertex_of = memset(td_calloc(graph->id_span, sizeof(uint32_t)), 0xff, graph->id_span * sizeof(uint32_t));
    for (uint32_t v = 0; v < graph->vertices.count; v++)
        graph->vertex_of[graph->vertices.items[v].id - graph->lowest_id] = v;
    return follow_graphs(graph, err) && follow_recorded_edges(graph, *bad->items, err);
}

static int compare_edges(const void *left, const void *right)
{
    const struct td_bad_edge *a = left, *b = right;
    return a->from == b->from ? TD_ORDER(a->to, b->to) : TD_ORDER(a->from, b->from);
}

void td_bad_graph_seal(struct td_bad_graph *graph)
{
    TD_SORT_LIST(graph->edges, compare_edges);
    for (size_t i = graph->edges.count; i--;) {
        struct td_vertex *from = &graph->vertices.items[graph->edges.items[i].from];
        from->first_child = i;
        from->children++;
    }
    /* A path that just stops proves nothing. */
    for (uint32_t v = 0; v < graph->vertices.count; v++)
        if (!graph->vertices.items[v].children && !(graph->vertices.items[v].ends & ~TD_END_SAW_NAN))
            end_one(graph, v, graph->vertices.items[v].is_junction ? TD_END_UNSEEN : TD_END_UNUSED, TD_NO_ID, NULL);
}

void td_bad_graph_free(struct td_bad_graph *graph)
{
    free(graph->vertices.items);
    free(graph->edges.items);
    free(graph->witnesses.items);
    free(graph->variable_uses.items);
    free(graph->vertex_of);
}
