#include "ui/engine/execute.h"

#include "core/base/text.h"
#include "format/labels.h"

struct choices {
    td_strings names, commands;
};

static RichTextLines *choices_text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const struct choices *choices = answer->result;
    RichTextLines *text = rich_text_new();
    rich_text_printf(text, TD_HEADING, "That name has %zu meanings:", choices->names.count);
    for (size_t i = 0; i < choices->names.count; i++)
        td_line_link(rich_text_printf(text, TD_PLAIN, "  "), TD_PLAIN, choices->names.items[i],
                     choices->commands.items[i]);
    return text;
}

static bool choices_json(const struct td_answer *answer, struct td_json *json, struct td_error *err)
{
    const struct choices *choices = answer->result;
    td_json_open(json, "choices", '[');
    for (size_t i = 0; i < choices->names.count; i++)
        td_json_string(json, NULL, choices->names.items[i]);
    td_json_close(json, ']');
    return true;
}

static void release_choices(void *result)
{
    td_strings_free(&((struct choices *)result)->names);
    td_strings_free(&((struct choices *)result)->commands);
}

/* Each choice is a link that runs the command again, with that name in the place of the ambiguous one. */
static struct td_answer *offer_choices(struct td_call *call)
{
    static const struct td_command choosing = {
        .name = "choose", .text = choices_text, .json = choices_json, .release = release_choices
    };
    const struct td_param *params = call->answer->command->params, *named = params;
    while (named[1].name && named->kind != TD_ARG_TENSOR && named->kind != TD_ARG_NODE)
        named++;
    const char *typed = td_or(call->args[named - params].text, "");
    const char *slice = td_ends(typed, "]") ? td_or(strrchr(typed, '['), "") : "";
    char *rest = td_answer_line(call->answer, 1U << (named - params));
    struct choices *choices = TD_NEW(struct choices, .names = call->choices);
    for (size_t i = 0; i < choices->names.count; i++) {
        struct td_buffer command = { 0 };
        td_buffer_printf(&command, "%s %s ", rest, *named->name == '-' ? named->name : "");
        td_quote(&command, choices->names.items[i]);
        td_buffer_puts(&command, slice);
        TD_PUSH(choices->commands, command.data);
    }
    free(rest);
    return TD_NEW(struct td_answer, .command = &choosing, .dump = td_dump_ref(call->dump), .result = choices,
                  .subject = TD_NO_ID, .status = 2, .complaint = td_strdup(call->err->message));
}

static bool load_run(const struct td_context *context, struct td_answer *answer, struct td_error *err)
{
    uint32_t rank = td_arg_count_or(td_answer_arg(answer, "--rank"), context->rank),
             number = td_arg_count_or(td_answer_arg(answer, "--run"), context->run);
    return (context->partial && td_dump_peek_run(context->dump, rank, number, &answer->run)) ||
           td_dump_run(context->dump, rank, number, &answer->run, err);
}

bool td_create_outside(const struct td_answer *answer, const char *path, struct td_output *output, struct td_error *err)
{
    const char *home = td_starts(path, "~/") ? getenv("HOME") : NULL;
    char *expanded = td_sprintf("%s%s", td_or(home, ""), path + (home != NULL));
    bool inside =
        td_dump_contains(answer->dump, expanded) || (answer->other && td_dump_contains(answer->other, expanded));
    bool ok =
        inside ? td_fail(err, "cannot write %s: it is inside the dump", path) : td_output_create(output, expanded, err);
    free(expanded);
    return ok;
}

static bool write_redirect(const struct td_context *context, struct td_answer *answer, struct td_error *err)
{
    struct td_output output;
    if (!td_create_outside(answer, answer->redirect, &output, err))
        return false;
    struct td_page page = td_page_of(td_answer_ref(answer), &(struct td_layout){ .width = context->layout.width,
                                                                                 .height = context->layout.height,
                                                                                 .unicode = context->layout.unicode });
    bool ok = td_output_finish(&output, td_page_write(&page, context->json, false, &output, err), err);
    td_page_free(&page);
    return ok;
}

struct td_answer *td_execute(const struct td_context *context, const char *line, struct td_error *err)
{
    struct td_answer *answer = td_parse_command(line, err);
    if (!answer)
        return NULL;
    const struct td_command *command = answer->command;
    struct td_call call = {
        .context = context, .dump = context->dump, .args = answer->args, .answer = answer, .err = err
    };
    answer->dump = td_dump_ref(context->dump);
    answer->result = td_calloc(1, TD_MAX(command->result_size, 1));
    answer->show = command->text ? TD_SHOW_PAGE : TD_SHOW_MESSAGE;
    bool ran = (!command->needs_run || load_run(context, answer, err)) && command->run(&call, answer->result);
    if (td_patterns_kept_up(err) && ran && (!answer->redirect || write_redirect(context, answer, err)))
        return answer;
    struct td_answer *choices = call.choices.count ? offer_choices(&call) : NULL;
    td_answer_unref(answer);
    return choices;
}
