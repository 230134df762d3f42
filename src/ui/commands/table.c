/* The table of commands, in the order of the help. */
#include "core/base/text.h"
#include "ui/engine/command.h"

extern const struct td_command td_cmd_why, td_cmd_audit, td_cmd_map, td_cmd_check, td_cmd_diff, td_cmd_trend,
    td_cmd_problems, td_cmd_list_tensors, td_cmd_print_tensor, td_cmd_eval, td_cmd_search, td_cmd_match, td_cmd_go_to,
    td_cmd_grid, td_cmd_heatmap, td_cmd_histogram, td_cmd_filter, td_cmd_node_info, td_cmd_list_inputs,
    td_cmd_list_outputs, td_cmd_walk, td_cmd_list_source, td_cmd_print_source, td_cmd_list_profile, td_cmd_run,
    td_cmd_runs, td_cmd_rank, td_cmd_ranks, td_cmd_run_info, td_cmd_print_feed, td_cmd_help, td_cmd_keys, td_cmd_prev,
    td_cmd_next, td_cmd_copy, td_cmd_press, td_cmd_config, td_cmd_mouse, td_cmd_version, td_cmd_quit, td_cmd_continue,
    td_cmd_step, td_cmd_next_module, td_cmd_break, td_cmd_delete, td_cmd_where, td_cmd_output, td_cmd_detach;

const struct td_command_group td_command_groups[] = {
    { "Finding the fault",
      { &td_cmd_why, &td_cmd_map, &td_cmd_check, &td_cmd_audit, &td_cmd_diff, &td_cmd_trend, &td_cmd_problems } },
    { "Tensors",
      { &td_cmd_list_tensors, &td_cmd_print_tensor, &td_cmd_eval, &td_cmd_search, &td_cmd_match, &td_cmd_go_to,
        &td_cmd_grid, &td_cmd_heatmap, &td_cmd_histogram, &td_cmd_filter } },
    { "Graph and source",
      { &td_cmd_node_info, &td_cmd_list_inputs, &td_cmd_list_outputs, &td_cmd_walk, &td_cmd_list_source,
        &td_cmd_print_source, &td_cmd_list_profile } },
    { "Runs and ranks",
      { &td_cmd_run, &td_cmd_runs, &td_cmd_rank, &td_cmd_ranks, &td_cmd_run_info, &td_cmd_print_feed } },
    { "A running job",
      { &td_cmd_continue, &td_cmd_step, &td_cmd_next_module, &td_cmd_break, &td_cmd_delete, &td_cmd_where,
        &td_cmd_output, &td_cmd_detach } },
    { "The debugger",
      { &td_cmd_help, &td_cmd_keys, &td_cmd_prev, &td_cmd_next, &td_cmd_copy, &td_cmd_press, &td_cmd_config,
        &td_cmd_mouse, &td_cmd_version, &td_cmd_quit } },
    { NULL },
};

const struct td_command *const td_help_command = &td_cmd_help;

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
