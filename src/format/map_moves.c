/* What the cursor of a map is on, and where its keys lead from there. */
#include "format/map_text_private.h"
#include "format/numbers.h"

#include <inttypes.h>
#include <math.h>

enum { ZOOM = 4 };

static char *zoom_command(const struct map_text *self, uint64_t count, int64_t middle)
{
    const struct td_map_request *request = &self->map->request;
    count = TD_MIN(count, request->extent);
    uint32_t first = (uint32_t)TD_MAX(0, TD_MIN(middle - (int64_t)count / 2, (int64_t)(request->extent - count)));
    if (first == request->range.first && first + count == request->range.end)
        return NULL;
    return td_job_map_command(self->map, request->quantity, first, first + count);
}

static char *next_quantity_command(const struct td_job_map *map)
{
    for (int ahead = 1; ahead < TD_QUANTITIES; ahead++) {
        enum td_quantity next = (map->request.quantity + ahead) % TD_QUANTITIES;
        if (map->quantities[next].flags)
            return td_job_map_command(map, next, map->request.range.first, map->request.range.end);
    }
    return NULL;
}

char *td_map_text_command(const RichTextLines *text, enum td_map_move move, struct td_cursor cursor)
{
    const struct map_text *self = (const struct map_text *)text;
    const struct td_overview_range *range = range_of(self);
    const struct td_fold_row *row = row_at(self, cursor);
    int64_t count = range->end - range->first, middle = range->first + count / 2;
    switch (move) {
    case TD_MAP_OPEN:
        return !row || (cursor.flat == NAME_CELL && row->member & TD_GROUP_BIT)
                   ? NULL
                   : td_job_map_open_command(self->map, row->member, column_at(self, cursor.flat));
    case TD_MAP_ZOOM_OUT:
        return zoom_command(self, count * ZOOM, moment_at(self, cursor));
    case TD_MAP_ZOOM_IN:
        return zoom_command(self, TD_MAX(count / ZOOM, TD_MIN(count, td_map_text_columns(&self->layout) / 3)),
                            moment_at(self, cursor));
    case TD_MAP_EARLIER:
    case TD_MAP_LATER:
        return zoom_command(self, count, middle + (move == TD_MAP_LATER ? 1 : -1) * TD_CEIL_DIV(count, 2));
    case TD_MAP_NEXT_QUANTITY:
        return next_quantity_command(self->map);
    default:
        return td_job_map_turned_command(self->map, moment_at(self, cursor));
    }
}

void td_map_text_describe(const RichTextLines *text, struct td_cursor cursor, struct td_line *line)
{
    const struct map_text *self = (const struct map_text *)text;
    const struct td_fold_row *row = row_at(self, cursor);
    if (row)
        td_line_put(line, TD_PLAIN, td_job_map_name(self->map, row->member));
    if (!row || cursor.flat >= NAME_CELL)
        return;
    uint32_t column = column_at(self, cursor.flat), last = td_overview_column_start(range_of(self), column + 1) - 1;
    struct td_peak peak = td_job_map_peaks(self->map, row->member)[column];
    td_line_printf(line, TD_PLAIN, ", %s%s %" PRIu64, td_job_map_unit(self->map), last > cursor.flat ? "s" : "",
                   td_job_map_label(self->map, cursor.flat));
    if (last > cursor.flat)
        td_line_printf(line, TD_PLAIN, "-%" PRIu64, td_job_map_label(self->map, last));
    td_line_put(line, TD_PLAIN, ": ");
    if (alarm_letter(peak.flags))
        td_line_put(line, alarm_style(peak.flags),
                    peak.flags & TD_PEAK_NAN   ? "NaN"
                    : peak.flags & TD_PEAK_BAD ? "inf"
                                               : "damaged");
    else if (!peak.flags || isnan(peak.magnitude))
        td_line_put(line, TD_DIM, peak.flags == TD_PEAK_SEEN ? "finite" : "not recorded");
    else
        td_line_put(line, TD_PLAIN, td_figure(peak.magnitude).text);
}
