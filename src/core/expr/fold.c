/* Reductions along any axes, in one pass and in the order in which the input is stored.
 *
 * The result is cut into tiles by its shape alone. Each tile reads its part of the input with one running total for
 * each of its elements, so memory is bounded and the thread count does not change the answer. */
#include "core/expr/totals.h"
#include "core/tensor/chunks.h"

/* Every tile may start a sequential source over, so those get few and large ones. */
enum { TILE = 4096, SEQUENTIAL_TILE = 1 << 18, TILES_WORTH_SHARING_OUT = 8 };

struct plan {
    struct expr_folding how;
    enum expr_domain domain;
    const struct expr_totals_type *type;
    const struct td_tensor *input, *result;
    const double *means;          /* laid out as the result, or NULL */
    struct td_shape extent, grid; /* of the input that one tile covers, and the number of tiles along each axis */
    bool tiles_in_parallel;
};

struct tile {
    const struct plan *plan;
    char *totals;
    size_t count;
    uint64_t first; /* its position in the result */
    /* The tile's input, with neighbouring axes joined where both are reduced or both kept. A step along an axis moves
     * on through either the totals or the positions. */
    struct td_shape shape;
    uint64_t total_steps[TD_MAX_RANK], position_steps[TD_MAX_RANK];
};

static void join_axes(struct tile *tile, const struct td_shape *shape)
{
    expr_axes reduced = 0;
    size_t rank = 0;
    for (size_t axis = 0; axis < shape->rank; axis++) {
        bool reducing = expr_has_axis(tile->plan->how.axes, axis);
        if (rank && (shape->dims[axis] == 1 || expr_has_axis(reduced, rank - 1) == reducing)) {
            tile->shape.dims[rank - 1] *= shape->dims[axis];
        } else if (shape->dims[axis] != 1) {
            reduced |= (expr_axes)reducing << rank;
            tile->shape.dims[rank++] = shape->dims[axis];
        }
    }
    if (!rank)
        tile->shape.dims[rank++] = 1;
    tile->shape.rank = rank;
    uint64_t steps[] = { 1, 1 };
    for (size_t axis = rank; axis--;) {
        bool reducing = expr_has_axis(reduced, axis);
        (reducing ? tile->position_steps : tile->total_steps)[axis] = steps[reducing];
        steps[reducing] *= tile->shape.dims[axis];
    }
    tile->count = steps[false];
}

/* `index` is where the block starts, and moves on to where it ends. */
static void fold_block(const struct tile *tile, const union expr_block *block, size_t count, uint64_t *index,
                       char *totals)
{
    size_t last = tile->shape.rank - 1;
    struct expr_run run = { .apart = tile->total_steps[last], .skip_nan = tile->plan->how.skip_nan };
    for (; run.start < count; run.start += run.count) {
        uint64_t total = 0;
        run.position = 0;
        for (size_t axis = 0; axis <= last; axis++) {
            total += index[axis] * tile->total_steps[axis];
            run.position += index[axis] * tile->position_steps[axis];
        }
        run.count = TD_MIN(count - run.start, tile->shape.dims[last] - index[last]);
        run.means = tile->plan->means ? tile->plan->means + tile->first + total : NULL;
        tile->plan->type->add(totals + total * tile->plan->type->size, block, run);
        index[last] += run.count;
        for (size_t axis = last; axis && index[axis] == tile->shape.dims[axis]; index[--axis]++)
            index[axis] = 0;
    }
}

static bool fold_chunk(struct td_chunk *chunk, struct td_error *err)
{
    const struct tile *tile = chunk->context;
    const struct td_dtype *dtype = tile->plan->input->dtype;
    union expr_block block;
    uint64_t index[TD_MAX_RANK];
    td_shape_unravel(&tile->shape, chunk->first, index);
    for (size_t done = 0; done < chunk->count; done += EXPR_BLOCK) {
        size_t count = TD_MIN(EXPR_BLOCK, chunk->count - done);
        expr_load(dtype, (const char *)chunk->elements + done * dtype->size, count, tile->plan->domain, &block);
        fold_block(tile, &block, count, index, chunk->result);
    }
    return true;
}

static void merge_part(void *into, const void *part)
{
    const struct tile *tile = into;
    tile->plan->type->merge(tile->totals, part, tile->count);
}

static bool finish_tile(const struct tile *tile, struct td_error *err)
{
    const struct plan *plan = tile->plan;
    const struct td_tensor *result = plan->result;
    uint64_t length = expr_length_along(&plan->input->shape, plan->how.axes);
    union expr_block block;
    for (size_t done = 0; done < tile->count; done += EXPR_BLOCK) {
        size_t count = TD_MIN(EXPR_BLOCK, tile->count - done);
        if (!expr_finish_totals(&plan->how, plan->domain, tile->totals + done * plan->type->size, count, length, &block,
                                err))
            return false;
        expr_store(result->dtype, &block, count,
                   (char *)expr_elements(result) + (tile->first + done) * result->dtype->size);
    }
    return true;
}

