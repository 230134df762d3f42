#include "ui/engine/page.h"

#include "core/base/job.h"

struct td_page td_page_of(struct td_answer *answer, const struct td_layout *layout)
{
    return (struct td_page){ .answer = answer, .layout = *layout, .cursor.flat = TD_NOWHERE, .hit.flat = TD_NOWHERE };
}

bool td_page_lay_out(struct td_page *page, struct td_error *err)
{
    const struct td_answer *answer = page->answer;
    if (page->text)
        return true;
    page->text = answer->command->text ? answer->command->text(answer, &page->layout, err) : rich_text_new();
    if (page->text && page->layout.screen) /* any page's heading wraps */
        rich_text_break_lines(page->text, answer->command->prose ? page->text->rows : 1, page->layout.width);
    if (!answer->command->text && answer->message)
        rich_text_printf(page->text, TD_PLAIN, "%s", answer->message);
    return page->text;
}

struct td_page td_page_copy(const struct td_page *page)
{
    td_answer_ref(page->answer);
    rich_text_ref(page->text);
    return *page;
}

void td_page_free(struct td_page *page)
{
    rich_text_unref(page->text); /* first, as it borrows from the answer */
    td_answer_unref(page->answer);
    *page = (struct td_page){ .cursor.flat = TD_NOWHERE, .hit.flat = TD_NOWHERE };
}

static void add_coloured(struct td_buffer *out, const struct td_line *line)
{
    static const char *const codes[TD_ROLES] = {
        [TD_PLAIN] = "0",
        [TD_DIM] = "2",
        [TD_HEADING] = "1",
        [TD_ACCENT] = "36",
        [TD_GOOD] = "32",
        [TD_NAN] = "1;31",
        [TD_INF] = "1;35",
        [TD_WARNING] = "1;33",
        [TD_HEAT] = "34",
        "34",
        "36",
        "36",
        "32",
        "32",
        "33",
        "33",
    };
    size_t at = 0;
    for (size_t i = 0; i < line->segments.count; i++) {
        const struct td_segment *segment = &line->segments.items[i];
        if (!(segment->style & ~TD_UNDECORATED))
            continue;
        td_buffer_add(out, line->text.data + at, segment->begin - at);
        td_buffer_printf(out, "\x1b[%s%s%sm%.*s\x1b[0m", codes[segment->style & TD_ROLE_MASK],
                         segment->style & TD_BOLD ? ";1" : "", segment->style & (TD_MARKED | TD_CHOSEN) ? ";1;4" : "",
                         (int)(segment->end - segment->begin), line->text.data + segment->begin);
        at = segment->end;
    }
    td_buffer_add(out, line->text.data + at, line->text.length - at);
}

static bool write_text(const RichTextLines *text, bool colour, struct td_output *output, struct td_error *err)
{
    struct td_line line = { 0 };
    bool ok = true;
    td_job_label("writing");
    for (uint64_t row = 0; ok && row < text->rows && (ok = rich_text_render(text, row, &line, err)) && !line.past_end;
         row++) {
        if (colour)
            add_coloured(&output->pending, &line);
        else
            td_buffer_add(&output->pending, line.text.data, line.text.length);
        td_buffer_putc(&output->pending, '\n');
        td_job_progress(row, text->rows);
        ok = td_output_drain(output, err);
    }
    td_line_free(&line);
    return ok;
}

static bool write_json(const struct td_answer *answer, struct td_output *output, struct td_error *err)
{
    struct td_json json = { output };
    td_json_open(&json, NULL, '{');
    if (!answer->command->json)
        td_json_string(&json, "message", answer->message);
    else if (!answer->command->json(answer, &json, err)) {
        td_buffer_truncate(&output->pending, 0); /* so that a short answer is whole or absent */
        return false;
    }
    td_json_close(&json, '}');
    td_buffer_putc(&output->pending, '\n');
    return true;
}

bool td_page_write(struct td_page *page, bool json, bool colour, struct td_output *output, struct td_error *err)
{
    if (json)
        return write_json(page->answer, output, err);
    return td_page_lay_out(page, err) && write_text(page->text, colour, output, err);
}
