/* The running totals of a fold: one for each element of its result. Zeroed ones have seen nothing. */
#pragma once

#include "core/expr/eval.h"

/* Neighbours in a block of the input: either all for one total, or `apart`, each for the next. */
struct expr_run {
    size_t start, count;
    uint64_t position; /* of the first, along the reduced axes */
    bool apart, skip_nan;
    const double *means; /* beside the totals, for FOLD_SQUARED_DISTANCES */
};

struct expr_totals_type {
    size_t size;
    void (*add)(void *totals, const union expr_block *block, struct expr_run run);
    void (*merge)(void *totals, const void *later, size_t count);
};

const struct expr_totals_type *expr_totals_for(const struct expr_folding *how, enum expr_domain domain);
/* Writes the results of `count` totals, each of which was offered `length` elements, into `block`. */
bool expr_finish_totals(const struct expr_folding *how, enum expr_domain domain, const void *totals, size_t count,
                        uint64_t length, union expr_block *block, struct td_error *err);
