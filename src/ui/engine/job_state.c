#include "ui/engine/job_state.h"

#include <inttypes.h>

const char *td_stop_reason_name(enum td_stop_reason reason)
{
    static const char *const names[] = {
        [TD_STOP_START] = "start",   [TD_STOP_RUN] = "run",
        [TD_STOP_FILTER] = "filter", [TD_STOP_STEP] = "step",
        [TD_STOP_MODULE] = "module", [TD_STOP_BREAKPOINT] = "breakpoint",
        [TD_STOP_HARM] = "harm",     [TD_STOP_INTERRUPT] = "interrupt",
        [TD_STOP_END] = "end",
    };
    return names[reason];
}

static void add_hold(struct td_line *line, const struct td_job_stop *stop)
{
    unsigned style = TD_BOLD | (stop->reason == TD_STOP_HARM ? TD_NAN : TD_ACCENT);
    if (stop->reason == TD_STOP_START) {
        td_line_put(line, style, "held before its first step");
    } else if (stop->reason == TD_STOP_RUN) {
        td_line_printf(line, style, "held after step %" PRIu32, stop->step);
    } else {
        td_line_printf(line, style, "held in step %" PRIu32 "%s%s (%s", stop->step, *stop->name ? " at " : "",
                       stop->name, td_stop_reason_name(stop->reason));
        td_line_printf(line, style, stop->breakpoint ? " %" PRIu32 ")" : ")", stop->breakpoint);
    }
}

void td_line_job_state(struct td_line *line, const struct td_job_status *status)
{
    int exit_status = td_exit_status(&status->ending);
    if (status->state == TD_JOB_HELD)
        add_hold(line, &status->stop);
    else if (status->state == TD_JOB_ENDED)
        td_line_printf(line, TD_BOLD | (exit_status ? TD_WARNING : TD_PLAIN), "ended with status %d", exit_status);
    else if (status->state == TD_JOB_STARTING || status->state == TD_JOB_DETACHED)
        td_line_put(line, TD_BOLD, status->state == TD_JOB_STARTING ? "starting" : "detached");
    else
        td_line_printf(line, TD_BOLD | TD_GOOD, "running at step %" PRIu32, status->step);
}
