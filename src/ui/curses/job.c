/* The screen under `debug`: it moves to where the job has stopped, and marks the rows that have a breakpoint. */
#include "core/base/text.h"
#include "core/live/session.h"
#include "format/listing.h"
#include "ui/curses/state.h"

enum { MARK_COLUMN = 1 };

/* A stop's page takes the place of the one before, so that stepping does not fill the history. */
void td_screen_follow_job(struct td_screen *s)
{
    struct td_job_status status =
        s->context.session ? td_session_status(s->context.session) : (struct td_job_status){ 0 };
    const struct td_answer *shown = s->output.at.page.answer;
    if (status.stops == s->stops_shown || status.state < TD_JOB_HELD || s->tasks[TD_RUN_COMMAND])
        return;
    s->stops_shown = status.stops;
    s->touched = true;
    __typeof__(s->queue) typed_ahead = s->queue;
    memset(&s->queue, 0, sizeof s->queue);
    td_screen_queue(s, "where", shown && td_equal(shown->command->name, "where"));
    if (status.stop.reason == TD_STOP_HARM)
        td_screen_queue(s, "why", false);
    else if (status.stop.reason == TD_STOP_END)
        td_screen_queue(s, "output", true);
    for (size_t i = 0; i < typed_ahead.count; i++)
        TD_PUSH(s->queue, typed_ahead.items[i]);
    free(typed_ahead.items);
}

void td_screen_mark_breakpoints(const struct td_screen *s)
{
    const RichTextLines *list = s->list.at.page.text;
    const struct td_box *box = &s->list.box;
    for (int y = 0; s->context.session && list && box->width > MARK_COLUMN && y < box->height; y++) {
        uint64_t row = td_pane_row_at(&s->list, y);
        td_id id = row < list->rows ? td_listing_id(list, row) : TD_NO_ID;
        if (id != TD_NO_ID &&
            td_session_breakpoint_on(s->context.session, td_datum(s->context.dump, id)->series->name, NULL, 0))
            td_draw_text((struct td_box){ box->x + MARK_COLUMN, box->y + y, 1, 1 }, TD_NAN | TD_BOLD, TD_AS_IS, "*");
    }
}
