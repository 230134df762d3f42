#include "ui/curses/pane.h"

#include "core/base/text.h"
#include "core/job.h"

enum { LONGEST_GAP = 2 * TD_MAX_RANK, MOST_OVERLAYS = 256 };

struct stop {
    size_t begin, end;
    uint64_t flat;
    const char *link;
};

static const RichTextLines *text_of(const struct td_pane *pane)
{
    return pane->at.page.text;
}

enum td_view td_pane_view(const struct td_pane *pane)
{
    return text_of(pane) ? text_of(pane)->view : TD_VIEW_TEXT;
}

/* Headings give way where they would leave no room. */
static uint64_t pinned(const struct td_pane *pane)
{
    return text_of(pane) && (int)text_of(pane)->pinned_rows < pane->box.height ? text_of(pane)->pinned_rows : 0;
}

uint64_t td_pane_room(const struct td_pane *pane)
{
    return TD_MAX(pane->box.height, 1) - pinned(pane);
}

static int margin(const struct td_pane *pane)
{
    return td_pane_view(pane) == TD_VIEW_LIST ? TD_LIST_MARGIN : 1;
}

static bool render(struct td_pane *pane, uint64_t row)
{
    struct td_error err;
    td_job_hurry(!pane->fed);
    bool ok = rich_text_render(text_of(pane), row, &pane->line, &err);
    td_job_hurry(false);
    if (!ok) {
        td_line_clear(&pane->line);
        td_line_put(&pane->line, err.kind == TD_NOT_READY ? TD_DIM : TD_WARNING,
                    err.kind == TD_NOT_READY ? "reading..." : err.message);
        pane->starved |= err.kind == TD_NOT_READY;
    }
    return ok;
}

/* The `index`th stop of a line. A line has cells or links, not both. */
static bool stop_at(const struct td_line *line, int index, struct stop *stop)
{
    if (index >= 0 && (size_t)index < line->cells.count) {
        const struct td_cell *cell = &line->cells.items[index];
        *stop = (struct stop){ cell->begin, cell->end, cell->flat, NULL };
        return true;
    }
    for (size_t i = 0; !line->cells.count && i < line->segments.count; i++) {
        const struct td_segment *segment = &line->segments.items[i];
        if (segment->link >= 0 && index-- == 0) {
            *stop = (struct stop){ segment->begin, segment->end, TD_NOWHERE, td_segment_link(line, segment) };
            return true;
        }
    }
    return false;
}

static int count_stops(const struct td_line *line)
{
    int links = 0;
    for (size_t i = 0; i < line->segments.count; i++)
        links += line->segments.items[i].link >= 0;
    return line->cells.count ? (int)line->cells.count : links;
}

static size_t column_of(const struct td_line *line, size_t byte)
{
    return td_text_width(line->text.data, byte);
}

/* Works out the stop in the rendered cursor row: the cursor's element, a tree's name, or the nearest to the goal. */
static bool settle(struct td_pane *pane, struct stop *stop)
{
    struct td_place_in_page *at = &pane->at;
    size_t goal = td_byte_at_column(&pane->line, at->goal);
    bool tree = td_pane_view(pane) == TD_VIEW_TREE, by_element = at->page.cursor.flat != TD_NOWHERE;
    for (int i = 0, open = at->stop == TD_NEAREST_STOP; (open || tree) && stop_at(&pane->line, i, stop); i++) {
        at->stop = i;
        if (tree         ? !td_starts(stop->link, "press ")
            : by_element ? stop->flat == at->page.cursor.flat
                         : stop->end > goal)
            break;
    }
    bool found = stop_at(&pane->line, at->stop, stop);
    at->page.cursor.flat = found ? stop->flat : TD_NOWHERE;
    at->element = at->page.cursor.flat == TD_NOWHERE ? at->element : at->page.cursor.flat;
    if (found && (by_element || pane->reveal))
        at->goal = column_of(&pane->line, stop->end) - 1;
    return found;
}

static bool cursor_stop(struct td_pane *pane, struct stop *stop)
{
    return text_of(pane) && pane->at.page.cursor.row < text_of(pane)->rows && render(pane, pane->at.page.cursor.row) &&
           settle(pane, stop);
}

static void clamp_top(struct td_pane *pane)
{
    uint64_t rows = text_of(pane)->rows;
    pane->at.top = TD_MAX(pinned(pane), TD_MIN(pane->at.top, rows - TD_MIN(rows, td_pane_room(pane))));
}

static void scroll_to_cursor(struct td_pane *pane, bool centre)
{
    uint64_t row = pane->at.page.cursor.row, room = td_pane_room(pane), *top = &pane->at.top;
    if (row >= pinned(pane) && (row < *top || row >= *top + room))
        *top = centre ? row - TD_MIN(row, room / 2) : row < *top ? row : row - room + 1;
    clamp_top(pane);
}

