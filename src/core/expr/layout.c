/* The functions that tell a tensor's shape or change it. */
#include "core/expr/functions.h"

#include <inttypes.h>

static struct td_tensor *run_shape(struct expr_call *call)
{
    const struct td_shape *shape = &call->tensor->shape;
    void *dims = td_memdup(shape->dims, sizeof shape->dims);
    call->gives_tuple = true;
    return expr_keep(call->ev, td_tensor_adopt(TD_DTYPE(TD_INT64), &(struct td_shape){ 1, { shape->rank } }, dims));
}

static struct td_tensor *run_size(struct expr_call *call)
{
    return expr_integer(call->ev, (int64_t)call->tensor->count);
}

static struct td_tensor *run_ndim(struct expr_call *call)
{
    return expr_integer(call->ev, (int64_t)call->tensor->shape.rank);
}

static struct td_tensor *run_reshape(struct expr_call *call)
{
    struct td_shape shape = { 0 };
    int64_t lengths[TD_MAX_RANK];
    uint64_t *open = NULL, count;
    if (!expr_as_integers(call->ev, call->args[1], "a length", lengths, &shape.rank))
        return NULL;
    for (size_t axis = 0; axis < shape.rank; axis++) {
        if (lengths[axis] < -1 || (lengths[axis] == -1 && open))
            return td_fail_null(call->ev->err, "a shape can have one -1, and no other negative length");
        open = lengths[axis] == -1 ? &shape.dims[axis] : open;
        shape.dims[axis] = llabs(lengths[axis]);
    }
    bool fits = td_shape_count(&shape, &count) &&
                (open ? count && call->tensor->count % count == 0 : count == call->tensor->count);
    if (fits && open)
        *open = call->tensor->count / count;
    if (fits)
        return expr_reshape(call->ev, call->tensor, &shape);
    td_error_set(call->ev->err, TD_FAILED, "%" PRIu64 " elements do not fit the shape (", call->tensor->count);
    for (size_t axis = 0; axis < shape.rank; axis++)
        td_error_append(call->ev->err, "%s%" PRId64, axis ? ", " : "", lengths[axis]);
    td_error_append(call->ev->err, shape.rank == 1 ? ",)" : ")");
    return NULL;
}

static struct td_tensor *run_ravel(struct expr_call *call)
{
    return expr_flatten(call->ev, call->tensor);
}

static struct td_tensor *run_transpose(struct expr_call *call)
{
    size_t rank = call->tensor->shape.rank, order[TD_MAX_RANK] = { 0 }, count = rank;
    for (size_t axis = 0; axis < rank; axis++)
        order[axis] = rank - 1 - axis;
    if (expr_given(call, 1) && !expr_as_axis_list(call->ev, call->args[1], rank, order, &count))
        return NULL;
    if (count != rank)
        return td_fail_null(call->ev->err, "transpose needs all %zu axes, not %zu", rank, count);
    return expr_transpose(call->ev, call->tensor, order);
}

enum { MOVE, SWAP };

static struct td_tensor *run_moveaxis(struct expr_call *call)
{
    size_t rank = call->tensor->shape.rank, from, to;
    if (!expr_as_axis(call->ev, call->args[1], rank, &from) || !expr_as_axis(call->ev, call->args[2], rank, &to))
        return NULL;
    struct td_tensor *moved = expr_move_axis(call->ev, call->tensor, from, to);
    if (call->function->variant == MOVE || from == to)
        return moved;
    return expr_move_axis(call->ev, moved, from < to ? to - 1 : to + 1, from);
}

static struct td_tensor *run_squeeze(struct expr_call *call)
{
    const struct td_shape *shape = &call->tensor->shape;
    expr_axes axes;
    if (!expr_as_axes(call->ev, call->args[1], shape->rank, &axes))
        return NULL;
    for (size_t axis = 0; axis < shape->rank; axis++) {
        if (!expr_has_axis(axes, axis) || shape->dims[axis] == 1)
            continue;
        if (expr_given(call, 1))
            return td_fail_null(call->ev->err, "axis %zu has size %" PRIu64 ", not 1", axis, shape->dims[axis]);
        axes &= ~(1ULL << axis);
    }
    return expr_drop_axes(call->ev, call->tensor, axes);
}

static struct td_tensor *run_expand_dims(struct expr_call *call)
{
    size_t rank = call->tensor->shape.rank + (expr_is_sequence(call->args[1]) ? call->args[1].count : 1);
    expr_axes axes;
    if (rank > TD_MAX_RANK)
        return td_fail_null(call->ev->err, "more than %d axes", TD_MAX_RANK);
    return expr_as_axes(call->ev, call->args[1], rank, &axes) ? expr_add_axes(call->ev, call->tensor, axes) : NULL;
}

static struct td_tensor *run_flip(struct expr_call *call)
{
    struct td_tensor *flipped = call->tensor;
    expr_axes axes;
    if (!expr_as_axes(call->ev, call->args[1], flipped->shape.rank, &axes))
        return NULL;
    for (size_t axis = 0; axis < call->tensor->shape.rank; axis++)
        if (expr_has_axis(axes, axis))
            flipped = expr_subscript_axis(call->ev, flipped, axis, (struct td_subscript){ TD_RANGE, .step = -1 });
    return flipped;
}

static struct td_tensor *run_item(struct expr_call *call)
{
    if (call->tensor->count != 1)
        return td_fail_null(call->ev->err, "item needs one element, not %" PRIu64, call->tensor->count);
    const struct td_dtype *dtype = call->tensor->dtype;
    dtype = dtype->kind == TD_BOOL ? dtype : expr_widest(dtype);
    dtype = dtype->kind == TD_UNSIGNED && call->tensor->dtype != dtype ? TD_DTYPE(TD_INT64) : dtype;
    return expr_cast(call->ev, expr_reshape(call->ev, call->tensor, &(struct td_shape){ 0 }), dtype);
}

const struct expr_function expr_layout_functions[] = {
    { "shape", "a", run_shape, 0, EXPR_ANY_DTYPE | EXPR_GIVES_WEAK },
    { "size", "a", run_size, 0, EXPR_ANY_DTYPE | EXPR_GIVES_WEAK },
    { "ndim", "a", run_ndim, 0, EXPR_ANY_DTYPE | EXPR_GIVES_WEAK },
    { "item", "a", run_item, 0, EXPR_GIVES_WEAK },
    { "reshape", "a shape", run_reshape, 0, EXPR_ANY_DTYPE | EXPR_SPREADS },
    { "transpose", "a axes?", run_transpose, 0, EXPR_ANY_DTYPE | EXPR_SPREADS },
    { "ravel", "a", run_ravel, 0, EXPR_ANY_DTYPE },
    { "moveaxis", "a source destination", run_moveaxis, MOVE, EXPR_ANY_DTYPE },
    { "swapaxes", "a axis1 axis2", run_moveaxis, SWAP, EXPR_ANY_DTYPE },
    { "squeeze", "a axis?", run_squeeze, 0, EXPR_ANY_DTYPE },
    { "expand_dims", "a axis", run_expand_dims, 0, EXPR_ANY_DTYPE },
    { "flip", "m axis?", run_flip, 0, EXPR_ANY_DTYPE },
    { NULL },
};
