/* One frame: the title, the menu, the panes, the status line and the command bar. */
#include "core/base/text.h"
#include "core/dump/names.h"
#include "format/labels.h"
#include "format/listing.h"
#include "format/numbers.h"
#include "format/verdict.h"
#include "ui/curses/state.h"

#include <curses.h>
#include <inttypes.h>

enum { MOST_STATUS_ROWS = 4 };

static const double SHOW_PROGRESS_AFTER = 0.08;

static void add_progress(struct td_line *line, const struct td_task *task, const char *otherwise)
{
    double fraction;
    const char *label = td_job_status(task->job, &fraction);
    td_line_put(line, TD_ACCENT, td_or(label, otherwise));
    td_line_printf(line, TD_ACCENT, fraction >= 0 ? " %.0f%%" : "...", fraction * 100);
}

static void add_verdict(const struct td_screen *s, struct td_line *line)
{
    struct td_dump *dump = s->context.dump;
    uint64_t problems = td_dump_damage_count(dump) + td_dump_warning_count(dump);
    if (s->has_verdict && s->verdict.origin.id != TD_NO_ID) {
        td_line_origin(line, dump, s->verdict.origin.id);
        td_line_put(line, TD_PLAIN, "  ");
        td_line_link(line, TD_ACCENT | TD_BOLD, "why?", "why");
    } else if (s->has_verdict && !td_dump_format(dump)->graph_only) {
        td_line_no_origin(line, dump, &s->verdict);
        td_line_put(line, TD_DIM, td_dump_follows(dump) ? " so far" : "");
    } else if (s->tasks[TD_DIAGNOSE]) {
        add_progress(line, s->tasks[TD_DIAGNOSE], "checking");
    } else if (!s->has_verdict) {
        td_line_link(line, TD_DIM, "not checked", "check");
    }
    if (problems) {
        char *label = td_sprintf("%" PRIu64 " problem%s", problems, td_plural(problems));
        td_line_put(line, TD_PLAIN, "  ");
        td_line_link(line, TD_WARNING, label, "problems");
        free(label);
    }
}

/* The verdict matters most, so the other parts make way for it one by one. */
static void make_title(const struct td_screen *s, struct td_line *line)
{
    enum { LEAST_PATH = 12, GAP = 3 };
    struct td_dump *dump = s->context.dump;
    const RichTextLines *list = s->list.at.page.text;
    const struct td_listing *listing = list ? td_listing_of(list) : NULL;
    struct td_line verdict = { 0 };
    add_verdict(s, &verdict);
    char *run = td_sprintf("run %" PRIu32 " of 0-%" PRIu32, s->context.run, td_dump_run_count(dump) - 1);
    size_t count = listing ? listing->count : 0,
           total = listing && !listing->graph ? s->list.at.page.answer->run.count : 0;
    char *counts = count < total
                       ? td_sprintf("%zu of %zu tensors", count, total)
                       : td_sprintf("%zu %s%s", count, listing && listing->graph ? "node" : "tensor", td_plural(count));
    int room = s->width - 1 - (int)td_line_width(&verdict);
    bool shows_run = td_dump_run_count(dump) > 1 && room >= (int)strlen(run) + GAP;
    room -= shows_run ? (int)strlen(run) + GAP : 0;
    bool shows_counts = room >= (int)strlen(counts) + GAP;
    room -= shows_counts ? (int)strlen(counts) + GAP : 0;
    bool shows_name = room >= (int)strlen("tensordbg  ");
    room -= shows_name ? (int)strlen("tensordbg  ") : 0;
    td_line_put(line, TD_BOLD, shows_name ? " tensordbg  " : " ");
    if (room >= LEAST_PATH + GAP) {
        td_line_fit(line, TD_PLAIN, td_dump_path(dump), room - GAP, NULL);
        td_line_put(line, TD_PLAIN, "   ");
    }
    if (shows_run) {
        td_line_link(line, TD_PLAIN, run, "runs");
        td_line_put(line, TD_PLAIN, "   ");
    }
    if (shows_counts)
        td_line_printf(line, TD_PLAIN, "%s   ", counts);
    td_line_append(line, &verdict);
    td_line_free(&verdict);
    free(counts);
    free(run);
}

