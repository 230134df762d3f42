/* The pairs of a diff as a graph: which pairs each was computed from, by this side's edges. */
#pragma once

#include "core/analysis/diff/pairs.h"

struct td_pair_graph {
    struct td_dump *const *dumps;
    const struct td_diff *diff;
    bool traced;       /* both sides tell each op's operands */
    td_ids pair_of[2]; /* by datum: its pair, or TD_NO_ID */
};

struct td_pair_graph td_pair_graph_new(struct td_dump *const dumps[2], const struct td_diff *diff);
void td_pair_graph_free(struct td_pair_graph *graph);
/* NULL if the datum has none. */
const struct td_pair *td_pair_of(const struct td_pair_graph *graph, int side, td_id id);

struct td_pair_inputs {
    td_ids pairs;   /* the nearest upstream, through any ops that have no partner */
    bool has_edges; /* else nothing is known of its inputs */
    bool hidden;    /* values came from another rank, or from ops that were dropped */
};

/* Replaces the contents of `inputs`, which starts zeroed and whose list the caller frees. */
void td_pair_inputs(const struct td_pair_graph *graph, td_id id, struct td_pair_inputs *inputs);
