#include "ui/commands/help.h"

enum { NAME_COLUMN = 20, PARAM_COLUMN = 28, WIDEST_TEXT = 100 };

/* `left` and then `right` from `column` on, which starts a line of its own if `left` leaves no room. */
static void add_entry(RichTextLines *text, struct td_line *left, size_t column, size_t width, const char *right)
{
    if (td_line_width(left) + 2 > column || column + strlen(right) > width) {
        rich_text_wrap(text, TD_PLAIN, column + strlen(right) > width ? 6 : column, width, right);
        return;
    }
    td_line_pad(left, column);
    td_line_put(left, TD_PLAIN, right);
}

void td_text_command_help(RichTextLines *text, const struct td_command *command, size_t width)
{
    struct td_buffer words = { 0 };
    td_command_usage(command, &words);
    struct td_line *line = rich_text_printf(text, TD_HEADING, "%s", words.data);
    if (command->aliases)
        td_line_printf(line, TD_DIM, "    (also: %s)", command->aliases);
    rich_text_wrap(text, TD_PLAIN, 2, width, command->summary);
    if (command->details) {
        rich_text_line(text);
        rich_text_wrap(text, TD_PLAIN, 2, width, command->details);
    }
    for (const struct td_param *param = command->params; param->name; param++) {
        if (param == command->params)
            rich_text_line(text);
        td_buffer_truncate(&words, 0);
        td_param_usage(param, &words);
        add_entry(text, rich_text_printf(text, TD_ACCENT, "  %s", words.data), PARAM_COLUMN, width, param->help);
    }
    if (command->example) {
        rich_text_line(text);
        rich_text_printf(text, TD_PLAIN, "  Example: %s", command->example);
    }
    td_buffer_free(&words);
}

static bool run(struct td_call *call, void *result)
{
    const char *name = call->args[0].text;
    return !name || (*(const struct td_command **)result = td_command_find(name, call->err));
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const struct td_command *asked = *(const struct td_command **)answer->result;
    size_t width = TD_MIN(layout->width, WIDEST_TEXT);
    RichTextLines *out = rich_text_new();
    if (asked) {
        td_text_command_help(out, asked, width);
        return out;
    }
    rich_text_wrap(out, TD_PLAIN, 0, width,
                   "\"help COMMAND\" explains one, \"keys\" lists the keys, and \"COMMAND > FILE\" saves an answer.");
    TD_EACH_COMMAND (command) {
        if (slot == group->commands) {
            rich_text_line(out);
            rich_text_printf(out, TD_HEADING, "%s", group->title);
        }
        struct td_line *line = rich_text_printf(out, TD_PLAIN, "  ");
        char *link = td_sprintf("help %s", command->name);
        td_line_link(line, TD_ACCENT, command->name, link);
        if (command->aliases)
            td_line_printf(line, TD_DIM, " %s", command->aliases);
        add_entry(out, line, NAME_COLUMN, width, command->summary);
        free(link);
    }
    return out;
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const struct td_command *asked = *(const struct td_command **)answer->result;
    td_json_open(out, "commands", '[');
    TD_EACH_COMMAND (command) {
        if (asked && command != asked)
            continue;
        td_json_open(out, NULL, '{');
        td_json_string(out, "name", command->name);
        td_json_string(out, "aliases", command->aliases);
        td_json_string(out, "summary", command->summary);
        td_json_string(out, "example", command->example);
        td_json_open(out, "parameters", '[');
        for (const struct td_param *param = command->params; param->name; param++) {
            td_json_open(out, NULL, '{');
            td_json_string(out, "name", param->name);
            td_json_string(out, "short", param->letter);
            td_json_string(out, "help", param->help);
            td_json_close(out, '}');
        }
        td_json_close(out, ']');
        td_json_close(out, '}');
    }
    td_json_close(out, ']');
    return true;
}

const struct td_command td_cmd_help = {
    .name = "help",
    .aliases = "h ?",
    .summary = "List the commands, or explain one",
    .example = "help pt",
    .params = { { "COMMAND", NULL, TD_ARG_COMMAND, NULL, "The command to explain", .optional = true } },
    .result_size = sizeof(const struct td_command *),
    .run = run,
    .text = text,
    .json = json,
};