static bool fold_tile(void *context, size_t number, struct td_error *err)
{
    const struct plan *plan = context;
    struct td_index_box box;
    td_shape_unravel(&plan->grid, number, box.corner);
    for (size_t axis = 0; axis < plan->grid.rank; axis++) {
        box.corner[axis] *= plan->extent.dims[axis];
        box.lengths[axis] = TD_MIN(plan->extent.dims[axis], plan->input->shape.dims[axis] - box.corner[axis]);
    }
    struct td_tensor *part = td_tensor_crop(plan->input, &box);
    struct tile tile = { .plan = plan, .first = td_shape_ravel(&plan->result->shape, box.corner) };
    join_axes(&tile, &part->shape);
    tile.totals = td_calloc(tile.count, plan->type->size);
    struct td_chunk_pass pass = { .tensor = part,
                                  .in_order = plan->tiles_in_parallel,
                                  .visit = fold_chunk,
                                  .context = &tile,
                                  .result_size = tile.count * plan->type->size,
                                  .merge = merge_part,
                                  .total = &tile };
    bool ok = td_for_each_chunk(&pass, err) && finish_tile(&tile, err);
    free(tile.totals);
    td_tensor_unref(part);
    return ok;
}

/* A tile is a row-major range of the result. Returns how many there are. */
static uint64_t cut_into_tiles(struct plan *plan)
{
    uint64_t room = plan->input->source->sequential ? SEQUENTIAL_TILE : TILE, tiles = 1;
    plan->extent = plan->grid = plan->input->shape;
    for (size_t axis = plan->grid.rank; axis--;) {
        uint64_t length = plan->result->shape.dims[axis], taken = TD_MIN(length, room);
        if (!expr_has_axis(plan->how.axes, axis))
            plan->extent.dims[axis] = taken;
        plan->grid.dims[axis] = TD_CEIL_DIV(length, taken);
        tiles *= plan->grid.dims[axis];
        room /= taken;
    }
    return tiles;
}

static struct td_tensor *fold_as_laid_out(struct expr_eval *ev, struct td_tensor *tensor, struct expr_folding how)
{
    struct td_shape shape = tensor->shape;
    for (size_t axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = expr_has_axis(how.axes, axis) ? 1 : shape.dims[axis];
    struct td_tensor *result = expr_hold(ev, how.dtype, &shape);
    if (!result || !result->count)
        return result;
    struct plan plan = { how, expr_domain_of(how.kind >= FOLD_MIN ? tensor->dtype : how.dtype), NULL, tensor, result };
    plan.type = expr_totals_for(&how, plan.domain);
    if (how.kind == FOLD_SQUARED_DISTANCES) {
        struct td_tensor *means =
            fold_as_laid_out(ev, tensor, (struct expr_folding){ FOLD_MEAN, how.axes, TD_DTYPE(TD_FLOAT64) });
        if (!means)
            return NULL;
        plan.means = expr_elements(means);
    }
    uint64_t tiles = cut_into_tiles(&plan);
    plan.tiles_in_parallel = tiles >= TILES_WORTH_SHARING_OUT;
    if (plan.tiles_in_parallel)
        return expr_run_tasks(ev, tensor, tiles, fold_tile, &plan) ? result : NULL;
    for (size_t tile = 0; tile < tiles; tile++)
        if (!fold_tile(&plan, tile, ev->err))
            return NULL;
    return result;
}

struct td_tensor *expr_fold(struct expr_eval *ev, struct td_tensor *tensor, struct expr_folding how)
{
    bool extreme = how.kind >= FOLD_MIN;
    if (!tensor || !(extreme ? expr_ordered(ev, tensor) : expr_numeric(ev, tensor)))
        return NULL;
    if (extreme && !expr_length_along(&tensor->shape, how.axes))
        return td_fail_null(ev->err, "an empty tensor has no least or greatest element");
    if (how.kind >= FOLD_ARGMIN && __builtin_popcountll(how.axes) > 1) /* positions count in row-major order */
        return fold_as_laid_out(ev, tensor, how);
    size_t order[TD_MAX_RANK];
    expr_axes given = how.axes;
    td_tensor_storage_order(tensor, order);
    how.axes = 0;
    for (size_t axis = 0; axis < tensor->shape.rank; axis++)
        how.axes |= (expr_axes)expr_has_axis(given, order[axis]) << axis;
    return expr_transpose_back(ev, fold_as_laid_out(ev, expr_transpose(ev, tensor, order), how), order);
}

struct td_tensor *expr_fold_whole(struct expr_eval *ev, struct td_tensor *tensor, enum expr_fold_kind kind,
                                  enum td_type type)
{
    expr_axes all = tensor ? expr_first_axes(tensor->shape.rank) : 0;
    return expr_drop_axes(ev, expr_fold(ev, tensor, (struct expr_folding){ kind, all, TD_DTYPE(type) }), all);
}
