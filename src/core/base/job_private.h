/* What jobs share with their parallel loops. */
#pragma once

#include "core/base/job.h"

#include <time.h>

extern _Thread_local struct td_job *td_current_job;
extern _Thread_local int td_loop_depth; /* only the outermost parallel loop reports progress */

double td_seconds_on(clockid_t clock);
/* The new thread leaves the signals that are sent to the process to the main thread. */
bool td_spawn(pthread_t *thread, void *(*body)(void *), void *argument);
/* As td_job_progress(), but at any depth. */
void td_job_report(uint64_t done, uint64_t total);
