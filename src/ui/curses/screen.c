/* The screen's loop: take input, see to the tasks, draw, and sleep until there is more. */
#include "ui/curses/screen.h"

#include "core/live/session.h"
#include "ui/curses/state.h"
#include "ui/curses/terminal.h"
#include "ui/engine/history.h"

#include <curses.h>
#include <signal.h>

enum { BRIEF_WAIT_MS = 8, FIRST_LIST_MS = 5, PROGRESS_MS = 100, TYPE_AHEAD_MS = 50 };

/* An idle screen sleeps until something happens; a busy one wakes to show progress. */
static int sleep_for(const struct td_screen *s, const struct td_input *input)
{
    int patience = td_input_patience(input), tick = -1;
    for (int kind = TD_RUN_COMMAND; kind <= TD_DIAGNOSE; kind++)
        if (s->tasks[kind])
            tick = s->list.at.page.text ? PROGRESS_MS : FIRST_LIST_MS;
    if (s->output.rows_missing && !s->tasks[TD_READ_ROWS])
        tick = 0;
    return patience < 0 || (tick >= 0 && tick < patience) ? tick : patience;
}

/* Keys that were typed ahead are meant for the page that the command before them brings. */
static void catch_up(struct td_screen *s, const struct td_event *event)
{
    bool urgent = event->kind == TD_TEXT || (event->kind == TD_KEY && !strcmp(event->key, "Ctrl-C"));
    if (!urgent && (s->queue.count || s->tasks[TD_RUN_COMMAND] || !s->list.at.page.text)) {
        td_screen_run_tasks(s);
        td_screen_wait_briefly(s, TYPE_AHEAD_MS);
    }
    td_screen_arrange(s);
    if (event->kind == TD_CLICK) /* so that the menu's links are those of the selection as it is now */
        td_screen_draw(s);
}

/* Returns false if the terminal was lost. */
static bool loop(struct td_screen *s)
{
    struct td_input input = { 0 };
    bool connected = true;
    while (connected && !s->quit && !td_terminal_fatal_signal()) {
        getmaxyx(stdscr, s->height, s->width);
        for (struct td_event event; !s->quit && td_input_next(&input, &event);) { /* all of it, so held keys coalesce */
            catch_up(s, &event);
            td_screen_handle(s, &event);
        }
        td_screen_run_tasks(s);
        td_screen_wait_briefly(s, BRIEF_WAIT_MS);
        if (s->quit)
            break;
        td_terminal_take_mouse(td_setting(s->context.settings, TD_MOUSE_MODE));
        td_screen_draw(s);
        connected = !td_terminal_wait(sleep_for(s, &input)) || td_input_read(&input);
    }
    td_input_free(&input);
    return connected;
}

static void end_tasks(struct td_screen *s)
{
    struct td_error ignored;
    for (int kind = 0; kind < TD_SAVE_HISTORY; kind++)
        td_screen_cancel(s, kind);
    if (s->tasks[TD_SAVE_HISTORY])
        td_task_free(s->tasks[TD_SAVE_HISTORY]);
    if (s->unsaved.count)
        td_history_save(&s->unsaved, &ignored);
    while (s->abandoned.count)
        td_task_free(TD_POP(s->abandoned));
    while (s->queue.count)
        free(TD_POP(s->queue).line);
    free(s->abandoned.items);
    free(s->queue.items);
}

static void release(struct td_screen *s)
{
    end_tasks(s);
    while (s->pages.count)
        td_page_free(&TD_POP(s->pages).page);
    for (int strip = 0; strip < TD_STRIPS; strip++)
        td_line_free(&s->strips[strip]);
    td_pane_free(&s->list);
    td_pane_free(&s->output);
    td_picker_close(&s->picker);
    td_command_bar_free(&s->bar);
    td_strings_free(&s->unsaved);
    td_pattern_free(s->matches);
    td_diagnosis_free(&s->verdict);
    free((char *)s->context.pattern);
    free(s->pages.items);
    free(s->list_line);
    free(s->message);
}

int td_screen_run(struct td_context context, bool colour, size_t width, const char *warning)
{
    if (!td_terminal_start())
        return TD_NO_SCREEN;
    struct td_screen s = { .context = context,
                           .fixed_width = width,
                           .previewing = true,
                           .relist_due = true,
                           .list_line = td_strdup("list_tensors") };
    struct td_error err;
    s.focus = &s.list;
    s.saves_history = td_history_load(&s.bar.history, &err);
    if (*warning || !s.saves_history)
        td_screen_say(&s, TD_WARNING, "%s", *warning ? warning : err.message);
    td_draw_start(colour, context.layout.unicode);
    td_dump_index_in_stages(context.dump);
    if (context.session)
        td_session_set_wake_fd(context.session, td_terminal_wake_fd());
    bool connected = loop(&s);
    td_terminal_stop();
    release(&s);
    if (td_terminal_fatal_signal()) /* end as the shell expects of that signal */
        raise(td_terminal_fatal_signal());
    return connected ? 0 : 2;
}
