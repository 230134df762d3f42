/* Parallel loops, whose helper threads come out of one allowance for the whole process. */
#include "core/base/cpu.h"
#include "core/base/job_private.h"
#include "core/base/limits.h"

enum { DEFAULT_THREAD_CAP = 16 };

static atomic_int spare_threads;

/* The caller never waits for a helper that has yet to start, which on a busy machine may take longer than the whole
 * loop. So a helper may outlive the call, and shares this. */
struct loop {
    td_refs refs;
    td_task *task;
    void *context;
    size_t count;
    struct td_job *job;
    int depth;
    atomic_size_t next;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t helper_done;
    size_t started, finished; /* helpers */
    bool closed;              /* no more may start */
    size_t failed_at;         /* SIZE_MAX while all is well */
    struct td_error *err;
};

static void unlock_and_leave(struct loop *loop)
{
    pthread_mutex_unlock(&loop->lock);
    if (td_refs_drop(&loop->refs))
        free(loop);
}

static bool run_next_task(struct loop *loop)
{
    struct td_error err;
    size_t index = loop->next++;
    if (index >= loop->count)
        return false;
    if (loop->depth == 1 && loop->count > 1)
        td_job_report(index, loop->count);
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
    pthread_mutex_lock(&loop->lock);
    if (!loop->closed) {
        loop->started++;
        pthread_mutex_unlock(&loop->lock);
        td_current_job = loop->job;
        td_loop_depth = loop->depth;
        while (run_next_task(loop))
            continue;
        spare_threads++;
        pthread_mutex_lock(&loop->lock);
        loop->finished++;
        pthread_cond_signal(&loop->helper_done);
    }
    unlock_and_leave(loop);
    return NULL;
}

static bool recruit(struct loop *loop)
{
    pthread_t helper;
    if (spare_threads <= 0)
        return false;
    td_refs_add(&loop->refs);
    if (spare_threads-- > 0 && td_spawn(&helper, help, loop)) {
        td_cpu_send_elsewhere(helper);
        pthread_detach(helper);
        return true;
    }
    td_refs_drop(&loop->refs);
    spare_threads++;
    return false;
}

/* Starting a thread costs more than it gains in a brief loop, and a dump of many small runs has thousands of those.
 * So a task whose last loop was brief begins alone, and gets help only if this one turns out longer. */
static const double BRIEF_SECONDS = 0.002;
static _Thread_local td_task *brief_tasks[8];

/* Waiting counts for a tenth: more threads may hide the wait for a disk, but not that for a CPU. */
static double effort_so_far(void)
{
    return td_seconds_on(CLOCK_THREAD_CPUTIME_ID) + td_now() / 10;
}

static size_t place_among_brief(td_task *task)
{
    size_t at = 0;
    while (at + 1 < TD_COUNT(brief_tasks) && brief_tasks[at] != task)
        at++;
    return at;
}

/* Keeps the latest first. */
static void note_duration(td_task *task, bool brief)
{
    memmove(brief_tasks + 1, brief_tasks, place_among_brief(task) * sizeof *brief_tasks);
    *brief_tasks = brief ? task : NULL;
}

bool td_parallel(size_t count, td_task *task, void *context, struct td_error *err)
{
    if (count <= 1)
        return !count || (td_job_poll(err) && task(context, 0, err));
    struct loop *loop =
        TD_NEW(struct loop, 0, task, context, count, td_current_job, ++td_loop_depth, .lock = PTHREAD_MUTEX_INITIALIZER,
               .helper_done = PTHREAD_COND_INITIALIZER, .failed_at = SIZE_MAX, .err = err);
    size_t recruited = 0;
    double brief_until = effort_so_far() + BRIEF_SECONDS;
    bool alone = brief_tasks[place_among_brief(task)] == task;
    /* Asking again before each task lets an inner loop take over the threads that an outer one has finished with. */
    do {
        alone = alone && effort_so_far() < brief_until;
        while (!alone && loop->next + recruited + 1 < count && recruit(loop))
            recruited++;
    } while (run_next_task(loop));
    pthread_mutex_lock(&loop->lock);
    loop->closed = true;
    bool waits = loop->finished < loop->started; /* meanwhile the helpers may have this thread's turn */
    spare_threads += (int)(recruited - loop->started) + waits;
    while (loop->finished < loop->started)
        pthread_cond_wait(&loop->helper_done, &loop->lock);
    spare_threads -= waits;
    td_loop_depth--;
    note_duration(task, effort_so_far() < brief_until);
    bool ok = loop->failed_at == SIZE_MAX;
    unlock_and_leave(loop);
    return ok;
}

bool td_parallel_quietly(size_t count, td_task *task, void *context, struct td_error *err)
{
    td_loop_depth++;
    bool ok = td_parallel(count, task, context, err);
    td_loop_depth--;
    return ok;
}

void td_set_threads(int count)
{
    spare_threads = (count > 0 ? TD_MIN(count, TD_MAX_THREADS) : TD_MIN(td_cpu_count(), DEFAULT_THREAD_CAP)) - 1;
    memset(brief_tasks, 0, sizeof brief_tasks);
}
