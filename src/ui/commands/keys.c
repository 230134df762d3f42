/* keys: what each key does. */
#include "ui/engine/execute.h"

enum { HELP_COLUMN = 24 };

struct situation {
    enum td_view view;
    bool has_job;
};

static bool run(struct td_call *call, void *result)
{
    enum td_view view = call->args[0].text ? (enum td_view)call->args[0].integer : call->context->view;
    *(struct situation *)result = (struct situation){ view, call->context->session };
    return true;
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const struct situation *at = answer->result;
    RichTextLines *out = rich_text_new();
    struct td_line *line = rich_text_printf(out, TD_PLAIN, "Typing goes to the command bar; ");
    td_line_link(line, TD_ACCENT, "help", "help");
    td_line_put(line, TD_PLAIN, " lists the commands.");
    for (int typing = 0; typing < 2; typing++) {
        rich_text_line(out);
        rich_text_printf(out, TD_HEADING, typing ? "Keys with text in the bar" : "Keys in the %s view",
                         td_view_name(at->view));
        for (const struct td_binding *row = td_bindings; row->keys; row++) {
            if ((row->when == TD_BAR_TYPING) != typing || !td_binding_applies(row, at->view, at->has_job))
                continue;
            line = rich_text_printf(out, TD_ACCENT, "  %s", row->keys);
            td_line_pad(line, layout->width < 70 ? TD_MAX(14, line->text.length + 1) : HELP_COLUMN);
            td_line_put(line, TD_PLAIN, row->help);
        }
    }
    return out;
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const struct situation *at = answer->result;
    td_json_open(out, "keys", '[');
    for (const struct td_binding *row = td_bindings; row->keys; row++)
        if (td_binding_applies(row, at->view, at->has_job))
            td_json_pair(out, row->keys, row->help);
    td_json_close(out, ']');
    return true;
}

const struct td_command td_cmd_keys = {
    .name = "keys",
    .summary = "List the keys of the view at hand",
    .example = "keys grid",
    .params = { { "VIEW", NULL, TD_ARG_CHOICE, "text list tensor grid heatmap tree walk map", "Another view",
                  .optional = true } },
    .result_size = sizeof(struct situation),
    .run = run,
    .text = text,
    .json = json,
};
