/* Putting what a task brought back on the screen. */
#include "core/base/text.h"
#include "ui/curses/state.h"
#include "ui/curses/terminal.h"

void td_screen_say(struct td_screen *s, unsigned style, const char *format, ...)
{
    struct td_buffer text = { 0 };
    va_list args;
    va_start(args, format);
    td_buffer_vprintf(&text, format, args);
    va_end(args);
    free(s->message);
    s->message = td_buffer_take(&text);
    s->message_style = style;
}

static struct td_page take_page(struct td_task *task)
{
    struct td_page page = task->page;
    task->page = (struct td_page){ 0 };
    return page;
}

static void note_search(struct td_screen *s, struct td_pane *pane, const struct td_answer *answer)
{
    struct td_error ignored;
    free((char *)s->context.pattern);
    s->context.pattern = td_strdup(answer->pattern);
    td_pattern_free(s->matches);
    s->matches = td_pattern_new(answer->pattern, TD_ANYWHERE, &ignored);
    /* After a wrap from the top, the count is not known. */
    if (answer->new_search || s->searched != pane || answer->message)
        s->match_number = !answer->searched_backward;
    else if (s->match_number)
        s->match_number += answer->searched_backward ? -1 : 1;
    s->searched = pane;
}

static void show_position(struct td_screen *s, const struct td_task *task)
{
    const struct td_answer *answer = task->page.answer;
    struct td_pane *pane = task->on_list ? &s->list : &s->output;
    struct td_page *page = &pane->at.page;
    struct td_cursor cursor = { answer->hit.row, answer->hit.flat };
    if (task->on_list && !answer->hit.found && td_screen_is_split(s) && s->output.at.page.text) {
        struct td_context context = task->context; /* what the list lacks may be in the preview beside it */
        context.page = s->output.at.page;
        struct td_task *again = td_task_new(TD_RUN_COMMAND, &context);
        again->line = td_strdup(task->line);
        td_screen_start(s, again);
        return;
    }
    if (answer->pattern)
        note_search(s, pane, answer);
    if (answer->message)
        td_screen_say(s, answer->hit.found ? TD_PLAIN : TD_WARNING, "%s", answer->message);
    if (!answer->hit.found || page->text != task->context.page.text) /* the page has changed meanwhile */
        return;
    s->focus = pane;
    td_screen_arrange(s);
    if (answer->pattern)
        page->hit = answer->hit;
    if (answer->hit.omitted && page->text->view == TD_VIEW_TENSOR) {
        struct td_layout whole = page->layout;
        whole.whole = true;
        td_screen_lay_out_again(s, whole, cursor);
        return;
    }
    if (answer->hit.omitted) {
        RichTextLines *moved = rich_text_gesture(page->text, TD_GO_TO_CURSOR, &cursor);
        td_pane_replace_text(pane, moved,
                             task->on_list ? page->cursor : (struct td_cursor){ answer->hit.row, answer->hit.flat });
    }
    td_pane_go_to(pane, cursor, true);
    pane->reveal = true;
    if (task->on_list)
        td_screen_select_row(s);
}

static void show_answer(struct td_screen *s, struct td_task *task)
{
    const struct td_answer *answer = task->page.answer;
    if (answer->clipboard)
        td_terminal_copy(answer->clipboard);
    if (answer->complaint || (answer->show == TD_SHOW_MESSAGE && answer->message))
        td_screen_say(s, answer->complaint || answer->status ? TD_WARNING : TD_PLAIN, "%s",
                      td_or(answer->complaint, answer->message));
    if (answer->redirect) {
        td_screen_say(s, TD_GOOD, "Wrote %s", answer->redirect);
        s->relist_due |= answer->moves_run;
        s->context.rank = answer->moves_run ? answer->run.timeline->rank : s->context.rank;
        s->context.run = answer->moves_run ? answer->run.number : s->context.run;
    } else if (answer->show == TD_SHOW_PAGE) {
        td_screen_open_page(s, take_page(task), task->in_place);
        if (answer->moves_run) {
            s->context.rank = answer->run.timeline->rank;
            s->context.run = answer->run.number;
            s->relist_due = true;
        }
        s->page_version = task->dump_version;
        if ((!s->touched || answer->moves_run) && td_screen_is_split(s))
            s->focus = &s->list;
    } else if (answer->show == TD_SHOW_LIST) {
        td_screen_cancel(s, TD_RELIST);
        td_screen_show_list(s, take_page(task), true);
    } else if (answer->show == TD_SHOW_POSITION) {
        show_position(s, task);
    } else if (answer->show == TD_SHOW_ACTION) {
        td_screen_act(s, answer->action);
    }
}

