/* Jobs: work on other threads that reports progress and can be cancelled.
 *
 * Code does not pass its job around. The functions below act on the job of the calling thread, which the helpers of
 * td_parallel() inherit. */
#pragma once

#include "core/base/error.h"

#include <pthread.h>

struct td_job;

/* Runs work(argument) on a new thread, then writes a byte to `wake_fd` unless that is negative. */
struct td_job *td_job_start(void (*work)(void *), void *argument, int wake_fd);
void td_job_cancel(struct td_job *job);
/* Whether the work has returned, after waiting at most `milliseconds` for that. */
bool td_job_wait(struct td_job *job, int milliseconds);
/* What the job is doing, or NULL; `*fraction` is how far it has come, or negative if unknown. */
const char *td_job_status(const struct td_job *job, double *fraction);
/* Waits for the work to return. */
void td_job_free(struct td_job *job);
/* Cancels all work for good, outside jobs too. Safe in a signal handler. */
void td_job_cancel_all(void);

bool td_job_cancelled(void);
/* False, with a TD_CANCELLED error, once the work should stop. */
bool td_job_poll(struct td_error *err);
/* `label` is a literal, such as "searching". */
void td_job_label(const char *label);
void td_job_progress(uint64_t done, uint64_t total);
/* Waits that a cancel ends. */
bool td_job_sleep(int milliseconds, struct td_error *err);
bool td_job_lock(pthread_mutex_t *mutex, struct td_error *err);

/* While set, a read by this thread that would wait for the disk fails with TD_NOT_READY. */
void td_set_nonblocking_reads(bool nonblocking);
bool td_reads_are_nonblocking(void);

typedef bool td_task(void *context, size_t index, struct td_error *err);

/* Runs task(0) to task(count - 1), handed out in order to as many threads as are free. After a failure no more are
 * started, and the error is that of the lowest index, so the outcome never depends on the number of threads. */
bool td_parallel(size_t count, td_task *task, void *context, struct td_error *err);
/* The same without reporting progress, for a loop that is one of many. */
bool td_parallel_quietly(size_t count, td_task *task, void *context, struct td_error *err);
/* 0 asks for the default: the CPUs that the affinity mask and the cgroup's quota allow, at most 16. */
void td_set_threads(int count);

/* Seconds on a clock that never steps back. */
double td_now(void);
/* The processor time that all threads have used. */
double td_cpu_seconds(void);
