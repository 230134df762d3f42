/* The commands that only tell the front end what to do. */
#include "ui/engine/command.h"

extern const struct td_command td_cmd_prev, td_cmd_next, td_cmd_quit;

static bool run(struct td_call *call, void *result)
{
    const struct td_command *command = call->answer->command;
    call->answer->show = TD_SHOW_ACTION;
    call->answer->action = command == &td_cmd_prev   ? TD_DO_PREVIOUS_PAGE
                           : command == &td_cmd_next ? TD_DO_NEXT_PAGE
                           : command == &td_cmd_quit ? TD_DO_QUIT
                                                     : TD_DO_UP + call->args[0].integer;
    return true;
}

const struct td_command td_cmd_prev = {
    .name = "prev", .aliases = "p", .summary = "Show the earlier page", .example = "prev", .run = run
};

const struct td_command td_cmd_next = {
    .name = "next", .aliases = "n", .summary = "Show the later page", .example = "next", .run = run
};

const struct td_command td_cmd_quit = {
    .name = "quit", .aliases = "q exit", .summary = "Leave", .example = "quit", .run = run
};

const struct td_command td_cmd_press = {
    .name = "press",
    .summary = "Do what a key does, for terminals that lack it",
    .example = "press next-page",
    .params = { { "ACTION", NULL, TD_ARG_CHOICE, td_action_names, "What to do" } },
    .run = run,
};
