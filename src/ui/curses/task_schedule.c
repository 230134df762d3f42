/* Deciding which tasks are due, and collecting those that have ended. */
#include "format/listing.h"
#include "format/plots.h"
#include "ui/curses/state.h"
#include "ui/curses/terminal.h"

enum { MOST_QUEUED = 256 };

void td_screen_cancel(struct td_screen *s, enum td_task_kind kind)
{
    if (!s->tasks[kind])
        return;
    td_job_cancel(s->tasks[kind]->job);
    TD_PUSH(s->abandoned, s->tasks[kind]);
    s->tasks[kind] = NULL;
}

void td_screen_start(struct td_screen *s, struct td_task *task)
{
    td_screen_cancel(s, task->kind);
    s->tasks[task->kind] = task;
    td_task_start(task, td_terminal_wake_fd());
}

void td_screen_queue(struct td_screen *s, const char *line, bool in_place)
{
    if (line && s->queue.count < MOST_QUEUED)
        TD_PUSH(s->queue, (struct td_queued_command){ td_strdup(line), in_place });
}

/* Takes over `line`. `pane` is the one whose page the command may act on, or NULL. */
static struct td_task *command_task(struct td_screen *s, enum td_task_kind kind, char *line, const struct td_pane *pane)
{
    struct td_context context = s->context;
    context.layout = td_screen_layout(s, &s->output, false);
    context.view = td_pane_view(s->focus);
    if (pane) {
        context.page = pane->at.page;
        context.page.cursor.flat = pane->at.element;
    }
    struct td_task *task = td_task_new(kind, &context);
    task->line = line;
    task->on_list = pane == &s->list;
    task->wide_layout = td_screen_layout(s, &s->output, true);
    task->list_layout = td_screen_layout(s, &s->list, false);
    return task;
}

/* Sets the pane whose page the line acts on, which may be NULL. False if the line must wait for the preview. */
static bool find_target(struct td_screen *s, const char *line, const struct td_pane **pane)
{
    struct td_error ignored; /* a bad line is reported when it runs */
    struct td_answer *parsed = td_parse_command(line, &ignored);
    enum td_target target = parsed ? parsed->command->target : TD_ON_READY_OUTPUT;
    bool new_pattern = parsed && parsed->command->params->kind == TD_ARG_RAW && parsed->args[0].text;
    bool preview_pending = s->tasks[TD_PREVIEW] || s->preview_due;
    td_answer_unref(parsed);
    if (target == TD_ON_LAST_SEARCH && s->searched && !new_pattern)
        *pane = s->searched;
    else if (target == TD_ON_LAST_SEARCH || target == TD_ON_FOCUS)
        *pane = s->focus;
    else
        *pane = preview_pending ? NULL : &s->output;
    return !preview_pending || target == TD_ON_READY_OUTPUT;
}

static void start_next_command(struct td_screen *s)
{
    const struct td_pane *pane;
    if (!s->queue.count || s->tasks[TD_RUN_COMMAND] || s->tasks[TD_LAY_OUT_AGAIN] ||
        !find_target(s, s->queue.items[0].line, &pane))
        return;
    struct td_queued_command next = s->queue.items[0];
    memmove(s->queue.items, s->queue.items + 1, --s->queue.count * sizeof next);
    td_pane_link(&s->output); /* settles which element the cursor is on, if it has moved since it was drawn */
    struct td_task *task = command_task(s, TD_RUN_COMMAND, next.line, pane);
    task->in_place = next.in_place;
    td_screen_start(s, task);
}

static void start_preview(struct td_screen *s)
{
    if (!s->preview_due)
        return;
    s->preview_due = false;
    char *line = s->context.selected != TD_NO_ID ? td_screen_on_tensor(s, "pt") : td_screen_on_node(s, "ni -a");
    if (!line)
        return;
    struct td_task *task = command_task(s, TD_PREVIEW, line, NULL);
    task->context.partial = true;
    td_screen_start(s, task);
}

