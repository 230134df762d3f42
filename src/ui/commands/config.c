/* The commands that change the user's settings: config, mouse and filter. */
#include "core/analysis/filter.h"
#include "core/base/text.h"
#include "ui/command.h"

enum { VERB, NAME, VALUE };

struct entry {
    char *name, *value;
    const char *help;
};
typedef TD_LIST(struct entry) entries;

/* A change that cannot be stored still holds until the program ends. */
static void save(struct td_call *call, const char *key, const char *value)
{
    struct td_error err;
    if (!td_settings_save(call->context->settings, key, value, &err))
        call->answer->complaint = td_sprintf("the change is not stored: %s", err.message);
}

static bool run_config(struct td_call *call, void *result)
{
    struct td_settings *settings = call->context->settings;
    const char *name = call->args[NAME].text, *value = call->args[VALUE].text;
    if (td_equal(call->args[VERB].text, "set")) {
        if (!value)
            return td_fail(call->err, "config set needs a name and a value, as in \"%s\"",
                           call->answer->command->example);
        if (!td_settings_set(settings, name, value, call->err))
            return false;
        save(call, name, value);
    }
    for (int i = 0; i < TD_SETTINGS; i++)
        TD_PUSH(*(entries *)result, (struct entry){ td_strdup(td_setting_infos[i].name), td_setting_text(settings, i),
                                                    td_setting_infos[i].help });
    return true;
}

static bool run_filter(struct td_call *call, void *result)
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
        save(call, key, expression);
        free(key);
    }
    for (const struct td_builtin_filter *builtin = td_builtin_filters; builtin->name; builtin++)
        TD_PUSH(*(entries *)result, (struct entry){ td_strdup(builtin->name), NULL, builtin->help });
    td_strings names = { 0 };
    td_settings_filter_names(settings, &names);
    for (size_t i = 0; i < names.count; i++)
        TD_PUSH(*(entries *)result, (struct entry){ names.items[i], td_settings_filter(settings, names.items[i]) });
    free(names.items);
    return true;
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const entries *all = answer->result;
    RichTextLines *out = rich_text_new();
    for (size_t i = 0; i < all->count; i++) {
        struct td_line *line = rich_text_printf(out, TD_BOLD, "%s", all->items[i].name);
        td_line_printf(line, TD_PLAIN, ": %s", td_or(all->items[i].value, ""));
        if (all->items[i].help) {
            td_line_pad(line, all->items[i].value ? 30 : 0);
            td_line_put(line, TD_DIM, all->items[i].help);
        }
    }
    return out;
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const entries *all = answer->result;
    td_json_open(out, td_equal(answer->command->name, "config") ? "settings" : "filters", '[');
    for (size_t i = 0; i < all->count; i++)
        td_json_pair(out, all->items[i].name, all->items[i].value);
    td_json_close(out, ']');
    return true;
}

static void release(void *result)
{
    entries *all = result;
    for (size_t i = 0; i < all->count; i++) {
        free(all->items[i].name);
        free(all->items[i].value);
    }
    free(all->items);
}

#define ENTRIES_RESULT .prose = true, .result_size = sizeof(entries), .text = text, .json = json, .release = release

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
    .run = run_config,
    ENTRIES_RESULT,
};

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
    .run = run_filter,
    ENTRIES_RESULT,
};

static bool run_mouse(struct td_call *call, void *result)
{
    const char *name = td_setting_infos[TD_MOUSE_MODE].name, *value = call->args[0].text;
    if (value && td_settings_set(call->context->settings, name, value, call->err))
        save(call, name, value);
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
    .run = run_mouse,
};
