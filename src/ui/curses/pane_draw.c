/* Drawing a pane. */
#include "ui/curses/pane_private.h"

enum { MOST_OVERLAYS = 256 };

static void reveal_span(struct td_pane *pane, size_t begin, size_t end)
{
    size_t room = TD_MAX(pane->box.width - 1 - td_pane_margin(pane), 1),
           from = td_text_width(pane->line.text.data, begin), to = td_text_width(pane->line.text.data, end);
    if (to > pane->at.left + room || from < pane->at.left)
        pane->at.left = to <= room ? 0 : TD_MIN(from, to - room + room / 4);
}

static void draw_row(struct td_pane *pane, uint64_t row, struct td_box box, struct td_pane_look look)
{
    const struct td_page *page = &pane->at.page;
    struct td_overlay overlays[MOST_OVERLAYS + 3];
    size_t count = 0, span[2] = { 0, 0 };
    struct td_stop stop;
    bool ready = td_pane_render(pane, row),
         on_cursor = row == page->cursor.row && row >= pane->at.page.text->pinned_rows;
    if (on_cursor && look.marks_row)
        overlays[count++] = (struct td_overlay){ 0, SIZE_MAX, look.focused ? TD_SELECTED : TD_SELECTED_ELSEWHERE };
    if (on_cursor && ready && td_pane_settle(pane, &stop) && look.focused)
        overlays[count++] = (struct td_overlay){ stop.begin, stop.end, TD_SELECTED };
    while (ready && look.matches && count < MOST_OVERLAYS &&
           td_line_find(&pane->line, look.matches, span[1], span) == TD_MATCH) {
        bool current = page->hit.found && page->hit.row == row && page->hit.begin == span[0];
        bool under_cursor = on_cursor && page->cursor.flat != TD_NOWHERE &&
                            td_line_stop(&pane->line, pane->at.stop, &stop) && span[0] < stop.end &&
                            span[1] > stop.begin;
        overlays[count++] = (struct td_overlay){
            span[0], span[1], (current || under_cursor) && look.focused && !look.marks_row ? TD_SELECTED : TD_MATCHED
        };
    }
    td_draw_text((struct td_box){ box.x, box.y, td_pane_margin(pane), 1 }, TD_BOLD,
                 on_cursor && look.marks_row ? overlays->emphasis : TD_AS_IS,
                 on_cursor && (look.marks_row || page->text->view == TD_VIEW_MAP) ? ">" : "");
    td_draw_line((struct td_box){ box.x + td_pane_margin(pane), box.y, box.width - td_pane_margin(pane), 1 },
                 &pane->line, pane->at.left, overlays, count);
}

void td_pane_draw(struct td_pane *pane, struct td_pane_look look)
{
    const RichTextLines *text = pane->at.page.text;
    const struct td_hit *hit = &pane->at.page.hit;
    struct td_box box = pane->box;
    struct td_stop stop;
    pane->rows_missing = false;
    if (box.width <= 0 || box.height <= 0)
        return;
    if (text) {
        td_pane_clamp_top(pane);
        if (pane->reveal && td_pane_cursor_stop(pane, &stop))
            reveal_span(pane, stop.begin, stop.end);
        else if (pane->reveal && hit->found && hit->row == pane->at.page.cursor.row &&
                 hit->end <= pane->line.text.length)
            reveal_span(pane, hit->begin, hit->end);
        pane->reveal = pane->rows_missing && pane->reveal;
    }
    for (int i = 0; text && i < box.height; i++) {
        uint64_t row = td_pane_row_at(pane, i);
        if (row < text->rows)
            draw_row(pane, row, (struct td_box){ box.x, box.y + i, box.width - 1, 1 }, look);
    }
    td_draw_scroll_bar((struct td_box){ box.x + box.width - 1, box.y, 1, box.height },
                       text ? pane->at.top - td_pane_pinned(pane) : 0, td_pane_room(pane),
                       text ? text->rows - td_pane_pinned(pane) : 0, look.rule);
    pane->rows_read = false;
}
