/* The table of commands, in the order of the help. */
#include "core/base/text.h"
#include "ui/command.h"

extern const struct td_command td_cmd_list_tensors, td_cmd_print_tensor, td_cmd_print_feed, td_cmd_eval, td_cmd_search,
    td_cmd_match, td_cmd_go_to, td_cmd_node_info, td_cmd_list_inputs, td_cmd_list_outputs, td_cmd_run, td_cmd_runs,
    td_cmd_run_info, td_cmd_help;

const struct td_command_group td_command_groups[] = {
    { "Tensors",
      { &td_cmd_list_tensors, &td_cmd_print_tensor, &td_cmd_print_feed, &td_cmd_eval, &td_cmd_search, &td_cmd_match,
        &td_cmd_go_to } },
    { "Graph",
      { &td_cmd_node_info, &td_cmd_list_inputs, &td_cmd_list_outputs, &td_cmd_run, &td_cmd_runs, &td_cmd_run_info,
        &td_cmd_help } },
    { NULL },
};

const struct td_command *td_command_find(const char *name, struct td_error *err)
{
    struct td_suggestion suggestion = { .typed = name };
    TD_EACH_COMMAND (command) {
        if (td_equal(command->name, name) || td_word_in(name, td_or(command->aliases, "")))
            return command;
        if (command->name[1])
            td_suggestion_offer(&suggestion, command->name);
    }
    td_error_set(err, TD_FAILED, "no command \"%s\"%s", name, suggestion.best ? "" : "; \"help\" lists them");
    td_suggestion_append(&suggestion, err);
    return NULL;
}
