/* A stop as text: why the job is held, the op's inputs and outputs, and the source around its line. */
#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "format/labels.h"
#include "ui/commands/live/stop_page.h"
#include "ui/engine/job_state.h"

#include <inttypes.h>

enum { MOST_OPERANDS = 6, PLAIN_LINES = 7, LEAST_LINES = 5, SIDE_BY_SIDE = 130, TAB_WIDTH = 4 };

struct sheet {
    const struct td_answer *answer;
    uint32_t first_line, lines;
    size_t source_width; /* if the operands stand beside the source, else 0 */
};

void td_stop_heading(struct td_line *line, struct td_dump *dump, const struct td_stop_page *page)
{
    td_line_job_state(line, &page->status);
    if (page->status.state == TD_JOB_HELD && td_dump_rank_count(dump) > 1)
        td_line_printf(line, TD_PLAIN, ", rank %" PRIu32, page->rank);
}

void td_line_gutter(struct td_line *line, struct td_session *session, const char *file, uint32_t number, unsigned style)
{
    struct td_buffer command = { 0 };
    char *place = td_sprintf("%s:%" PRIu32, file, number), *label = td_sprintf("L%-4" PRIu32, number);
    td_buffer_puts(&command, "break --toggle ");
    td_quote(&command, place);
    td_line_put(line, TD_NAN | TD_BOLD, td_session_breakpoint_on(session, NULL, file, number) ? "*" : " ");
    td_line_link(line, style | TD_UNDECORATED, label, command.data);
    td_buffer_free(&command);
    free(label);
    free(place);
}

static size_t operand_rows(const struct td_stop_page *page)
{
    return TD_MIN(page->inputs.count, MOST_OPERANDS) + TD_MIN(page->outputs.count, MOST_OPERANDS);
}

static void make_operand(const void *context, uint64_t row, struct td_line *line)
{
    const struct td_answer *answer = ((const struct sheet *)context)->answer;
    const struct td_stop_page *page = answer->result;
    size_t inputs = TD_MIN(page->inputs.count, MOST_OPERANDS), at = row < inputs ? row : row - inputs;
    size_t count = row < inputs ? page->inputs.count : page->outputs.count;
    td_id id = row < inputs ? page->inputs.items[at].id : page->outputs.items[at];
    td_line_printf(line, TD_DIM, "  %-4s", row < inputs ? "in" : "out");
    if (at == MOST_OPERANDS - 1 && count > MOST_OPERANDS) {
        td_line_printf(line, TD_DIM, "and %zu more", count - at);
    } else if (id == TD_NO_ID) {
        td_line_put(line, TD_DIM, "not in the trace");
    } else {
        td_line_datum(line, answer->dump, id, TD_ACCENT);
        td_line_put(line, TD_PLAIN, "  ");
        td_line_figures(line, answer->dump, id);
    }
}

/* It is made when it is drawn, so it shows the breakpoints as they are now. */
static void make_source(const void *context, uint64_t row, struct td_line *line)
{
    const struct sheet *sheet = context;
    const struct td_stop_page *page = sheet->answer->result;
    uint32_t number = sheet->first_line + row;
    bool is_current = number == page->line;
    if (row < sheet->lines) {
        td_line_gutter(line, page->session, page->file, number, is_current ? TD_MARKED : TD_DIM);
        td_line_put(line, TD_ACCENT | TD_BOLD, is_current ? "> " : "  ");
        struct td_buffer text = { 0 };
        for (const char *at = page->source.items[number - 1]; *at; at++)
            td_buffer_fill(&text, *at == '\t' ? ' ' : *at, *at == '\t' ? TAB_WIDTH : 1);
        size_t room =
            sheet->source_width && row < operand_rows(page) ? sheet->source_width - td_line_width(line) : SIZE_MAX;
        td_line_fit(line, is_current ? TD_BOLD : TD_PLAIN, td_buffer_text(&text), room, NULL);
        td_buffer_free(&text);
    }
    if (sheet->source_width && row < operand_rows(page)) {
        td_line_pad(line, sheet->source_width);
        make_operand(sheet, row, line);
    }
}

static bool measure_operands(struct td_dump *dump, const struct td_stop_page *page, struct td_error *err)
{
    bool ok = td_measure_datums(dump, page->outputs.items, page->outputs.count, TD_DEPTH_FULL, err);
    for (size_t i = 0; ok && i < page->inputs.count; i++)
        ok = page->inputs.items[i].id == TD_NO_ID ||
             td_measure_datums(dump, &page->inputs.items[i].id, 1, TD_DEPTH_FULL, err);
    return ok;
}

RichTextLines *td_stop_page_text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    const struct td_stop_page *page = answer->result;
    if (!measure_operands(answer->dump, page, err))
        return NULL;
    RichTextLines *out = rich_text_new();
    struct sheet *sheet = rich_text_keep(out, &(struct sheet){ answer }, sizeof *sheet);
    bool has_line = page->line && page->line <= page->source.count;
    td_stop_heading(rich_text_line(out), answer->dump, page);
    sheet->source_width = has_line && layout->width >= SIDE_BY_SIDE ? layout->width / 2 : 0;
    if (!sheet->source_width)
        rich_text_rows(out, operand_rows(page), make_operand, sheet);
    if (!page->file)
        return out;
    rich_text_line(out);
    td_line_frame_as(rich_text_line(out), &(struct td_frame){ page->file, .line = page->line },
                     td_base_name(page->file), TD_DIM);
    if (!has_line)
        return out;
    size_t room = layout->screen ? TD_MAX(layout->height, out->rows + LEAST_LINES) - out->rows : PLAIN_LINES;
    sheet->lines = TD_MIN(room, page->source.count);
    sheet->first_line = TD_MIN(page->line - TD_MIN(page->line - 1, room / 2), page->source.count + 1 - sheet->lines);
    rich_text_rows(out, TD_MAX(sheet->lines, sheet->source_width ? operand_rows(page) : 0), make_source, sheet);
    return out;
}
