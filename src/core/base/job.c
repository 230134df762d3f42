#include "core/base/job_private.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

enum { STACK_SIZE = 4 << 20, NAP_MS = 10, PROGRESS_STEPS = 1000 };

struct td_job {
    void (*work)(void *);
    void *argument;
    int wake_fd;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t finished;
    bool done;
    atomic_bool cancelled;
    const char *_Atomic label;
    atomic_int progress; /* in PROGRESS_STEPS, or -1 */
};

_Thread_local struct td_job *td_current_job;
_Thread_local int td_loop_depth;
static _Thread_local bool nonblocking_reads;
static atomic_bool all_cancelled;

double td_seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double td_now(void)
{
    return td_seconds_on(CLOCK_MONOTONIC);
}

double td_cpu_seconds(void)
{
    return td_seconds_on(CLOCK_PROCESS_CPUTIME_ID);
}

static struct timespec deadline_in(clockid_t clock, int milliseconds)
{
    struct timespec at;
    clock_gettime(clock, &at);
    long nanoseconds = at.tv_nsec + milliseconds % 1000 * 1000000L;
    return (struct timespec){ at.tv_sec + milliseconds / 1000 + nanoseconds / 1000000000, nanoseconds % 1000000000 };
}

bool td_spawn(pthread_t *thread, void *(*body)(void *), void *argument)
{
    static const int for_main[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH };
    sigset_t blocked, before;
    pthread_attr_t attributes;
    sigemptyset(&blocked);
    for (size_t i = 0; i < TD_COUNT(for_main); i++)
        sigaddset(&blocked, for_main[i]);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    bool started = pthread_create(thread, &attributes, body, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

static void *run_job(void *argument)
{
    struct td_job *job = td_current_job = argument;
    job->work(job->argument);
    pthread_mutex_lock(&job->lock);
    job->done = true;
    pthread_cond_signal(&job->finished);
    pthread_mutex_unlock(&job->lock);
    while (job->wake_fd >= 0 && write(job->wake_fd, "", 1) < 0 && errno == EINTR)
        continue;
    return NULL;
}

struct td_job *td_job_start(void (*work)(void *), void *argument, int wake_fd)
{
    struct td_job *job = TD_NEW(struct td_job, .work = work, .argument = argument, .wake_fd = wake_fd, .progress = -1);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&job->finished, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&job->lock, NULL);
    if (!td_spawn(&job->thread, run_job, job))
        td_out_of_memory();
    return job;
}

void td_job_cancel(struct td_job *job)
{
    job->cancelled = true;
}

void td_job_cancel_all(void)
{
    all_cancelled = true;
}

bool td_job_wait(struct td_job *job, int milliseconds)
{
    struct timespec deadline = deadline_in(CLOCK_MONOTONIC, milliseconds);
    pthread_mutex_lock(&job->lock);
    while (!job->done && milliseconds && pthread_cond_timedwait(&job->finished, &job->lock, &deadline) == 0)
        continue;
    bool done = job->done;
    pthread_mutex_unlock(&job->lock);
    return done;
}

const char *td_job_status(const struct td_job *job, double *fraction)
{
    *fraction = (double)job->progress / PROGRESS_STEPS;
    return job->label;
}

void td_job_free(struct td_job *job)
{
    if (!job)
        return;
    pthread_join(job->thread, NULL);
    pthread_cond_destroy(&job->finished);
    pthread_mutex_destroy(&job->lock);
    free(job);
}

bool td_job_cancelled(void)
{
    return all_cancelled || (td_current_job && td_current_job->cancelled);
}

bool td_job_poll(struct td_error *err)
{
    return !td_job_cancelled() || td_fail_as(err, TD_CANCELLED, "cancelled");
}

void td_job_label(const char *label)
{
    if (td_current_job && !td_loop_depth) {
        td_current_job->label = label;
        td_current_job->progress = -1;
    }
}

void td_job_report(uint64_t done, uint64_t total)
{
    if (td_current_job && total)
        td_current_job->progress = (int)((double)done / (double)total * PROGRESS_STEPS);
}

void td_job_progress(uint64_t done, uint64_t total)
{
    if (!td_loop_depth)
        td_job_report(done, total);
}

bool td_job_sleep(int milliseconds, struct td_error *err)
{
    for (; milliseconds > 0 && !td_job_cancelled(); milliseconds -= 5 * NAP_MS)
        usleep(TD_MIN(milliseconds, 5 * NAP_MS) * 1000);
    return td_job_poll(err);
}

bool td_job_lock(pthread_mutex_t *mutex, struct td_error *err)
{
    if (pthread_mutex_trylock(mutex) == 0)
        return true;
    if (nonblocking_reads)
        return td_fail_as(err, TD_NOT_READY, "not ready");
    while (td_job_poll(err)) {
        struct timespec deadline = deadline_in(CLOCK_REALTIME, NAP_MS);
        if (pthread_mutex_timedlock(mutex, &deadline) == 0)
            return true;
    }
    return false;
}

void td_set_nonblocking_reads(bool nonblocking)
{
    nonblocking_reads = nonblocking;
}

bool td_reads_are_nonblocking(void)
{
    return nonblocking_reads;
}
