/* Following each bad tensor forward to whatever consumed it. */
#include "core/analysis/diagnosis/propagation.h"

#include "core/analysis/dataflow.h"
#include "core/base/job.h"
#include "core/base/text.h"
#include "core/dump/datum_stats.h"

/* One step of the walk from a bad tensor to the recorded ops that it reaches. */
struct use {
    struct td_edge edge;
    const struct td_node *unseen; /* the first unrecorded op on the way that computes something, or NULL */
};

struct walk {
    struct td_spread *spread;
    const struct td_timeline *timeline;
    const struct td_series *series;
    uint32_t run;
    td_ids vertices;   /* the series' bad dumps in that run */
    uint32_t *reached; /* by vertex: the serial of the last use that consumed it */
    uint32_t serial;
    TD_LIST(struct use) uses;
    struct td_map seen;
    struct td_map crossings; /* by unrecorded node and run: how many walks have gone through it */
};

uint32_t td_spread_vertex(const struct td_spread *spread, td_id id)
{
    return id != TD_NO_ID && id - spread->lowest_id < spread->id_span ? spread->vertex_of[id - spread->lowest_id]
                                                                      : TD_NO_VERTEX;
}

void td_spread_link(struct td_spread *spread, uint32_t from, uint32_t to)
{
    if (from == to)
        return;
    TD_PUSH(spread->edges, (struct td_spread_edge){ from, to });
    spread->vertices.items[to].has_bad_input = true;
}

static void end_one(struct td_spread *spread, uint32_t index, enum td_end end, td_id consumer,
                    const struct td_node *node)
{
    enum { MOST_WITNESSES = 1 << 16 };
    struct td_vertex *vertex = &spread->vertices.items[index];
    if (!(vertex->ends & end) && spread->witnesses.count < MOST_WITNESSES)
        TD_PUSH(spread->witnesses, (struct td_witness){ index, { end, vertex->id, consumer, node } });
    vertex->ends |= end;
}

static void end_all(struct walk *walk, enum td_end end, const struct td_node *node)
{
    for (size_t i = 0; i < walk->vertices.count; i++)
        end_one(walk->spread, walk->vertices.items[i], end, TD_NO_ID, node);
}

static bool reads_only_shape(const char *op)
{
    return td_word_in(td_plain_op(op), "Shape ShapeN Size Rank ZerosLike OnesLike");
}

static bool is_select(const char *op)
{
    return td_word_in(td_plain_op(op), "Select SelectV2");
}

/* A test for bad values, or a comparison that only steers selects, belongs to the select that drops them. */
static bool is_guard(const char *op, const struct td_node *node)
{
    if (td_word_in(op, "IsNan IsInf IsFinite"))
        return true;
    bool guard =
        node && node->data[TD_RECIPIENTS].count && td_word_in(op, "Less LessEqual Greater GreaterEqual Equal NotEqual");
    for (size_t i = 0; guard && i < node->data[TD_RECIPIENTS].count; i++)
        guard = is_select(node->data[TD_RECIPIENTS].items[i].node->op) && !node->data[TD_RECIPIENTS].items[i].position;
    return guard;
}

/* The maximum that a softmax, spelled out in ops, subtracts from its own input. */
static bool is_softmax_shift(const struct td_node *node)
{
    const td_edges *siblings = node && td_equal(td_plain_op(node->op), "Max") && node->data[TD_INPUTS].count
                                   ? &node->data[TD_INPUTS].items->node->data[TD_RECIPIENTS]
                                   : NULL;
    for (size_t i = 0; siblings && i < siblings->count; i++) {
        const struct td_node *sub = siblings->items[i].node;
        const td_edges *after = &sub->data[TD_RECIPIENTS];
        if (td_equal(td_plain_op(sub->op), "Sub") && after->count &&
            td_equal(td_plain_op(after->items->node->op), "Exp"))
            return true;
    }
    return false;
}

/* A softmax or exp whose outputs are finite can only have been given -inf. */
static bool is_meant_to_drop(const char *op, const struct td_node *node)
{
    return is_select(op) || is_guard(op, node) || is_softmax_shift(node) ||
           td_word_in(td_plain_op(op), "Softmax Exp SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits");
}

