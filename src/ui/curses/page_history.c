/* The output pane's pages: the history of those that were opened, and the previews that stay out of it. */
#include "ui/curses/state.h"

enum { PAGES_KEPT = 50 };

void td_screen_forget_matches(struct td_screen *s, const struct td_pane *pane)
{
    if (s->searched == pane)
        s->searched = NULL;
}

static void leave_page(struct td_screen *s)
{
    td_screen_cancel(s, TD_LAY_OUT_AGAIN);
    td_screen_cancel(s, TD_READ_ROWS);
    td_screen_forget_matches(s, &s->output);
    if (s->previewing || !s->pages.count)
        return;
    struct td_page_view *kept = &s->pages.items[s->page_index];
    td_page_free(&kept->page);
    *kept = s->output.at;
    kept->page = td_page_copy(&s->output.at.page);
}

static void focus_output(struct td_screen *s)
{
    td_screen_cancel(s, TD_PREVIEW);
    s->previewing = s->preview_due = s->list_from_page = false;
    s->focus = &s->output;
    td_screen_arrange(s);
}

void td_screen_open_page(struct td_screen *s, struct td_page page, bool in_place)
{
    in_place = in_place && !s->previewing && s->pages.count;
    bool from_list = in_place ? s->output.at.from_list : s->focus == &s->list || !s->pages.count;
    if (s->previewing && !from_list && s->output.at.page.answer) { /* a preview that was worked in counts as opened */
        struct td_page_view worked = s->output.at;
        worked.page = td_page_copy(&worked.page);
        worked.from_list = true;
        while (s->pages.count > s->page_index + 1)
            td_page_free(&TD_POP(s->pages).page);
        TD_PUSH(s->pages, worked);
        s->page_index = s->pages.count - 1;
    }
    leave_page(s);
    while (s->pages.count > s->page_index + !in_place)
        td_page_free(&TD_POP(s->pages).page);
    while (s->pages.count >= PAGES_KEPT) {
        td_page_free(&s->pages.items[0].page);
        memmove(s->pages.items, s->pages.items + 1, --s->pages.count * sizeof *s->pages.items);
    }
    TD_PUSH(s->pages, (struct td_page_view){ .page = td_page_copy(&page) });
    s->page_index = s->pages.count - 1;
    (in_place ? td_pane_show_again : td_pane_show)(&s->output, page);
    s->output.at.from_list = from_list;
    focus_output(s);
    td_screen_select_subject(s, page.answer);
}

void td_screen_show_preview(struct td_screen *s, struct td_page page)
{
    leave_page(s);
    s->previewing = true;
    td_pane_show(&s->output, page);
}

/* Before the first page comes the list. */
bool td_screen_can_turn(const struct td_screen *s, bool forward)
{
    if (!s->pages.count)
        return false;
    bool on_list = s->focus == &s->list;
    return forward ? s->page_index + 1 < s->pages.count || (on_list && !s->previewing)
                   : s->previewing || s->page_index > 0 || !on_list;
}

void td_screen_turn_page(struct td_screen *s, bool forward)
{
    if (!td_screen_can_turn(s, forward)) {
        td_screen_say(s, TD_PLAIN, "There is no %s page", forward ? "later" : "earlier");
        return;
    }
    if (!forward && !s->previewing && !s->page_index) {
        s->focus = &s->list;
        return;
    }
    leave_page(s);
    if (forward ? s->previewing || s->focus == &s->output : !s->previewing)
        s->page_index += forward ? 1 : -1;
    td_page_free(&s->output.at.page);
    s->output.at = s->pages.items[s->page_index];
    s->output.at.page = td_page_copy(&s->output.at.page);
    focus_output(s);
    td_screen_select_subject(s, s->output.at.page.answer);
}

void td_screen_go_back(struct td_screen *s)
{
    bool in_list = s->focus == &s->list;
    if (in_list ? s->list_from_page && s->previewing : !s->previewing && !s->output.at.from_list && s->page_index)
        td_screen_turn_page(s, false);
    else if (in_list && s->list_from_page)
        focus_output(s);
    else if (in_list)
        td_screen_queue(s, "list_tensors", false);
    else
        s->focus = &s->list;
    const struct td_answer *left_behind = s->output.at.page.answer;
    s->preview_due |= s->focus == &s->list && left_behind && left_behind->command->wide;
}
