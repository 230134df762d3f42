/* mouse: turn the mouse on or off. */
#include "ui/commands/shared/setting_change.h"

static bool run(struct td_call *call, void *result)
{
    const char *name = td_setting_infos[TD_MOUSE_MODE].name, *value = call->args[0].text;
    if (value && td_settings_set(call->context->settings, name, value, call->err))
        td_call_save(call, name, value);
    bool on = td_setting(call->context->settings, TD_MOUSE_MODE);
    call->answer->message = td_strdup(on ? "The mouse is on" : "The mouse is off, so the terminal can select text");
    return true;
}

const struct td_command td_cmd_mouse = {
    .name = "mouse",
    .aliases = "m",
    .summary = "Take the mouse, or leave it to the terminal",
    .example = "mouse on",
    .params = { { "STATE", NULL, TD_ARG_CHOICE, "on off", "Without it, the state is shown", .optional = true } },
    .run = run,
};
