/* Moving in a pane. */
#include "ui/curses/pane_private.h"

enum { LONGEST_GAP = 2 * TD_MAX_RANK }; /* rows between two with values */

static void scroll_to_cursor(struct td_pane *pane, bool centre)
{
    uint64_t row = pane->at.page.cursor.row, room = td_pane_room(pane), *top = &pane->at.top;
    if (row >= td_pane_pinned(pane) && (row < *top || row >= *top + room))
        *top = centre ? row - TD_MIN(row, room / 2) : row < *top ? row : row - room + 1;
    td_pane_clamp_top(pane);
}

static void put_cursor(struct td_pane *pane, uint64_t row, int stop)
{
    uint64_t last = TD_MAX(pane->at.page.text->rows, 1) - 1;
    pane->at.page.cursor = (struct td_cursor){ TD_MIN(TD_MAX(row, pane->at.page.text->pinned_rows), last), TD_NOWHERE };
    pane->at.stop = td_pane_view(pane) == TD_VIEW_LIST ? TD_NO_STOP : stop;
}

void td_pane_go_to(struct td_pane *pane, struct td_cursor cursor, bool centre)
{
    put_cursor(pane, cursor.row,
               cursor.flat != TD_NOWHERE || td_pane_view(pane) != TD_VIEW_TEXT ? TD_NEAREST_STOP : TD_NO_STOP);
    pane->at.page.cursor.flat = pane->at.element = cursor.flat;
    pane->reveal = cursor.flat != TD_NOWHERE;
    scroll_to_cursor(pane, centre);
}

void td_pane_show(struct td_pane *pane, struct td_page page)
{
    td_page_free(&pane->at.page);
    pane->at = (struct td_page_view){ .page = page, .stop = TD_NO_STOP, .element = TD_NOWHERE };
    if (!page.text)
        return;
    bool has_cursor = page.text->view != TD_VIEW_TEXT && page.text->view != TD_VIEW_WALK;
    pane->at.top = page.text->first_row - TD_MIN(page.text->first_row, 3);
    put_cursor(pane, TD_MAX(page.text->first_value_row, page.text->first_row),
               has_cursor ? TD_NEAREST_STOP : TD_NO_STOP);
    if (page.text->view == TD_VIEW_MAP)
        page.cursor = (struct td_cursor){ page.text->first_row, page.text->first_cell };
    if (page.cursor.flat != TD_NOWHERE)
        td_pane_go_to(pane, page.cursor, true);
}

void td_pane_show_again(struct td_pane *pane, struct td_page page)
{
    td_pane_link(pane); /* settles which cell the cursor is on */
    struct td_page_view before = pane->at;
    struct td_cursor cursor = before.page.cursor;
    bool alike = before.page.answer && before.page.answer->command == page.answer->command;
    RichTextLines *inherited = rich_text_inherit(page.text, before.page.text, &cursor);
    td_pane_show(pane, page);
    pane->at.from_list = before.from_list;
    if (inherited) {
        td_pane_replace_text(pane, inherited, cursor);
        pane->at.top = before.top;
        scroll_to_cursor(pane, true);
    } else if (alike && page.text->view == TD_VIEW_TEXT) {
        pane->at.top = before.top;
        put_cursor(pane, cursor.row, before.stop);
    }
}

void td_pane_replace_text(struct td_pane *pane, RichTextLines *text, struct td_cursor cursor)
{
    uint64_t height = pane->at.page.cursor.row - pane->at.top;
    bool was_visible = height < td_pane_room(pane);
    rich_text_unref(pane->at.page.text);
    pane->at.page.text = text;
    if (was_visible)
        pane->at.top = cursor.row - TD_MIN(cursor.row, height);
    td_pane_go_to(pane, cursor, true);
}

void td_pane_free(struct td_pane *pane)
{
    td_page_free(&pane->at.page);
    td_line_free(&pane->line);
}

