/* The values of given ranks in a tensor of any size, found in a few passes and without holding it. */
#pragma once

#include "core/tensor/tensor.h"

struct expr_selection {
    struct td_tensor *tensor;
    uint64_t count;    /* of the values that are not NaN */
    uint64_t *leading; /* how many of those have each first digit */
};

/* The first pass. The tensor must be real. Call expr_selection_end() whatever the outcome. */
bool expr_selection_begin(struct expr_selection *selection, const struct td_tensor *tensor, struct td_error *err);
/* values[i] becomes what would stand at ranks[i], which is below `count`, if the values were sorted. */
bool expr_select(const struct expr_selection *selection, const uint64_t *ranks, size_t count, double *values,
                 struct td_error *err);
void expr_selection_end(struct expr_selection *selection);
