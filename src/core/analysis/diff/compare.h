/* Comparing two tensors of one shape as values, a chunk at a time. */
#pragma once

#include "core/analysis/diff/l2_error.h"
#include "core/tensor/stats.h"

/* A pair agrees where |a - b| <= atol + rtol * |b|. NaN equals NaN, and an infinity its like. */
struct td_tolerance {
    double rtol, atol;
};

/* The customary one for the coarser of the two; docs/comparing.md has the table and its source. */
struct td_tolerance td_default_tolerance(const struct td_dtype *a, const struct td_dtype *b);

struct td_comparison {
    uint64_t different;
    uint64_t unlike;                   /* of those, where a NaN, an infinity or a string meets something else */
    double max_absolute, max_relative; /* over the pairs of finite values */
    uint64_t absolute_at, relative_at, first_unlike; /* TD_NOWHERE if there is none */
    double cosine;                                   /* NaN if either is all zero, or they were equal bit for bit */
    double max_excess;                               /* of |a - b| over rtol * |b| */
};

/* Both are numeric, or both are strings. */
bool td_compare(const struct td_tensor *a, const struct td_tensor *b, struct td_tolerance tolerance,
                struct td_comparison *out, struct td_error *err);
/* The same. `sums` come back empty if the bits are equal. */
bool td_compare_with_l2(const struct td_tensor *a, const struct td_tensor *b, struct td_tolerance tolerance,
                        struct td_comparison *out, struct td_l2_sums *sums, struct td_error *err);
/* An atol, rounded up to three digits, that passes with the same rtol, if nothing is unlike. */
double td_passing_atol(const struct td_comparison *comparison);
/* The element that best shows the difference. */
uint64_t td_comparison_worst(const struct td_comparison *comparison);
/* |a - b| as float64, computed when read: 0 where both are alike, and NaN where they are unlike. */
struct td_tensor *td_tensor_error(const struct td_tensor *a, const struct td_tensor *b);
