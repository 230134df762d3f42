/* How bad values spread within one timeline: a graph whose vertices are the bad datums. For forward.c. */
#pragma once

#include "core/analysis/diagnosis/origin.h"
#include "core/dump/timeline.h"

#define TD_NO_VERTEX UINT32_MAX

/* A bad datum, or a junction: an unrecorded op where bad values may meet, so that what lies beyond it is walked once.
 * A junction is never an origin nor on a path, and its `id` is that of the first datum that reached it. */
struct td_vertex {
    td_id id;
    uint32_t first_child, children; /* in the graph's `edges` */
    uint32_t parent;                /* on the way from the origin that it is blamed on */
    uint16_t ends;                  /* enum td_end: what happens to its values, there and then */
    uint16_t fates;                 /* the same, with all that they become */
    bool is_junction, has_bad_input, has_nan, visited;
    bool tainted; /* by an origin that is no mask */
    bool by_time; /* its input is a guess from the clock */
};

struct td_bad_edge {
    uint32_t from, to;
};

/* The first record of one way in which a vertex's values end. */
struct td_witness {
    uint32_t vertex;
    struct td_ending ending;
};

/* A bad value is written to a variable, or read from one. */
struct td_variable_use {
    uint32_t vertex;
    const struct td_node *variable;
    const struct td_node *writer; /* NULL for a read */
};

struct td_bad_graph {
    const struct td_timeline *timeline;
    TD_LIST(struct td_vertex) vertices; /* in time order, and then the junctions */
    TD_LIST(struct td_bad_edge) edges;
    TD_LIST(struct td_witness) witnesses;
    td_id lowest_id;
    uint32_t *vertex_of; /* by id - lowest_id */
    size_t id_span;
    TD_LIST(struct td_variable_use) variable_uses;
};

/* Every datum must have been measured. `bad` has the positions of the bad ones in `by_time`, rising. */
bool td_bad_graph_build(struct td_bad_graph *graph, const struct td_timeline *timeline, const td_ids *bad,
                        struct td_error *err);
uint32_t td_bad_graph_vertex(const struct td_bad_graph *graph, td_id id);
void td_bad_graph_link(struct td_bad_graph *graph, uint32_t from, uint32_t to);
/* Makes `first_child` and `children` valid. Call it after the last td_bad_graph_link(). */
void td_bad_graph_seal(struct td_bad_graph *graph);
void td_bad_graph_free(struct td_bad_graph *graph);
