/* The conclusion of a diff: the same, rounding only, or a fault that enters at one pair. */
#pragma once

#include "core/analysis/diff/pair_graph.h"

bool td_conclude(const struct td_pair_graph *graph, struct td_judgement *out, struct td_error *err);
