/* A bad read goes back to the write that began the variable's present streak of bad runs. */
#include "core/analysis/diagnosis/variables.h"

#include "core/analysis/dataflow.h"
#include "core/dump/dump.h"

/* The write that made a variable bad. */
struct bad_write {
    uint32_t last_run; /* in which the variable was seen to be bad */
    uint32_t timeline, vertex;
    td_id written;
    const struct td_node *writer;
};

static struct td_entry *entry_of(struct td_variables *variables, const struct td_variable_use *use)
{
    char *key = td_sprintf("%u %s", use->variable->graph->place->id, use->variable->name);
    struct td_entry *entry = td_map_at(&variables->bad_writes, key, strlen(key));
    free(key);
    return entry;
}

static bool has_finite_dump(const struct td_timeline *timeline, const struct td_node *node, uint32_t run)
{
    td_id id = td_timeline_first_dump(timeline, node, run);
    return id != TD_NO_ID && td_datum(timeline->dump, id)->health == TD_FINE;
}

/* Whether the run recorded the whole variable, and it was finite. */
static bool is_finite_in(const struct td_timeline *timeline, const struct td_node *variable, uint32_t run)
{
    variable = td_graph_find(td_timeline_graph(timeline, variable->graph->place), variable->name);
    bool finite = variable && has_finite_dump(timeline, variable, run);
    for (size_t i = 0; variable && !finite && i < variable->data[TD_RECIPIENTS].count; i++) {
        const struct td_edge *edge = &variable->data[TD_RECIPIENTS].items[i];
        bool shows_it = td_node_is(edge->node, TD_OP_VARIABLE_READ) || td_node_is(edge->node, TD_OP_VARIABLE_WRITE) ||
                        edge->node->traits.flags & TD_OP_FORWARDS;
        finite = shows_it && !edge->position && has_finite_dump(timeline, edge->node, run);
    }
    return finite;
}

/* A run that does not show the variable, such as one that only evaluates something else, leaves the streak whole. */
static bool recovered_between(const struct td_timeline *timeline, const struct td_node *variable, uint32_t after,
                              uint32_t before)
{
    bool finite = false;
    for (uint32_t run = after + 1; !finite && run < before; run++) {
        struct td_run between;
        if (!td_dump_peek_run(timeline->dump, timeline->rank, run, &between))
            continue;
        finite = is_finite_in(between.timeline, variable, run);
        td_timeline_unref(between.timeline);
    }
    return finite;
}

static void link_use(struct td_variables *variables, struct td_bad_graph *graph, const struct td_variable_use *use)
{
    const struct td_timeline *timeline = graph->timeline;
    td_id id = graph->vertices.items[use->vertex].id;
    uint32_t run = td_datum(timeline->dump, id)->run;
    struct td_entry *entry = entry_of(variables, use);
    struct bad_write *known = entry->pointer;
    if (known &&
        (use->writer ? known->last_run + 1 < run : recovered_between(timeline, use->variable, known->last_run, run))) {
        free(known);
        entry->pointer = known = NULL;
    }
    if (use->writer && !known)
        entry->pointer = TD_NEW(struct bad_write, run, timeline->index, use->vertex, id, use->writer);
    if (!known)
        return;
    known->last_run = run;
    if (!use->writer && known->timeline != timeline->index)
        td_map_at(&variables->carried, &id, sizeof id)->number = (uint64_t)known->written + 1;
    else if (!use->writer && td_dump_format(timeline->dump)->runs_share_timeline)
        td_bad_graph_link(graph, known->vertex, use->vertex);
}

/* Within a run the clocks cannot be trusted, so a read follows a write only where the graph makes it wait. */
static void link_waiting_read(struct td_variables *variables, struct td_bad_graph *graph,
                              const struct td_variable_use *read)
{
    const struct td_timeline *timeline = graph->timeline;
    td_id id = graph->vertices.items[read->vertex].id;
    const struct bad_write *known = entry_of(variables, read)->pointer;
    if (known && known->timeline == timeline->index && td_variables_carried_from(variables, id) == TD_NO_ID &&
        td_dataflow_waits_for(td_timeline_node(timeline, td_datum(timeline->dump, id)->series), known->writer))
        td_bad_graph_link(graph, known->vertex, read->vertex);
}

static int by_time(const void *left, const void *right, void *context)
{
    const struct td_bad_graph *graph = context;
    const struct td_variable_use *a = left, *b = right;
    return TD_ORDER(td_bad_graph_vertex(graph, graph->vertices.items[a->vertex].id),
                    td_bad_graph_vertex(graph, graph->vertices.items[b->vertex].id));
}

void td_variables_link(struct td_variables *variables, struct td_bad_graph *graph)
{
    struct td_variable_use *uses = graph->variable_uses.items;
    size_t count = graph->variable_uses.count;
    if (count)
        qsort_r(uses, count, sizeof *uses, by_time, graph);
    for (size_t i = 0; i < count; i++)
        link_use(variables, graph, &uses[i]);
    for (size_t i = 0; i < count && !td_dump_format(graph->timeline->dump)->runs_share_timeline; i++)
        if (!uses[i].writer)
            link_waiting_read(variables, graph, &uses[i]);
}

void td_variables_settle(struct td_variables *variables, const struct td_bad_graph *graph)
{
    for (size_t i = 0; i < graph->variable_uses.count; i++) {
        const struct td_variable_use *use = &graph->variable_uses.items[i];
        if (!graph->vertices.items[use->vertex].is_junction)
            continue;
        struct bad_write *known = entry_of(variables, use)->pointer;
        if (!known || known->timeline != graph->timeline->index)
            continue;
        const struct td_vertex *vertex = &graph->vertices.items[known->vertex];
        while (vertex->is_junction && vertex->parent != TD_NO_VERTEX)
            vertex = &graph->vertices.items[vertex->parent];
        known->written = vertex->id;
    }
}

td_id td_variables_carried_from(const struct td_variables *variables, td_id read)
{
    const struct td_entry *entry = td_map_find(&variables->carried, &read, sizeof read);
    return entry ? (td_id)(entry->number - 1) : TD_NO_ID;
}

void td_variables_rewind(struct td_variables *variables)
{
    td_map_free(&variables->bad_writes, free);
}

void td_variables_free(struct td_variables *variables)
{
    td_variables_rewind(variables);
    td_map_free(&variables->carried, NULL);
}
