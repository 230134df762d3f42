/* filter: list, define and remove named filters. */
#include "core/analysis/filter.h"
#include "core/base/text.h"
#include "ui/commands/shared/setting_change.h"

enum { VERB, NAME, VALUE };

static bool run(struct td_call *call, void *result)
{
    struct td_settings *settings = call->context->settings;
    const char *name = call->args[NAME].text, *expression = call->args[VALUE].text;
    bool add = td_equal(call->args[VERB].text, "add"), remove = td_equal(call->args[VERB].text, "remove");
    if ((add && !expression) || (remove && (!name || expression)))
        return td_fail(call->err, "expected \"filter add NAME EXPR\" or \"filter remove NAME\"");
    char *old = remove ? td_settings_filter(settings, name) : NULL;
    bool missing = remove && !old && !td_builtin_filter(name);
    free(old);
    if (missing)
        return td_fail(call->err, "no filter \"%s\"", name);
    if (add || remove) {
        if (!td_settings_set_filter(settings, name, expression, call->err))
            return false;
        char *key = td_sprintf("filter %s", name);
        td_call_save(call, key, expression);
        free(key);
    }
    for (const struct td_builtin_filter *builtin = td_builtin_filters; builtin->name; builtin++)
        TD_PUSH(*(td_setting_list *)result, (struct td_setting_row){ td_strdup(builtin->name), NULL, builtin->help });
    td_strings names = { 0 };
    td_settings_filter_names(settings, &names);
    for (size_t i = 0; i < names.count; i++)
        TD_PUSH(*(td_setting_list *)result,
                (struct td_setting_row){ names.items[i], td_settings_filter(settings, names.items[i]) });
    free(names.items);
    return true;
}

const struct td_command td_cmd_filter = {
    .name = "filter",
    .summary = "List the filters, or store one of your own",
    .details = "A filter is a condition as for lt --where. Use it with lt -f and run -f.",
    .example = "filter add large max > 1000 or min < -1000",
    .params = {
        [VERB] = { "VERB", NULL, TD_ARG_CHOICE, "list add remove", "What to do", .optional = true },
        [NAME] = { "NAME", NULL, TD_ARG_FILTER, NULL, "The filter's name", .optional = true },
        [VALUE] = { "EXPR", NULL, TD_ARG_EXPRESSION, NULL, "The condition", .optional = true },
    },
    .run = run,
    TD_SETTING_LIST_RESULT,
};
