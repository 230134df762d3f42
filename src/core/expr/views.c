/* Other arrangements of the same elements. Nothing here reads or copies any. */
#include "core/expr/eval.h"

struct td_tensor *expr_reshape(struct expr_eval *ev, struct td_tensor *tensor, const struct td_shape *shape)
{
    return tensor ? expr_keep(ev, td_tensor_reshape(tensor, shape)) : NULL;
}

struct td_tensor *expr_flatten(struct expr_eval *ev, struct td_tensor *tensor)
{
    if (!tensor || tensor->shape.rank == 1)
        return tensor;
    return expr_reshape(ev, tensor, &(struct td_shape){ 1, { tensor->count } });
}

struct td_tensor *expr_transpose(struct expr_eval *ev, struct td_tensor *tensor, const size_t *order)
{
    return tensor ? expr_keep(ev, td_tensor_transpose(tensor, order)) : NULL;
}

struct td_tensor *expr_transpose_back(struct expr_eval *ev, struct td_tensor *tensor, const size_t *order)
{
    return tensor ? expr_keep(ev, td_tensor_transpose_back(tensor, order)) : NULL;
}

struct td_tensor *expr_move_axis(struct expr_eval *ev, struct td_tensor *tensor, size_t from, size_t to)
{
    size_t order[TD_MAX_RANK];
    for (size_t axis = 0; axis < TD_MAX_RANK; axis++) {
        size_t among_others = axis - (axis > to);
        order[axis] = axis == to ? from : among_others + (among_others >= from);
    }
    return expr_transpose(ev, tensor, order);
}

struct td_tensor *expr_group_axes(struct expr_eval *ev, struct td_tensor *tensor, expr_axes axes, bool first)
{
    size_t order[TD_MAX_RANK] = { 0 }, placed = 0;
    for (int group = 0; tensor && group < 2; group++)
        for (size_t axis = 0; axis < tensor->shape.rank; axis++)
            if ((expr_has_axis(axes, axis) == first) == (group == 0))
                order[placed++] = axis;
    return expr_transpose(ev, tensor, order);
}

struct td_tensor *expr_add_axes(struct expr_eval *ev, struct td_tensor *tensor, expr_axes axes)
{
    if (!tensor)
        return NULL;
    size_t rank = tensor->shape.rank + __builtin_popcountll(axes);
    if (rank > TD_MAX_RANK)
        return td_fail_null(ev->err, "more than %d axes", TD_MAX_RANK);
    struct td_tensor *view = td_tensor_view(tensor);
    view->shape.rank = rank;
    for (size_t axis = 0, old = 0; axis < rank; axis++) {
        bool added = expr_has_axis(axes, axis);
        view->shape.dims[axis] = added ? 1 : tensor->shape.dims[old];
        view->strides[axis] = added ? 0 : tensor->strides[old++];
    }
    return expr_keep(ev, view);
}

struct td_tensor *expr_drop_axes(struct expr_eval *ev, struct td_tensor *tensor, expr_axes axes)
{
    if (!tensor)
        return NULL;
    struct td_tensor *view = td_tensor_view(tensor);
    view->shape.rank = 0;
    for (size_t axis = 0; axis < tensor->shape.rank; axis++)
        if (!expr_has_axis(axes, axis)) {
            view->strides[view->shape.rank] = tensor->strides[axis];
            view->shape.dims[view->shape.rank++] = tensor->shape.dims[axis];
        }
    return expr_keep(ev, view);
}

struct td_tensor *expr_subscript_axis(struct expr_eval *ev, struct td_tensor *tensor, size_t axis,
                                      struct td_subscript subscript)
{
    struct td_subscript subscripts[TD_MAX_RANK];
    for (size_t i = 0; i < axis; i++)
        subscripts[i] = (struct td_subscript){ .kind = TD_RANGE, .step = 1 };
    subscripts[axis] = subscript;
    return tensor ? expr_keep(ev, td_tensor_subscript(tensor, subscripts, axis + 1, ev->err)) : NULL;
}

uint64_t expr_length_along(const struct td_shape *shape, expr_axes axes)
{
    uint64_t length = 1;
    for (size_t axis = 0; axis < shape->rank; axis++)
        length *= expr_has_axis(axes, axis) ? shape->dims[axis] : 1;
    return length;
}
