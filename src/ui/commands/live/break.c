/* break and delete: setting, listing and removing breakpoints. */
#include "core/base/text.h"
#include "ui/commands/live/stop_page.h"

#include <inttypes.h>

enum { PLACE, CONDITION, TOGGLE };

struct listing {
    td_breakpoints all;
    uint32_t added; /* or 0 */
};

static const char GUTTER_LINK[] = "break --toggle ";

/* The place that the gutter of the page's current row names, or NULL. The caller frees it. */
static char *place_at_cursor(const struct td_page *page)
{
    struct td_line line = { 0 };
    struct td_error ignored;
    char *place = NULL;
    bool rendered = page->text && page->text->view == TD_VIEW_TEXT && page->cursor.row < page->text->rows &&
                    rich_text_render(page->text, page->cursor.row, &line, &ignored);
    for (size_t i = 0; rendered && !place && i < line.segments.count; i++) {
        const char *link = td_or(td_segment_link(&line, &line.segments.items[i]), "");
        struct td_answer *parsed = td_starts(link, GUTTER_LINK) ? td_parse_command(link, &ignored) : NULL;
        place = parsed ? td_strdup(parsed->args[PLACE].text) : NULL;
        td_answer_unref(parsed);
    }
    td_line_free(&line);
    return place;
}

static char *pattern_for(const char *name)
{
    struct td_buffer pattern = { 0 };
    td_buffer_putc(&pattern, '^');
    for (; *name; name++)
        td_buffer_printf(&pattern, "%s%c", strchr("\\^$.|?*+()[]{}", *name) ? "\\" : "", *name);
    td_buffer_putc(&pattern, '$');
    return pattern.data;
}

static bool add(struct td_call *call, const char *place, struct listing *listing)
{
    const char *condition = call->args[CONDITION].text;
    if (!(listing->added = td_session_add_breakpoint(call->context->session, place, condition, call->err)))
        return false;
    call->answer->message = td_sprintf("Breakpoint %" PRIu32 " at %s%s%s", listing->added, place,
                                       condition ? " if " : "", td_or(condition, ""));
    return true;
}

static bool delete_one(struct td_call *call, uint32_t number)
{
    call->answer->message = td_sprintf("Deleted breakpoint %" PRIu32, number);
    return td_session_delete_breakpoint(call->context->session, number, call->err);
}

/* The breakpoint that is at `place`: the one that was set with these words, or any on that line. */
static uint32_t find_at(struct td_session *session, const char *place)
{
    struct td_error ignored;
    struct td_trigger trigger;
    td_breakpoints all = td_session_breakpoints(session);
    bool is_line = td_trigger_parse(place, NULL, &trigger, &ignored) && trigger.file;
    uint32_t number = is_line ? td_session_breakpoint_on(session, NULL, trigger.file, trigger.line) : 0;
    for (size_t i = 0; i < all.count; i++)
        number = td_equal(all.items[i].place, place) ? all.items[i].number : number;
    td_trigger_free(&trigger);
    td_breakpoints_free(&all);
    return number;
}

static bool toggle(struct td_call *call, struct listing *listing)
{
    const struct td_context *context = call->context;
    char *place = call->args[PLACE].text ? td_strdup(call->args[PLACE].text) : place_at_cursor(&context->page);
    uint32_t number = place ? find_at(context->session, place) : 0;
    if (!place && context->selected != TD_NO_ID) {
        const char *name = td_datum(call->dump, context->selected)->series->name;
        place = pattern_for(name);
        number = td_session_breakpoint_on(context->session, name, NULL, 0);
    }
    bool ok = !place   ? td_fail(call->err, "select a tensor or a source line for the breakpoint")
              : number ? delete_one(call, number)
                       : add(call, place, listing);
    free(place);
    return ok;
}

static bool finish(struct td_call *call, struct listing *listing)
{
    listing->all = td_session_breakpoints(call->context->session);
    call->answer->show = call->answer->message ? TD_SHOW_MESSAGE : TD_SHOW_PAGE;
    return true;
}