/* A select hands values on unchanged, so if its output has none of the kinds that an input has, it took the other. */
static bool shares_no_kind(const struct td_spread *spread, uint32_t vertex, td_id select)
{
    struct td_stats in = td_datum_known_stats(spread->timeline->dump, spread->vertices.items[vertex].id);
    struct td_stats out = td_datum_known_stats(spread->timeline->dump, select);
    return td_stats_know(&in, TD_KNOW_COUNTS) && td_stats_know(&out, TD_KNOW_COUNTS) && !(in.nan && out.nan) &&
           !(in.neg_inf && out.neg_inf) && !(in.pos_inf && out.pos_inf);
}

static void consume(struct td_spread *spread, uint32_t vertex, td_id consumer, const struct td_node *unseen)
{
    const struct td_datum *datum = td_datum(spread->timeline->dump, consumer);
    const struct td_node *node = td_timeline_node(spread->timeline, datum->series);
    const char *op = node ? node->op : datum->series->op;
    uint32_t next = td_spread_vertex(spread, consumer);
    if (next != TD_NO_VERTEX && !unseen && is_select(op) && shares_no_kind(spread, vertex, consumer)) {
        end_one(spread, vertex, TD_END_REPLACED, consumer, node);
        return;
    }
    if (next != TD_NO_VERTEX)
        td_spread_link(spread, vertex, next);
    if (unseen)
        end_one(spread, vertex, TD_END_UNSEEN, TD_NO_ID, unseen);
    else if (next != TD_NO_VERTEX)
        return;
    else if (reads_only_shape(op))
        end_one(spread, vertex, TD_END_SHAPE, consumer, node);
    else if (datum->health != TD_FINE && datum->health != TD_NOT_FLOAT && !is_guard(op, node))
        end_one(spread, vertex, TD_END_UNSEEN, consumer, node);
    else if (!td_ends(td_or(op, ""), "Merge")) /* whose second output only says which input it took */
        end_one(spread, vertex, is_meant_to_drop(op, node) ? TD_END_DROPPED : TD_END_ABSORBED, consumer, node);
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
            (td_equal(node->op, "IdentityN") && s->slot != use->edge.position))
            continue;
        struct td_span_ids dumps = td_timeline_dumps_in_run(timeline, s, walk->run);
        recorded |= dumps.count > 0;
        for (uint32_t i = 0; i < dumps.count; i++) {
            uint32_t vertex = td_spread_vertex(walk->spread, td_dataflow_match(timeline, walk->series, dumps.ids[i]));
            if (vertex == TD_NO_VERTEX)
                continue;
            walk->reached[vertex] = walk->serial;
            consume(walk->spread, vertex, dumps.ids[i], use->unseen);
        }
    }
    for (size_t i = 0; recorded && i < walk->vertices.count; i++)
        if (walk->reached[walk->vertices.items[i]] != walk->serial)
            end_one(walk->spread, walk->vertices.items[i], TD_END_UNSEEN, TD_NO_ID, node);
    return recorded;
}

static const struct td_node *behind_forwarders(const struct td_node *node)
{
    for (int steps = 0; td_op_forwards(node->op) && node->data[TD_INPUTS].count && steps < TD_MAX_NESTING; steps++)
        node = node->data[TD_INPUTS].items->node;
    return node;
}

static bool is_variable(const struct td_node *node)
{
    return td_word_in(node->op, "Variable VariableV2 VarHandleOp");
}

static bool writes_a_variable(const char *op)
{
    static const char *const starts[] = {
        "Assign",          "Apply",         "SparseApply", "ResourceApply", "ResourceSparseApply",
        "ResourceScatter", "ScatterUpdate", "ScatterAdd",  "ScatterSub"
    };
    op = td_plain_op(op);
    for (size_t i = 0; i < TD_COUNT(starts); i++)
        if (*op == *starts[i] && td_starts(op, starts[i]))
            return true;
    return false;
}

