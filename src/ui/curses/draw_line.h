/* Drawing rich lines with curses. It keeps the terminal's own background. */
#pragma once

#include "format/line.h"

struct td_box {
    int x, y, width, height;
};

static inline bool td_box_holds(struct td_box box, int x, int y)
{
    return x >= box.x && x < box.x + box.width && y >= box.y && y < box.y + box.height;
}

enum td_emphasis { TD_AS_IS, TD_MATCHED, TD_SELECTED, TD_SELECTED_ELSEWHERE };

/* Bytes of a line that are drawn over whatever style they have. Later ones win. */
struct td_overlay {
    size_t begin, end;
    enum td_emphasis emphasis;
};

void td_draw_start(bool colour, bool unicode);
/* Fills the box's first row with the line from column `left` on. An overlay that ends at SIZE_MAX fills the row. */
void td_draw_line(struct td_box box, const struct td_line *line, size_t left, const struct td_overlay *overlays,
                  size_t count);
void td_draw_text(struct td_box box, unsigned style, enum td_emphasis emphasis, const char *text);
/* A vertical scroll bar in the box's first column. If all is in view there is a plain rule, or nothing. */
void td_draw_scroll_bar(struct td_box box, uint64_t top, uint64_t shown, uint64_t total, bool rule);

/* The byte of the line that is drawn at `column`, or its length. */
size_t td_byte_at_column(const struct td_line *line, size_t column);
/* The link that is drawn at `column`, or NULL. */
const char *td_link_at_column(const struct td_line *line, size_t column);
