/* Whether an overflow has a history: how large an input was in earlier steps, or in earlier turns of its loop. */
#pragma once

#include "core/dump/datum.h"

/* Replaces `points` by a few dumps of the input's series, oldest first and ending with itself, and returns by what
 * factor the largest magnitude grew over them. Fewer than two points give 1. Only a cancel can cut it short. */
double td_growth_of(struct td_dump *dump, td_id input, td_ids *points);
