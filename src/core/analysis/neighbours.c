#include "core/analysis/neighbours.h"

#include "core/analysis/dataflow.h"
#include "core/base/bisect.h"
#include "core/base/job.h"
#include "core/base/sort.h"
#include "core/dump/datum_stats.h"
#include "core/dump/dump.h"

struct link {
    td_id input, recipient;
};

struct td_neighbourhood {
    td_refs refs;
    struct td_timeline *timeline;
    uint32_t run;
    TD_LIST(struct link) links; /* by input, then by recipient */
};

static int link_order(const void *left, const void *right)
{
    const struct link *a = left, *b = right;
    return a->input != b->input ? TD_ORDER(a->input, b->input) : TD_ORDER(a->recipient, b->recipient);
}

/* The note of a module's output is no use of a value, so it is left out. */
static void add_links(struct td_neighbourhood *around, const struct td_run *run)
{
    struct td_dump *dump = run->timeline->dump;
    td_inputs inputs = { 0 };
    for (uint32_t i = 0; i < run->count && !td_job_cancelled(); i++) {
        if (td_datum(dump, run->ids[i])->series->role == TD_ROLE_OUTPUT || !td_datum_inputs(dump, run->ids[i], &inputs))
            continue;
        for (size_t k = 0; k < inputs.count; k++)
            TD_PUSH(around->links, (struct link){ inputs.items[k].id, run->ids[i] });
    }
    free(inputs.items);
}

struct td_neighbourhood *td_neighbourhood_new(const struct td_run *run, bool by_nodes, struct td_error *err)
{
    struct td_neighbourhood *around =
        TD_NEW(struct td_neighbourhood, .timeline = td_timeline_ref(run->timeline), .run = run->number);
    struct td_dump *dump = run->timeline->dump;
    struct td_run next;
    if (!by_nodes)
        add_links(around, run);
    if (!by_nodes && run->number + 1 < td_rank_run_count(dump, run->timeline->rank) &&
        td_dump_run(dump, run->timeline->rank, run->number + 1, &next, err)) { /* which reads this one's weights */
        add_links(around, &next);
        td_timeline_unref(next.timeline);
    }
    TD_SORT_LIST(around->links, link_order);
    if (td_job_poll(err))
        return around;
    td_neighbourhood_unref(around);
    return NULL;
}

struct td_neighbourhood *td_neighbourhood_ref(struct td_neighbourhood *around)
{
    td_refs_add(&around->refs);
    return around;
}

void td_neighbourhood_unref(struct td_neighbourhood *around)
{
    if (!around || !td_refs_drop(&around->refs))
        return;
    td_timeline_unref(around->timeline);
    free(around->links.items);
    free(around);
}

static void add_recorded_inputs(struct td_dump *dump, td_id id, td_vertices *out)
{
    td_inputs inputs = { 0 };
    bool has_edges = td_datum_inputs(dump, id, &inputs);
    for (size_t i = 0; has_edges && i < inputs.count; i++)
        if (inputs.items[i].id != TD_NO_ID)
            TD_PUSH(*out, (struct td_vertex){ .id = inputs.items[i].id });
    free(inputs.items);
}

static void add_recorded_recipients(const struct td_neighbourhood *around, td_id id, td_vertices *out)
{
    const struct link *links = around->links.items;
    size_t first = TD_BISECT(i, 0, around->links.count, links[i].input < id);
    for (size_t i = first; i < around->links.count && links[i].input == id; i++)
        if (i == first || links[i].recipient != links[i - 1].recipient)
            TD_PUSH(*out, (struct td_vertex){ .id = links[i].recipient });
}

/* The edge itself, or the one beyond the plumbing between devices. Its node is NULL at the client's end. */
static struct td_edge cross_plumbing(const struct td_timeline *timeline, struct td_edge edge,
                                     enum td_direction direction)
{
    struct td_op op = td_op_describe(td_dump_format(timeline->dump)->ops, edge.node->op);
    if (op.flags & TD_OP_PLUMBING && op.kind != TD_OP_RECEIVE)
        return (struct td_edge){ (struct td_node *)td_timeline_peer(timeline, edge.node, direction) };
    return edge.node->op ? edge : (struct td_edge){ 0 };
}

/* The dump of the edge's node that belongs with the datum `from`. */
static td_id dump_across(const struct td_neighbourhood *around, td_id from, struct td_edge edge,
                         enum td_direction direction)
{
    const struct td_timeline *timeline = around->timeline;
    td_id first = td_timeline_first_dump(timeline, edge.node, around->run);
    const struct td_series *series = first == TD_NO_ID ? NULL : td_datum(timeline->dump, first)->series;
    if (direction == TD_INPUTS)
        series = td_timeline_output(timeline, edge.node->graph->place, edge.node->name, edge.slot);
    td_id matched = series && from != TD_NO_ID ? td_dataflow_match(timeline, series, from) : TD_NO_ID;
    return matched != TD_NO_ID ? matched : first;
}

static void add_graph_neighbours(const struct td_neighbourhood *around, struct td_vertex of,
                                 enum td_direction direction, td_vertices *out)
{
    const struct td_node *sender =
        direction == TD_INPUTS ? td_timeline_peer(around->timeline, of.node, TD_INPUTS) : NULL;
    const struct td_node *node = sender ? sender : of.node;
    for (int control = 0; control < 2; control++) {
        const td_edges *edges = control ? &node->control[direction] : &node->data[direction];
        for (size_t i = 0; i < edges->count; i++) {
            struct td_edge edge = cross_plumbing(around->timeline, edges->items[i], direction);
            if (edge.node)
                TD_PUSH(*out, (struct td_vertex){ edge.node, dump_across(around, of.id, edge, direction), control });
        }
    }
}

void td_neighbours(const struct td_neighbourhood *around, struct td_vertex of, enum td_direction direction,
                   td_vertices *out)
{
    if (of.node)
        add_graph_neighbours(around, of, direction, out);
    else if (direction == TD_INPUTS)
        add_recorded_inputs(around->timeline->dump, of.id, out);
    else
        add_recorded_recipients(around, of.id, out);
}

size_t td_worst_vertex(struct td_dump *dump, const td_vertices *vertices)
{
    size_t worst = 0;
    int most = 0;
    for (size_t i = 0; i < vertices->count; i++) {
        td_id id = vertices->items[i].id;
        int severity = id != TD_NO_ID && td_datum(dump, id)->health == TD_BAD ? td_datum_severity(dump, id) : 0;
        worst = severity > most ? i : worst;
        most = TD_MAX(most, severity);
    }
    return worst;
}