static void put_cursor(struct td_pane *pane, uint64_t row, int stop)
{
    uint64_t last = TD_MAX(text_of(pane)->rows, 1) - 1;
    pane->at.page.cursor = (struct td_cursor){ TD_MIN(TD_MAX(row, text_of(pane)->pinned_rows), last), TD_NOWHERE };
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
    pane->at = (struct td_place_in_page){ .page = page, .stop = TD_NO_STOP, .element = TD_NOWHERE };
    if (!page.text)
        return;
    bool has_cursor = page.text->view != TD_VIEW_TEXT && page.text->view != TD_VIEW_WALK;
    pane->at.top = page.text->first_row - TD_MIN(page.text->first_row, 3);
    put_cursor(pane, TD_MAX(page.text->first_value_row, page.text->first_row),
               has_cursor ? TD_NEAREST_STOP : TD_NO_STOP);
    if (page.cursor.flat != TD_NOWHERE)
        td_pane_go_to(pane, page.cursor, true);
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
    struct td_place_in_page *at = &pane->at;
    if (!text_of(pane))
        return;
    at->top += rows < 0 ? -TD_MIN(at->top, (uint64_t)-rows) : (uint64_t)rows;
    clamp_top(pane);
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
    size_t widest = 0, room = TD_MAX(pane->box.width - 1 - margin(pane), 1);
    if (td_pane_view(pane) == TD_VIEW_GRID) {
        for (int i = 0; i < TD_MAX(1, abs(columns) / 10); i++)
            td_pane_gesture(pane, columns < 0 ? TD_GO_LEFT : TD_GO_RIGHT);
        return;
    }
    for (uint64_t i = 0; text_of(pane) && i < (uint64_t)pane->box.height; i++) {
        uint64_t row = i < pinned(pane) ? i : pane->at.top + i - pinned(pane);
        if (row < text_of(pane)->rows && render(pane, row))
            widest = TD_MAX(widest, td_line_width(&pane->line));
    }
    size_t left = columns < 0 ? pane->at.left - TD_MIN(pane->at.left, (size_t)-columns) : pane->at.left + columns;
    pane->at.left = TD_MIN(left, widest - TD_MIN(widest, room));
}

void td_pane_go_to_end(struct td_pane *pane, bool bottom)
{
    const RichTextLines *text = text_of(pane);
    if (!text)
        return;
    pane->at.top = bottom ? text->rows : 0;
    pane->at.left = 0;
    clamp_top(pane);
    pane->at.goal = bottom ? SIZE_MAX : 0;
    put_cursor(pane, bottom ? text->rows : text->first_value_row,
               text->view == TD_VIEW_TEXT ? TD_NO_STOP : TD_NEAREST_STOP);
    if (bottom && text->view == TD_VIEW_TENSOR && text->rows > 1 && render(pane, text->rows - 1) &&
        !pane->line.cells.count)
        put_cursor(pane, text->rows - 2, TD_NEAREST_STOP); /* the dtype has a row of its own */
}

/* The nearest row beyond `row` that has stops, at most `reach` rows away. */
static bool row_with_stops(struct td_pane *pane, uint64_t *row, bool forward, uint64_t reach)
{
    for (uint64_t at = *row; reach-- && (forward ? at + 1 < text_of(pane)->rows : at > text_of(pane)->pinned_rows);) {
        at += forward ? 1 : -1;
        if (!render(pane, at) || count_stops(&pane->line)) {
            *row = at;
            return true;
        }
    }
    return false;
}