static void show_new_layout(struct td_screen *s, struct td_task *task)
{
    struct td_page *page = &s->output.at.page;
    struct td_cursor cursor = task->page.cursor;
    uint64_t top = s->output.at.top;
    int stop = s->output.at.stop;
    page->layout = task->page.layout;
    /* A match keeps its element. Its bytes have moved, so the next search goes by elements, as after an omitted one. */
    page->hit.found &= page->hit.flat != TD_NOWHERE && page->hit.flat == cursor.flat;
    page->hit = (struct td_hit){ page->hit.found, true, cursor.row, .flat = page->hit.flat };
    RichTextLines *inherited = rich_text_inherit(task->page.text, page->text, &cursor);
    td_pane_replace_text(&s->output, inherited ? inherited : rich_text_ref(task->page.text), cursor);
    if (cursor.flat == TD_NOWHERE) {
        s->output.at.top = top;
        s->output.at.stop = stop;
    }
}

static void show_failed_preview(struct td_screen *s, const struct td_task *task)
{
    struct td_page page = td_page_of(NULL, &task->context.layout);
    page.text = rich_text_new();
    rich_text_wrap(page.text, TD_WARNING, 0, page.layout.width, task->err.message);
    td_screen_show_preview(s, page);
}

static void take_failure(struct td_screen *s, const struct td_task *task)
{
    if (task->kind == TD_PREVIEW)
        show_failed_preview(s, task);
    else
        td_screen_say(s, TD_WARNING, "%s", task->err.message);
    s->background_stopped |= task->kind == TD_DIAGNOSE || task->kind == TD_RELIST;
    s->saves_history &= task->kind != TD_SAVE_HISTORY;
}

static void offer_answer(struct td_screen *s)
{
    if (s->touched || s->answer_offered || s->verdict.origin.id == TD_NO_ID)
        return;
    s->answer_offered = true;
    td_screen_queue(s, "why", false);
}

void td_screen_take_result(struct td_screen *s, struct td_task *task)
{
    if (!task->ok) {
        take_failure(s, task);
        return;
    }
    switch (task->kind) {
    case TD_RUN_COMMAND:
        show_answer(s, task);
        break;
    case TD_LAY_OUT_AGAIN:
        show_new_layout(s, task);
        break;
    case TD_PREVIEW:
        td_screen_show_preview(s, take_page(task));
        break;
    case TD_RELIST:
        if (task->page.answer->run.number == s->context.run && task->page.answer->run.timeline->rank == s->context.rank)
            td_screen_show_list(s, take_page(task), false);
        break;
    case TD_GROW_PAGE:
        if (task->context.page.answer == s->output.at.page.answer && !s->tasks[TD_LAY_OUT_AGAIN])
            td_pane_show_again(&s->output, take_page(task));
        else
            s->page_version = 0;
        break;
    case TD_READ_ROWS:
        s->output.rows_read = task->first_row == s->output.at.top;
        break;
    case TD_DIAGNOSE:
        td_diagnosis_free(&s->verdict);
        s->verdict = task->diagnosis;
        task->diagnosis = (struct td_diagnosis){ 0 };
        s->has_verdict = true;
        s->diagnosed_whole =
            task->whole || s->verdict.origin.id == TD_NO_ID || td_dump_timeline_count(s->context.dump) == 1;
        offer_answer(s);
        break;
    default:
        break;
    }
}
