/* A step's call sites as a graph, for the commands that show nodes. All calls of a site are one node.
 *
 * An input names its producer's site, so the graph reaches into earlier steps without reading them. Such a producer
 * is a node apart, named for its step, or it would show the values that its site has in this one. */
#include "core/base/text.h"
#include "core/readers/trace/trace.h"

#include <inttypes.h>

struct building {
    struct trace_process *process;
    struct td_graph *graph;
    struct td_map edges, named_edges; /* those met so far, by the producer's site and by its node */
    bool stopped;
    struct td_error *err;
};

static struct td_node *node_of(struct td_graph *graph, const char *name, const struct trace_site *site)
{
    struct td_node *node = td_graph_add(graph, name, td_or(site->op, td_role_name(site->role)), site->device);
    if (node)
        node->stack = site->stack;
    return node ? node : td_map_get(&graph->by_name, name);
}

static void add_edge(struct building *building, struct td_node *node, const struct trace_input *input, size_t position,
                     uint32_t run)
{
    const struct trace_segment *segment = td_trace_segment(building->process, input->source.segment);
    uint32_t source_run = segment ? segment->run : run;
    uint32_t key[] = { node->index, input->site, input->slot, position, source_run };
    if (td_map_at(&building->edges, key, sizeof key)->number++)
        return;
    const struct trace_site *site = td_trace_site(building->process, input->site, building->err);
    building->stopped = !site;
    if (!site)
        return;
    struct td_buffer name = { 0 };
    td_buffer_printf(&name, source_run == run ? "%s" : "%s" TD_OTHER_STEP "%" PRIu32 ")", site->name, source_run);
    key[1] = node_of(building->graph, name.data, site)->index;
    if (input->slot)
        td_buffer_printf(&name, ":%d", input->slot);
    if (!td_map_at(&building->named_edges, key, sizeof key)->number++)
        td_graph_connect(building->graph, node, name.data);
    td_buffer_free(&name);
}

static void add_call(void *context, const struct trace_visit *visit)
{
    struct building *building = context;
    struct td_node *node = node_of(building->graph, visit->site->name, visit->site);
    for (size_t i = 0; !building->stopped && i < visit->entry.input_count; i++) {
        struct trace_input input = td_trace_input(&visit->entry, i);
        if (input.kind == TRACE_FROM_DATA || input.kind == TRACE_FROM_MUTATION)
            add_edge(building, node, &input, i, visit->segment->run);
    }
}

static struct td_graph *build(struct trace_process *process, uint32_t run, struct td_error *err)
{
    struct building building = { process, td_graph_new(process->place, process->folder), .err = err };
    bool ok = true;
    for (struct trace_segment *segment = td_trace_step(process, run).first; ok && segment; segment = segment->next)
        ok = td_trace_walk_segment(segment, &(struct trace_segment_walk){ add_call, &building }, err) &&
             !building.stopped;
    td_map_free(&building.edges, NULL);
    td_map_free(&building.named_edges, NULL);
    if (ok)
        return building.graph;
    td_graph_free(building.graph);
    return NULL;
}

const struct td_graph *td_trace_call_graph(void *self, const struct td_timeline *timeline, struct td_error *err)
{
    struct trace *trace = self;
    struct trace_process *process = td_trace_process(trace, timeline->rank);
    if (!process)
        return td_fail_null(err, "%s holds nothing of rank %" PRIu32, td_dump_path(trace->dump), timeline->rank);
    uint32_t key[] = { timeline->index, timeline->count };
    pthread_mutex_lock(&trace->lock);
    struct td_entry *entry = td_map_at(&trace->call_graphs, key, sizeof key);
    const struct td_graph *graph = entry->pointer;
    pthread_mutex_unlock(&trace->lock);
    struct td_graph *built = graph ? NULL : build(process, timeline->first_run, err);
    if (!built)
        return graph;
    pthread_mutex_lock(&trace->lock);
    entry->pointer = built;
    pthread_mutex_unlock(&trace->lock);
    return td_dump_keep_graph(trace->dump, built);
}
