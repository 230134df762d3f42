/* A debugging session: a recorded job that can be held, stepped and read. A thread of its own listens to the job's
 * processes. Any thread may call these, and none waits for the job unless it says so. */
#pragma once

#include "core/launch/recording.h"
#include "core/live/breakpoints.h"
#include "core/live/stop.h"

struct td_session;

/* Starts the command, whose output goes to a file in the trace. Call it before any other thread is started.
 * `recording` must outlive the session. */
struct td_session *td_session_start(struct td_recording *recording, struct td_keeper_options *process,
                                    bool holds_at_harm, struct td_error *err);
/* Ends the job unless it was detached, and waits for that. It sets the recording's `ending`. */
void td_session_close(struct td_session *session);
/* From now on the dump reads values from the job while that is held. The session must outlive the dump. */
void td_session_serve(struct td_session *session, struct td_dump *dump);
/* A byte is written there whenever the job is held, resumed or ended. Negative for none. */
void td_session_set_wake_fd(struct td_session *session, int fd);

struct td_job_status td_session_status(struct td_session *session);
/* Waits until the job is held, detached or ended. Only a cancel is a failure. */
bool td_session_wait(struct td_session *session, struct td_error *err);
/* The same, for at most so long. */
bool td_session_wait_for(struct td_session *session, double seconds, struct td_error *err);
/* The path of the file with all that the job has printed so far. It may wait for the disk. */
const char *td_session_output(struct td_session *session);

/* Breakpoints, harm and the end stop the job whatever its goal. */
struct td_goal {
    enum td_stop_reason reason; /* TD_STOP_RUN, _FILTER, _STEP or _MODULE; or TD_STOP_NONE for no other */
    uint32_t steps;             /* of TD_STOP_RUN */
    struct td_trigger trigger;  /* of TD_STOP_FILTER */
    const char *process;        /* that is to step; NULL for the one that stopped */
};
/* Takes over the goal's trigger. It waits for a job that is about to be held, and fails for one that runs on. */
bool td_session_resume(struct td_session *session, struct td_goal goal, struct td_error *err);
/* Asks that the job be held, and returns whether it was running. Safe in a signal handler. */
bool td_session_interrupt(struct td_session *session);
bool td_session_detach(struct td_session *session, struct td_error *err);

/* Returns its number, or 0 on failure. */
uint32_t td_session_add_breakpoint(struct td_session *session, const char *place, const char *condition,
                                   struct td_error *err);
bool td_session_delete_breakpoint(struct td_session *session, uint32_t number, struct td_error *err);
/* A copy, for td_breakpoints_free(). */
td_breakpoints td_session_breakpoints(struct td_session *session);
/* The number of the first that is on that tensor or that line, or 0. */
uint32_t td_session_breakpoint_on(struct td_session *session, const char *name, const char *file, uint32_t line);
