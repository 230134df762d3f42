/* The status line: a message, progress or the cursor's place, and hints of the keys that matter now. */
#include "core/base/text.h"
#include "core/dump/names.h"
#include "format/map_text.h"
#include "format/numbers.h"
#include "ui/curses/state.h"

#include <inttypes.h>

static const double SHOW_PROGRESS_AFTER = 0.08;

void td_line_progress(struct td_line *line, const struct td_task *task, const char *otherwise)
{
    double fraction;
    const char *label = td_job_status(task->job, &fraction);
    td_line_put(line, TD_ACCENT, td_or(label, otherwise));
    td_line_printf(line, TD_ACCENT, fraction >= 0 ? " %.0f%%" : "...", fraction * 100);
}

static void add_selection(const struct td_screen *s, struct td_line *line)
{
    struct td_buffer name = { 0 };
    if (s->context.selected != TD_NO_ID)
        td_series_name(s->context.dump, td_datum(s->context.dump, s->context.selected)->series, &name);
    else if (s->context.selected_node)
        td_buffer_puts(&name, s->context.selected_node->name);
    td_line_put(line, TD_PLAIN, td_buffer_text(&name));
    td_buffer_free(&name);
}

static void add_position(const struct td_screen *s, struct td_line *line)
{
    const struct td_pane *pane = s->focus;
    const struct td_page *page = &pane->at.page;
    struct td_error ignored;
    const char *zoom = td_pane_view(pane) == TD_VIEW_HEATMAP ? td_pane_link(s->focus) : NULL;
    td_set_nonblocking_reads(true);
    if (zoom)
        td_line_printf(line, TD_PLAIN, "Enter: %s", zoom);
    else if (td_pane_view(pane) == TD_VIEW_MAP)
        td_map_text_describe(page->text, page->cursor, line);
    else if (!page->text || !page->text->tensor || page->cursor.flat == TD_NOWHERE ||
             !td_element_report(page->text->tensor, page->cursor.flat, s->shows_bits, line, &ignored))
        add_selection(s, line);
    td_set_nonblocking_reads(false);
    if (s->searched == pane && page->hit.found)
        td_line_printf(line, TD_PLAIN, s->match_number ? "   match %" PRIu64 : "   match", s->match_number);
    if (page->text && page->text->rows > (uint64_t)pane->box.height)
        td_line_printf(line, TD_DIM, "   %.0f%%",
                       (double)(pane->at.top + td_pane_room(pane)) / (double)page->text->rows * 100);
}

/* Help and the way out come first, with the keys that drive a job; then those of the view, then the other general ones.
 */
static int hint_rank(const struct td_binding *row)
{
    return row->views ? 1 : row->when == TD_ALWAYS ? 0 : 2;
}

static void add_hints(const struct td_screen *s, struct td_line *line)
{
    const struct td_binding *chosen[16];
    size_t count = 0, used = 0, room = s->width - TD_MIN((size_t)s->width, td_line_width(line) + 2);
    bool typing = s->bar.text.length;
    for (int rank = 0; rank < 3; rank++)
        for (const struct td_binding *row = td_bindings; row->keys && count < TD_COUNT(chosen); row++) {
            size_t width = row->hint ? strcspn(row->keys, " ") + strlen(row->hint) + 3 : 0;
            if (row->hint && hint_rank(row) == rank && (row->when == TD_BAR_TYPING) == typing && used + width <= room &&
                td_binding_applies(row, td_pane_view(s->focus), s->context.session)) {
                chosen[count++] = row;
                used += width;
            }
        }
    td_line_pad(line, s->width - used);
    for (int general = 0; general < 2; general++)
        for (const struct td_binding *row = td_bindings; row->keys; row++)
            for (size_t i = 0; i < count; i++)
                if (chosen[i] == row && (row->views == 0) == general) {
                    td_line_printf(line, TD_BOLD, " %.*s", (int)strcspn(row->keys, " "), row->keys);
                    td_line_printf(line, TD_DIM, " %s ", row->hint);
                }
}

void td_screen_status(const struct td_screen *s, struct td_line *line)
{
    const struct td_task *busy = NULL;
    for (int kind = TD_READ_ROWS; kind >= TD_RUN_COMMAND; kind--)
        busy = s->tasks[kind] && td_now() - s->tasks[kind]->started > SHOW_PROGRESS_AFTER ? s->tasks[kind] : busy;
    td_line_put(line, TD_PLAIN, " ");
    if (s->message) {
        td_line_put(line, s->message_style, s->message);
    } else if (busy) {
        td_line_progress(line, busy, "working");
        td_line_put(line, TD_DIM, "   Ctrl-C cancels");
    } else {
        add_position(s, line);
    }
    add_hints(s, line);
}
