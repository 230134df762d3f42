/* Elementwise functions: which dtype they work in, and those that are made of several operations. */
#include "core/base/text.h"
#include "core/expr/functions.h"

#include <inttypes.h>
#include <math.h>

static bool make_numeric(struct expr_eval *ev, struct expr_value *operands, size_t count)
{
    for (size_t k = 0; k < count; k++)
        if (operands[k].kind == VALUE_TENSOR && !operands[k].tensor)
            return false;
    for (size_t k = 0; k < count; k++) {
        operands[k].tensor = expr_numeric(ev, expr_as_tensor(ev, operands[k]));
        if (!operands[k].tensor)
            return false;
    }
    return true;
}

static const struct td_dtype *common_dtype(struct expr_value x, struct expr_value y)
{
    const struct td_dtype *a = x.tensor->dtype, *b = y.tensor->dtype;
    return x.weak == y.weak ? expr_promote(a, b) : x.weak ? expr_promote_weak(b, a) : expr_promote_weak(a, b);
}

/* A bare number is rounded to the dtype first; a tensor converts without loss as it is loaded. */
static struct td_tensor *fit(struct expr_eval *ev, struct expr_value operand, const struct td_dtype *dtype)
{
    if (!operand.weak && dtype->kind != TD_BOOL)
        return operand.tensor;
    if (expr_is_integer(dtype) && dtype != operand.tensor->dtype) {
        struct td_value number;
        if (!td_tensor_value(operand.tensor, 0, &number, ev->err))
            return NULL;
        if (number.real < td_dtype_lowest(dtype) || number.real > td_dtype_highest(dtype) ||
            (dtype->kind == TD_SIGNED && number.real > 0 && number.integer < 0))
            return td_fail_null(ev->err, "%.0f does not fit in %s; use .astype() on the tensor first", number.real,
                                dtype->name);
    }
    return expr_cast(ev, operand.tensor, dtype);
}

static const struct td_dtype *working_dtype(enum expr_typing typing, struct expr_value x, struct expr_value y)
{
    const struct td_dtype *dtype = common_dtype(x, y);
    if (typing == EXPR_TO_BOOL)
        return TD_DTYPE(TD_TYPE_BOOL);
    if (typing == EXPR_COMPARED && dtype->kind == TD_FLOAT && dtype->size == 1)
        return TD_DTYPE(TD_FLOAT32); /* or x < 1000 would compare with a NaN */
    if (td_is_inexact(x.tensor->dtype) || td_is_inexact(y.tensor->dtype))
        return dtype;
    if (typing == EXPR_TO_LEAST_FLOAT && !x.weak && !y.weak)
        return expr_promote(expr_least_inexact(x.tensor->dtype), expr_least_inexact(y.tensor->dtype));
    if (typing == EXPR_TO_LEAST_FLOAT)
        return expr_least_inexact(dtype);
    if (typing == EXPR_TO_FLOAT64)
        return TD_DTYPE(TD_FLOAT64);
    return typing == EXPR_BOOL_TO_INT8 && dtype->kind == TD_BOOL ? TD_DTYPE(TD_INT8) : dtype;
}

static struct td_tensor *compare_integers(struct expr_eval *ev, const struct expr_operation *comparison,
                                          struct td_tensor *x, struct td_tensor *y)
{
    const struct td_dtype *dtype = expr_promote(x->dtype, y->dtype);
    if (td_is_inexact(dtype)) { /* one is signed, and the other is a uint64 */
        bool signed_first = x->dtype->kind == TD_SIGNED;
        struct expr_mapping ordering = {
            expr_order_mixed, EXPR_SIGNED, TD_DTYPE(TD_INT8), 2, { signed_first ? x : y, signed_first ? y : x }
        };
        struct td_tensor *order = expr_map(ev, ordering), *zero = expr_integer(ev, 0);
        x = signed_first ? order : zero;
        y = signed_first ? zero : order;
        dtype = zero->dtype;
    }
    enum expr_domain domain = expr_domain_of(dtype);
    return expr_map(ev,
                    (struct expr_mapping){ comparison->loops[domain], domain, TD_DTYPE(TD_TYPE_BOOL), 2, { x, y } });
}

/* Checked at once, because reading a lazy result should fail only if its file does. */
static bool check_exponents(struct expr_eval *ev, struct td_tensor *exponents)
{
    if (exponents->dtype->kind != TD_SIGNED)
        return true;
    struct td_tensor *negative = expr_binary(ev, "less", exponents, expr_integer(ev, 0));
    struct td_tensor *any = expr_fold_whole(ev, negative, FOLD_SUM, TD_TYPE_BOOL);
    return any && (!*(uint8_t *)expr_elements(any) ||
                   td_fail(ev->err, "an integer cannot have a negative power; use .astype(float) first"));
}

