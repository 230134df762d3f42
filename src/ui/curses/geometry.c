/* Sharing the terminal out among the strips and the panes. */
#include "ui/curses/state.h"

enum { ROOM_FOR_TWO = 96, LEAST_LIST = 50, WIDEST_LIST = 76, LEAST_PANE = 24 };

static bool could_split(const struct td_screen *s)
{
    return s->width >= ROOM_FOR_TWO && !s->one_pane;
}

static int list_width(const struct td_screen *s)
{
    if (!could_split(s))
        return s->width;
    return s->list_width ? TD_MIN(s->list_width, s->width - LEAST_PANE)
                         : TD_MAX(LEAST_LIST, TD_MIN(s->width * 42 / 100, WIDEST_LIST));
}

void td_screen_move_divider(struct td_screen *s, int list_width)
{
    if (td_screen_is_split(s))
        s->list_width = TD_MAX(list_width, LEAST_PANE);
    td_screen_arrange(s);
}

bool td_screen_is_split(const struct td_screen *s)
{
    const struct td_answer *answer = s->output.at.page.answer;
    return could_split(s) && !(s->focus == &s->output && answer && answer->command->wide);
}

struct td_layout td_screen_layout(const struct td_screen *s, const struct td_pane *pane, bool wide)
{
    int width = pane == &s->list ? list_width(s) - TD_LIST_MARGIN - 2
                                 : s->width - (could_split(s) && !wide ? list_width(s) : 0) - 2;
    return (struct td_layout){ .width = s->fixed_width && pane != &s->list ? s->fixed_width : (size_t)TD_MAX(width, 1),
                               .height = s->pane_area.height,
                               .screen = true,
                               .unicode = s->context.layout.unicode };
}

/* In a low terminal the title goes first, then the menu, then the status line. */
void td_screen_arrange(struct td_screen *s)
{
    int title = s->height >= 7, menu = s->height >= 6, status = s->height >= 3;
    s->strip_boxes[TD_TITLE] = (struct td_box){ 0, 0, s->width, title };
    s->strip_boxes[TD_MENU] = (struct td_box){ 0, title, s->width, menu };
    s->strip_boxes[TD_STATUS] = (struct td_box){ 0, s->height - 2, s->width, status };
    s->bar_box = (struct td_box){ 0, s->height - 1, s->width, 1 };
    s->list.box = s->output.box = s->pane_area =
        (struct td_box){ 0, title + menu, s->width, s->height - title - menu - status - 1 };
    if (td_screen_is_split(s)) {
        s->output.box.x = s->list.box.width = list_width(s);
        s->output.box.width -= list_width(s);
    } else {
        (s->focus == &s->list ? &s->output : &s->list)->box.width = 0;
    }
}
