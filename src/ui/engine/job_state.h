/* The state of a debugged job, in words. */
#pragma once

#include "core/live/stop.h"
#include "format/line.h"

/* As JSON has it: "breakpoint". */
const char *td_stop_reason_name(enum td_stop_reason reason);
/* "running at step 3", or "held in step 3 at fc/addmm:0: breakpoint 1" */
void td_line_job_state(struct td_line *line, const struct td_job_status *status);
