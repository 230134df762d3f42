/* The L2 distance between two tensors, with what else helps to tell whether rounding can explain it. */
#pragma once

#include "core/tensor/dtype.h"

enum { TD_DIRECTION_BUCKETS = 32 };

/* Sums over the elements that are finite on both sides, and no mask. A zeroed one is empty. */
struct td_l2_sums {
    double squared_distance, squares[2];
    double direction[TD_DIRECTION_BUCKETS]; /* a count sketch of a - b */

    uint64_t used_bits[2]; /* the values as doubles, ORed */
};

/* Adds `count` elements of each side, at most TD_BLOCK, whose row-major positions start at `first`. */
void td_l2_add(struct td_l2_sums *sums, const struct td_dtype *const dtypes[2], const void *const elements[2],
               uint64_t first, size_t count);
/* The quick way, for blocks of finite values whose squares are summed already. It may write to the rest of the blocks.
 * False, with nothing added, if they may hold masks. */
bool td_l2_add_plain(struct td_l2_sums *sums, const struct td_dtype *const dtypes[2], double *const values[2],
                     const double squares[2], uint64_t first, size_t count);
void td_l2_merge(struct td_l2_sums *total, const struct td_l2_sums *part);

/* Whether the value is as low as the dtype goes, as in a mask that stands in for -inf. */
bool td_is_mask_value(const struct td_dtype *dtype, double value);
/* The relative error to expect of arithmetic in that dtype; 0 if it is exact. */
double td_roundoff(const struct td_dtype *dtype);
/* The same for the narrower format whose every bit the values use, if there is one: a float32 file may hold the
 * results of bfloat16. */
double td_roundoff_of_values(const struct td_dtype *dtype, uint64_t used_bits);
