/* Shapes, and the positions and boxes inside them. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/limits.h"

#define TD_NOWHERE UINT64_MAX /* in place of the row-major position of an element */

struct td_shape {
    size_t rank;
    uint64_t dims[TD_MAX_RANK];
};

/* The number of elements. False if that, or its size in bytes, could overflow. */
bool td_shape_count(const struct td_shape *shape, uint64_t *count);
bool td_shape_equal(const struct td_shape *a, const struct td_shape *b);
/* Appends "(2, 3)". */
void td_shape_print(struct td_buffer *out, const uint64_t *dims, size_t rank);
/* NumPy's broadcasting. False if the shapes do not fit together. `out` may be `a` or `b`. */
bool td_shape_broadcast(const struct td_shape *a, const struct td_shape *b, struct td_shape *out);
/* Between an index and its position in row-major order. */
void td_shape_unravel(const struct td_shape *shape, uint64_t flat, uint64_t *index);
uint64_t td_shape_ravel(const struct td_shape *shape, const uint64_t *index);
/* How far the row-major position moves for one step along each axis. */
void td_shape_steps(const struct td_shape *shape, uint64_t *steps);

/* A range of indices on each axis of some shape. */
struct td_index_box {
    uint64_t corner[TD_MAX_RANK], lengths[TD_MAX_RANK];
};

/* The largest box with which `count` row-major positions from `first` on begin. Returns its number of elements. */
uint64_t td_shape_first_box(const struct td_shape *shape, uint64_t first, uint64_t count, struct td_index_box *box);
