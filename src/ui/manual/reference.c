#include "ui/manual/reference.h"

#include "core/base/text.h"
#include "ui/engine/launch_options.h"

void td_describe_params(const struct td_markup *markup, const struct td_command *command)
{
    for (const struct td_param *param = command->params; param->name; param++) {
        if (param == command->params)
            markup->begin_entries("Argument", "Meaning");
        struct td_buffer usage = { 0 };
        td_param_usage(param, &usage);
        markup->entry(td_buffer_text(&usage), param->help);
        td_buffer_free(&usage);
    }
}

static void describe_command(const struct td_markup *markup, const struct td_command *command)
{
    struct td_buffer text = { 0 };
    td_buffer_puts(&text, command->name);
    if (command->aliases)
        td_buffer_printf(&text, " (%s)", command->aliases);
    markup->subsection(text.data);

    td_buffer_truncate(&text, 0);
    td_command_usage(command, &text);
    markup->literal(text.data);
    bool example_adds = command->example && !td_equal(command->example, command->name);

    td_buffer_truncate(&text, 0);
    td_buffer_printf(&text, "%s.", command->summary);
    if (command->details)
        td_buffer_printf(&text, " %s", command->details);
    markup->paragraph(text.data);
    td_buffer_free(&text);

    td_describe_params(markup, command);
    if (example_adds) {
        markup->paragraph("Example:");
        markup->literal(command->example);
    }
}

void td_describe_commands(const struct td_markup *markup)
{
    markup->section("Running a program");
    for (const struct td_command *const *launcher = td_launchers; *launcher; launcher++)
        describe_command(markup, *launcher);
    markup->section("Giving commands");
    markup->paragraph("Type a command in the command bar, pass it with -c, or write it to standard input. "
                      "\"COMMAND > FILE\" saves its answer.");
    TD_EACH_COMMAND (command) {
        if (slot == group->commands)
            markup->section(group->title);
        describe_command(markup, command);
    }
}

void td_describe_settings(const struct td_markup *markup)
{
    markup->section("Settings");
    markup->paragraph("\"config\" shows their values, and \"config set NAME VALUE\" stores one.");
    markup->begin_entries("Setting", "Meaning");
    for (int i = 0; i < TD_SETTINGS; i++)
        markup->entry(td_setting_infos[i].name, td_setting_infos[i].help);
}

static void describe_keys_of_view(const struct td_markup *markup, void (*heading)(const char *), enum td_view view)
{
    bool begun = false;
    for (const struct td_binding *row = td_bindings; row->keys; row++) {
        if (!(row->views >> view & 1))
            continue;
        if (!begun) {
            char *title = td_sprintf("In the %s view", td_view_name(view));
            heading(title);
            markup->begin_entries("Key", "Action");
            free(title);
            begun = true;
        }
        char *help = td_sprintf("%s%s", row->help, row->when == TD_BAR_EMPTY ? " (with an empty bar)" : "");
        markup->entry(row->keys, help);
        free(help);
    }
}

void td_describe_keys(const struct td_markup *markup, void (*heading)(const char *title))
{
    static const struct {
        enum td_when when;
        const char *title;
    } states[] = { { TD_BAR_EMPTY, "With an empty bar" },
                   { TD_ALWAYS, "Always" },
                   { TD_BAR_TYPING, "With text in the bar" } };

    markup->paragraph("Typing always goes to the command bar, so there are no modes. A view's own keys take the place "
                      "of the general ones. The mouse clicks links and menu items, and the wheel scrolls.");
    for (size_t i = 0; i < TD_COUNT(states); i++) {
        heading(states[i].title);
        markup->begin_entries("Key", "Action");
        for (const struct td_binding *row = td_bindings; row->keys; row++)
            if (!row->views && !row->for_job && row->when == states[i].when)
                markup->entry(row->keys, row->help);
    }
    heading("Under tensordbg debug");
    markup->begin_entries("Key", "Action");
    for (const struct td_binding *row = td_bindings; row->keys; row++)
        if (row->for_job)
            markup->entry(row->keys, row->help);
    for (int view = 0; view < TD_VIEWS; view++)
        describe_keys_of_view(markup, heading, view);
}
