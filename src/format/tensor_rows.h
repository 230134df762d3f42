/* The inside of a formatted tensor, shared by tensor_format.c, which finds rows, and tensor_rows.c, which writes them.
 *
 * The shown elements form vectors along the last axis. Each vector is a run of words, which are its elements and
 * perhaps one "...", wrapped over rows. Between two vectors there may be blank rows and a row of "...". */
#pragma once

#include "core/tensor/find.h"
#include "format/cells.h"
#include "format/rich_text.h"

enum { TD_EDGE = 3 }; /* elements that are kept at each end of an elided axis */

/* Where a row starts. */
struct td_row_start {
    uint64_t vector, word;
    uint64_t gap; /* rows passed of those before the vector */
};

struct td_tensor_text {
    RichTextLines base;
    uint64_t serial;
    struct td_tensor *shown; /* the elements that are not elided, in order */
    struct td_shape shape;   /* of those, with the tensor's rank but at least 1 */
    bool elided[TD_MAX_RANK];
    uint64_t vectors, words;
    size_t room; /* the column that a word may reach */
    struct td_cell_format cells;
    struct td_interval *marked;
    size_t marked_count;
    char *ending;      /* "shape=..., dtype=...)", or NULL for a bare ")" */
    bool ending_wraps; /* it has a row of its own */

    /* Cells of one width: */
    uint64_t words_in_row;
    uint64_t elided_row_starts[2 * TD_EDGE + 1]; /* in place of that, if the last axis is elided */
    uint64_t block_rows[TD_MAX_RANK];            /* the rows of one whole block along each axis */
    /* Ragged cells: */
    TD_LIST(struct td_row_start) marks; /* of every `mark_spacing`th row */
    uint64_t mark_spacing;
};

/* The rows between two neighbours along `axis`, without and with a "..." among them. */
uint64_t td_gap_rows(const struct td_tensor_text *self, size_t axis, bool with_dots);
/* Appends the row that starts at `at`, and moves `at` to the next. `in_order` allows reading ahead. */
bool td_write_row(const struct td_tensor_text *self, struct td_row_start *at, bool in_order, struct td_line *line,
                  struct td_error *err);