static void make_menu(const struct td_screen *s, struct td_line *line)
{
    enum { FULL = 94, TIGHT = 79, WITH_MORE = 124 };
    struct {
        const char *name, *alias;
        char *command;
    } items[] = {
        { "list_tensors", "lt", td_strdup("list_tensors") },
        { "node_info", "ni", td_screen_on_node(s, "node_info -a -d -t") },
        { "print_tensor", "pt", td_screen_on_tensor(s, "print_tensor") },
        { "list_inputs", "li", s->context.selected_node ? td_screen_on_node(s, "list_inputs -c -r") : NULL },
        { "list_outputs", "lo", s->context.selected_node ? td_screen_on_node(s, "list_outputs -c -r") : NULL },
        { "run_info", "ri", td_strdup("run_info") },
        { "help", "help", td_strdup("help") },
        { "walk", NULL, s->context.selected_node ? td_strdup("walk") : NULL },
        { "trend", NULL,
          s->context.selected == TD_NO_ID
              ? NULL
              : td_series_command(s->context.dump, "trend", td_datum(s->context.dump, s->context.selected)->series) },
        { "why", NULL, td_strdup("why") },
    };
    for (int forward = 0; forward < 2; forward++) {
        bool possible = td_screen_can_turn(s, forward);
        td_line_put(line, TD_PLAIN, " ");
        td_line_link(line, possible ? TD_ACCENT | TD_BOLD | TD_UNDECORATED : TD_DIM, forward ? ">" : "<",
                     !possible ? NULL
                     : forward ? "next"
                               : "prev");
    }
    for (size_t i = 0; i < TD_COUNT(items); i++) {
        if (items[i].alias || s->width >= WITH_MORE) {
            td_line_put(line, TD_DIM, s->width >= FULL ? " | " : " ");
            td_line_link(line, items[i].command ? TD_ACCENT : TD_DIM,
                         s->width >= TIGHT ? items[i].name : items[i].alias, items[i].command);
        }
        free(items[i].command);
    }
    td_line_put(line, TD_DIM, s->width >= FULL ? " |" : "");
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

/* As many as fit, the general ones before those of the view. */
static void add_hints(const struct td_screen *s, struct td_line *line)
{
    const struct td_binding *chosen[16];
    size_t count = 0, used = 0, room = s->width - TD_MIN((size_t)s->width, td_line_width(line) + 2);
    bool typing = s->bar.text.length;
    for (int general = 1; general >= 0; general--)
        for (const struct td_binding *row = td_bindings; row->keys && count < TD_COUNT(chosen); row++) {
            size_t width = row->hint ? strcspn(row->keys, " ") + strlen(row->hint) + 3 : 0;
            if (row->hint && (row->views == 0) == general && (row->when == TD_BAR_TYPING) == typing &&
                used + width <= room && td_binding_applies(row, td_pane_view(s->focus))) {
                chosen[count++] = row;
                used += width;
            }
        }
    td_line_pad(line, s->width - used);
    for (int general = 0; general < 2; general++)
        for (size_t i = 0; i < count; i++) {
            if ((chosen[i]->views == 0) != general)
                continue;
            td_line_printf(line, TD_BOLD, " %.*s", (int)strcspn(chosen[i]->keys, " "), chosen[i]->keys);
            td_line_printf(line, TD_DIM, " %s ", chosen[i]->hint);
        }
}

static void make_status(const struct td_screen *s, struct td_line *line)
{
    const struct td_task *busy = NULL;
    for (int kind = TD_READ_ROWS; kind >= TD_RUN_COMMAND; kind--)
        busy = s->tasks[kind] && td_now() - s->tasks[kind]->started > SHOW_PROGRESS_AFTER ? s->tasks[kind] : busy;
    td_line_put(line, TD_PLAIN, " ");
    if (s->message) {
        td_line_put(line, s->message_style, s->message);
    } else if (busy) {
        add_progress(line, busy, "working");
        td_line_put(line, TD_DIM, "   Ctrl-C cancels");
    } else {
        add_position(s, line);
    }
    add_hints(s, line);
}

/* A long message or name takes more rows, over the bottom of the panes. */
static void draw_status(struct td_screen *s)
{
    struct td_line *line = &s->strips[TD_STATUS];
    struct td_box box = s->strip_boxes[TD_STATUS];
    size_t needed = TD_CEIL_DIV(TD_MAX(td_line_width(line), 1), (size_t)box.width);
    int rows = (int)TD_MIN(needed, (size_t)TD_MAX(1, TD_MIN(MOST_STATUS_ROWS, s->pane_area.height / 2)));
    for (int i = 0; i < rows; i++) {
        size_t part = i == rows - 1 && rows > 1 ? needed - 1 : (size_t)i; /* the end of a message has its cause */
        td_draw_line((struct td_box){ 0, box.y - rows + 1 + i, box.width, box.height }, line, part * box.width, NULL,
                     0);
    }
}

static void draw_panes(struct td_screen *s)
{
    const RichTextLines *list = s->list.at.page.text;
    td_id at_cursor = list ? td_listing_id(list, s->list.at.page.cursor.row) : TD_NO_ID;
    bool is_selected = at_cursor == TD_NO_ID || at_cursor == s->context.selected || td_listing_of(list)->graph;
    td_pane_draw(&s->list, (struct td_pane_look){ s->focus == &s->list, is_selected || s->focus == &s->list,
                                                  td_screen_is_split(s), s->searched == &s->list ? s->matches : NULL });
    td_pane_draw(&s->output, (struct td_pane_look){ s->focus == &s->output,
                                                    .matches = s->searched == &s->output ? s->matches : NULL });
    if ((!list || list->rows == 1) && s->list.box.height > 1) {
        struct td_box box = { s->list.box.x + TD_LIST_MARGIN, s->list.box.y + 1, s->list.box.width - TD_LIST_MARGIN - 1,
                              1 };
        td_draw_text(box, TD_DIM, TD_AS_IS,
                     td_dump_follows(s->context.dump)    ? "Waiting for tensors"
                     : !list                             ? "Indexing..."
                     : s->list.at.page.answer->run.count ? "None passes; Esc lists them all"
                                                         : "No tensors");
    }
}

void td_screen_draw(struct td_screen *s)
{
    void (*const makers[])(const struct td_screen *, struct td_line *) = { make_title, make_menu, make_status };
    const char *prompt = td_picker_prompt(&s->picker);
    erase();
    draw_panes(s);
    for (int strip = 0; strip < TD_STRIPS; strip++) {
        td_line_clear(&s->strips[strip]);
        makers[strip](s, &s->strips[strip]);
        if (strip != TD_STATUS)
            td_draw_line(s->strip_boxes[strip], &s->strips[strip], 0, NULL, 0);
    }
    draw_status(s);
    if (s->picker.kind)
        td_picker_draw(&s->picker, s->pane_area);
    int column = td_command_bar_draw(prompt ? &s->picker.query : &s->bar, td_or(prompt, " tensordbg> "), s->bar_box);
    move(s->bar_box.y, TD_MIN(column, s->width - 1));
    refresh();
}
