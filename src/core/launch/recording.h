/* A recording: a command that runs with the recorder in its Python, and the folder that the trace goes to. */
#pragma once

#include "core/launch/keeper.h"
#include "core/launch/trace_folder.h"

enum { TD_UNBOUNDED = -1 };

/* What the recorder is told. */
struct td_recorder_options {
    bool watch, keep_going, live;
    bool has_steps;
    int64_t first_step, end_step, keep; /* the last two may be TD_UNBOUNDED */
    const char *values;                 /* a pattern, or NULL */
};

struct td_recording {
    struct td_trace_folder folder;
    struct td_keeper keeper;
    struct td_exit ending;
    const char *obstacle; /* why the command runs without the recorder, or NULL */
    int signal;           /* the last that was sent to us */
};

/* Adds to `process` what puts the recorder into the command. Free that with td_recording_unprepare(). */
bool td_recording_prepare(const struct td_recording *recording, const struct td_recorder_options *options,
                          struct td_keeper_options *process, struct td_error *err);
void td_recording_unprepare(struct td_keeper_options *process);
/* Runs the command to its end, or until the recorder asks that it be stopped. Signals to us are passed on to it. */
bool td_recording_run(struct td_recording *recording, struct td_keeper_options *process, struct td_error *err);
/* The option with which the command makes Python ignore PYTHONPATH, such as "-I", or NULL. */
const char *td_isolating_option(char *const *command);
