/* How tensors change over the runs, or over the turns of a loop. */
#pragma once

#include "core/dump/timeline.h"

/* Adds every dump of the series, run by run, and measures them. */
bool td_trend_points(struct td_dump *dump, const struct td_series *series, td_ids *points, struct td_error *err);

struct td_growth {
    td_id first, last; /* its earliest and latest dump before the fault that is finite and not all zero */
    uint32_t steps;    /* between them */
    double factor;     /* by which the largest magnitude grew in a step, on geometric average */
};
typedef TD_LIST(struct td_growth) td_growths;

/* The float tensors that grew, fastest first, over the dumps before `fault`; over all if that is TD_NO_ID. */
bool td_rank_growth(struct td_dump *dump, uint32_t rank, td_id fault, td_growths *out, struct td_error *err);
/* The indices of a rank's timelines up to that run. Of a trace, whose steps need not fit in memory, only the first and
 * the last two. The caller frees the list. */
td_ids td_trend_timelines(struct td_dump *dump, uint32_t rank, uint32_t last_run);
