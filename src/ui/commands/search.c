#include "ui/commands/spot.h"

static bool run_search(struct td_call *call, void *result)
{
    const char *regex = call->args[0].text;
    return td_spot_search(call, result, regex ? regex : call->context->pattern, regex != NULL, false);
}

const struct td_command td_cmd_search = {
    .name = "/",
    .summary = "Search the page; alone, find the next match",
    .details = "In a tensor the search also covers the values that are left out, each as its shortest decimal, and "
               "tells the element's index. Patterns are PCRE2's.",
    .example = "/nan",
    .params = { { "REGEX", NULL, TD_ARG_RAW, NULL, "The rest of the line, as it stands", .optional = true } },
    .run = run_search,
    TD_SPOT_RESULT,
};

static bool run_match(struct td_call *call, void *result)
{
    return td_spot_search(call, result, call->context->pattern, false, call->args[0].integer);
}

const struct td_command td_cmd_match = {
    .name = "match",
    .summary = "Go to the next or the previous match",
    .example = "match next",
    .params = { { "WAY", NULL, TD_ARG_CHOICE, "next prev", "Which way to search on", .optional = true } },
    .run = run_match,
    TD_SPOT_RESULT,
};
