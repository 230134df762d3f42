/* run: move to another run. */
#include "core/base/job.h"
#include "core/base/text.h"
#include "format/labels.h"
#include "ui/commands/shared/operands.h"
#include "ui/commands/shared/relist.h"

#include <inttypes.h>

enum { NUMBER, TIMES, BACK, FILTER, EXCLUDE, NODE, OP };

/* The list_tensors command that picks what this call's options pick. */
static char *listing_line(const struct td_arg *args)
{
    static const char *const flags[] = { [FILTER] = "-f", [EXCLUDE] = "-fenn", [NODE] = "-n", [OP] = "-t" };
    struct td_buffer line = { 0 };
    td_buffer_puts(&line, "list_tensors");
    for (size_t i = FILTER; i < TD_COUNT(flags); i++)
        if (args[i].text) {
            td_buffer_printf(&line, " %s ", flags[i]);
            td_quote(&line, args[i].text);
        }
    return line.data;
}

/* Makes the listing of a run this call's result. */
static bool list_run(struct td_call *call, struct td_tensor_list *list, uint32_t number)
{
    struct td_context context = *call->context;
    char *line = listing_line(call->args);
    context.run = number;
    bool ok = td_relist(call, context, line, list);
    free(line);
    return ok;
}

static bool run(struct td_call *call, void *result)
{
    struct td_tensor_list *list = result;
    struct td_answer *answer = call->answer;
    const struct td_arg *args = call->args;
    int64_t current = answer->run.number, last = TD_MAX(td_rank_run_count(call->dump, call->context->rank), 1) - 1,
            way = args[BACK].text ? -1 : 1;
    int64_t steps = args[TIMES].text ? TD_MIN(args[TIMES].integer, UINT32_MAX) : 1;
    bool query = args[FILTER].text;
    /* A search from the first run includes it: a live tfdbg would not have made that run yet. */
    int64_t target = args[NUMBER].text                            ? args[NUMBER].integer
                     : query && !current && !call->context->moved ? 0
                                                                  : current + way * steps;
    if (!query && (target < 0 || target > last))
        return td_fail(call->err, "there is no run %" PRId64 ": %s has %s%" PRId64, target, td_dump_path(call->dump),
                       last ? "runs 0 to " : "only run ", last);
    for (; target >= 0 && target <= last; target += way) {
        if (!list_run(call, list, target))
            return false;
        if (list->ids.count || !query)
            break;
    }
    answer->show = TD_SHOW_LIST;
    answer->moves_run = target >= 0 && target <= last;
    answer->message = answer->moves_run ? td_sprintf("Run %" PRId64 " (%" PRId64 " in all)", target, last + 1)
                                        : td_sprintf("No %s run has a tensor that passes %s",
                                                     way < 0 ? "earlier" : "later", args[FILTER].text);
    if (answer->moves_run)
        return true;
    answer->status = 1;
    answer->show = TD_SHOW_MESSAGE;
    bool ok = list_run(call, list, current);
    list->ids.count = 0;
    return ok;
}

const struct td_command td_cmd_run = {
    .name = "run",
    .aliases = "r",
    .summary = "Go to the next run, or another, and list it",
    .details = "A run is one training step. With -f it goes on to the first run in which a tensor passes the filter, "
               "and lists those tensors; at the start, run 0 is searched too.",
    .example = "run -f has_nan",
    .params = {
        [NUMBER] = { "NUMBER", NULL, TD_ARG_COUNT, NULL, "The run to go to, from 0", .optional = true },
        [TIMES] = { "--times", "-t", TD_ARG_COUNT, "N", "Go N runs on" },
        [BACK] = { "--back", "-b", TD_ARG_FLAG, NULL, "Go the other way" },
        [FILTER] = { "--till_filter_pass", "-f", TD_ARG_FILTER, "FILTER", "Go on until a tensor passes" },
        [EXCLUDE] = { "--filter_exclude_node_names", "-fenn", TD_ARG_TEXT, "REGEX", "Leave out the nodes that match" },
        [NODE] = { "--node_name_filter", NULL, TD_ARG_TEXT, "REGEX", "Only the nodes that match" },
        [OP] = { "--op_type_filter", NULL, TD_ARG_TEXT, "REGEX", "Only the op types that match" },
    },
    .needs_run = true,
    .run = run,
    TD_TENSOR_LIST_RESULT,
};
