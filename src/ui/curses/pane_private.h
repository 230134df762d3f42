/* The rows of a pane and the stops in them, for pane.c, which moves, and pane_draw.c. */
#pragma once

#include "ui/curses/pane.h"

struct td_stop {
    size_t begin, end;
    uint64_t flat;
    const char *link;
};

/* Headings give way where they would leave no room. */
uint64_t td_pane_pinned(const struct td_pane *pane);
int td_pane_margin(const struct td_pane *pane);
bool td_pane_render(struct td_pane *pane, uint64_t row);
/* The `index`th stop of a line. A line has cells or links, not both. */
bool td_line_stop(const struct td_line *line, int index, struct td_stop *stop);
int td_line_count_stops(const struct td_line *line);
/* Works out the stop in the rendered cursor row: the cursor's element, a tree's name, or the nearest to the goal. */
bool td_pane_settle(struct td_pane *pane, struct td_stop *stop);
bool td_pane_cursor_stop(struct td_pane *pane, struct td_stop *stop);
void td_pane_clamp_top(struct td_pane *pane);
