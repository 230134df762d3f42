/* The map's columns and folds, and the cursor's place in it. */
#include "format/map_text_private.h"

enum { WIDEST_CELL = 6, MOST_COLUMNS = 160, LEAST_NAME = 12 };

static size_t widest_name(const struct td_layout *layout)
{
    return TD_MAX(LEAST_NAME, TD_MIN(layout->width / 10 + LEAST_NAME, 36));
}

uint32_t td_map_text_columns(const struct td_layout *layout)
{
    size_t taken = widest_name(layout) + 1 + RANGE_WIDTH + note_width(layout);
    return TD_MIN(TD_MAX(layout->width, taken + 8) - taken, MOST_COLUMNS);
}

/* The names get what the cells leave, as far as they need it. Folding never takes it back. */
static RichTextLines *finish(struct map_text *self)
{
    size_t room =
        widest_name(&self->layout) + td_map_text_columns(&self->layout) - range_of(self)->columns * self->cell_width;
    for (const struct td_fold_row *row = self->folds.rows.items; row < self->folds.rows.items + self->folds.rows.count;
         row++) {
        const char *name = td_folds_label(&self->folds, *row, td_job_map_name(self->map, row->member));
        self->name_width = TD_MAX(self->name_width, td_folds_indent(&self->folds, *row) + strlen(name));
    }
    self->name_width = TD_MIN(TD_MAX(self->name_width, LEAST_NAME), room);
    self->base.rows = HEAD_ROWS + TD_MAX(self->folds.rows.count, 1);
    self->base.view = TD_VIEW_MAP;
    self->base.pinned_rows = HEAD_ROWS;
    return &self->base;
}

static struct map_text *copy_of(const RichTextLines *text)
{
    const struct map_text *old = (const struct map_text *)text;
    td_refs_add(&old->map->refs);
    return TD_NEW(struct map_text, { .type = text->type }, old->map, td_folds_copy(&old->folds), old->layout,
                  old->name_width, old->cell_width);
}

static RichTextLines *fold(const RichTextLines *text, enum td_gesture gesture, struct td_cursor *cursor)
{
    struct map_text *changed = copy_of(text);
    uint64_t row = cursor->row - HEAD_ROWS;
    if (!td_folds_gesture(&changed->folds, gesture, &row)) {
        rich_text_unref(&changed->base);
        return NULL;
    }
    cursor->row = row + HEAD_ROWS;
    return finish(changed);
}

/* The row with that name, or else with the longest name that it starts with. */
static uint64_t nearest_row(const struct map_text *self, const char *name)
{
    uint64_t nearest = 0;
    for (size_t row = 0, longest = 0; row < self->folds.rows.count; row++) {
        const char *own = td_job_map_name(self->map, self->folds.rows.items[row].member);
        size_t shared = 0;
        while (own[shared] && own[shared] == name[shared])
            shared++;
        shared += own[shared] == name[shared];
        nearest = shared > longest ? row : nearest;
        longest = TD_MAX(longest, shared);
    }
    return nearest;
}

static RichTextLines *inherit(const RichTextLines *text, const RichTextLines *from, struct td_cursor *cursor)
{
    const struct map_text *old = (const struct map_text *)from;
    const struct td_fold_row *row = row_at(old, *cursor);
    if (!row)
        return NULL;
    struct map_text *changed = copy_of(text);
    const struct td_map_request *request = &changed->map->request;
    struct td_folds before = old->folds;
    before.chosen |= request->quantity == old->map->request.quantity && before.rows.count > 1;
    td_folds_inherit(&changed->folds, &before);
    uint32_t at = request->range.across_ranks == range_of(old)->across_ranks ? moment_at(old, *cursor)
                  : request->range.across_ranks                              ? request->rank
                                                                             : request->run;
    cursor->row = HEAD_ROWS + nearest_row(changed, td_job_map_name(old->map, row->member));
    if (cursor->flat != NAME_CELL)
        cursor->flat = td_overview_column_start(&request->range, column_at(changed, at));
    return finish(changed);
}

static void destroy(RichTextLines *text)
{
    td_folds_free(&((struct map_text *)text)->folds);
    td_job_map_unref(((struct map_text *)text)->map);
}

/* It opens at the first overflow or NaN, and without one at the last column. */
static void choose_start(struct map_text *self, size_t height)
{
    const struct td_overview_range *range = range_of(self);
    const struct td_peak *all = td_job_map_peaks(self->map, TD_GROUP_BIT);
    uint32_t column = 0;
    while (column + 1 < range->columns && !(all[column].flags & (TD_PEAK_NAN | TD_PEAK_POS_INF)))
        column++;
    self->base.first_cell = td_overview_column_start(range, column);
    if (self->map->request.depth)
        td_folds_open_levels(&self->folds, self->map->request.depth);
    else if (all[column].flags & (TD_PEAK_NAN | TD_PEAK_POS_INF))
        self->base.first_row =
            HEAD_ROWS + td_folds_focus(&self->folds, td_job_map_source(self->map, TD_GROUP_BIT, column), height);
}

RichTextLines *td_map_text_new(struct td_job_map *map, const struct td_layout *layout)
{
    static const struct td_text_type type = { td_map_text_render, destroy, .gesture = fold, .inherit = inherit };
    size_t height = TD_MAX(layout->height, HEAD_ROWS) - HEAD_ROWS, columns = map->request.range.columns;
    size_t room = td_map_text_columns(layout);
    td_refs_add(&map->outline->refs);
    struct map_text *self =
        TD_NEW(struct map_text, { .type = &type }, map, td_folds_new(map->outline, height), *layout);
    self->cell_width = TD_MAX(1, TD_MIN(room / columns, WIDEST_CELL));
    choose_start(self, height);
    return finish(self);
}
