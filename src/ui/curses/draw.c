/* One frame: the title, the menu, the panes, the status line and the command bar. */
#include "core/base/text.h"
#include "format/listing.h"
#include "ui/curses/state.h"

#include <curses.h>

enum { MOST_STATUS_ROWS = 4 };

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
    td_screen_mark_breakpoints(s);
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
    void (*const makers[])(const struct td_screen *, struct td_line *) = { td_screen_title, td_screen_menu,
                                                                           td_screen_status };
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
