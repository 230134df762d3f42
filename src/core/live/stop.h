/* Where a debugged job is, and why. These are plain values, so that any thread may keep a copy. */
#pragma once

#include "core/launch/keeper.h"

#include <limits.h>

enum td_stop_reason {
    TD_STOP_NONE,
    TD_STOP_START,
    TD_STOP_RUN,
    TD_STOP_FILTER,
    TD_STOP_STEP,
    TD_STOP_MODULE,
    TD_STOP_BREAKPOINT,
    TD_STOP_HARM,
    TD_STOP_INTERRUPT,
    TD_STOP_END,
};

enum { TD_LONGEST_NAME = 256 };

struct td_job_stop {
    enum td_stop_reason reason;
    uint32_t step, breakpoint;
    char process[TD_LONGEST_NAME]; /* the name of its folder */
    bool has_datum;                /* the one that it stopped for, or else its last */
    uint32_t segment, position;
    char name[TD_LONGEST_NAME]; /* of the tensor that it stopped for, or empty */
    char file[PATH_MAX];        /* where the program waits, or empty */
    uint32_t line;
};

enum td_job_state { TD_JOB_STARTING, TD_JOB_RUNNING, TD_JOB_HOLDING, TD_JOB_HELD, TD_JOB_DETACHED, TD_JOB_ENDED };

struct td_job_status {
    enum td_job_state state;
    uint32_t step;           /* that it is running */
    uint64_t stops;          /* so far, counting the end */
    struct td_job_stop stop; /* the last */
    struct td_exit ending;
};