/* The diagnosis indexes the runs, and the list follows it. In a trace it needs none, so there the list does that. */
static void start_relisting(struct td_screen *s)
{
    struct td_dump *dump = s->context.dump;
    struct td_run now = { 0 };
    bool indexes = td_dump_format(dump)->has_journal && s->context.run < td_rank_run_count(dump, s->context.rank);
    const struct td_answer *listed = s->list.at.page.answer;
    if (s->tasks[TD_RELIST] || s->tasks[TD_RUN_COMMAND] ||
        (!td_dump_peek_run(dump, s->context.rank, s->context.run, &now) && !indexes))
        return;
    if (s->relist_due || (listed && listed->run.timeline != now.timeline && !s->background_stopped)) {
        struct td_task *task = command_task(s, TD_RELIST, td_strdup(s->list_line), NULL);
        task->context.partial = true;
        td_screen_start(s, task);
    }
    s->relist_due = false;
    td_timeline_unref(now.timeline);
}

void td_screen_lay_out_again(struct td_screen *s, struct td_layout layout, struct td_cursor cursor)
{
    struct td_task *task = td_task_new(TD_LAY_OUT_AGAIN, &s->context);
    task->page = td_page_of(td_answer_ref(s->output.at.page.answer), &layout);
    task->page.cursor = cursor;
    td_screen_start(s, task);
}

static void fit_panes(struct td_screen *s)
{
    struct td_page *list = &s->list.at.page, *page = &s->output.at.page;
    struct td_layout wanted = td_screen_layout(s, &s->list, false);
    if (list->text && list->layout.width != wanted.width) {
        list->layout = wanted;
        td_pane_replace_text(&s->list, td_listing_resize(list->text, wanted.width), list->cursor);
    }
    if (!page->text || !page->answer || !s->output.box.width || s->tasks[TD_LAY_OUT_AGAIN])
        return;
    enum td_view view = page->text->view;
    wanted = td_screen_layout(s, &s->output, !td_screen_is_split(s));
    wanted.whole = page->layout.whole;
    if (page->layout.width == wanted.width &&
        (page->layout.height == wanted.height || !page->answer->command->fits_height))
        return;
    page->layout = wanted; /* also if it fails, or it would be tried for ever */
    if (view == TD_VIEW_GRID)
        td_pane_replace_text(&s->output, td_grid_resize(page->text, &wanted, page->cursor.flat), page->cursor);
    else if (view != TD_VIEW_TREE)
        td_screen_lay_out_again(s, wanted, page->cursor);
}

static void start_growing_page(struct td_screen *s)
{
    const struct td_answer *shown = s->output.at.page.answer;
    if (!shown || !shown->command->grows || !td_dump_follows(s->context.dump) || !s->output.box.width ||
        s->tasks[TD_GROW_PAGE] || s->tasks[TD_RUN_COMMAND] || s->page_version == td_dump_version(s->context.dump))
        return;
    struct td_task *task = command_task(s, TD_GROW_PAGE, td_answer_line(shown, 0), &s->output);
    s->page_version = task->dump_version;
    td_screen_start(s, task);
}

static void start_reading_rows(struct td_screen *s)
{
    struct td_context context = s->context;
    if (!s->output.rows_missing || s->tasks[TD_READ_ROWS] || !s->output.at.page.text)
        return;
    context.page = s->output.at.page;
    struct td_task *task = td_task_new(TD_READ_ROWS, &context);
    task->first_row = s->output.at.top;
    task->end_row = task->first_row + td_pane_room(&s->output);
    s->output.rows_missing = false;
    td_screen_start(s, task);
}

