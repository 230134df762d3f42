/* rank: make another process of the job the current one. */
#include "ui/commands/shared/relist.h"

#include <inttypes.h>

/* A rank that ended early is shown at its last run. */
static bool run(struct td_call *call, void *result)
{
    struct td_context context = *call->context;
    context.rank = td_arg_count_or(&call->args[0], context.rank);
    context.run = TD_MIN(context.run, TD_MAX(td_rank_run_count(call->dump, context.rank), 1) - 1);
    if (!td_relist(call, context, "list_tensors", result))
        return false;
    call->answer->show = TD_SHOW_LIST;
    call->answer->moves_run = true;
    call->answer->message = td_sprintf("Rank %" PRIu32 " (%" PRIu32 " in all), run %" PRIu32, context.rank,
                                       TD_MAX(td_dump_rank_count(call->dump), 1), context.run);
    return true;
}

const struct td_command td_cmd_rank = {
    .name = "rank",
    .summary = "Go to another rank, and list it",
    .details = "A rank is one process of a distributed job. The run stays the same.",
    .example = "rank 0",
    .params = { { "NUMBER", NULL, TD_ARG_COUNT, NULL, "The rank to go to, from 0", .optional = true } },
    .run = run,
    TD_TENSOR_LIST_RESULT,
};
