/* The inside of a listing, shared by listing.c, which has its rows, and listing_columns.c. */
#pragma once

#include "format/folds.h"
#include "format/listing.h"

enum { NAME, PLACE, OP, DTYPE, SHAPE, HEALTH, STATISTIC, RANGE, SIZE, TIME, COLUMNS };

/* What a sample of the rows needs. Texts that differ in width or folds share it. */
struct needs {
    td_refs refs;
    size_t widths[COLUMNS]; /* of the names, places and ops */
    struct td_name_set names;
};

struct listing_text {
    RichTextLines base;
    struct td_listing listing;
    size_t width, height, widths[COLUMNS]; /* 0 for a column that is left out */
    struct needs *needs;
    enum td_fold fold;
    struct td_folds folds; /* zeroed if there are no groups */
};

static inline struct td_fold_row entry_at(const struct listing_text *self, uint64_t row)
{
    return self->fold ? self->folds.rows.items[row - 1] : (struct td_fold_row){ self->listing.ids[row - 1], 0 };
}

/* Appends the whole name of a row, with what tells its dump from others. */
void td_listing_name(const struct td_listing *listing, td_id id, struct td_buffer *out);
/* Fills in `needs`, once the rows are grouped. */
void td_listing_measure(struct listing_text *self);
void td_listing_choose_columns(struct listing_text *self);
bool td_listing_render(const RichTextLines *text, uint64_t row, struct td_line *line, struct td_error *err);