void td_pane_scroll(struct td_pane *pane, int64_t rows, bool with_cursor)
{
    struct td_page_view *at = &pane->at;
    if (!pane->at.page.text)
        return;
    at->top += rows < 0 ? -TD_MIN(at->top, (uint64_t)-rows) : (uint64_t)rows;
    td_pane_clamp_top(pane);
    uint64_t row = at->page.cursor.row;
    if (with_cursor)
        row += rows < 0 ? -TD_MIN(row, (uint64_t)-rows) : (uint64_t)rows;
    if (with_cursor || td_pane_view(pane) != TD_VIEW_LIST) /* the wheel leaves the selection alone */
        row = TD_MAX(at->top, TD_MIN(row, at->top + td_pane_room(pane) - 1));
    if (row != at->page.cursor.row)
        put_cursor(pane, row, td_pane_view(pane) == TD_VIEW_TEXT ? TD_NO_STOP : TD_NEAREST_STOP);
}

void td_pane_scroll_sideways(struct td_pane *pane, int columns)
{
    size_t widest = 0, room = TD_MAX(pane->box.width - 1 - td_pane_margin(pane), 1);
    if (td_pane_view(pane) == TD_VIEW_GRID) {
        for (int i = 0; i < TD_MAX(1, abs(columns) / 10); i++)
            td_pane_gesture(pane, columns < 0 ? TD_GO_LEFT : TD_GO_RIGHT);
        return;
    }
    for (int i = 0; pane->at.page.text && i < pane->box.height; i++) {
        uint64_t row = td_pane_row_at(pane, i);
        if (row < pane->at.page.text->rows && td_pane_render(pane, row))
            widest = TD_MAX(widest, td_line_width(&pane->line));
    }
    size_t left = columns < 0 ? pane->at.left - TD_MIN(pane->at.left, (size_t)-columns) : pane->at.left + columns;
    pane->at.left = TD_MIN(left, widest - TD_MIN(widest, room));
}

void td_pane_go_to_end(struct td_pane *pane, bool bottom)
{
    const RichTextLines *text = pane->at.page.text;
    if (!text)
        return;
    pane->at.top = bottom ? text->rows : 0;
    pane->at.left = 0;
    td_pane_clamp_top(pane);
    pane->at.goal = bottom ? SIZE_MAX : 0;
    put_cursor(pane, bottom ? text->rows : text->first_value_row,
               text->view == TD_VIEW_TEXT ? TD_NO_STOP : TD_NEAREST_STOP);
    if (bottom && text->view == TD_VIEW_TENSOR && text->rows > 1 && td_pane_render(pane, text->rows - 1) &&
        !pane->line.cells.count)
        put_cursor(pane, text->rows - 2, TD_NEAREST_STOP); /* the dtype has a row of its own */
}

/* The nearest row beyond `row` that has stops, at most `reach` rows away. */
static bool row_with_stops(struct td_pane *pane, uint64_t *row, bool forward, uint64_t reach)
{
    for (uint64_t at = *row;
         reach-- && (forward ? at + 1 < pane->at.page.text->rows : at > pane->at.page.text->pinned_rows);) {
        at += forward ? 1 : -1;
        if (!td_pane_render(pane, at) || td_line_count_stops(&pane->line)) {
            *row = at;
            return true;
        }
    }
    return false;
}

/* To the next link if it is in view or about to be, and else one row on, so that no text is jumped over. */
static void step_through_links(struct td_pane *pane, bool forward)
{
    struct td_page_view *at = &pane->at;
    uint64_t row = at->page.cursor.row, bottom = at->top + td_pane_room(pane);
    int stops = row < pane->at.page.text->rows && td_pane_render(pane, row) ? td_line_count_stops(&pane->line) : 0;
    if (forward ? TD_MAX(at->stop, -1) + 1 < stops : at->stop > 0) {
        at->stop = forward ? TD_MAX(at->stop, -1) + 1 : at->stop - 1;
    } else if (row_with_stops(pane, &row, forward,
                              forward ? bottom - TD_MIN(bottom, row) : row + 1 - TD_MIN(row, at->top))) {
        put_cursor(pane, row, forward ? 0 : td_line_count_stops(&pane->line) - 1);
        scroll_to_cursor(pane, false);
    } else {
        td_pane_scroll(pane, forward ? 1 : -1, false);
        return;
    }
    pane->reveal = true;
}

