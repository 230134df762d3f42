#include "ui/commands/shared/page_position.h"

#include "format/numbers.h"
#include "ui/commands/shared/operands.h"

#include <inttypes.h>

bool td_page_position_begin(struct td_call *call, struct td_page_position *position)
{
    call->answer->show = TD_SHOW_POSITION;
    call->answer->hit.flat = TD_NOWHERE;
    return td_call_page(call, &position->page);
}

bool td_page_position_finish(struct td_call *call, struct td_page_position *position, const char *missed)
{
    struct td_answer *answer = call->answer;
    if (answer->hit.found)
        return rich_text_render(position->page.text, answer->hit.row, &position->line, call->err);
    answer->status = 1;
    answer->message = td_strdup(missed);
    return true;
}

bool td_page_position_search(struct td_call *call, struct td_page_position *position, const char *regex, bool afresh,
                             bool backward)
{
    static const struct td_hit start = { .flat = TD_NOWHERE };
    struct td_answer *answer = call->answer;
    if (!regex)
        return td_fail(call->err, "there is no earlier search; type /PATTERN");
    if (!td_page_position_begin(call, position))
        return false;
    const RichTextLines *text = position->page.text;
    struct td_hit from = afresh ? start : position->page.hit;
    if (backward && !from.found && text->rows == TD_ROWS_UNKNOWN)
        return td_fail(call->err, "a streamed tree cannot be searched from its end");
    answer->pattern = td_strdup(regex);
    answer->new_search = afresh;
    answer->searched_backward = backward;
    if (!td_search(text, regex, from, backward, &answer->hit, call->err))
        return false;
    bool wraps = !answer->hit.found && from.found && call->context->layout.screen;
    if (wraps && !td_search(text, regex, start, backward, &answer->hit, call->err))
        return false;
    char *missed = td_sprintf("No %smatch for /%s", from.found && !wraps ? "further " : "", regex);
    bool ok = td_page_position_finish(call, position, missed);
    if (wraps && answer->hit.found)
        answer->message = td_strdup("search wrapped");
    free(missed);
    return ok;
}

static size_t column_of(const struct td_page_position *position, size_t byte)
{
    return td_text_characters(position->line.text.data, byte);
}

RichTextLines *td_page_position_text(const struct td_answer *answer, const struct td_layout *layout,
                                     struct td_error *err)
{
    const struct td_page_position *position = answer->result;
    const struct td_hit *hit = &answer->hit;
    RichTextLines *text = rich_text_new();
    struct td_line *line = rich_text_printf(text, TD_PLAIN, "%s", hit->found ? "" : answer->message);
    if (!hit->found)
        return text;
    if (hit->flat != TD_NOWHERE && !td_element_report(position->page.text->tensor, hit->flat, false, line, err)) {
        rich_text_unref(text);
        return NULL;
    }
    td_line_put(line, TD_PLAIN, line->text.length ? ", " : "Match ");
    if (hit->omitted) {
        td_line_printf(line, TD_PLAIN, "left out at row %" PRIu64, hit->row);
        return text;
    }
    td_line_printf(line, TD_PLAIN, "at row %" PRIu64 ", columns %zu to %zu:", hit->row, column_of(position, hit->begin),
                   column_of(position, hit->end));
    td_line_append(rich_text_line(text), &position->line);
    line = rich_text_line(text);
    td_line_pad(line, td_text_width(position->line.text.data, hit->begin));
    td_buffer_fill(&line->text, '^', td_text_width(position->line.text.data + hit->begin, hit->end - hit->begin));
    return text;
}

bool td_page_position_json(const struct td_answer *answer, struct td_json *json, struct td_error *err)
{
    const struct td_page_position *position = answer->result;
    const struct td_tensor *tensor = position->page.text->tensor;
    const struct td_hit *hit = &answer->hit;
    td_json_index(json, "index", tensor ? &tensor->shape : NULL, hit->flat);
    if (hit->found)
        td_json_bool(json, "omitted", hit->omitted);
    else
        td_json_null(json, "omitted");
    td_json_uint_if(json, "row", hit->found, hit->row);
    td_json_uint_if(json, "start", hit->found && !hit->omitted, column_of(position, hit->begin));
    td_json_uint_if(json, "end", hit->found && !hit->omitted, column_of(position, hit->end));
    if (tensor && hit->flat != TD_NOWHERE)
        return td_json_element(json, "value", tensor, hit->flat, err);
    td_json_null(json, "value");
    return true;
}

void td_page_position_release(void *result)
{
    td_page_free(&((struct td_page_position *)result)->page);
    td_line_free(&((struct td_page_position *)result)->line);
}
