/* Clicks, drags and the wheel. */
#include "format/listing.h"
#include "ui/curses/state.h"

enum { WHEEL_ROWS = 3, WHEEL_COLUMNS = 6 };

static bool replaces_page(const struct td_page *page, const char *link)
{
    struct td_error ignored;
    const struct td_command *command = page->answer ? page->answer->command : NULL;
    struct td_answer *parsed = command && command->replaces_itself ? td_parse_command(link, &ignored) : NULL;
    bool same = parsed && parsed->command == command;
    td_answer_unref(parsed);
    return same;
}

/* A first click on a row selects it, and a second opens it. Under `debug`, one in its margin is a breakpoint. */
static void click_in_pane(struct td_screen *s, struct td_pane *pane, const struct td_event *event)
{
    if (event->x == pane->box.x + pane->box.width - 1) {
        bool divider = pane == &s->list && td_screen_is_split(s);
        s->drag = (struct td_drag){ pane, divider ? TD_UNDECIDED : TD_SCROLLING, event->x, event->y, pane->at.top };
        td_pane_drag_scroll_bar(pane, event->y);
        return;
    }
    const struct td_page *page = &pane->at.page;
    uint64_t row = td_pane_row_at(pane, event->y - pane->box.y);
    bool again = s->focus == pane && page->cursor.row == row;
    s->focus = pane;
    const char *link = td_pane_click(pane, event->x, event->y);
    td_screen_queue(s, link, link && replaces_page(page, link));
    if (pane != &s->list || link || !page->text || page->cursor.row != row)
        return;
    td_screen_select_row(s);
    if (s->context.session && event->x < pane->box.x + TD_LIST_MARGIN && td_listing_id(page->text, row) != TD_NO_ID) {
        td_screen_queue(s, "break --toggle", false);
        return;
    }
    s->preview_due |= !s->previewing;
    if (again || td_listing_id(page->text, row) == TD_NO_ID)
        td_screen_act(s, TD_DO_OPEN);
}

static void drag(struct td_screen *s, const struct td_event *event)
{
    struct td_drag *drag = &s->drag;
    if (drag->kind == TD_UNDECIDED && (event->x != drag->x || event->y != drag->y)) {
        drag->kind = abs(event->x - drag->x) > abs(event->y - drag->y) ? TD_DIVIDING : TD_SCROLLING;
        drag->pane->at.top = drag->top;
    }
    if (drag->kind == TD_DIVIDING)
        td_screen_move_divider(s, event->x + 1);
    else
        td_pane_drag_scroll_bar(drag->pane, event->y);
}

void td_screen_handle_mouse(struct td_screen *s, const struct td_event *event)
{
    struct td_pane *pane = td_box_holds(s->list.box, event->x, event->y)     ? &s->list
                           : td_box_holds(s->output.box, event->x, event->y) ? &s->output
                                                                             : NULL;
    if (event->kind == TD_DRAG) {
        if (s->drag.pane)
            drag(s, event);
        return;
    }
    s->drag.pane = NULL;
    if (event->kind == TD_WHEEL && pane && event->dx)
        td_pane_scroll_sideways(pane, event->dx * WHEEL_COLUMNS);
    else if (event->kind == TD_WHEEL && pane)
        td_pane_scroll(pane, event->dy * WHEEL_ROWS, false);
    else if (pane)
        click_in_pane(s, pane, event);
    for (int strip = 0; strip < TD_STRIPS && event->kind == TD_CLICK; strip++)
        if (td_box_holds(s->strip_boxes[strip], event->x, event->y))
            td_screen_queue(s, td_link_at_column(&s->strips[strip], event->x), false);
}
