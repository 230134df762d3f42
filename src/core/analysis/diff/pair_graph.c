#include "core/analysis/diff/pair_graph.h"

#include "core/analysis/dataflow.h"
#include "core/dump/dump.h"
#include "core/dump/provenance.h"

struct td_pair_graph td_pair_graph_new(struct td_dump *const dumps[2], const struct td_diff *diff)
{
    struct td_pair_graph graph = { dumps, diff,
                                   td_dump_format(dumps[0])->has_journal && td_dump_format(dumps[1])->has_journal };
    for (size_t i = 0; i < diff->pairs.count; i++)
        for (int side = 0; side < 2; side++) {
            td_id id = side ? diff->pairs.items[i].b : diff->pairs.items[i].a;
            while (graph.pair_of[side].count <= id)
                TD_PUSH(graph.pair_of[side], TD_NO_ID);
            graph.pair_of[side].items[id] = i;
        }
    return graph;
}

void td_pair_graph_free(struct td_pair_graph *graph)
{
    free(graph->pair_of[0].items);
    free(graph->pair_of[1].items);
}

const struct td_pair *td_pair_of(const struct td_pair_graph *graph, int side, td_id id)
{
    td_id pair = id < graph->pair_of[side].count ? graph->pair_of[side].items[id] : TD_NO_ID;
    return pair == TD_NO_ID ? NULL : &graph->diff->pairs.items[pair];
}

static void add_sources(struct td_dump *dump, td_id id, td_ids *sources, bool *hidden)
{
    struct td_provenance made = { 0 };
    td_ids nearest = { 0 };
    if (td_dump_format(dump)->has_journal) {
        *hidden |= !td_datum_provenance(dump, id, true, &made);
    } else if (td_dump_format(dump)->ops) {
        struct td_timeline *timeline = td_datum_timeline(dump, id);
        td_dataflow_sources(timeline, id, &nearest);
        td_timeline_unref(timeline);
    }
    for (size_t i = 0; i < made.edges.count; i++) {
        const struct td_source_edge *edge = &made.edges.items[i];
        *hidden |= edge->kind == TD_EDGE_COLLECTIVE || edge->gap > TD_GAP_UNRECORDED;
        TD_PUSH(nearest, edge->id);
    }
    for (size_t i = 0; i < nearest.count; i++)
        if (nearest.items[i] != TD_NO_ID)
            TD_PUSH(*sources, nearest.items[i]);
    free(made.edges.items);
    free(nearest.items);
}

static bool is_listed(const td_ids *ids, size_t count, td_id id)
{
    for (size_t i = 0; i < count; i++)
        if (ids->items[i] == id)
            return true;
    return false;
}

void td_pair_inputs(const struct td_pair_graph *graph, td_id id, struct td_pair_inputs *inputs)
{
    enum { MOST_UNPAIRED = 64 };
    td_ids sources = { 0 };
    inputs->pairs.count = 0;
    inputs->hidden = false;
    add_sources(graph->dumps[0], id, &sources, &inputs->hidden);
    for (size_t i = 0, unpaired = 0; i < sources.count; i++) {
        const struct td_pair *pair = td_pair_of(graph, 0, sources.items[i]);
        if (pair && pair->verdict < TD_NOT_COMPARED)
            TD_PUSH(inputs->pairs, pair - graph->diff->pairs.items);
        else if (unpaired < MOST_UNPAIRED && !is_listed(&sources, i, sources.items[i]) && ++unpaired)
            add_sources(graph->dumps[0], sources.items[i], &sources, &inputs->hidden);
    }
    inputs->has_edges =
        inputs->pairs.count || (graph->traced && td_datum(graph->dumps[0], id)->series->role == TD_ROLE_OP);
    free(sources.items);
}
