/* Reading a value as what its place in an expression needs: a tensor, a number, a dtype or axes. */
#include "core/expr/eval.h"

#include <inttypes.h>

static const char *describe(struct expr_value value)
{
    static const char *const kinds[] = { "None", "a tensor", "a string", "a dtype", "a tuple", "a list", "..." };
    if (value.kind != VALUE_TENSOR || value.tensor->shape.rank)
        return kinds[value.kind];
    return value.tensor->dtype->name;
}

struct td_tensor *expr_as_tensor(struct expr_eval *ev, struct expr_value value)
{
    if (value.kind == VALUE_TENSOR)
        return value.tensor;
    if (expr_is_sequence(value))
        return expr_stack(ev, value);
    return td_fail_null(ev->err, "expected a tensor or a number, not %s%s", describe(value),
                        value.kind == VALUE_STRING ? "; a tensor's name goes in backquotes" : "");
}

struct td_tensor *expr_numeric(struct expr_eval *ev, struct td_tensor *tensor)
{
    if (tensor && !td_is_numeric(tensor->dtype))
        return td_fail_null(ev->err, "expected numbers, not a tensor of %s",
                            tensor->dtype->kind == TD_STRING ? "strings" : tensor->dtype->name);
    return tensor;
}

struct td_tensor *expr_ordered(struct expr_eval *ev, struct td_tensor *tensor)
{
    if (tensor && tensor->dtype->kind == TD_COMPLEX)
        return td_fail_null(ev->err, "complex numbers have no order; take np.abs or .real first");
    return expr_numeric(ev, tensor);
}

static bool is_scalar(struct expr_value value)
{
    return value.kind == VALUE_TENSOR && !value.tensor->shape.rank;
}

bool expr_as_integer(struct expr_eval *ev, struct expr_value value, const char *what, int64_t *out)
{
    struct td_value number;
    if (!is_scalar(value) || !expr_is_integer(value.tensor->dtype))
        return td_fail(ev->err, "%s must be an integer, not %s", what, describe(value));
    if (!td_tensor_value(value.tensor, 0, &number, ev->err))
        return false;
    *out = number.real > 0 && number.integer < 0 ? INT64_MAX : number.integer;
    return true;
}

bool expr_as_integers(struct expr_eval *ev, struct expr_value value, const char *what, int64_t *out, size_t *count)
{
    bool several = expr_is_sequence(value);
    *count = several ? value.count : 1;
    if (*count > TD_MAX_RANK)
        return td_fail(ev->err, "more than %d axes", TD_MAX_RANK);
    for (size_t i = 0; i < *count; i++)
        if (!expr_as_integer(ev, several ? value.items[i] : value, what, &out[i]))
            return false;
    return true;
}

bool expr_as_real(struct expr_eval *ev, struct expr_value value, const char *what, double *out)
{
    struct td_value number;
    if (!is_scalar(value) || value.tensor->dtype->kind > TD_FLOAT)
        return td_fail(ev->err, "%s must be a real number, not %s", what, describe(value));
    if (!td_tensor_value(value.tensor, 0, &number, ev->err))
        return false;
    *out = number.real;
    return true;
}

bool expr_as_truth(struct expr_eval *ev, struct expr_value value, bool *out)
{
    *out = value.count;
    if (value.kind == VALUE_NONE || expr_is_sequence(value))
        return true;
    struct td_tensor *tensor = expr_numeric(ev, expr_as_tensor(ev, value));
    struct td_value number;
    if (tensor && tensor->count != 1)
        return td_fail(ev->err,
                       "%" PRIu64 " elements are neither true nor false; use .any(), .all(), or & | ~ as in "
                       "(x > 0) & (x < 1)",
                       tensor->count);
    if (!tensor || !td_tensor_value(tensor, 0, &number, ev->err))
        return false;
    *out = number.real != 0 || number.imaginary != 0;
    return true;
}

const struct td_dtype *expr_as_dtype(struct expr_eval *ev, struct expr_value value)
{
    if (value.kind == VALUE_DTYPE)
        return value.dtype;
    if (value.kind != VALUE_STRING)
        return td_fail_null(ev->err, "expected a dtype, such as np.float32, not %s", describe(value));
    const struct td_dtype *dtype = expr_dtype_named(value.text);
    if (!dtype)
        expr_no_such_dtype(value.text, ev->err);
    return dtype;
}

static bool check_axis(struct expr_eval *ev, int64_t given, size_t rank, size_t *axis)
{
    *axis = given < 0 ? given + rank : (size_t)given;
    if (*axis >= TD_MIN(rank, TD_MAX_RANK))
        return td_fail(ev->err, "no axis %" PRId64 " in a tensor of rank %zu", given, rank);
    return true;
}

bool expr_as_axis(struct expr_eval *ev, struct expr_value value, size_t rank, size_t *axis)
{
    int64_t given;
    return expr_as_integer(ev, value, "an axis", &given) && check_axis(ev, given, rank, axis);
}

bool expr_as_axis_list(struct expr_eval *ev, struct expr_value value, size_t rank, size_t *axes, size_t *count)
{
    int64_t given[TD_MAX_RANK];
    expr_axes seen = 0;
    if (!expr_as_integers(ev, value, "an axis", given, count))
        return false;
    for (size_t i = 0; i < *count; i++) {
        if (!check_axis(ev, given[i], rank, &axes[i]))
            return false;
        if (expr_has_axis(seen, axes[i]))
            return td_fail(ev->err, "axis %zu is given twice", axes[i]);
        seen |= 1ULL << axes[i];
    }
    return true;
}

bool expr_as_axes(struct expr_eval *ev, struct expr_value value, size_t rank, expr_axes *axes)
{
    size_t list[TD_MAX_RANK], count = 0;
    *axes = value.kind == VALUE_NONE ? expr_first_axes(rank) : 0;
    if (value.kind != VALUE_NONE && !expr_as_axis_list(ev, value, rank, list, &count))
        return false;
    for (size_t i = 0; i < count; i++)
        *axes |= 1ULL << list[i];
    return true;
}

struct expr_value expr_rows(struct expr_eval *ev, struct td_tensor *tensor, bool weak)
{
    struct expr_value rows = expr_new_sequence(ev, VALUE_TUPLE, tensor->shape.dims[0]);
    for (size_t i = 0; i < rows.count; i++) {
        struct td_subscript row = { .kind = TD_AT, .start = (int64_t)i };
        rows.items[i] = expr_strong(expr_subscript_axis(ev, tensor, 0, row));
        rows.items[i].weak = weak;
    }
    return rows;
}

struct td_tensor *expr_shapes_clash(struct expr_eval *ev, const struct td_shape *a, const struct td_shape *b,
                                    const char *complaint)
{
    struct td_buffer shapes = { 0 };
    td_shape_print(&shapes, a->dims, a->rank);
    td_buffer_puts(&shapes, " and ");
    td_shape_print(&shapes, b->dims, b->rank);
    td_error_set(ev->err, TD_FAILED, "shapes %s %s", shapes.data, complaint);
    td_buffer_free(&shapes);
    return NULL;
}
