#include "core/base/job.h"
#include "core/live/session_private.h"
#include "core/live/values.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>
#include <unistd.h>

enum { CANCEL_CHECK_NS = 20000000, SECOND_NS = 1000000000 };

static void disarm(struct td_armed_breakpoint *breakpoint)
{
    td_trigger_free(&breakpoint->trigger);
    free(breakpoint->about.place);
    free(breakpoint->about.condition);
}

static void free_session(struct td_session *session)
{
    unlink(session->socket_path);
    for (size_t i = 0; i < session->breakpoints.count; i++)
        disarm(&session->breakpoints.items[i]);
    td_trigger_free(&session->goal.trigger);
    td_live_values_free(session->values);
    close(session->socket);
    close(session->bell[0]);
    close(session->bell[1]);
    free(session->breakpoints.items);
    free(session->peers.items);
    free(session->socket_path);
    free(session->output_path);
    free(session);
}

struct td_session *td_session_start(struct td_recording *recording, struct td_keeper_options *process,
                                    bool holds_at_harm, struct td_error *err)
{
    struct td_session *session =
        TD_NEW(struct td_session, .recording = recording, .bell = { -1, -1 }, .values = td_live_values_new(),
               .holds_at_harm = holds_at_harm, .is_running = true, .asking_keeper = PTHREAD_MUTEX_INITIALIZER,
               .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER, .wake_fd = -1);
    session->socket_path = td_sprintf("%s/live", recording->folder.path);
    process->output_path = session->output_path = td_sprintf("%s/output", recording->folder.path);
    TD_PUSH(process->environment, td_strdup("PYTHONUNBUFFERED=1")); /* as on a terminal, lines show when printed */
    sigprocmask(SIG_SETMASK, NULL, &process->signal_mask);
    if (!td_session_listen(session, err) || !td_keeper_start(&recording->keeper, process, err)) {
        unlink(session->output_path);
        free_session(session);
        return NULL;
    }
    session->listener = td_job_start(td_session_run_listener, session, -1);
    return session;
}

static void ask_keeper(struct td_session *session, int request)
{
    pthread_mutex_lock(&session->asking_keeper);
    td_keeper_ask(&session->recording->keeper, request);
    pthread_mutex_unlock(&session->asking_keeper);
}

void td_session_close(struct td_session *session)
{
    pthread_mutex_lock(&session->lock);
    bool detached = session->status.state == TD_JOB_DETACHED;
    session->closing = true;
    pthread_mutex_unlock(&session->lock);
    if (!detached)
        ask_keeper(session, TD_KEEPER_KILL);
    td_session_ring(session);
    td_job_free(session->listener);
    session->recording->ending = session->status.ending;
    td_keeper_close(&session->recording->keeper);
    free_session(session);
}

void td_session_serve(struct td_session *session, struct td_dump *dump)
{
    td_dump_set_live(dump, td_live_values_find, session->values);
}

void td_session_set_wake_fd(struct td_session *session, int fd)
{
    pthread_mutex_lock(&session->lock);
    session->wake_fd = fd;
    pthread_mutex_unlock(&session->lock);
}

struct td_job_status td_session_status(struct td_session *session)
{
    pthread_mutex_lock(&session->lock);
    struct td_job_status status = session->status;
    pthread_mutex_unlock(&session->lock);
    return status;
}

/* The caller holds the lock. */
static bool wait_until_at_rest(struct td_session *session, double seconds, struct td_error *err)
{
    for (double deadline = td_now() + seconds; session->status.state < TD_JOB_HELD && td_now() < deadline;) {
        struct timespec until;
        if (!td_job_poll(err))
            return false;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += (until.tv_nsec + CANCEL_CHECK_NS) / SECOND_NS;
        until.tv_nsec = (until.tv_nsec + CANCEL_CHECK_NS) % SECOND_NS;
        pthread_cond_timedwait(&session->changed, &session->lock, &until);
    }
    return true;
}

bool td_session_wait(struct td_session *session, struct td_error *err)
{
    return td_session_wait_for(session, INFINITY, err);
}

bool td_session_wait_for(struct td_session *session, double seconds, struct td_error *err)
{
    pthread_mutex_lock(&session->lock);
    bool ok = wait_until_at_rest(session, seconds, err);
    pthread_mutex_unlock(&session->lock);
    return ok;
}

