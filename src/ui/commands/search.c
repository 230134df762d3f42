/* search: "/", which searches the page. */
#include "ui/commands/shared/page_position.h"

static bool run(struct td_call *call, void *result)
{
    const char *regex = call->args[0].text;
    return td_page_position_search(call, result, regex ? regex : call->context->pattern, regex != NULL, false);
}

const struct td_command td_cmd_search = {
    .name = "/",
    .summary = "Search the page; alone, find the next match",
    .details = "In a tensor the search also covers the values that are left out, each as its shortest decimal, and "
               "tells the element's index. Patterns are PCRE2's.",
    .example = "/nan",
    .params = { { "REGEX", NULL, TD_ARG_RAW, NULL, "The rest of the line, as it stands", .optional = true } },
    .target = TD_ON_LAST_SEARCH,
    .run = run,
    TD_PAGE_POSITION_RESULT,
};
