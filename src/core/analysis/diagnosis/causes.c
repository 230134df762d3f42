#include "core/analysis/diagnosis/causes.h"

#include "core/base/text.h"

#include <math.h>

#define DIVISIONS "RealDiv Div FloorDiv TruncateDiv Xdivy"
#define GROWING \
    "Add AddV2 AddN BiasAdd Sub Mul MulNoNan Square SquaredDifference Exp Expm1 Sinh Cosh Pow Softplus Lgamma Cast"

bool td_op_is_elementwise(const char *op)
{
    return td_word_in(
        op, DIVISIONS
        " " GROWING " DivNoNan FloorMod Mod TruncateMod Log Log1p Xlogy Xlog1py Sqrt Rsqrt Reciprocal "
        "Inv Neg Abs Acos Asin Acosh Atanh Atan2 Sin Cos Tan Tanh Sigmoid Erfinv Digamma Maximum Minimum Relu "
        "LeakyRelu Select SelectV2 SqrtGrad RsqrtGrad ReciprocalGrad TanhGrad SigmoidGrad Identity");
}

static const char *unary_cause(const char *op, double x)
{
    if (td_equal(op, "Log") && x <= 0)
        return x == 0 ? "log of 0" : "log of a negative number";
    if (td_equal(op, "Log1p") && x <= -1)
        return x == -1 ? "log of 0: log1p of -1" : "log of a negative number: log1p of less than -1";
    if (td_word_in(op, "Sqrt Rsqrt") && x < 0)
        return "sqrt of a negative number";
    if (td_word_in(op, "Rsqrt Reciprocal Inv") && x == 0)
        return td_equal(op, "Rsqrt") ? "division by zero: 1/sqrt(0)" : "division by zero: 1/0";
    if (td_word_in(op, "Acos Asin") && fabs(x) > 1)
        return td_equal(op, "Acos") ? "acos of a value outside [-1, 1]" : "asin of a value outside [-1, 1]";
    if (td_word_in(op, "Atanh Erfinv") && fabs(x) >= 1)
        return td_equal(op, "Atanh") ? "atanh of a value outside (-1, 1)" : "erfinv of a value outside (-1, 1)";
    if (td_equal(op, "Acosh") && x < 1)
        return "acosh of a value below 1";
    if (td_word_in(op, "Lgamma Digamma") && x <= 0 && x == floor(x))
        return "a pole of the gamma function";
    return td_word_in(op, "Sin Cos Tan") && isinf(x) ? "a trigonometric function of an infinity" : NULL;
}

static const char *binary_cause(const char *op, double x, double y)
{
    if (td_word_in(op, DIVISIONS) && y == 0)
        return x == 0 ? "0/0" : "division by zero";
    if (td_word_in(op, DIVISIONS) && isinf(x) && isinf(y))
        return "inf / inf";
    if (td_word_in(op, "FloorMod Mod TruncateMod") && y == 0)
        return "the remainder of a division by zero";
    if (isinf(x) &&
        ((td_word_in(op, "Sub SquaredDifference") && x == y) || (td_word_in(op, "Add AddV2 BiasAdd") && x == -y)))
        return "inf - inf";
    if (td_equal(op, "Mul") && ((x == 0 && isinf(y)) || (y == 0 && isinf(x))))
        return "0 * inf";
    if (td_equal(op, "Pow") && x < 0 && y != floor(y))
        return "a negative number to a fractional power";
    if (td_equal(op, "Pow") && x == 0 && y < 0)
        return "division by zero: 0 to a negative power";
    if (td_equal(op, "SqrtGrad") && x == 0)
        return "division by zero: the gradient of sqrt at 0";
    return td_equal(op, "Xlogy") ? unary_cause("Log", y) : td_equal(op, "Xlog1py") ? unary_cause("Log1p", y) : NULL;
}

static const char *overflow_words(const char *op)
{
    return td_equal(op, "Cast") ? "a cast past" : td_word_in(op, "Exp Expm1") ? "an exp past" : "an overflow past";
}

const char *td_cause_from_values(const char *op, const struct td_evidence *evidence, bool *overflow)
{
    bool finite = evidence->inputs.count > 0;
    for (size_t i = 0; i < evidence->inputs.count; i++) {
        if (!evidence->inputs.items[i].dtype || evidence->inputs.items[i].dtype->kind == TD_COMPLEX)
            return NULL;
        finite &= isfinite(evidence->inputs.items[i].value.real) != 0;
    }
    const struct td_operand *in = evidence->inputs.items;
    const char *cause = evidence->inputs.count == 1   ? unary_cause(op, in->value.real)
                        : evidence->inputs.count == 2 ? binary_cause(op, in[0].value.real, in[1].value.real)
                                                      : NULL;
    /* A float8 without infinities overflows to NaN. */
    *overflow = !cause && finite && (isinf(evidence->output.value.real) || td_equal(op, "Cast")) &&
                td_word_in(op, GROWING " " DIVISIONS " Reciprocal Inv DivNoNan");
    return *overflow ? overflow_words(op) : cause;
}

static bool is_finite(const struct td_stats *stats)
{
    return td_stats_know(stats, TD_KNOW_HEALTH) && !stats->bad;
}

const char *td_cause_from_figures(const char *op, const struct td_stats *inputs, size_t count,
                                  const struct td_stats *output, bool *overflow)
{
    const struct td_stats *last = count ? &inputs[count - 1] : output;
    bool finite = count > 0, signs = count && td_stats_know(last, TD_KNOW_SIGNS);
    for (size_t i = 0; i < count; i++)
        finite &= is_finite(&inputs[i]);
    if (td_word_in(op, "Const HostConst _EagerConst"))
        return "it is a constant that holds these values";
    if (td_word_in(op, "_Arg Placeholder PlaceholderV2 IteratorGetNext"))
        return "it came from outside with these values";
    if (td_word_in(op, "ReadVariableOp Variable VariableV2 ResourceGather"))
        return "the variable held these values already, and no recorded op wrote them";
    if (output->dtype && output->dtype->kind == TD_COMPLEX)
        return NULL;
    /* Of a finite input, a log is -inf only at 0 and NaN only below it, so the output's counts are proof enough. */
    if (td_equal(op, "Log") &&
        ((signs && (last->zero || last->negative)) || output->neg_inf || (finite && output->nan)))
        return output->neg_inf || (signs && last->zero) ? "log of 0" : "log of a negative number";
    if (td_word_in(op, "Sqrt Rsqrt") && ((signs && last->negative) || (finite && output->nan)))
        return "sqrt of a negative number";
    if (td_word_in(op, DIVISIONS) && finite && output->nan)
        return "0/0";
    if (td_word_in(op, DIVISIONS " Rsqrt Reciprocal Inv") && signs && last->zero)
        return "division by zero";
    if (count == 1 && td_stats_have_range(last) && (unary_cause(op, last->min) || unary_cause(op, last->max)))
        return td_or(unary_cause(op, last->min), unary_cause(op, last->max));
    if (td_equal(op, "Mean") && count && td_stats_know(inputs, TD_KNOW_SIZE) && !inputs->size)
        return "0/0: the mean of no values";
    /* Sums and products of finite values go bad only by overflowing. */
    *overflow =
        finite && !td_word_in(op, "Pow Lgamma") &&
        td_word_in(
            op, GROWING
            " MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3 Einsum Conv2D Conv3D Sum Mean Prod Cumsum Cumprod L2Loss");
    return *overflow ? overflow_words(op) : NULL;
}
