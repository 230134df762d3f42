/* Comparing the tensors of two runs. */
#pragma once

#include "core/analysis/diff/compare.h"
#include "core/dump/timeline.h"

enum td_verdict {
    TD_AGREE,
    TD_VALUES_DIFFER,
    TD_SHAPES_DIFFER,
    TD_KINDS_DIFFER,     /* strings against numbers */
    TD_SUMMARIES_DIFFER, /* one has no values, and what is recorded of the two disagrees */
    TD_NOT_COMPARED,     /* one has no values, and nothing that is recorded disagrees */
    TD_UNREADABLE,
};

struct td_difference {
    td_id a, b;
    enum td_verdict verdict;
    struct td_tolerance tolerance;
    struct td_comparison comparison;
    const struct td_entry *shapes[2]; /* see td_difference_shape() */
};

struct td_diff_options {
    struct td_tolerance tolerance; /* a negative figure asks for the default */
    const td_strings *renames;     /* "REGEX=TEXT", applied in turn to the names of whichever side then pairs up */
    td_id only;                    /* a datum of the first side to compare alone, or TD_NO_ID */
};

struct td_diff {
    uint64_t compared, not_compared, unreadable;
    TD_LIST(struct td_difference) differences; /* in time order; with `only`, that pair whatever its verdict */
    td_ids unpaired[2];
    struct td_map shapes;
    size_t first; /* of the differences, the first whose inputs agree */
};

/* Adds to `out`, which starts zeroed, so that several runs can be compared into one. */
bool td_diff_runs(const struct td_run *a, const struct td_run *b, const struct td_diff_options *options,
                  struct td_diff *out, struct td_error *err);
void td_diff_free(struct td_diff *diff);
struct td_shape td_difference_shape(const struct td_difference *difference, int side);
