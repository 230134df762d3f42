/* Where two traced programs part ways, whatever that does to their values. */
#pragma once

#include "core/analysis/diff/pair_graph.h"

/* One at the same two call sites as an earlier one only counts as its repeat. */
void td_note_fork(struct td_dump *const dumps[2], struct td_diff *diff, struct td_fork fork);
/* Compares the operands of each pair of ops that is not identical, and sets its `changes`. */
bool td_find_forks(const struct td_pair_graph *graph, struct td_diff *diff, struct td_error *err);
/* The first way in which the calls of a pair differ. False if they do not. */
bool td_fork_of_pair(const struct td_pair_graph *graph, size_t pair, struct td_fork *fork);
