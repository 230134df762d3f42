/* The list of tensors as the screen shows it: columns that fit the pane, live health, and groups that fold. */
#pragma once

#include "core/base/pattern.h"
#include "core/dump/timeline.h"
#include "format/numbers.h"
#include "format/rich_text.h"

enum td_sort_key {
    TD_BY_TIME,
    TD_BY_DUMP_SIZE,
    TD_BY_OP,
    TD_BY_TENSOR_NAME,
    TD_BY_ELEMENTS,
    TD_BY_HEALTH,
    TD_BY_STATISTIC, /* plus its place in TD_STATISTICS */
};
#define TD_SORT_KEYS "timestamp dump_size op_type tensor_name elements health " TD_STATISTICS

enum td_fold { TD_FOLD_NONE, TD_FOLD_SCOPE, TD_FOLD_TURN, TD_FOLD_AUTO /* by scope while in order of time or name */ };
#define TD_FOLDS "none scope turn auto"

/* All of this must outlive the text. */
struct td_listing {
    const struct td_timeline *timeline;
    const struct td_graph *graph; /* if set, the ids are indices of its nodes */
    const td_id *ids;
    size_t count;
    enum td_sort_key sort;
    enum td_fold fold;
    bool reverse, long_form;
    const char *base_line; /* the command to which the column heads add their sorting */
};

/* Empty if it is not known. */
const char *td_listing_op(const struct td_listing *listing, td_id id);

/* Of a list that is sorted by a statistic: its name, and its value for one datum, which is NaN if unknown. */
struct td_word td_listing_statistic_name(const struct td_listing *listing);
double td_listing_statistic(const struct td_listing *listing, td_id id);
void td_line_statistic(struct td_line *line, const struct td_listing *listing, td_id id);

/* Whether some tensor is listed more than once in a run, as in a loop. */
bool td_listing_has_turns(const struct td_listing *listing);

/* Row 0 holds the heads. Reads no values, so it may be rendered while they are being measured. */
RichTextLines *td_listing_new(const struct td_listing *listing, const struct td_layout *layout);
/* The same rows and folds for another width. */
RichTextLines *td_listing_resize(const RichTextLines *text, size_t width);
const struct td_listing *td_listing_of(const RichTextLines *text);
/* How its rows are grouped, which is never TD_FOLD_AUTO. */
enum td_fold td_listing_fold(const RichTextLines *text);
/* TD_NO_ID for the heads and for a group. */
td_id td_listing_id(const RichTextLines *text, uint64_t row);
/* The same, but a group stands for its worst member, or else its first. */
td_id td_listing_sample(const RichTextLines *text, uint64_t row);
/* The text with the groups around `id` unfolded, and its row there. NULL if it is not listed. If the id is a fault,
 * other groups make way for it, unless the reader chose the folds. */
RichTextLines *td_listing_reveal(const RichTextLines *text, td_id id, bool is_fault, uint64_t *row);
/* The next id after `from`, or the first if that is TD_NO_ID, whose whole name or op matches, folded away or not.
 * TD_GO_TO_CURSOR, with the id as the cursor's `flat`, brings it into view. */
bool td_listing_search(const RichTextLines *text, const struct td_pattern *pattern, td_id from, bool backward,
                       td_id *found, struct td_error *err);
/* The command for this list in another order or folding. The caller frees it. */
char *td_listing_command(const struct td_listing *listing, enum td_sort_key sort, bool reverse, enum td_fold fold);
