/* The causes in words, and what proves each. */
#include "core/analysis/diagnosis/causes.h"

#include "core/base/text.h"

#include <math.h>

static const char *unary_cause(enum td_op_kind kind, double x)
{
    switch (kind) {
    case TD_OP_LOG:
        return x == 0 ? "log of 0" : x < 0 ? "log of a negative number" : NULL;
    case TD_OP_LOG1P:
        return x == -1 ? "log of 0: log1p of -1" : x < -1 ? "log of a negative number: log1p of less than -1" : NULL;
    case TD_OP_LOGIT:
        return x <= 0 || x >= 1 ? "logit of a value outside (0, 1)" : NULL;
    case TD_OP_SQRT:
        return x < 0 ? "sqrt of a negative number" : NULL;
    case TD_OP_RSQRT:
        return x == 0 ? "division by zero: 1/sqrt(0)" : x < 0 ? "sqrt of a negative number" : NULL;
    case TD_OP_RECIPROCAL:
        return x == 0 ? "division by zero: 1/0" : NULL;
    case TD_OP_ACOS:
        return fabs(x) > 1 ? "acos of a value outside [-1, 1]" : NULL;
    case TD_OP_ASIN:
        return fabs(x) > 1 ? "asin of a value outside [-1, 1]" : NULL;
    case TD_OP_ATANH:
        return fabs(x) >= 1 ? "atanh of a value outside (-1, 1)" : NULL;
    case TD_OP_ERFINV:
        return fabs(x) >= 1 ? "erfinv of a value outside (-1, 1)" : NULL;
    case TD_OP_ACOSH:
        return x < 1 ? "acosh of a value below 1" : NULL;
    case TD_OP_GAMMA:
        return x <= 0 && x == floor(x) ? "a pole of the gamma function" : NULL;
    case TD_OP_TRIGONOMETRIC:
        return isinf(x) ? "a trigonometric function of an infinity" : NULL;
    default:
        return NULL;
    }
}

static const char *binary_cause(enum td_op_kind kind, double x, double y)
{
    switch (kind) {
    case TD_OP_DIVIDE:
        if (y == 0)
            return x == 0 ? "0/0" : "division by zero";
        return isinf(x) && isinf(y) ? "inf / inf" : NULL;
    case TD_OP_REMAINDER:
        return y == 0 ? "the remainder of a division by zero" : NULL;
    case TD_OP_ADD: /* which may scale the second by a negative number */
    case TD_OP_SUBTRACT:
    case TD_OP_SQUARED_DIFFERENCE:
        return isinf(x) && isinf(y) ? "inf - inf" : NULL;
    case TD_OP_MULTIPLY:
        return (x == 0 && isinf(y)) || (y == 0 && isinf(x)) ? "0 * inf" : NULL;
    case TD_OP_POWER:
        if (x < 0 && y != floor(y))
            return "a negative number to a fractional power";
        return x == 0 && y < 0 ? "division by zero: 0 to a negative power" : NULL;
    case TD_OP_SQRT_GRADIENT:
        return x == 0 ? "division by zero: the gradient of sqrt at 0" : NULL;
    case TD_OP_XLOGY:
        return unary_cause(TD_OP_LOG, y);
    case TD_OP_XLOG1PY:
        return unary_cause(TD_OP_LOG1P, y);
    default:
        return NULL;
    }
}

const char *td_overflow_words(enum td_op_kind kind)
{
    return kind == TD_OP_CAST ? "a cast past" : kind == TD_OP_EXP ? "an exp past" : "an overflow past";
}

