/* Working on a tensor in the order in which it is stored, while positions still count in row-major order. */
#pragma once

#include "core/tensor/tensor.h"

/* Leads from the row-major positions of a transposed or cropped view to those of the tensor that it shows. */
struct td_position_map {
    struct td_shape shape; /* of the view */
    uint64_t first, steps[TD_MAX_RANK];
    bool is_identity;
};

/* For td_tensor_transpose() of a tensor of `shape`. */
void td_position_map_init(struct td_position_map *map, const struct td_shape *shape, const size_t *order);
/* Follows td_tensor_crop() of the view. */
void td_position_map_crop(struct td_position_map *map, const struct td_index_box *box);
uint64_t td_position_of(const struct td_position_map *map, uint64_t in_view);

struct td_position_range {
    uint64_t least, greatest;
};

/* Of the `count` elements of the view from `first` on, of which there must be some. */
struct td_position_range td_position_range_of(const struct td_position_map *map, uint64_t first, uint64_t count);

/* Boxes of one size that cover a shape. */
struct td_tiling {
    struct td_shape shape, grid;
    uint64_t lengths[TD_MAX_RANK], count;
};

/* Tiles of at most `elements` that are about as quick to read from `a` as from `b`, which have the same shape. */
void td_tiling_init(struct td_tiling *tiling, const struct td_tensor *a, const struct td_tensor *b, uint64_t elements);
void td_tiling_box(const struct td_tiling *tiling, uint64_t number, struct td_index_box *box);
