/* Finding the rows and columns of a matrix that hold only zeros, while its values pass by in order. */
#pragma once

#include "core/base/alloc.h"

struct td_zero_lines {
    uint64_t columns, column; /* how many there are, and that of the next value */
    bool row_has_value;       /* other than zero, so far */
    uint64_t zero_rows;       /* of those that are complete */
    uint8_t *zero_columns;    /* 1 for each that has had only zeros; NULL if there are too many to follow */
};

/* The caller frees `zero_columns`. */
struct td_zero_lines td_zero_lines_new(uint64_t columns);
void td_zero_lines_add(struct td_zero_lines *lines, const double *values, size_t count);
/* Adds what was found in other rows of the same matrix. */
void td_zero_lines_merge(struct td_zero_lines *lines, const struct td_zero_lines *other);
