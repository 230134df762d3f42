/* A pane: a page, the part of it that is in view, and a cursor that moves over its stops.
 * A stop is a link or an element. Only visible rows are rendered, and never by waiting for the disk. */
#pragma once

#include "ui/curses/draw_line.h"
#include "ui/engine/page.h"

enum { TD_NO_STOP = -1, TD_NEAREST_STOP = -2, TD_LIST_MARGIN = 2 };

/* What the page history keeps. */
struct td_page_view {
    struct td_page page;
    uint64_t top; /* the first row under the pinned ones */
    size_t left;
    int stop;         /* in the cursor's row */
    size_t goal;      /* the column that moving up and down keeps to */
    uint64_t element; /* the last that the cursor was on; the links in a tensor's head go on from it */
    bool from_list;   /* going back returns to the list */
};

struct td_pane {
    struct td_page_view at;
    struct td_box box;   /* its last column is the scroll bar; empty while it is hidden */
    bool reveal;         /* bring the cursor's stop into view sideways */
    bool rows_missing;   /* a row was not ready at the last drawing */
    bool rows_read;      /* a job has read those rows, so this time they may be waited for */
    struct td_line line; /* the row that was rendered last */
};

struct td_pane_look {
    bool focused, marks_row, rule;
    const struct td_pattern *matches; /* may be NULL */
};

/* Takes over the page, and starts at its beginning. */
void td_pane_show(struct td_pane *pane, struct td_page page);
/* The same for a newer form of the page that is shown, which keeps its folds and the reader's place. */
void td_pane_show_again(struct td_pane *pane, struct td_page page);
/* Swaps the text for one with other rows. The cursor keeps its height on the screen. */
void td_pane_replace_text(struct td_pane *pane, RichTextLines *text, struct td_cursor cursor);
void td_pane_free(struct td_pane *pane);
void td_pane_draw(struct td_pane *pane, struct td_pane_look look);

enum td_view td_pane_view(const struct td_pane *pane);
/* The rows that scroll and are in view at once. */
uint64_t td_pane_room(const struct td_pane *pane);
/* The row of the text that is drawn on the pane's `line`th line. It may be past the text's end. */
uint64_t td_pane_row_at(const struct td_pane *pane, int line);
/* Puts the cursor there and scrolls to it. */
void td_pane_go_to(struct td_pane *pane, struct td_cursor cursor, bool centre);
void td_pane_scroll(struct td_pane *pane, int64_t rows, bool with_cursor);
void td_pane_scroll_sideways(struct td_pane *pane, int columns);
void td_pane_go_to_end(struct td_pane *pane, bool bottom);
/* Up or down by a row, a link or a line of values. */
void td_pane_step(struct td_pane *pane, bool forward);
/* To the neighbouring stop. False if there is none, or if going left from the first of a row. */
bool td_pane_step_sideways(struct td_pane *pane, bool forward);
bool td_pane_gesture(struct td_pane *pane, enum td_gesture gesture);
/* The command of the link under the cursor, valid until the pane is next used; or NULL. */
const char *td_pane_link(struct td_pane *pane);
/* Moves the cursor to what is drawn at that point of the screen, and returns its link or NULL. */
const char *td_pane_click(struct td_pane *pane, int x, int y);
void td_pane_drag_scroll_bar(struct td_pane *pane, int y);