void td_pane_step(struct td_pane *pane, bool forward)
{
    uint64_t row = pane->at.page.cursor.row;
    enum td_view view = td_pane_view(pane);
    struct td_stop stop;
    if (!pane->at.page.text)
        return;
    if (view == TD_VIEW_TEXT) {
        step_through_links(pane, forward);
        return;
    }
    td_pane_cursor_stop(pane, &stop); /* so that the goal is up to date */
    if (view == TD_VIEW_LIST || view == TD_VIEW_TREE) {
        row += forward ? 1 : -(row > 0);
    } else if (!row_with_stops(pane, &row, forward, LONGEST_GAP)) {
        td_pane_scroll(pane, forward ? 1 : -1, false);
        return;
    }
    put_cursor(pane, row, TD_NEAREST_STOP);
    scroll_to_cursor(pane, false);
}

bool td_pane_step_sideways(struct td_pane *pane, bool forward)
{
    struct td_stop stop;
    uint64_t row = pane->at.page.cursor.row;
    if (!td_pane_cursor_stop(pane, &stop) || (!forward && !pane->at.stop))
        return false;
    if (!forward || pane->at.stop + 1 < td_line_count_stops(&pane->line))
        put_cursor(pane, row, pane->at.stop + (forward ? 1 : -1));
    else if (td_pane_view(pane) == TD_VIEW_TENSOR && row_with_stops(pane, &row, true, LONGEST_GAP))
        put_cursor(pane, row, 0);
    else
        return false;
    pane->reveal = true;
    scroll_to_cursor(pane, false);
    return true;
}

bool td_pane_gesture(struct td_pane *pane, enum td_gesture gesture)
{
    struct td_stop stop;
    td_pane_cursor_stop(pane, &stop);
    struct td_cursor cursor = pane->at.page.cursor;
    RichTextLines *changed = pane->at.page.text ? rich_text_gesture(pane->at.page.text, gesture, &cursor) : NULL;
    if (!changed)
        return false;
    uint64_t top = pane->at.top;
    td_pane_replace_text(pane, changed, cursor);
    pane->at.top = top;
    scroll_to_cursor(pane, true);
    pane->at.page.hit.found = false; /* its row may have moved */
    return true;
}

const char *td_pane_link(struct td_pane *pane)
{
    struct td_stop stop;
    return td_pane_cursor_stop(pane, &stop) ? stop.link : NULL;
}

const char *td_pane_click(struct td_pane *pane, int x, int y)
{
    uint64_t row = td_pane_row_at(pane, y - pane->box.y);
    size_t column = pane->at.left + TD_MAX(x - pane->box.x - td_pane_margin(pane), 0);
    if (!pane->at.page.text || row >= pane->at.page.text->rows || !td_pane_render(pane, row))
        return NULL;
    const char *link = td_link_at_column(&pane->line, column);
    if (row >= pane->at.page.text->pinned_rows && (link || td_pane_view(pane) != TD_VIEW_TEXT)) {
        put_cursor(pane, row, TD_NEAREST_STOP);
        pane->at.goal = column;
    }
    return link;
}

void td_pane_drag_scroll_bar(struct td_pane *pane, int y)
{
    if (!pane->at.page.text)
        return;
    double share = (double)TD_MAX(0, TD_MIN(y - pane->box.y, pane->box.height - 1)) / TD_MAX(pane->box.height - 1, 1);
    uint64_t rows = pane->at.page.text->rows,
             wanted = (uint64_t)(share * (double)(rows - TD_MIN(rows, td_pane_room(pane))) + 0.5);
    td_pane_scroll(pane, (int64_t)(wanted - pane->at.top), false);
}
