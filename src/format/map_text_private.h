/* The inside of a map's text, shared by map_text.c, which lays it out, map_draw.c and map_moves.c. */
#pragma once

#include "format/map_text.h"

enum { HEAD_ROWS = 2, RANGE_WIDTH = 19, SHORT_NOTES = 22, LONG_NOTES = 36 };

#define NAME_CELL (TD_NOWHERE - 1) /* a cursor's `flat` on a row's name */

struct map_text {
    RichTextLines base;
    struct td_job_map *map;
    struct td_folds folds;
    struct td_layout layout;
    size_t name_width, cell_width;
};

bool td_map_text_render(const RichTextLines *text, uint64_t row, struct td_line *line, struct td_error *err);

static inline size_t note_width(const struct td_layout *layout)
{
    return layout->width >= 140 ? LONG_NOTES : layout->width >= 96 ? SHORT_NOTES : 0;
}

static inline const struct td_overview_range *range_of(const struct map_text *self)
{
    return &self->map->request.range;
}

static inline const char *alarm_letter(uint32_t flags)
{
    return flags & TD_PEAK_NAN ? "N" : flags & TD_PEAK_BAD ? "I" : flags & TD_PEAK_DAMAGED ? "!" : NULL;
}

static inline unsigned alarm_style(uint32_t flags)
{
    return flags & TD_PEAK_NAN ? TD_NAN : flags & TD_PEAK_BAD ? TD_INF : TD_WARNING;
}

static inline const struct td_fold_row *row_at(const struct map_text *self, struct td_cursor cursor)
{
    return cursor.row - HEAD_ROWS < self->folds.rows.count ? &self->folds.rows.items[cursor.row - HEAD_ROWS] : NULL;
}

/* The column of the cursor, or the nearest. */
static inline uint32_t column_at(const struct map_text *self, uint64_t flat)
{
    const struct td_overview_range *range = range_of(self);
    return td_overview_column_of(range, (uint32_t)TD_MAX(range->first, TD_MIN(flat, range->end - 1)));
}

/* The run or rank that the cursor's cell is about. */
static inline uint32_t moment_at(const struct map_text *self, struct td_cursor cursor)
{
    const struct td_fold_row *row = row_at(self, cursor);
    uint32_t column = column_at(self, cursor.flat);
    struct td_peak peak = row ? td_job_map_peaks(self->map, row->member)[column] : (struct td_peak){ 0 };
    return peak.flags ? peak.at : td_overview_column_start(range_of(self), column);
}