struct td_tensor *expr_apply(struct expr_eval *ev, const char *name, const struct expr_value *operands)
{
    const struct expr_operation *operation = expr_find_operation(name);
    bool binary = operation->operands == 2;
    struct expr_value given[] = { operands[0], operands[binary] };
    if (!make_numeric(ev, given, 2))
        return NULL;
    struct td_tensor *x = given[0].tensor, *y = given[1].tensor;
    if (operation->typing == EXPR_COMPARED && !td_is_inexact(x->dtype) && !td_is_inexact(y->dtype))
        return compare_integers(ev, operation, x, y);
    const struct td_dtype *dtype = working_dtype(operation->typing, given[0], given[1]);
    if (dtype->kind == TD_BOOL && td_equal(name, "invert"))
        return expr_apply(ev, "logical_not", given);
    if (dtype->kind == TD_BOOL && operation->typing == EXPR_NO_BOOLS)
        return td_fail_null(ev->err, "%s is not defined for bool; use ^ or ~, or .astype(int) first", name);
    enum expr_domain domain = expr_domain_of(dtype);
    if (!operation->loops[domain])
        return td_fail_null(ev->err, "%s is not defined for %s%s", name, dtype->name,
                            td_starts(name, "bitwise") ? "; put each comparison in parentheses" : "");
    if (domain == EXPR_SIGNED && td_equal(name, "power") && x->count && !check_exponents(ev, y))
        return NULL;
    const struct td_dtype *results[] = { [EXPR_GIVES_SAME] = dtype,
                                         [EXPR_GIVES_BOOL] = TD_DTYPE(TD_TYPE_BOOL),
                                         [EXPR_GIVES_REAL] = expr_real_dtype(dtype) };
    struct expr_mapping mapping = { operation->loops[domain], domain, results[operation->gives], 1 + binary };
    mapping.operands[0] = fit(ev, given[0], dtype);
    mapping.operands[1] = binary ? fit(ev, given[1], dtype) : NULL;
    return expr_map(ev, mapping);
}

struct td_tensor *expr_unary(struct expr_eval *ev, const char *name, struct td_tensor *x)
{
    return expr_binary(ev, name, x, x);
}

struct td_tensor *expr_binary(struct expr_eval *ev, const char *name, struct td_tensor *x, struct td_tensor *y)
{
    return expr_apply(ev, name, (struct expr_value[]){ expr_strong(x), expr_strong(y) });
}

struct td_tensor *expr_where(struct expr_eval *ev, struct td_tensor *condition, struct expr_value x,
                             struct expr_value y)
{
    struct expr_value choices[] = { x, y };
    condition = expr_cast(ev, condition, TD_DTYPE(TD_TYPE_BOOL));
    if (!condition || !make_numeric(ev, choices, 2))
        return NULL;
    const struct td_dtype *dtype = common_dtype(choices[0], choices[1]);
    enum expr_domain domain = expr_domain_of(dtype);
    struct expr_mapping mapping = { expr_where_loops[domain],
                                    domain,
                                    dtype,
                                    3,
                                    { condition, fit(ev, choices[0], dtype), fit(ev, choices[1], dtype) } };
    return expr_map(ev, mapping);
}

struct td_tensor *expr_array_equal(struct expr_eval *ev, struct td_tensor *a, struct td_tensor *b, bool equal_nan)
{
    if (!a || !b)
        return NULL;
    if (!td_shape_equal(&a->shape, &b->shape))
        return expr_bool(ev, false);
    struct td_tensor *same = expr_binary(ev, "equal", a, b);
    if (same && equal_nan) {
        struct td_tensor *both = expr_binary(ev, "logical_and", expr_unary(ev, "isnan", a), expr_unary(ev, "isnan", b));
        same = expr_binary(ev, "logical_or", same, both);
    }
    return expr_fold_whole(ev, same, FOLD_PRODUCT, TD_TYPE_BOOL);
}

static struct td_tensor *run_array_equal(struct expr_call *call)
{
    bool equal_nan;
    if (!expr_flag(call, 2, &equal_nan))
        return NULL;
    return expr_array_equal(call->ev, call->tensor, expr_as_tensor(call->ev, call->args[1]), equal_nan);
}

static struct td_tensor *real_argument(struct expr_call *call, size_t parameter, double otherwise)
{
    if (!expr_given(call, parameter))
        return expr_real(call->ev, otherwise);
    return expr_ordered(call->ev, expr_as_tensor(call->ev, call->args[parameter]));
}

enum { EACH, ALL };

