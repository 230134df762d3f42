#include "core/base/job.h"

#include "core/base/cpu.h"
#include "core/base/limits.h"

#include <errno.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

enum { STACK_SIZE = 4 << 20, NAP_MS = 10, DEFAULT_THREAD_CAP = 16, PROGRESS_STEPS = 1000 };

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

static _Thread_local struct td_job *current;
static _Thread_local bool nonblocking_reads;
static _Thread_local int loop_depth; /* only the outermost parallel loop reports progress */
static atomic_bool all_cancelled;
static atomic_int spare_threads;

double td_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static struct timespec deadline_in(clockid_t clock, int milliseconds)
{
    struct timespec at;
    clock_gettime(clock, &at);
    long nanoseconds = at.tv_nsec + milliseconds % 1000 * 1000000L;
    return (struct timespec){ at.tv_sec + milliseconds / 1000 + nanoseconds / 1000000000, nanoseconds % 1000000000 };
}

/* Workers leave the signals that are sent to the process to the main thread. */
static bool spawn(pthread_t *thread, void *(*body)(void *), void *argument)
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
    struct td_job *job = current = argument;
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
    if (!spawn(&job->thread, run_job, job))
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
    return all_cancelled || (current && current->cancelled);
}

bool td_job_poll(struct td_error *err)
{
    return !td_job_cancelled() || td_fail_as(err, TD_CANCELLED, "cancelled");
}

void td_job_label(const char *label)
{
    if (current && !loop_depth) {
        current->label = label;
        current->progress = -1;
    }
}

static void report(uint64_t done, uint64_t total)
{
    if (current && total)
        current->progress = (int)((double)done / (double)total * PROGRESS_STEPS);
}

void td_job_progress(uint64_t done, uint64_t total)
{
    if (!loop_depth)
        report(done, total);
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

void td_set_threads(int count)
{
    spare_threads = (count > 0 ? TD_MIN(count, TD_MAX_THREADS) : TD_MIN(td_cpu_count(), DEFAULT_THREAD_CAP)) - 1;
}

struct loop {
    td_task *task;
    void *context;
    size_t count;
    struct td_job *job;
    int depth;
    atomic_size_t next;
    pthread_mutex_t lock;
    size_t failed_at; /* SIZE_MAX while all is well */
    struct td_error *err;
};

static bool run_next_task(struct loop *loop)
{
    struct td_error err;
    size_t index = loop->next++;
    if (index >= loop->count)
        return false;
    if (loop->depth == 1 && loop->count > 1)
        report(index, loop->count);
    if (td_job_poll(&err) && loop->task(loop->context, index, &err))
        return true;
    loop->next = loop->count;
    pthread_mutex_lock(&loop->lock);
    if (index < loop->failed_at) {
        loop->failed_at = index;
        *loop->err = err;
    }
    pthread_mutex_unlock(&loop->lock);
    return false;
}

static void *help(void *argument)
{
    struct loop *loop = argument;
    current = loop->job;
    loop_depth = loop->depth;
    while (run_next_task(loop))
        continue;
    spare_threads++;
    return NULL;
}

static bool recruit(struct loop *loop, pthread_t *helper)
{
    if (spare_threads <= 0)
        return false;
    if (spare_threads-- > 0 && spawn(helper, help, loop))
        return true;
    spare_threads++;
    return false;
}

static bool run_loop(size_t count, td_task *task, void *context, bool spread_out, struct td_error *err)
{
    if (count == 1)
        return td_job_poll(err) && task(context, 0, err);
    struct loop loop = { task, context, count, current, ++loop_depth, 0, PTHREAD_MUTEX_INITIALIZER, SIZE_MAX, err };
    pthread_t helpers[TD_MAX_THREADS];
    size_t helping = 0;
    /* Asking again before each task lets an inner loop take over the threads that an outer one has finished with. */
    do {
        for (; helping < TD_MAX_THREADS && loop.next + helping + 1 < count && recruit(&loop, &helpers[helping]);
             helping++)
            if (spread_out)
                td_cpu_send_elsewhere(helpers[helping]);
    } while (run_next_task(&loop));
    spare_threads += helping > 0;
    for (size_t i = 0; i < helping; i++)
        pthread_join(helpers[i], NULL);
    spare_threads -= helping > 0;
    loop_depth--;
    return loop.failed_at == SIZE_MAX;
}

bool td_parallel(size_t count, td_task *task, void *context, struct td_error *err)
{
    return run_loop(count, task, context, false, err);
}

static bool run_loop_quietly(size_t count, td_task *task, void *context, bool spread_out, struct td_error *err)
{
    loop_depth++;
    bool ok = run_loop(count, task, context, spread_out, err);
    loop_depth--;
    return ok;
}

bool td_parallel_quietly(size_t count, td_task *task, void *context, struct td_error *err)
{
    return run_loop_quietly(count, task, context, false, err);
}

bool td_parallel_spread_out(size_t count, td_task *task, void *context, struct td_error *err)
{
    return run_loop_quietly(count, task, context, true, err);
}
