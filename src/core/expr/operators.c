/* Operators: NumPy's on tensors, and Python's on bare numbers, tuples and dtypes. */
#include "core/base/text.h"
#include "core/expr/eval.h"

#include <math.h>

static bool is_bare_integer(struct expr_value value)
{
    return value.weak && !td_is_inexact(value.tensor->dtype);
}

/* Python's integers do not wrap, so a result that 64 bits cannot hold becomes a float. So does 2 ** -1. */
static struct td_tensor *integer_arithmetic(struct expr_eval *ev, enum expr_operator op, struct td_tensor *x,
                                            struct td_tensor *y)
{
    const char *name = expr_operators[op].function;
    struct td_tensor *real_x = expr_cast(ev, x, TD_DTYPE(TD_FLOAT64)), *real_y = expr_cast(ev, y, TD_DTYPE(TD_FLOAT64));
    struct td_tensor *estimate = op == EXPR_SHIFT_LEFT
                                     ? expr_binary(ev, "multiply", real_x, expr_unary(ev, "exp2", real_y))
                                     : expr_binary(ev, name, real_x, real_y);
    if (!estimate)
        return NULL;
    double roughly = *(double *)expr_elements(estimate), right = *(double *)expr_elements(real_y);
    bool dividing = op == EXPR_FLOOR_DIVIDE || op == EXPR_REMAINDER;
    if (dividing && right == 0)
        return td_fail_null(ev->err, "an integer is divided by zero");
    if (!(roughly >= -0x1p63 && roughly <= 0x1p64) || (op == EXPR_POWER && right < 0))
        return estimate;
    bool large = x->dtype == TD_DTYPE(TD_UINT64) || y->dtype == TD_DTYPE(TD_UINT64);
    if (dividing && large && (right < 0 || *(double *)expr_elements(real_x) < 0))
        return estimate;
    /* The low 64 bits are exact, and the estimate tells how to read them. */
    const struct td_dtype *working = TD_DTYPE(dividing && !large ? TD_INT64 : TD_UINT64);
    struct td_tensor *low = expr_binary(ev, name, expr_cast(ev, x, working), expr_cast(ev, y, working));
    if (!low)
        return NULL;
    int64_t bits = *(int64_t *)expr_elements(low);
    if (fabs(roughly - (double)bits) < 0x1p62)
        return expr_integer(ev, bits);
    return bits < 0 ? expr_cast(ev, low, TD_DTYPE(TD_UINT64)) : estimate;
}

static bool can_overflow(enum expr_operator op)
{
    return op == EXPR_SHIFT_LEFT || op == EXPR_NEGATE || op == EXPR_PLUS ||
           (op >= EXPR_ADD && op <= EXPR_POWER && op != EXPR_DIVIDE);
}

static bool give(struct td_tensor *tensor, bool weak, struct expr_value *out)
{
    *out = weak ? expr_weak(tensor) : expr_strong(tensor);
    return tensor;
}

static bool give_truth(struct expr_eval *ev, struct td_tensor *truth, bool negated, struct expr_value *out)
{
    return give(negated ? expr_unary(ev, "logical_not", truth) : truth, true, out);
}

static bool operate_on_sequences(struct expr_eval *ev, enum expr_operator op, struct expr_value x, struct expr_value y,
                                 struct expr_value *out)
{
    bool both = expr_is_sequence(x) && expr_is_sequence(y);
    if (both && (op == EXPR_EQUAL || op == EXPR_NOT_EQUAL))
        return give_truth(ev, expr_array_equal(ev, expr_stack(ev, x), expr_stack(ev, y), false), op != EXPR_EQUAL, out);
    if (!both || op != EXPR_ADD)
        return td_fail(ev->err, "%s does not work on a tuple or a list; put it in np.array()",
                       expr_operators[op].spelling);
    *out = expr_new_sequence(ev, x.kind, x.count + y.count);
    memcpy(out->items, x.items, x.count * sizeof *x.items);
    memcpy(out->items + x.count, y.items, y.count * sizeof *y.items);
    return true;
}

static bool is_strong_tensor(struct expr_value value)
{
    return value.kind == VALUE_TENSOR && !value.weak;
}

bool expr_operate(struct expr_eval *ev, enum expr_operator op, const struct expr_value *operands,
                  struct expr_value *out)
{
    struct expr_value x = operands[0], y = operands[op < EXPR_NOT];
    bool truth;
    if (op == EXPR_NOT)
        return expr_as_truth(ev, x, &truth) && give(expr_bool(ev, !truth), true, out);
    if (op == EXPR_MATMUL)
        return give(expr_matmul(ev, expr_as_tensor(ev, x), expr_as_tensor(ev, y)), false, out);
    if (op == EXPR_IN || op == EXPR_NOT_IN) {
        if (expr_is_sequence(x))
            return td_fail(ev->err, "in looks for a number; compare tuples with ==");
        struct td_tensor *found = expr_fold_whole(ev, expr_apply(ev, "equal", operands), FOLD_SUM, TD_TYPE_BOOL);
        return give_truth(ev, found, op == EXPR_NOT_IN, out);
    }
    if ((op == EXPR_EQUAL || op == EXPR_NOT_EQUAL) && (x.kind == VALUE_DTYPE || y.kind == VALUE_DTYPE)) {
        const struct td_dtype *a = expr_as_dtype(ev, x), *b = expr_as_dtype(ev, y);
        return a && b && give_truth(ev, expr_bool(ev, td_equal(a->name, b->name)), op != EXPR_EQUAL, out);
    }
    if ((expr_is_sequence(x) || expr_is_sequence(y)) && !is_strong_tensor(x) && !is_strong_tensor(y))
        return operate_on_sequences(ev, op, x, y, out);
    if (is_bare_integer(x) && is_bare_integer(y) && can_overflow(op))
        return give(integer_arithmetic(ev, op, x.tensor, y.tensor), true, out);
    return give(expr_apply(ev, expr_operators[op].function, operands), x.weak && y.weak, out);
}