const char *td_cause_from_values(struct td_op op, const struct td_operand *inputs, size_t count,
                                 const struct td_operand *output, bool *overflow)
{
    bool finite = count > 0;
    for (size_t i = 0; i < count; i++) {
        if (!inputs[i].dtype || inputs[i].dtype->kind == TD_COMPLEX)
            return NULL;
        finite &= isfinite(inputs[i].value.real) != 0;
    }
    const char *cause = count ? unary_cause(op.kind, inputs[0].value.real) : NULL;
    if (!cause && count >= 2)
        cause = binary_cause(op.kind, inputs[0].value.real, inputs[1].value.real);
    if (op.kind == TD_OP_ADD_QUOTIENT && count >= 3)
        cause = binary_cause(TD_OP_DIVIDE, inputs[1].value.real, inputs[2].value.real);
    /* A float8 without infinities overflows to NaN. */
    *overflow =
        !cause && finite && (isinf(output->value.real) || op.kind == TD_OP_CAST) && op.flags & TD_OP_MAY_OVERFLOW;
    return *overflow ? td_overflow_words(op.kind) : cause;
}

static const char *source_cause(enum td_op_kind kind)
{
    switch (kind) {
    case TD_OP_CONSTANT:
        return "it is a constant that holds these values";
    case TD_OP_INPUT:
        return "it came from outside with these values";
    case TD_OP_VARIABLE:
    case TD_OP_VARIABLE_READ:
    case TD_OP_VARIABLE_GATHER:
        return "the variable held these values already, and no recorded op wrote them";
    default:
        return NULL;
    }
}

const char *td_cause_from_figures(struct td_op op, const struct td_stats *inputs, size_t count,
                                  const struct td_stats *output, bool *overflow)
{
    const struct td_stats *last = count ? &inputs[count - 1] : output;
    enum td_op_kind kind = op.kind;
    bool finite = count > 0, signs = count && td_stats_know(last, TD_KNOW_SIGNS);
    for (size_t i = 0; i < count; i++)
        finite &= td_stats_know(&inputs[i], TD_KNOW_HEALTH) && !inputs[i].bad;
    if (source_cause(kind) || (output->dtype && output->dtype->kind == TD_COMPLEX))
        return source_cause(kind);
    /* Of a finite input, a log is -inf only at 0 and NaN only below it, so the output's counts are proof enough. */
    if (kind == TD_OP_LOG && ((signs && (last->zero || last->negative)) || output->neg_inf || (finite && output->nan)))
        return output->neg_inf || (signs && last->zero) ? "log of 0" : "log of a negative number";
    if ((kind == TD_OP_SQRT || kind == TD_OP_RSQRT) && ((signs && last->negative) || (finite && output->nan)))
        return "sqrt of a negative number";
    if ((kind == TD_OP_DIVIDE || kind == TD_OP_ADD_QUOTIENT) && finite && output->nan)
        return "0/0";
    if ((kind == TD_OP_DIVIDE || kind == TD_OP_RSQRT || kind == TD_OP_RECIPROCAL) && signs && last->zero)
        return "division by zero";
    if (count == 1 && td_stats_have_range(last) && (unary_cause(kind, last->min) || unary_cause(kind, last->max)))
        return td_or(unary_cause(kind, last->min), unary_cause(kind, last->max));
    /* Each of these has one way to make NaN of finite values, which a sample from outside its domain names. */
    if (finite && output->nan && td_or(unary_cause(kind, -2), binary_cause(kind, -2, 0.5)))
        return td_or(unary_cause(kind, -2), binary_cause(kind, -2, 0.5));
    if (finite && output->neg_inf && kind == TD_OP_LOG1P)
        return unary_cause(kind, -1);
    if (finite && output->nan && kind == TD_OP_REMAINDER)
        return binary_cause(kind, 1, 0);
    if (kind == TD_OP_MEAN && count && td_stats_know(inputs, TD_KNOW_SIZE) && !inputs->size)
        return "0/0: the mean of no values";
    if (finite && output->nan == output->size && kind == TD_OP_LABEL_LOSS)
        return "0/0: the mean over no labels, as every one is ignored or has weight 0";
    if (finite && output->pos_inf && kind == TD_OP_ALIGNMENT_LOSS)
        return "a target has no alignment with its input, as when it is too long for that";
    if (finite && output->nan && kind == TD_OP_GATHER_OR_NAN)
        return "an index is out of range, for which the op gives NaN";
    *overflow = finite && op.flags & TD_OP_ONLY_OVERFLOWS;
    return *overflow ? td_overflow_words(kind) : NULL;
}
