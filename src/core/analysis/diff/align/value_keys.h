/* Keys that are equal for two tensors with the same values, whatever their shapes and axis orders, and also if one was
 * rounded to 16 bits. A key is the sum of a hash of each rounded value, so the keys of parts add up to the whole's. */
#pragma once

#include "core/tensor/tensor.h"

/* A copy in float16 has lost the key of bfloat16, since rounding twice is not rounding once. */
enum td_rounding { TD_TO_BFLOAT16, TD_TO_FLOAT16, TD_ROUNDINGS };

struct td_value_key {
    uint64_t sum;
    uint64_t edges[2]; /* of a matrix stored row by row: the keys of its first row and its first column; else 0 */
    bool constant;     /* all the values round alike */
};

bool td_value_key(const struct td_tensor *tensor, enum td_rounding rounding, struct td_value_key *key,
                  struct td_error *err);
/* Adds the key of each index of each axis to sums[axis][index]. An axis whose `sums` are NULL is left out. */
bool td_slice_keys(const struct td_tensor *tensor, enum td_rounding rounding, uint64_t *const *sums,
                   struct td_error *err);
