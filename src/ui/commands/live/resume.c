/* continue, step, next_module, where and detach: letting a held job run, and seeing where it is. */
#include "ui/commands/live/stop_page.h"

extern const struct td_command td_cmd_step, td_cmd_next_module;

static bool resume(struct td_call *call, void *result)
{
    const struct td_command *command = call->answer->command;
    enum td_stop_reason goal = command == &td_cmd_step          ? TD_STOP_STEP
                               : command == &td_cmd_next_module ? TD_STOP_MODULE
                                                                : TD_STOP_NONE;
    return td_call_needs_job(call) && td_drive_job(call, (struct td_goal){ goal }, result);
}

static bool where(struct td_call *call, void *result)
{
    return td_call_needs_job(call) && td_stop_page_fill(call, result);
}

static bool detach(struct td_call *call, void *result)
{
    if (!td_call_needs_job(call) || !td_session_detach(call->context->session, call->err))
        return false;
    call->answer->message = td_strdup("The job runs on, also after you quit");
    return true;
}

const struct td_command td_cmd_continue = {
    .name = "continue",
    .aliases = "c",
    .summary = "Run the job until a breakpoint, harm or its end",
    .details =
        "Ctrl-C holds it wherever it is. \"run\" does one step of it, \"run -t N\" does N, and \"run -f FILTER\" "
        "goes on until a tensor passes.",
    .example = "continue",
    .run = resume,
    TD_STOP_PAGE_RESULT,
};

const struct td_command td_cmd_step = {
    .name = "step",
    .aliases = "s",
    .summary = "Run one op of the job",
    .details = "Only the current rank moves, unless it has to wait for the others.",
    .example = "step",
    .run = resume,
    TD_STOP_PAGE_RESULT,
};

const struct td_command td_cmd_next_module = {
    .name = "next_module",
    .aliases = "nm",
    .summary = "Run the job to the first op of another module",
    .example = "next_module",
    .run = resume,
    TD_STOP_PAGE_RESULT,
};

const struct td_command td_cmd_where = {
    .name = "where",
    .summary = "Show where the job is held: the op, its inputs and outputs, and its line",
    .example = "where",
    .run = where,
    TD_STOP_PAGE_RESULT,
};

const struct td_command td_cmd_detach = {
    .name = "detach",
    .summary = "Let the job run to its end without the debugger",
    .details = "It is still recorded, and what it prints still goes to the file \"output\" in the trace.",
    .example = "detach",
    .run = detach,
};
