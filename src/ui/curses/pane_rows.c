/* The rows of a pane, and the stops in them. */
#include "ui/curses/pane_private.h"

#include "core/base/job.h"

enum td_view td_pane_view(const struct td_pane *pane)
{
    return pane->at.page.text ? pane->at.page.text->view : TD_VIEW_TEXT;
}

uint64_t td_pane_pinned(const struct td_pane *pane)
{
    return pane->at.page.text && (int)pane->at.page.text->pinned_rows < pane->box.height
               ? pane->at.page.text->pinned_rows
               : 0;
}

uint64_t td_pane_room(const struct td_pane *pane)
{
    return TD_MAX(pane->box.height, 1) - td_pane_pinned(pane);
}

uint64_t td_pane_row_at(const struct td_pane *pane, int line)
{
    uint64_t pinned = td_pane_pinned(pane);
    return (uint64_t)line < pinned ? (uint64_t)line : pane->at.top + line - pinned;
}

int td_pane_margin(const struct td_pane *pane)
{
    return td_pane_view(pane) == TD_VIEW_LIST ? TD_LIST_MARGIN : 1;
}

bool td_pane_render(struct td_pane *pane, uint64_t row)
{
    struct td_error err;
    td_set_nonblocking_reads(!pane->rows_read);
    bool ok = rich_text_render(pane->at.page.text, row, &pane->line, &err);
    td_set_nonblocking_reads(false);
    if (!ok) {
        td_line_clear(&pane->line);
        td_line_put(&pane->line, err.kind == TD_NOT_READY ? TD_DIM : TD_WARNING,
                    err.kind == TD_NOT_READY ? "reading..." : err.message);
        pane->rows_missing |= err.kind == TD_NOT_READY;
    }
    return ok;
}

static bool is_stop(const struct td_segment *segment)
{
    return segment->link >= 0 && !(segment->style & TD_BUTTON);
}

bool td_line_stop(const struct td_line *line, int index, struct td_stop *stop)
{
    if (index >= 0 && (size_t)index < line->cells.count) {
        const struct td_cell *cell = &line->cells.items[index];
        *stop = (struct td_stop){ cell->begin, cell->end, cell->flat, NULL };
        return true;
    }
    for (size_t i = 0; !line->cells.count && i < line->segments.count; i++) {
        const struct td_segment *segment = &line->segments.items[i];
        if (is_stop(segment) && index-- == 0) {
            *stop = (struct td_stop){ segment->begin, segment->end, TD_NOWHERE, td_segment_link(line, segment) };
            return true;
        }
    }
    return false;
}

int td_line_count_stops(const struct td_line *line)
{
    int links = 0;
    for (size_t i = 0; i < line->segments.count; i++)
        links += is_stop(&line->segments.items[i]);
    return line->cells.count ? (int)line->cells.count : links;
}

bool td_pane_settle(struct td_pane *pane, struct td_stop *stop)
{
    struct td_page_view *at = &pane->at;
    size_t goal = td_byte_at_column(&pane->line, at->goal);
    bool tree = td_pane_view(pane) == TD_VIEW_TREE, by_element = at->page.cursor.flat != TD_NOWHERE;
    for (int i = 0, open = at->stop == TD_NEAREST_STOP; (open || tree) && td_line_stop(&pane->line, i, stop); i++) {
        at->stop = i;
        if (tree || (by_element ? stop->flat == at->page.cursor.flat : stop->end > goal))
            break;
    }
    bool found = td_line_stop(&pane->line, at->stop, stop);
    at->page.cursor.flat = found ? stop->flat : TD_NOWHERE;
    at->element = at->page.cursor.flat == TD_NOWHERE ? at->element : at->page.cursor.flat;
    if (found && (by_element || pane->reveal))
        at->goal = td_text_width(pane->line.text.data, stop->end) - 1;
    return found;
}

bool td_pane_cursor_stop(struct td_pane *pane, struct td_stop *stop)
{
    return pane->at.page.text && pane->at.page.cursor.row < pane->at.page.text->rows &&
           td_pane_render(pane, pane->at.page.cursor.row) && td_pane_settle(pane, stop);
}

void td_pane_clamp_top(struct td_pane *pane)
{
    uint64_t rows = pane->at.page.text->rows;
    pane->at.top = TD_MAX(td_pane_pinned(pane), TD_MIN(pane->at.top, rows - TD_MIN(rows, td_pane_room(pane))));
}