/* To the next link if it is in view or about to be, and else one row on, so that no text is jumped over. */
static void step_through_links(struct td_pane *pane, bool forward)
{
    struct td_place_in_page *at = &pane->at;
    uint64_t row = at->page.cursor.row, bottom = at->top + td_pane_room(pane);
    int stops = row < text_of(pane)->rows && render(pane, row) ? count_stops(&pane->line) : 0;
    if (forward ? TD_MAX(at->stop, -1) + 1 < stops : at->stop > 0) {
        at->stop = forward ? TD_MAX(at->stop, -1) + 1 : at->stop - 1;
    } else if (row_with_stops(pane, &row, forward,
                              forward ? bottom - TD_MIN(bottom, row) : row + 1 - TD_MIN(row, at->top))) {
        put_cursor(pane, row, forward ? 0 : count_stops(&pane->line) - 1);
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
    struct stop stop;
    if (!text_of(pane))
        return;
    if (view == TD_VIEW_TEXT) {
        step_through_links(pane, forward);
        return;
    }
    cursor_stop(pane, &stop); /* so that the goal is up to date */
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
    struct stop stop;
    uint64_t row = pane->at.page.cursor.row;
    if (!cursor_stop(pane, &stop) || (!forward && !pane->at.stop))
        return false;
    if (!forward || pane->at.stop + 1 < count_stops(&pane->line))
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
    struct stop stop;
    cursor_stop(pane, &stop);
    struct td_cursor cursor = pane->at.page.cursor;
    RichTextLines *changed = text_of(pane) ? rich_text_gesture(text_of(pane), gesture, &cursor) : NULL;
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
    struct stop stop;
    return cursor_stop(pane, &stop) ? stop.link : NULL;
}

const char *td_pane_click(struct td_pane *pane, int x, int y)
{
    uint64_t height = y - pane->box.y, row = height < pinned(pane) ? height : pane->at.top + height - pinned(pane);
    size_t column = pane->at.left + TD_MAX(x - pane->box.x - margin(pane), 0);
    if (!text_of(pane) || row >= text_of(pane)->rows || !render(pane, row))
        return NULL;
    const char *link = td_link_at_column(&pane->line, column);
    if (row >= text_of(pane)->pinned_rows && (link || td_pane_view(pane) != TD_VIEW_TEXT)) {
        put_cursor(pane, row, TD_NEAREST_STOP);
        pane->at.goal = column;
    }
    return link;
}

void td_pane_drag_scroll_bar(struct td_pane *pane, int y)
{
    if (!text_of(pane))
        return;
    double share = (double)TD_MAX(0, TD_MIN(y - pane->box.y, pane->box.height - 1)) / TD_MAX(pane->box.height - 1, 1);
    uint64_t rows = text_of(pane)->rows,
             wanted = (uint64_t)(share * (double)(rows - TD_MIN(rows, td_pane_room(pane))) + 0.5);
    td_pane_scroll(pane, (int64_t)(wanted - pane->at.top), false);
}

static void reveal_span(struct td_pane *pane, size_t begin, size_t end)
{
    size_t room = TD_MAX(pane->box.width - 1 - margin(pane), 1), from = column_of(&pane->line, begin),
           to = column_of(&pane->line, end);
    if (to > pane->at.left + room || from < pane->at.left)
        pane->at.left = to <= room ? 0 : TD_MIN(from, to - room + room / 4);
}

static void draw_row(struct td_pane *pane, uint64_t row, struct td_box box, struct td_pane_look look)
{
    const struct td_page *page = &pane->at.page;
    struct td_overlay overlays[MOST_OVERLAYS + 3];
    size_t count = 0, span[2] = { 0, 0 };
    struct stop stop;
    bool ready = render(pane, row), on_cursor = row == page->cursor.row && row >= text_of(pane)->pinned_rows;
    if (on_cursor && look.marks_row)
        overlays[count++] = (struct td_overlay){ 0, SIZE_MAX, look.focused ? TD_SELECTED : TD_SELECTED_ELSEWHERE };
    if (on_cursor && ready && settle(pane, &stop) && look.focused)
        overlays[count++] = (struct td_overlay){ stop.begin, stop.end, TD_SELECTED };
    while (ready && look.matches && count < MOST_OVERLAYS &&
           td_line_find(&pane->line, look.matches, span[1], span) == TD_MATCH) {
        bool current = page->hit.found && page->hit.row == row && page->hit.begin == span[0];
        bool under_cursor = on_cursor && page->cursor.flat != TD_NOWHERE &&
                            stop_at(&pane->line, pane->at.stop, &stop) && span[0] < stop.end && span[1] > stop.begin;
        overlays[count++] = (struct td_overlay){
            span[0], span[1], (current || under_cursor) && look.focused && !look.marks_row ? TD_SELECTED : TD_MATCHED
        };
    }
    td_paint_text((struct td_box){ box.x, box.y, margin(pane), 1 }, TD_BOLD,
                  on_cursor && look.marks_row ? overlays->emphasis : TD_AS_IS, on_cursor && look.marks_row ? ">" : "");
    td_paint_line((struct td_box){ box.x + margin(pane), box.y, box.width - margin(pane), 1 }, &pane->line,
                  pane->at.left, overlays, count);
}

void td_pane_draw(struct td_pane *pane, struct td_pane_look look)
{
    const RichTextLines *text = text_of(pane);
    const struct td_hit *hit = &pane->at.page.hit;
    struct td_box box = pane->box;
    struct stop stop;
    pane->starved = false;
    if (box.width <= 0 || box.height <= 0)
        return;
    if (text) {
        clamp_top(pane);
        if (pane->reveal && cursor_stop(pane, &stop))
            reveal_span(pane, stop.begin, stop.end);
        else if (pane->reveal && hit->found && hit->row == pane->at.page.cursor.row &&
                 hit->end <= pane->line.text.length)
            reveal_span(pane, hit->begin, hit->end);
        pane->reveal = pane->starved && pane->reveal;
    }
    for (int i = 0; text && i < box.height; i++) {
        uint64_t row = (uint64_t)i < pinned(pane) ? (uint64_t)i : pane->at.top + i - pinned(pane);
        if (row < text->rows)
            draw_row(pane, row, (struct td_box){ box.x, box.y + i, box.width - 1, 1 }, look);
    }
    td_paint_scroll_bar((struct td_box){ box.x + box.width - 1, box.y, 1, box.height },
                        text ? pane->at.top - pinned(pane) : 0, td_pane_room(pane),
                        text ? text->rows - pinned(pane) : 0, look.rule);
    pane->fed = false;
}
