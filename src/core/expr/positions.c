/* Where the elements are that are not zero. */
#include "core/expr/functions.h"
#include "core/tensor/chunks.h"

#include <inttypes.h>

struct finding {
    int64_t *positions;
    uint64_t found, expected;
};

static bool note_positions(struct td_chunk *chunk, struct td_error *err)
{
    struct finding *finding = chunk->context;
    const uint8_t *truths = chunk->elements;
    for (size_t i = 0; i < chunk->count && finding->found < finding->expected; i++)
        if (truths[i])
            finding->positions[finding->found++] = (int64_t)(chunk->first + i);
    chunk->enough = finding->found == finding->expected;
    return true;
}

/* They are counted first, so that the limit is checked before anything is allocated. */
struct td_tensor *expr_nonzero_positions(struct expr_eval *ev, struct td_tensor *tensor)
{
    struct td_tensor *truths = expr_cast(ev, tensor, TD_DTYPE(TD_TYPE_BOOL));
    struct td_tensor *count = expr_fold_whole(ev, truths, FOLD_SUM, TD_UINT64);
    if (!count)
        return NULL;
    struct td_shape shape = { 1, { *(uint64_t *)expr_elements(count) } };
    struct td_tensor *positions = expr_hold(ev, TD_DTYPE(TD_INT64), &shape);
    if (!positions)
        return NULL;
    struct finding finding = { expr_elements(positions), 0, positions->count };
    struct td_chunk_pass pass = { .tensor = truths, .in_order = true, .visit = note_positions, .context = &finding };
    if (!td_for_each_chunk(&pass, ev->err))
        return NULL;
    return finding.found == finding.expected ? positions
                                             : td_fail_null(ev->err, "the tensor changed while it was read");
}

/* The index of each position, along a new last axis. */
static struct td_tensor *unravel(struct expr_eval *ev, struct td_tensor *positions, const struct td_shape *shape)
{
    if (!positions)
        return NULL;
    struct td_shape rows = positions->shape;
    if (rows.rank == TD_MAX_RANK)
        return td_fail_null(ev->err, "more than %d axes", TD_MAX_RANK);
    rows.dims[rows.rank++] = shape->rank;
    struct td_tensor *indices = expr_hold(ev, TD_DTYPE(TD_INT64), &rows);
    const int64_t *flat = expr_elements(positions);
    uint64_t size = expr_length_along(shape, expr_first_axes(shape->rank));
    for (uint64_t i = 0; indices && i < positions->count; i++) {
        if ((uint64_t)flat[i] >= size)
            return td_fail_null(ev->err, "position %" PRId64 " is outside %" PRIu64 " elements", flat[i], size);
        if (!td_job_poll(ev->err))
            return NULL;
        td_shape_unravel(shape, flat[i], (uint64_t *)expr_elements(indices) + i * shape->rank);
    }
    return indices;
}

static struct td_tensor *one_item_per_axis(struct expr_call *call, struct td_tensor *indices)
{
    call->gives_tuple = true;
    return indices ? expr_move_axis(call->ev, indices, indices->shape.rank - 1, 0) : NULL;
}

static struct td_tensor *run_flatnonzero(struct expr_call *call)
{
    return expr_nonzero_positions(call->ev, call->tensor);
}

static struct td_tensor *run_argwhere(struct expr_call *call)
{
    return unravel(call->ev, run_flatnonzero(call), &call->tensor->shape);
}

static struct td_tensor *run_where(struct expr_call *call)
{
    if (!call->written[1] && !call->written[2])
        return one_item_per_axis(call, run_argwhere(call));
    if (!expr_given(call, 1) || !expr_given(call, 2))
        return td_fail_null(call->ev->err, "where needs both x and y, or neither");
    return expr_where(call->ev, call->tensor, call->args[1], call->args[2]);
}

static struct td_tensor *run_unravel_index(struct expr_call *call)
{
    struct expr_eval *ev = call->ev;
    struct td_shape shape;
    uint64_t count;
    if (!expr_is_integer(call->tensor->dtype))
        return td_fail_null(ev->err, "positions must be integers, not %s", call->tensor->dtype->name);
    if (!expr_as_integers(ev, call->args[1], "a length", (int64_t *)shape.dims, &shape.rank))
        return NULL;
    if (!td_shape_count(&shape, &count))
        return td_fail_null(ev->err, "the shape has a negative length or too many elements");
    struct td_tensor *positions = expr_copy(ev, expr_cast(ev, call->tensor, TD_DTYPE(TD_INT64)));
    return one_item_per_axis(call, unravel(ev, positions, &shape));
}

const struct expr_function expr_position_functions[] = {
    { "where", "condition x? y?", run_where },
    { "nonzero", "a", run_where },
    { "argwhere", "a", run_argwhere },
    { "flatnonzero", "a", run_flatnonzero },
    { "unravel_index", "indices shape", run_unravel_index },
    { NULL },
};
