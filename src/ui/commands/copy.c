/* copy: put text on the terminal's clipboard. */
#include "core/base/text.h"
#include "core/dump/names.h"
#include "format/numbers.h"
#include "ui/commands/shared/operands.h"

enum { NAME, VALUE, PAGE };
enum { LARGEST_COPY = 74000 }; /* in base64, the 100,000 bytes that terminals commonly accept */

static bool copy_page(struct td_call *call, struct td_buffer *out)
{
    struct td_page page = { 0 };
    struct td_line line = { 0 };
    bool ok = td_call_page(call, &page);
    for (uint64_t row = 0; ok && row < page.text->rows && out->length <= LARGEST_COPY; row++) {
        ok = rich_text_render(page.text, row, &line, call->err);
        if (line.extras_from || page.text->view == TD_VIEW_LIST)
            td_buffer_printf(out, "%s\n", td_buffer_text(&line.text));
    }
    td_line_free(&line);
    td_page_free(&page);
    return ok;
}

static bool copy_name(const struct td_context *context, struct td_buffer *out, struct td_error *err)
{
    if (context->selected != TD_NO_ID)
        td_series_name(context->dump, td_datum(context->dump, context->selected)->series, out);
    else if (context->selected_node)
        td_buffer_puts(out, context->selected_node->name);
    return out->length || td_fail(err, "nothing is selected");
}

static bool run(struct td_call *call, void *result)
{
    const struct td_page *page = &call->context->page;
    const struct td_tensor *tensor = page->text ? page->text->tensor : NULL;
    uint64_t flat = tensor && tensor->count == 1 ? 0 : page->cursor.flat;
    int64_t what = call->args[0].text                                                    ? call->args[0].integer
                   : tensor && flat != TD_NOWHERE && call->context->view != TD_VIEW_LIST ? VALUE
                                                                                         : NAME;
    struct td_buffer text = { 0 }, escaped = { 0 };
    bool ok = call->context->layout.screen || td_fail(call->err, "copy needs the full screen");
    if (ok && what == VALUE)
        ok = tensor && flat != TD_NOWHERE ? td_element_text(tensor, flat, TD_LONGEST_STRING, &text, call->err)
                                          : td_fail(call->err, "the cursor is on no value");
    else if (ok)
        ok = what == PAGE ? copy_page(call, &text) : copy_name(call->context, &text, call->err);
    ok = ok && (text.length <= LARGEST_COPY ||
                td_fail(call->err, "that is too much for a terminal's clipboard; use COMMAND > FILE"));
    if (ok && what == NAME) /* a page and a value are escaped already */
        td_escape(&escaped, text.data, text.length);
    if (ok) {
        call->answer->clipboard = td_buffer_take(what == NAME ? &escaped : &text);
        call->answer->message = td_sprintf("Copied %s", what == PAGE ? "the page" : call->answer->clipboard);
    }
    td_buffer_free(&text);
    return ok;
}

const struct td_command td_cmd_copy = {
    .name = "copy",
    .summary = "Put a name, a value or the page on the clipboard",
    .details = "It uses the terminal's OSC 52, so it works over SSH. In tmux, set set-clipboard on.",
    .example = "copy value",
    .params = { { "WHAT", NULL, TD_ARG_CHOICE, "name value page",
                  "By default the value under the cursor, or else the name", .optional = true } },
    .target = TD_ON_FOCUS,
    .run = run,
};
