/* match: go on with the last search. */
#include "ui/commands/shared/page_position.h"

static bool run(struct td_call *call, void *result)
{
    return td_page_position_search(call, result, call->context->pattern, false, call->args[0].integer);
}

const struct td_command td_cmd_match = {
    .name = "match",
    .summary = "Go to the next or the previous match",
    .example = "match next",
    .params = { { "WAY", NULL, TD_ARG_CHOICE, "next prev", "Which way to search on", .optional = true } },
    .target = TD_ON_LAST_SEARCH,
    .run = run,
    TD_PAGE_POSITION_RESULT,
};
