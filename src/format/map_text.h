/* The map of a job as text: a row for each module, and in it a cell for each step or rank, or for several.
 * A cursor's `flat` is the first run or rank of its cell. */
#pragma once

#include "format/job_map.h"

/* The columns of cells that a layout has room for. */
uint32_t td_map_text_columns(const struct td_layout *layout);
/* Takes over the map. */
RichTextLines *td_map_text_new(struct td_job_map *map, const struct td_layout *layout);

enum td_map_move {
    TD_MAP_OPEN,
    TD_MAP_ZOOM_OUT,
    TD_MAP_ZOOM_IN,
    TD_MAP_EARLIER,
    TD_MAP_LATER,
    TD_MAP_NEXT_QUANTITY,
    TD_MAP_TURN
};

/* The command that makes the move, which the caller frees. NULL if there is none, as for opening a row's name. */
char *td_map_text_command(const RichTextLines *text, enum td_map_move move, struct td_cursor cursor);
/* Appends what the cursor is on, as in "layers.1.mlp, steps 280-283: 6.1e+04". */
void td_map_text_describe(const RichTextLines *text, struct td_cursor cursor, struct td_line *line);