static void start_measuring_rows(struct td_screen *s)
{
    const RichTextLines *text = s->list.at.page.text;
    td_ids ids = { 0 };
    if (!text || td_listing_of(text)->graph || s->tasks[TD_MEASURE_ROWS] || s->background_stopped)
        return;
    for (uint64_t row = s->list.at.top; row <= s->list.at.top + td_pane_room(&s->list); row++) {
        td_id id = td_listing_id(text, row);
        if (id != TD_NO_ID && td_datum(s->context.dump, id)->health == TD_UNCHECKED)
            TD_PUSH(ids, id);
    }
    if (!ids.count)
        return;
    struct td_task *task = td_task_new(TD_MEASURE_ROWS, &s->context);
    task->ids = ids;
    td_screen_start(s, task);
}

/* The verdict goes at once, as it is about files that are gone. The list follows by itself. */
static void notice_reload(struct td_screen *s)
{
    uint64_t reloads = td_dump_reloads(s->context.dump);
    if (s->reloads == reloads)
        return;
    s->reloads = reloads;
    td_screen_cancel(s, TD_DIAGNOSE);
    s->has_verdict = s->diagnosed_whole = s->background_stopped = false;
    td_screen_say(s, TD_WARNING, "Files have changed on disk, and were read again");
}

/* First only as far as the fault, so that the title names it early; then the rest, for its damage. */
static void start_diagnosis(struct td_screen *s)
{
    struct td_dump *dump = s->context.dump;
    bool grew = td_dump_follows(dump) && (s->diagnosed_version != td_dump_version(dump) || s->verdict.census.unwritten);
    if (s->tasks[TD_DIAGNOSE] || s->background_stopped || (s->diagnosed_whole && (!grew || s->tasks[TD_FOLLOW])))
        return;
    struct td_task *task = td_task_new(TD_DIAGNOSE, &s->context);
    task->whole = s->has_verdict;
    s->diagnosed_version = td_dump_version(dump);
    td_screen_start(s, task);
}

static void start_following_and_saving(struct td_screen *s)
{
    if (td_dump_may_change(s->context.dump) && !s->tasks[TD_FOLLOW])
        td_screen_start(s, td_task_new(TD_FOLLOW, &s->context));
    if (s->unsaved.count && !s->tasks[TD_SAVE_HISTORY]) {
        struct td_task *task = td_task_new(TD_SAVE_HISTORY, &s->context);
        task->lines = s->unsaved;
        s->unsaved = (td_strings){ 0 };
        td_screen_start(s, task);
    }
}

static void collect(struct td_screen *s)
{
    for (size_t i = s->abandoned.count; i--;)
        if (td_job_wait(s->abandoned.items[i]->job, 0)) {
            td_task_free(s->abandoned.items[i]);
            s->abandoned.items[i] = s->abandoned.items[--s->abandoned.count];
        }
    for (int kind = 0; kind < TD_TASK_KINDS; kind++) {
        struct td_task *task = s->tasks[kind];
        if (!task || !td_job_wait(task->job, 0))
            continue;
        s->tasks[kind] = NULL;
        td_screen_take_result(s, task);
        td_task_free(task);
    }
}

void td_screen_run_tasks(struct td_screen *s)
{
    td_screen_arrange(s);
    collect(s);
    notice_reload(s);
    td_screen_arrange(s);
    fit_panes(s);
    td_screen_follow_job(s);
    start_preview(s);
    start_next_command(s);
    start_relisting(s);
    start_growing_page(s);
    start_reading_rows(s);
    start_measuring_rows(s);
    start_diagnosis(s);
    start_following_and_saving(s);
}

void td_screen_wait_briefly(struct td_screen *s, int milliseconds)
{
    double deadline = td_now() + milliseconds / 1000.0;
    for (int kind = TD_RUN_COMMAND; kind <= TD_MEASURE_ROWS; kind++) {
        const struct td_task *task = s->tasks[kind];
        int left = (int)((TD_MIN(deadline, task ? task->started + milliseconds / 1000.0 : 0) - td_now()) * 1000);
        if (task && left > 0 && td_job_wait(task->job, left)) {
            td_screen_run_tasks(s);
            kind = TD_RUN_COMMAND - 1;
        }
    }
}