const char *td_session_output(struct td_session *session)
{
    ask_keeper(session, TD_KEEPER_FLUSH);
    return session->output_path;
}

static bool is_attached(const struct td_session *session, struct td_error *err)
{
    enum td_job_state state = session->status.state;
    return state < TD_JOB_DETACHED || td_fail(err, "the job has %s", state == TD_JOB_ENDED ? "ended" : "been detached");
}

bool td_session_resume(struct td_session *session, struct td_goal goal, struct td_error *err)
{
    pthread_mutex_lock(&session->lock);
    enum td_stop_reason before = session->goal.reason;
    bool runs_on = session->status.state == TD_JOB_RUNNING && (before == TD_STOP_NONE || before == TD_STOP_FILTER);
    td_job_label("waiting for the job");
    bool ok = (!runs_on || td_fail(err, "the job is running; Ctrl-C holds it")) &&
              wait_until_at_rest(session, INFINITY, err) && is_attached(session, err);
    if (ok)
        td_session_begin_goal(session, goal);
    else
        td_trigger_free(&goal.trigger);
    pthread_mutex_unlock(&session->lock);
    return ok;
}

bool td_session_interrupt(struct td_session *session)
{
    bool was_running = session->is_running;
    session->interrupted = was_running;
    td_session_ring(session);
    return was_running;
}

bool td_session_detach(struct td_session *session, struct td_error *err)
{
    pthread_mutex_lock(&session->lock);
    bool ok = is_attached(session, err);
    if (ok)
        td_session_enter(session, TD_JOB_DETACHED);
    pthread_mutex_unlock(&session->lock);
    ask_keeper(session, TD_KEEPER_DETACH);
    td_session_ring(session);
    return ok;
}

static struct td_breakpoint copy_of(const struct td_breakpoint *breakpoint)
{
    return (struct td_breakpoint){ breakpoint->number, breakpoint->hits, td_strdup(breakpoint->place),
                                   breakpoint->condition ? td_strdup(breakpoint->condition) : NULL };
}

uint32_t td_session_add_breakpoint(struct td_session *session, const char *place, const char *condition,
                                   struct td_error *err)
{
    struct td_armed_breakpoint breakpoint;
    if (!td_trigger_parse(place, condition, &breakpoint.trigger, err)) {
        td_trigger_free(&breakpoint.trigger);
        return 0;
    }
    pthread_mutex_lock(&session->lock);
    breakpoint.about =
        copy_of(&(struct td_breakpoint){ ++session->last_breakpoint, 0, (char *)place, (char *)condition });
    TD_PUSH(session->breakpoints, breakpoint);
    td_session_remind_peers(session);
    pthread_mutex_unlock(&session->lock);
    return breakpoint.about.number;
}

bool td_session_delete_breakpoint(struct td_session *session, uint32_t number, struct td_error *err)
{
    size_t kept = 0;
    pthread_mutex_lock(&session->lock);
    for (size_t i = 0; i < session->breakpoints.count; i++) {
        struct td_armed_breakpoint *breakpoint = &session->breakpoints.items[i];
        if (breakpoint->about.number == number)
            disarm(breakpoint);
        else
            session->breakpoints.items[kept++] = *breakpoint;
    }
    bool found = kept < session->breakpoints.count;
    session->breakpoints.count = kept;
    pthread_mutex_unlock(&session->lock);
    return found || td_fail(err, "there is no breakpoint %" PRIu32 "; \"break\" lists them", number);
}

td_breakpoints td_session_breakpoints(struct td_session *session)
{
    td_breakpoints list = { 0 };
    pthread_mutex_lock(&session->lock);
    for (size_t i = 0; i < session->breakpoints.count; i++)
        TD_PUSH(list, copy_of(&session->breakpoints.items[i].about));
    pthread_mutex_unlock(&session->lock);
    return list;
}

uint32_t td_session_breakpoint_on(struct td_session *session, const char *name, const char *file, uint32_t line)
{
    uint32_t number = 0;
    pthread_mutex_lock(&session->lock);
    for (size_t i = 0; i < session->breakpoints.count && !number; i++)
        if (td_trigger_is_on(&session->breakpoints.items[i].trigger, name, file, line))
            number = session->breakpoints.items[i].about.number;
    pthread_mutex_unlock(&session->lock);
    return number;
}
