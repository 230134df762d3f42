/* Finding and judging the origins among one timeline's bad datums. For forward.c. */
#pragma once

#include "core/analysis/diagnosis/propagation.h"
#include "core/base/pattern.h"

/* Links bad values to earlier ones by the clock, where their inputs are beyond what the dump records. The
 * excluded names are passed over, so that a guess never hides a fault behind one. */
void td_link_by_time(struct td_bad_graph *graph, const struct td_pattern *exclude);
/* Finds the origins of a sealed graph, in order, and sets each vertex's parent. */
void td_find_origins(struct td_bad_graph *graph, td_origins *origins);
/* Fills in the origin's `ending`. If `path` is given, it gets the way from the origin to there. */
void td_explain_origin(struct td_bad_graph *graph, struct td_origin *origin, td_ids *path);
