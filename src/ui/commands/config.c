/* config: show and change the settings. */
#include "core/base/text.h"
#include "ui/commands/shared/setting_change.h"

enum { VERB, NAME, VALUE };

static bool run(struct td_call *call, void *result)
{
    struct td_settings *settings = call->context->settings;
    const char *name = call->args[NAME].text, *value = call->args[VALUE].text;
    if (td_equal(call->args[VERB].text, "set")) {
        if (!value)
            return td_fail(call->err, "config set needs a name and a value, as in \"%s\"",
                           call->answer->command->example);
        if (!td_settings_set(settings, name, value, call->err))
            return false;
        td_call_save(call, name, value);
    }
    for (int i = 0; i < TD_SETTINGS; i++)
        TD_PUSH(*(td_setting_list *)result,
                (struct td_setting_row){ td_strdup(td_setting_infos[i].name), td_setting_text(settings, i),
                                         td_setting_infos[i].help });
    return true;
}

const struct td_command td_cmd_config = {
    .name = "config",
    .aliases = "cfg",
    .summary = "Show the settings, or change and store one",
    .example = "config set graph_recursion_depth 5",
    .params = {
        [VERB] = { "VERB", NULL, TD_ARG_CHOICE, "show set", "What to do", .optional = true },
        [NAME] = { "NAME", NULL, TD_ARG_SETTING, NULL, "The setting to change", .optional = true },
        [VALUE] = { "VALUE", NULL, TD_ARG_TEXT, NULL, "Its new value", .optional = true },
    },
    .run = run,
    TD_SETTING_LIST_RESULT,
};
