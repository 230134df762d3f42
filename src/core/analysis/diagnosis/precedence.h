/* Which of several origins in one timeline came first. Each takes candidates in time order, and gives a position. */
#pragma once

#include "core/dump/timeline.h"

/* The earliest that has no other upstream of it. Dumps in loops go by the clock. */
size_t td_earliest_by_edges(const struct td_timeline *timeline, const td_ids *candidates);
/* The one that `chosen` is the gradient of, or else `chosen`. No edge says that a gradient comes second, as it takes
 * the inputs of its op and not the output. */
size_t td_forward_op_first(const struct td_dump *dump, const td_ids *candidates, size_t chosen);