static bool run_break(struct td_call *call, void *result)
{
    const char *place = call->args[PLACE].text ? call->args[PLACE].text : call->args[CONDITION].text ? "." : NULL;
    return td_call_needs_job(call) &&
           (call->args[TOGGLE].text ? toggle(call, result) : !place || add(call, place, result)) &&
           finish(call, result);
}

static bool run_delete(struct td_call *call, void *result)
{
    struct td_session *session = call->context->session;
    if (!td_call_needs_job(call))
        return false;
    if (call->args[0].text)
        return delete_one(call, TD_MIN(call->args[0].integer, UINT32_MAX)) && finish(call, result);
    td_breakpoints all = td_session_breakpoints(session);
    for (size_t i = 0; i < all.count; i++)
        td_session_delete_breakpoint(session, all.items[i].number, call->err);
    call->answer->message = td_sprintf("Deleted %zu breakpoint%s", all.count, td_plural(all.count));
    td_breakpoints_free(&all);
    return finish(call, result);
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const td_breakpoints *all = &((const struct listing *)answer->result)->all;
    RichTextLines *out = rich_text_new();
    if (answer->message || !all->count) {
        rich_text_printf(out, TD_PLAIN, "%s",
                         td_or(answer->message, "No breakpoints; \"help break\" says how to set one"));
        return out;
    }
    rich_text_printf(out, TD_HEADING, "Number    Hits  Where");
    for (const struct td_breakpoint *each = all->items; each < all->items + all->count; each++) {
        struct td_line *line =
            rich_text_printf(out, TD_PLAIN, "%6" PRIu32 " %7" PRIu64 "  %s%s%s", each->number, each->hits, each->place,
                             each->condition ? " if " : "", td_or(each->condition, ""));
        if (!layout->screen)
            continue;
        char *command = td_sprintf("delete %" PRIu32, each->number);
        td_line_put(line, TD_PLAIN, "  ");
        td_line_link(line, TD_ACCENT, "delete", command);
        free(command);
    }
    return out;
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const struct listing *listing = answer->result;
    td_json_uint_if(out, "number", listing->added, listing->added);
    td_json_open(out, "breakpoints", '[');
    for (size_t i = 0; i < listing->all.count; i++) {
        const struct td_breakpoint *each = &listing->all.items[i];
        td_json_open(out, NULL, '{');
        td_json_uint(out, "number", each->number);
        td_json_string(out, "where", each->place);
        td_json_string(out, "condition", each->condition);
        td_json_uint(out, "hits", each->hits);
        td_json_close(out, '}');
    }
    td_json_close(out, ']');
    return true;
}

static void release(void *result)
{
    td_breakpoints_free(&((struct listing *)result)->all);
}

const struct td_command td_cmd_break = {
    .name = "break",
    .aliases = "b",
    .summary = "Hold the job after an op; alone, list the breakpoints",
    .details = "A line's ops are those whose source it is, their gradients, and the ops of a library that it calls. "
               "The condition is as for list_tensors --where.",
    .example = "break train.py:12 --if 'run > 2 and max > 1e4'",
    .params = {
        [PLACE] = { "WHERE", NULL, TD_ARG_TENSOR, NULL, "FILE:LINE, or a REGEX to find in tensor names", .optional = true },
        [CONDITION] = { "--if", NULL, TD_ARG_TEXT, "CONDITION", "Only if this holds for the tensor" },
        [TOGGLE] = { "--toggle", NULL, TD_ARG_FLAG, NULL, "Delete it if it is set; WHERE is by default the selection" },
    },
    .target = TD_ON_FOCUS,
    .result_size = sizeof(struct listing),
    .run = run_break,
    .text = text,
    .json = json,
    .release = release,
};

const struct td_command td_cmd_delete = {
    .name = "delete",
    .summary = "Delete a breakpoint, or all of them",
    .example = "delete 1",
    .params = { { "NUMBER", NULL, TD_ARG_COUNT, NULL, "As \"break\" lists it", .optional = true } },
    .result_size = sizeof(struct listing),
    .run = run_delete,
    .text = text,
    .json = json,
    .release = release,
};
