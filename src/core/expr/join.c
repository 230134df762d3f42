/* Tensors made of several others: list literals, stack and concatenate. */
#include "core/expr/functions.h"

static struct td_tensor *concatenate(struct expr_eval *ev, struct expr_value parts, size_t axis)
{
    const struct td_tensor *first = parts.items[0].tensor;
    const struct td_dtype *dtype = first->dtype;
    struct td_shape shape = expr_move_axis(ev, parts.items[0].tensor, axis, 0)->shape;
    for (size_t i = 1; i < parts.count; i++) {
        const struct td_tensor *part = parts.items[i].tensor;
        struct td_shape expected = first->shape;
        expected.dims[axis] = part->shape.dims[axis];
        if (!td_shape_equal(&expected, &part->shape) ||
            __builtin_add_overflow(shape.dims[0], expected.dims[axis], &shape.dims[0]))
            return expr_shapes_clash(ev, &first->shape, &part->shape, "cannot be joined");
        dtype = expr_promote(dtype, part->dtype);
    }
    struct td_tensor *joined = expr_hold(ev, dtype, &shape);
    for (size_t i = 0, filled = 0, mark = ev->tensors.count; joined && i < parts.count; i++) {
        struct td_tensor *part = expr_move_axis(ev, expr_cast(ev, parts.items[i].tensor, dtype), axis, 0);
        if (!part || !expr_read_all(ev, part, (char *)expr_elements(joined) + filled * dtype->size))
            return NULL;
        filled += part->count;
        expr_drop_since(ev, mark, NULL);
    }
    return expr_move_axis(ev, joined, 0, axis);
}

/* A new sequence with each item as a numeric tensor; empty after an error. */
static struct expr_value as_tensors(struct expr_eval *ev, struct expr_value sequence)
{
    if (!expr_is_sequence(sequence) || !sequence.count) {
        td_error_set(ev->err, TD_FAILED, "expected a list of tensors");
        return (struct expr_value){ 0 };
    }
    struct expr_value parts = expr_new_sequence(ev, VALUE_LIST, sequence.count);
    for (size_t i = 0; i < parts.count; i++) {
        parts.items[i] = expr_strong(expr_numeric(ev, expr_as_tensor(ev, sequence.items[i])));
        if (!parts.items[i].tensor)
            return (struct expr_value){ 0 };
    }
    return parts;
}

struct td_tensor *expr_stack(struct expr_eval *ev, struct expr_value sequence)
{
    if (expr_is_sequence(sequence) && !sequence.count) /* an empty tuple is most likely a shape */
        return expr_hold(ev, TD_DTYPE(sequence.kind == VALUE_TUPLE ? TD_INT64 : TD_FLOAT64), &(struct td_shape){ 1 });
    struct expr_value parts = as_tensors(ev, sequence);
    for (size_t i = parts.count; i--;) {
        struct td_tensor *first = parts.items[0].tensor, **part = &parts.items[i].tensor;
        if (!td_shape_equal(&first->shape, &(*part)->shape))
            return expr_shapes_clash(ev, &first->shape, &(*part)->shape, "cannot be stacked");
        *part = expr_add_axes(ev, *part, 1);
        if (!*part)
            return NULL;
    }
    return parts.count ? concatenate(ev, parts, 0) : NULL;
}

static struct td_tensor *run_stack(struct expr_call *call)
{
    size_t axis;
    if (!expr_axis_argument(call, 1, 0, call->tensor->shape.rank, &axis))
        return NULL;
    return expr_move_axis(call->ev, call->tensor, 0, axis);
}

static struct td_tensor *run_concatenate(struct expr_call *call)
{
    struct expr_value parts = as_tensors(call->ev, call->args[0]);
    size_t axis;
    for (size_t i = 0; expr_given_none(call, 1) && i < parts.count; i++)
        parts.items[i].tensor = expr_flatten(call->ev, parts.items[i].tensor);
    if (!parts.count || !expr_axis_argument(call, 1, 0, parts.items[0].tensor->shape.rank, &axis))
        return NULL;
    return concatenate(call->ev, parts, axis);
}

const struct expr_function expr_joining_functions[] = {
    { "stack", "arrays axis?", run_stack },
    { "concatenate", "arrays axis?", run_concatenate, 0, EXPR_TAKES_SEQUENCE },
    { NULL },
};