static struct td_tensor *run_isclose(struct expr_call *call)
{
    struct expr_eval *ev = call->ev;
    bool equal_nan;
    if (!make_numeric(ev, call->args, 2) || !expr_flag(call, 4, &equal_nan))
        return NULL;
    const struct td_dtype *dtype = working_dtype(EXPR_TO_FLOAT64, call->args[0], call->args[1]);
    enum expr_domain domain = expr_domain_of(dtype);
    struct expr_mapping mapping = { expr_isclose_loops[equal_nan][domain], domain, TD_DTYPE(TD_TYPE_BOOL), 4 };
    mapping.operands[0] = fit(ev, call->args[0], dtype);
    mapping.operands[1] = fit(ev, call->args[1], dtype);
    mapping.operands[2] = real_argument(call, 2, 1e-5);
    mapping.operands[3] = real_argument(call, 3, 1e-8);
    struct td_tensor *close = expr_map(ev, mapping);
    return call->function->variant == ALL ? expr_fold_whole(ev, close, FOLD_PRODUCT, TD_TYPE_BOOL) : close;
}

static struct td_tensor *run_nan_to_num(struct expr_call *call)
{
    const struct td_dtype *dtype = call->tensor->dtype;
    if (!td_is_inexact(dtype))
        return call->tensor;
    enum expr_domain domain = expr_domain_of(dtype);
    struct expr_mapping mapping = { expr_nan_to_num_loops[domain], domain, dtype, 4, { call->tensor } };
    mapping.operands[1] = real_argument(call, 1, 0);
    mapping.operands[2] = real_argument(call, 2, td_dtype_highest(dtype));
    mapping.operands[3] = real_argument(call, 3, td_dtype_lowest(dtype));
    return expr_map(call->ev, mapping);
}

/* A bound that no element of an integer dtype can pass is no bound, even if it does not fit the dtype. */
static struct td_tensor *bound(struct expr_eval *ev, struct td_tensor *tensor, struct expr_value limit, bool upper)
{
    if (!tensor || limit.kind == VALUE_NONE)
        return tensor;
    if (limit.weak && expr_is_integer(limit.tensor->dtype) && expr_is_integer(tensor->dtype)) {
        double value;
        if (!expr_as_real(ev, limit, "a bound", &value))
            return NULL;
        if (upper ? value > td_dtype_highest(tensor->dtype) : value < td_dtype_lowest(tensor->dtype))
            return tensor;
    }
    return expr_apply(ev, upper ? "minimum" : "maximum", (struct expr_value[]){ expr_strong(tensor), limit });
}

static struct td_tensor *run_clip(struct expr_call *call)
{
    return bound(call->ev, bound(call->ev, call->tensor, call->args[1], false), call->args[2], true);
}

static struct td_tensor *run_round(struct expr_call *call)
{
    struct expr_eval *ev = call->ev;
    const struct td_dtype *dtype = call->tensor->dtype;
    int64_t decimals = 0;
    if (expr_given(call, 1) && !expr_as_integer(ev, call->args[1], "decimals", &decimals))
        return NULL;
    if (expr_is_integer(dtype) && decimals >= 0)
        return call->tensor;
    if (!decimals)
        return expr_unary(ev, "rint", call->tensor);
    const struct td_dtype *working = expr_promote(dtype, TD_DTYPE(td_is_inexact(dtype) ? TD_FLOAT32 : TD_FLOAT64));
    double factor = pow(10, fabs((double)decimals));
    if (factor > td_dtype_highest(working))
        return td_fail_null(ev->err, "%s cannot be rounded to %" PRId64 " decimals", dtype->name, decimals);
    struct td_tensor *scale = expr_cast(ev, expr_real(ev, factor), expr_real_dtype(working));
    struct td_tensor *scaled = expr_binary(ev, decimals > 0 ? "multiply" : "divide", call->tensor, scale);
    struct td_tensor *whole = expr_unary(ev, "rint", scaled);
    return expr_cast(ev, expr_binary(ev, decimals > 0 ? "divide" : "multiply", whole, scale), dtype);
}

static struct td_tensor *run_astype(struct expr_call *call)
{
    return expr_given(call, 1) ? expr_cast(call->ev, call->tensor, expr_as_dtype(call->ev, call->args[1]))
                               : call->tensor;
}

const struct expr_function expr_elementwise_functions[] = {
    { "astype", "x dtype", run_astype },
    { "array", "object dtype?", run_astype, .flags = EXPR_ANY_DTYPE },
    { "clip", "a min? max?", run_clip },
    { "round", "a decimals?", run_round },
    { "nan_to_num", "x * nan? posinf? neginf?", run_nan_to_num },
    { "isclose", "a b rtol? atol? equal_nan?", run_isclose, EACH },
    { "allclose", "a b rtol? atol? equal_nan?", run_isclose, ALL },
    { "array_equal", "a1 a2 equal_nan?", run_array_equal },
    { NULL },
};
