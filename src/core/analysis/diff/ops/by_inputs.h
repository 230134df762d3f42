/* Judging an op's error against that of its inputs, where the dump has edges. */
#pragma once

#include "core/analysis/diff/pair_graph.h"

enum td_finding {
    TD_NO_EDGES,
    TD_ROUNDED,
    TD_EXCUSED,   /* its error is large, but tells of no fault here and says nothing about the noise */
    TD_AMPLIFIED, /* the same, with less certainty */
    TD_JUMPS,
};

struct td_edge_judge {
    const struct td_pair_graph *graph;
    struct td_pair_inputs inputs; /* of the pair that was judged last */
    bool flipped;                 /* a choice has gone differently, so any error may follow */
    bool has_steps;               /* some op ran after the setup */
    struct td_map dormant;        /* by pair: the jump in the setup that its error comes from */
    struct td_map undone;         /* the pairs whose error a later op takes back */
};

/* Such a tensor can be far off after rounding alone: a ReLU's gradient turns on the sign of a value near zero, and
 * an optimizer that normalises its steps turns the rounding of a gradient near zero into a whole step. */
bool td_follows_gradients(const struct td_series *series);

struct td_edge_judge td_edge_judge_new(const struct td_pair_graph *graph);
void td_edge_judge_free(struct td_edge_judge *judge);
/* `*noise` comes as that of the pairs before, and unless there are no edges becomes that of the inputs. */
enum td_finding td_judge_by_inputs(struct td_edge_judge *judge, size_t pair, double roundoff, double *noise);
/* The pair to blame after that finding, or TD_NO_PAIR. A jump in the setup, such as a random start that is then
 * overwritten, is only blamed once a step reads it. */
size_t td_suspect_behind(struct td_edge_judge *judge, size_t pair, enum td_finding finding, double *noise);
bool td_has_paired_inputs(const struct td_edge_judge *judge, size_t pair);
/* The datum of this side to show for a suspect: its own, or that of the op that spoiled an operand. */
td_id td_culprit_of(const struct td_pair_graph *graph, size_t suspect);