static void note_write(struct walk *walk, const struct td_node *writer)
{
    end_all(walk, TD_END_STORED, writer);
    for (size_t i = 0; i < writer->data[TD_INPUTS].count; i++) {
        const struct td_node *variable = behind_forwarders(writer->data[TD_INPUTS].items[i].node);
        if (!i || is_variable(variable) || td_ends(variable->name, "resource") || td_equal(variable->op, "Placeholder"))
            TD_PUSH(walk->spread->variable_uses, (struct td_variable_use){ walk->vertices.items[0], variable, writer });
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

/* Walks that join in a long unrecorded stretch would each repeat it. The first few link what lies beyond. */
static bool crossing_limit_reached(struct walk *walk, const struct td_node *node)
{
    enum { MOST_CROSSINGS = 16 };
    uintptr_t key[] = { (uintptr_t)node, walk->run };
    return ++td_map_at(&walk->crossings, key, sizeof key)->number > MOST_CROSSINGS;
}

static void follow(struct walk *walk, struct use use)
{
    const struct td_node *node = use.edge.node, *receiver = td_timeline_peer(walk->timeline, node, TD_RECIPIENTS);
    if (receiver)
        node = use.edge.node = (struct td_node *)receiver;
    uintptr_t key[] = { (uintptr_t)node, use.edge.position, !use.unseen };
    if (td_map_at(&walk->seen, key, sizeof key)->number++)
        return;
    if (reads_only_shape(node->op)) {
        end_all(walk, use.unseen ? TD_END_UNSEEN : TD_END_SHAPE, use.unseen ? use.unseen : node);
        return;
    }
    bool writes = writes_a_variable(node->op) && use.edge.position > 0;
    if (writes)
        note_write(walk, node);
    if (reach_recorded(walk, &use) || writes)
        return;
    bool forwards = td_op_forwards(node->op) || td_equal(node->op, "_Retval");
    if (!use.unseen && is_guard(node->op, node)) { /* TensorFlow 2's health modes record no bools */
        end_all(walk, TD_END_DROPPED, node);
        return;
    }
    if (use.unseen && crossing_limit_reached(walk, node)) {
        end_all(walk, TD_END_UNSEEN, use.unseen);
        return;
    }
    const struct td_node *unseen = use.unseen ? use.unseen : forwards ? NULL : node;
    /* What an op with a graph of its own does to the values is not known from out here. */
    if (td_word_in(node->op, "While StatelessWhile If StatelessIf") || !queue_recipients(walk, node, -1, unseen))
        end_all(walk, unseen ? TD_END_UNSEEN : TD_END_FETCHED, unseen ? unseen : node);
}

static void walk_from(struct walk *walk)
{
    const struct td_node *node = td_timeline_node(walk->timeline, walk->series);
    if (!node) {
        if (!walk->series->op) /* an eager op's consumers are found from their side */
            end_all(walk, TD_END_NO_GRAPH, NULL);
        return;
    }
    const td_edges *inputs = &node->data[TD_INPUTS];
    const struct td_node *variable =
        is_variable(node) ? node
        : inputs->count && td_word_in(node->op, "ReadVariableOp ResourceGather ResourceGatherNd")
            ? behind_forwarders(inputs->items->node)
            : NULL;
    for (size_t i = 0; variable && i < walk->vertices.count; i++)
        TD_PUSH(walk->spread->variable_uses, (struct td_variable_use){ walk->vertices.items[i], variable, NULL });
    /* A Switch is the select of control flow: what it sends to an output that nothing takes is a branch not taken. */
    bool chooses = td_word_in(node->op, "Switch RefSwitch");
    if (!queue_recipients(walk, node, walk->series->slot, NULL))
        end_all(walk, chooses ? TD_END_DROPPED : TD_END_UNUSED, chooses ? node : NULL);
    while (walk->uses.count)
        follow(walk, TD_POP(walk->uses));
    td_map_free(&walk->seen, NULL);
}

static bool follow_graphs(struct td_spread *spread, struct td_error *err)
{
    const struct td_timeline *timeline = spread->timeline;
    struct walk walk = { spread, timeline, .reached = td_calloc(spread->vertices.count, sizeof(uint32_t)) };
    bool *walked = td_calloc(spread->vertices.count, sizeof *walked);
    for (uint32_t v = 0; v < spread->vertices.count && !td_job_cancelled(); v++) {
        if (walked[v])
            continue;
        const struct td_datum *first = td_datum(timeline->dump, spread->vertices.items[v].id);
        walk.series = first->series;
        walk.run = first->run;
        walk.vertices.count = 0;
        struct td_span_ids dumps = td_timeline_dumps_in_run(timeline, walk.series, walk.run);
        for (uint32_t i = 0; i < dumps.count; i++) {
            uint32_t vertex = td_spread_vertex(spread, dumps.ids[i]);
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
    td_map_free(&walk.crossings, NULL);
    free(walk.uses.items);
    return td_job_poll(err);
}

static bool follow_eager_ops(struct td_spread *spread, uint32_t first_bad, struct td_error *err)
{
    const struct td_timeline *timeline = spread->timeline;
    td_ids inputs = { 0 };
    bool *consumed = td_calloc(spread->vertices.count, sizeof *consumed);
    for (uint32_t i = first_bad; i < timeline->count && !td_job_cancelled(); i++) {
        td_id id = timeline->by_time[i];
        if (!td_timeline_step(timeline, i)->series->op || !td_datum_eager_inputs(timeline->dump, id, &inputs))
            continue;
        for (size_t k = 0; k < inputs.count; k++) {
            uint32_t vertex = td_spread_vertex(spread, inputs.items[k]);
            if (vertex != TD_NO_VERTEX) {
                consumed[vertex] = true;
                consume(spread, vertex, id, NULL);
            }
        }
    }
    for (uint32_t v = 0; v < spread->vertices.count; v++)
        if (td_datum(timeline->dump, spread->vertices.items[v].id)->series->op && !consumed[v])
            end_one(spread, v, TD_END_UNUSED, TD_NO_ID, NULL);
    free(consumed);
    free(inputs.items);
    return td_job_poll(err);
}

bool td_spread_build(struct td_spread *spread, const struct td_timeline *timeline, const td_ids *bad,
                     struct td_error *err)
{
    td_id highest = 0;
    *spread = (struct td_spread){ .timeline = timeline, .lowest_id = TD_NO_ID };
    for (size_t i = 0; i < bad->count; i++) {
        td_id id = timeline->by_time[bad->items[i]];
        if (td_dataflow_best(timeline, id) != id)
            continue;
        struct td_stats stats = td_datum_known_stats(timeline->dump, id);
        bool counted = td_stats_know(&stats, TD_KNOW_COUNTS);
        TD_PUSH(spread->vertices,
                (struct td_vertex){ id, .parent = TD_NO_VERTEX, .has_nan = stats.nan || !counted,
                                    .ends = stats.nan || stats.pos_inf || !counted ? TD_END_SAW_NAN : 0 });
        spread->lowest_id = TD_MIN(spread->lowest_id, id);
        highest = TD_MAX(highest, id);
    }
    if (!spread->vertices.count)
        return true;
    spread->id_span = highest - spread->lowest_id + 1;
    spread->vertex_of = memset(td_calloc(spread->id_span, sizeof(uint32_t)), 0xff, spread->id_span * sizeof(uint32_t));
    for (uint32_t v = 0; v < spread->vertices.count; v++)
        spread->vertex_of[spread->vertices.items[v].id - spread->lowest_id] = v;
    return follow_graphs(spread, err) && follow_eager_ops(spread, *bad->items, err);
}

static int compare_edges(const void *left, const void *right)
{
    const struct td_spread_edge *a = left, *b = right;
    return a->from == b->from ? TD_ORDER(a->to, b->to) : TD_ORDER(a->from, b->from);
}

void td_spread_seal(struct td_spread *spread)
{
    if (spread->edges.count)
        qsort(spread->edges.items, spread->edges.count, sizeof *spread->edges.items, compare_edges);
    for (size_t i = spread->edges.count; i--;) {
        struct td_vertex *from = &spread->vertices.items[spread->edges.items[i].from];
        from->first_child = i;
        from->children++;
    }
}

void td_spread_free(struct td_spread *spread)
{
    free(spread->vertices.items);
    free(spread->edges.items);
    free(spread->witnesses.items);
    free(spread->variable_uses.items);
    free(spread->vertex_of);
}
