/* print_feed: the value that was fed to a run. */
#include "core/base/text.h"
#include "core/dump/names.h"
#include "ui/commands/shared/tensor_page.h"

#include <inttypes.h>

/* TensorFlow dumps the feed a/b:0 as the node _arg_a/b_0_K, or in old versions as _recv_a/b_0. */
static bool records_feed(const char *node, const char *feed)
{
    const char *colon = strrchr(feed, ':');
    int length = colon ? (int)(colon - feed) : (int)strlen(feed);
    char *stem =
        td_sprintf("%s%.*s_%s", td_starts(node, "_arg_") ? "_arg_" : "_recv_", length, feed, colon ? colon + 1 : "0");
    const char *rest = td_starts(node, stem) ? node + strlen(stem) : NULL;
    uint64_t position;
    bool found =
        rest &&
        (td_starts(node, "_recv_") ? !*rest : *rest == '_' && td_parse_unsigned(rest + 1, strlen(rest + 1), &position));
    free(stem);
    return found;
}

static bool explain_absence(struct td_call *call, const char *name)
{
    const td_facts *facts = &call->answer->run.timeline->facts;
    struct td_suggestion suggestion = { .typed = name };
    for (size_t i = 0; i < facts->count; i++)
        if (facts->items[i].kind == TD_FED)
            td_suggestion_offer(&suggestion, facts->items[i].value);
    if (td_equal(suggestion.best, name))
        return td_fail(call->err, "%s was fed, but its value was not dumped", name);
    td_error_set(call->err, TD_FAILED, "\"%s\" was not fed in run %" PRIu32, name, call->answer->run.number);
    td_suggestion_append(&suggestion, call->err);
    return false;
}

static bool run(struct td_call *call, void *result)
{
    const struct td_timeline *timeline = call->answer->run.timeline;
    const char *typed = call->args[0].text, *slice = td_find_subscript(call->dump, typed);
    char *name = td_strndup(typed, slice ? (size_t)(slice - typed) : strlen(typed));
    const struct td_series *found = NULL;
    for (uint32_t i = 0; !found && i < td_dump_series_count(call->dump); i++) {
        const struct td_series *series = td_dump_series(call->dump, i);
        if (*series->node == '_' && records_feed(series->node, name))
            found = td_timeline_output(timeline, series->place, series->node, series->slot);
    }
    bool ok = found ? td_tensor_page_of_series(call, found, slice, result) : explain_absence(call, name);
    free(name);
    return ok;
}

const struct td_command td_cmd_print_feed = {
    .name = "print_feed",
    .aliases = "pf",
    .summary = "Show a value that was fed to the run",
    .example = "pf tokens:0",
    .params = {
        { "FEED", NULL, TD_ARG_TEXT, NULL, "Its name as run_info lists it, with an optional slice" },
        TD_TENSOR_PAGE_PARAMS,
    },
    .run = run,
    TD_TENSOR_PAGE_RESULT,
};
