/* Judging the origins of one timeline's spread. For diagnosis.c. */
#pragma once

#include "core/analysis/diagnosis/propagation.h"

typedef TD_LIST(struct td_origin) td_origins;

/* Links bad values to earlier ones by the clock, where their inputs are beyond what the dump records. */
void td_blame_guess_links(struct td_spread *spread);
/* Finds the origins of a sealed spread, in order, and sets each vertex's parent. */
void td_blame(struct td_spread *spread, td_origins *origins);
/* Fills in the origin's `ending`. If `path` is given, it gets the way from the origin to there. */
void td_blame_explain(struct td_spread *spread, struct td_origin *origin, td_ids *path);
