#include "core/tensor/layout.h"

void td_position_map_init(struct td_position_map *map, const struct td_shape *shape, const size_t *order)
{
    uint64_t steps[TD_MAX_RANK], inside = 1;
    td_shape_steps(shape, steps);
    map->shape.rank = shape->rank;
    map->first = 0;
    map->is_identity = true;
    for (size_t axis = shape->rank; axis--; inside *= map->shape.dims[axis]) {
        map->shape.dims[axis] = shape->dims[order[axis]];
        map->steps[axis] = steps[order[axis]];
        map->is_identity &= map->shape.dims[axis] == 1 || map->steps[axis] == inside;
    }
}

static uint64_t offset_of(const struct td_position_map *map, const uint64_t *index)
{
    uint64_t offset = 0;
    for (size_t axis = 0; axis < map->shape.rank; axis++)
        offset += index[axis] * map->steps[axis];
    return offset;
}

void td_position_map_crop(struct td_position_map *map, const struct td_index_box *box)
{
    map->first += offset_of(map, box->corner);
    map->is_identity = false;
    memcpy(map->shape.dims, box->lengths, map->shape.rank * sizeof *box->lengths);
}

uint64_t td_position_of(const struct td_position_map *map, uint64_t in_view)
{
    if (map->is_identity)
        return in_view;
    uint64_t index[TD_MAX_RANK];
    td_shape_unravel(&map->shape, in_view, index);
    return map->first + offset_of(map, index);
}

struct td_position_range td_position_range_of(const struct td_position_map *map, uint64_t first, uint64_t count)
{
    struct td_position_range range = { UINT64_MAX, 0 };
    for (uint64_t done = 0, taken; done < count; done += taken) {
        struct td_index_box box;
        taken = td_shape_first_box(&map->shape, first + done, count - done, &box);
        uint64_t least = map->first + offset_of(map, box.corner), greatest = least;
        for (size_t axis = 0; axis < map->shape.rank; axis++)
            greatest += (box.lengths[axis] - 1) * map->steps[axis];
        range = (struct td_position_range){ TD_MIN(range.least, least), TD_MAX(range.greatest, greatest) };
    }
    return range;
}

/* Doubles the tile, if there is room, along the narrowest stride that it does not span yet. */
static bool grow_tile(struct td_tiling *tiling, const size_t *order, uint64_t *elements, uint64_t most)
{
    for (size_t i = tiling->shape.rank; i--;) {
        uint64_t *length = &tiling->lengths[order[i]], whole = tiling->shape.dims[order[i]],
                 others = *elements / *length;
        uint64_t longer = TD_MIN(TD_MIN(2 * *length, whole), most / others);
        if (*length >= whole)
            continue;
        if (longer == *length)
            return false;
        *length = longer;
        *elements = others * longer;
        return true;
    }
    return false;
}

/* How many elements of a tile lie next to each other in storage. */
static uint64_t span_of(const struct td_tiling *tiling, const size_t *order)
{
    uint64_t span = 1;
    for (size_t i = tiling->shape.rank; i--;) {
        span *= tiling->lengths[order[i]];
        if (tiling->lengths[order[i]] < tiling->shape.dims[order[i]])
            break;
    }
    return span;
}

void td_tiling_init(struct td_tiling *tiling, const struct td_tensor *a, const struct td_tensor *b, uint64_t elements)
{
    size_t orders[2][TD_MAX_RANK];
    uint64_t held = 1;
    td_tensor_storage_order(a, orders[0]);
    td_tensor_storage_order(b, orders[1]);
    tiling->shape = tiling->grid = a->shape;
    for (size_t axis = 0; axis < a->shape.rank; axis++)
        tiling->lengths[axis] = 1;
    while (grow_tile(tiling, orders[span_of(tiling, orders[1]) < span_of(tiling, orders[0])], &held, elements))
        continue;
    tiling->count = 1;
    for (size_t axis = 0; axis < a->shape.rank; axis++)
        tiling->count *= tiling->grid.dims[axis] = TD_CEIL_DIV(a->shape.dims[axis], tiling->lengths[axis]);
}

void td_tiling_box(const struct td_tiling *tiling, uint64_t number, struct td_index_box *box)
{
    td_shape_unravel(&tiling->grid, number, box->corner);
    for (size_t axis = 0; axis < tiling->shape.rank; axis++) {
        box->corner[axis] *= tiling->lengths[axis];
        box->lengths[axis] = TD_MIN(tiling->lengths[axis], tiling->shape.dims[axis] - box->corner[axis]);
    }
}
