/* Pairing the ops of two programs that have no graph, by their call sites. An op that only one side ran shifts
 * nothing. */
#pragma once

#include "core/analysis/diff/pairing.h"

/* Takes the members that are ops, and adds their pairs, their unpaired datums and the forks to the diff. */
bool td_pair_call_sites(struct td_pairing *pairing, struct td_error *err);
