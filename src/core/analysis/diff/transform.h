/* What is done to the two tensors of a pair to make them alike. It is kept as two expressions of `eval`, so what is
 * shown, what is saved and what is compared are the same text. */
#pragma once

#include "core/base/map.h"
#include "core/tensor/tensor.h"

/* For each side, the text around the tensor's name in its backquotes. */
struct td_transform {
    const char *before[2], *after[2];
};

/* The equal one in `transforms`, which is freed with td_map_free(transforms, free). NULL if it does nothing. */
const struct td_transform *td_transform_intern(struct td_map *transforms, struct td_transform transform);
/* In these two the transform may be NULL. The first appends the expression, and the second takes over `tensor`. */
void td_transform_print(const struct td_transform *transform, int side, const char *name, struct td_buffer *out);
struct td_tensor *td_transform_apply(const struct td_transform *transform, int side, struct td_tensor *tensor,
                                     struct td_error *err);

/* The indices [start, end) of one axis. A zeroed one is the whole tensor. */
struct td_part {
    uint32_t axis, start, end;
};

enum { TD_MOST_TURNED_AXES = 6 };

/* The transposition of one side after which both have their elements in the same order. A zeroed one is none. */
struct td_axis_order {
    uint8_t side, rank;
    uint8_t axes[TD_MOST_TURNED_AXES];
};

/* `shapes` are those of the parts. This side is only sliced, so that indices in the answer are its own. */
const struct td_transform *td_transform_make(struct td_map *transforms, const struct td_part parts[2],
                                             const struct td_shape shapes[2], struct td_axis_order order);
/* The shape of a side after its transposition, if it has one. */
struct td_shape td_turned_shape(const struct td_shape shapes[2], struct td_axis_order order, int side);
