/* version: print the version. */
#include "ui/engine/options.h"

static bool run(struct td_call *call, void *result)
{
    call->answer->message = td_sprintf("tensordbg %s", td_version);
    return true;
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    td_json_string(out, "version", td_version);
    return true;
}

const struct td_command td_cmd_version = {
    .name = "version",
    .aliases = "ver",
    .summary = "Show the version",
    .example = "version",
    .run = run,
    .json = json,
};
