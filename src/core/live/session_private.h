/* The inside of a session, shared by the files that implement session.h. */
#pragma once

#include "core/live/session.h"

#include <pthread.h>

/* A connection from one of the job's processes. */
struct td_peer {
    int fd;
    struct td_buffer received;
    char *process; /* the name of its folder; NULL until it has said so */
    enum { TD_PEER_RUNNING, TD_PEER_PAUSING, TD_PEER_HELD } state;
    bool has_begun, recorded; /* the second: it has a folder, so it is more than a launcher */
    uint32_t step;            /* that it is in, or is about to begin */
    uint32_t awaited;         /* reports that it is held */
    double asked_at;
    char *module;             /* of its last op */
    struct td_job_stop place; /* where it was last held */
};

struct td_armed_breakpoint {
    struct td_breakpoint about;
    struct td_trigger trigger;
};

struct td_session {
    struct td_recording *recording;
    struct td_job *listener;
    int socket, bell[2];
    char *socket_path, *output_path;
    struct td_live_values *values;
    bool holds_at_harm;
    atomic_bool is_running, interrupted;
    pthread_mutex_t asking_keeper;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    int wake_fd;
    bool closing;
    struct td_job_status status;
    TD_LIST(struct td_peer *) peers;
    TD_LIST(struct td_armed_breakpoint) breakpoints;
    uint32_t last_breakpoint;
    struct td_goal goal;
    char stepper[TD_LONGEST_NAME]; /* the process that the goal is for; empty for any */
    uint32_t last_step;            /* of TD_STOP_RUN */
    uint32_t harmless_before;      /* harm in an earlier step has been shown */
    struct td_job_stop next_stop;  /* while the job is being held */
    double deadline;               /* when the other processes are resumed or paused too; or 0 */
};

/* listener.c */
bool td_session_listen(struct td_session *session, struct td_error *err);
void td_session_run_listener(void *session);
/* Makes the listener look at the state again. Safe in a signal handler. */
void td_session_ring(struct td_session *session);

/* control.c. The caller holds the lock. */
void td_session_enter(struct td_session *session, enum td_job_state state);
void td_session_take_message(struct td_session *session, struct td_peer *peer, const cJSON *message);
/* Acts on an interrupt, on the deadline, and on processes that have come to rest or gone. */
void td_session_review(struct td_session *session);
void td_session_begin_goal(struct td_session *session, struct td_goal goal);
/* After the breakpoints have changed. */
void td_session_remind_peers(struct td_session *session);
