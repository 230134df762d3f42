#include "core/expr/loops.h"

#include "core/base/text.h"

#include <math.h>

/* `from` and `to` are members of expr_block. The expression sees the operands as x and y. */
#define UNARY(name, from, to, expression) \
    static void name(const union expr_block *restrict in, union expr_block *restrict out, size_t count) \
    { \
        for (size_t i = 0; i < count; i++) { \
            __auto_type x = in->from[i]; \
            out->to[i] = (expression); \
        } \
    }
#define BINARY(name, from, to, expression) \
    UNARY(name, from, to, __extension__({ \
              __auto_type y = in[1].from[i]; \
              (expression); \
          }))
/* The same for the functions that libm has for both reals and complex numbers. */
#define ANALYTIC(function) \
    UNARY(function##_r, r, r, function(x)) \
    UNARY(function##_c, c, c, c##function(x))
#define ORDERING(name, relation) \
    BINARY(name##_u, u, u, x relation y) \
    BINARY(name##_s, s, u, x relation y) \
    BINARY(name##_r, r, u, x relation y)

static bool is_finite(double complex x)
{
    return isfinite(creal(x)) && isfinite(cimag(x));
}

/* Division rounds down, so a remainder has the divisor's sign. An integer divided by zero gives zero. */
static int64_t signed_remainder(int64_t x, int64_t y)
{
    int64_t rest = y == 0 || y == -1 ? 0 : x % y;
    return rest && (rest < 0) != (y < 0) ? rest + y : rest;
}

static int64_t signed_quotient(int64_t x, int64_t y)
{
    if (y == 0 || y == -1)
        return (int64_t)((uint64_t)x * (uint64_t)y);
    return x / y - (x % y && (x < 0) != (y < 0));
}

double expr_real_remainder(double x, double y)
{
    double rest = fmod(x, y);
    return rest == 0 ? copysign(0, y) : (rest < 0) != (y < 0) ? rest + y : rest;
}

/* floor(x / y) would be one too high where the division rounds up to a whole number. */
double expr_real_quotient(double x, double y)
{
    if (y == 0)
        return x / y;
    double rest = fmod(x, y), whole = rint((x - rest) / y) - (rest != 0 && (rest < 0) != (y < 0));
    return whole == 0 ? copysign(0, x / y) : whole;
}

static uint64_t integer_power(uint64_t base, uint64_t exponent)
{
    uint64_t result = 1;
    for (; exponent; exponent >>= 1, base *= base)
        result *= exponent & 1 ? base : 1;
    return result;
}

/* Small whole exponents are multiplied out, so that 1j ** 2 is exactly -1. */
static double complex complex_power(double complex base, double complex exponent)
{
    double times = fabs(creal(exponent));
    if (cimag(exponent) != 0 || times != floor(times) || times > 64)
        return cpow(base, exponent);
    double complex result = times == 0 ? 1 : base;
    for (int i = 1; i < (int)times; i++)
        result = expr_complex_product(result, base);
    return creal(exponent) < 0 ? 1 / result : result;
}

static double log_of_sum(double x, double y)
{
    return x == y ? x + M_LN2 : fmax(x, y) + log1p(exp(-fabs(x - y)));
}

static double replace_special(double x, double nan, double high, double low)
{
    return isnan(x) ? nan : !isinf(x) ? x : x > 0 ? high : low;
}

/* clang-format off */
UNARY(same_u, u, u, x)
UNARY(same_r, r, r, x)
UNARY(same_c, c, c, x)
UNARY(zero_u, u, u, x & 0) /* also the bits of a real zero */
UNARY(negative_u, u, u, -x)
UNARY(negative_r, r, r, -x)
UNARY(negative_c, c, c, -x)
UNARY(abs_s, s, u, x < 0 ? -(uint64_t)x : (uint64_t)x)
UNARY(abs_r, r, r, fabs(x))
UNARY(abs_c, c, r, cabs(x))
UNARY(sign_s, s, s, TD_ORDER(x, 0))
UNARY(sign_r, r, r, isnan(x) ? x : TD_ORDER(x, 0))
UNARY(sign_c, c, c, x == 0 ? 0 : x / cabs(x))
UNARY(square_u, u, u, x * x)
UNARY(square_r, r, r, x * x)
UNARY(square_c, c, c, expr_complex_product(x, x))
UNARY(reciprocal_u, u, u, x == 1)
UNARY(reciprocal_s, s, s, x == 1 || x == -1 ? x : 0)
UNARY(reciprocal_r, r, r, 1 / x)
UNARY(reciprocal_c, c, c, 1 / x)
UNARY(real_c, c, r, creal(x))
UNARY(imag_c, c, r, cimag(x))
UNARY(conj_c, c, c, conj(x))
UNARY(angle_r, r, r, atan2(0, x))
UNARY(angle_c, c, r, carg(x))
UNARY(floor_r, r, r, floor(x))
UNARY(ceil_r, r, r, ceil(x))
UNARY(trunc_r, r, r, trunc(x))
UNARY(rint_r, r, r, rint(x))
UNARY(rint_c, c, c, __builtin_complex(rint(creal(x)), rint(cimag(x))))
UNARY(cbrt_r, r, r, cbrt(x))
UNARY(exp2_r, r, r, exp2(x))
UNARY(exp2_c, c, c, cexp(x * M_LN2))
UNARY(expm1_r, r, r, expm1(x))
UNARY(expm1_c, c, c, cexp(x) - 1)
UNARY(log2_r, r, r, log2(x))
UNARY(log2_c, c, c, clog(x) / M_LN2)
UNARY(log10_r, r, r, log10(x))
UNARY(log10_c, c, c, clog(x) / M_LN10)
UNARY(log1p_r, r, r, log1p(x))
UNARY(log1p_c, c, c, clog(x + 1))
ANALYTIC(sqrt) ANALYTIC(exp) ANALYTIC(log)
ANALYTIC(sin) ANALYTIC(cos) ANALYTIC(tan) ANALYTIC(asin) ANALYTIC(acos) ANALYTIC(atan)
ANALYTIC(sinh) ANALYTIC(cosh) ANALYTIC(tanh) ANALYTIC(asinh) ANALYTIC(acosh) ANALYTIC(atanh)

UNARY(isnan_r, r, u, isnan(x) != 0)
UNARY(isnan_c, c, u, expr_has_nan(x))
UNARY(isinf_r, r, u, fabs(x) == INFINITY)
UNARY(isinf_c, c, u, isinf(creal(x)) || isinf(cimag(x)))
UNARY(isfinite_r, r, u, fabs(x) < INFINITY)
UNARY(isfinite_c, c, u, is_finite(x))
UNARY(isposinf_r, r, u, x == INFINITY)
UNARY(isneginf_r, r, u, x == -INFINITY)
UNARY(signbit_r, r, u, signbit(x) != 0)
UNARY(nonzero_u, u, u, x != 0)
UNARY(nonzero_r, r, u, x != 0)
UNARY(nonzero_c, c, u, x != 0)
UNARY(not_u, u, u, !x)
UNARY(invert_u, u, u, ~x)

BINARY(add_u, u, u, x + y)
BINARY(add_r, r, r, x + y)
BINARY(add_c, c, c, x + y)
BINARY(subtract_u, u, u, x - y)
BINARY(subtract_r, r, r, x - y)
BINARY(subtract_c, c, c, x - y)
BINARY(multiply_u, u, u, x * y)
BINARY(multiply_r, r, r, x * y)
BINARY(multiply_c, c, c, expr_complex_product(x, y))
BINARY(divide_r, r, r, x / y)
BINARY(divide_c, c, c, x / y)
BINARY(quotient_u, u, u, y ? x / y : 0)
BINARY(quotient_s, s, s, signed_quotient(x, y))
BINARY(quotient_r, r, r, expr_real_quotient(x, y))
BINARY(remainder_u, u, u, y ? x % y : 0)
BINARY(remainder_s, s, s, signed_remainder(x, y))
BINARY(remainder_r, r, r, expr_real_remainder(x, y))
BINARY(fmod_s, s, s, y == 0 || y == -1 ? 0 : x % y)
BINARY(fmod_r, r, r, fmod(x, y))
BINARY(power_u, u, u, integer_power(x, y))
BINARY(power_r, r, r, y == 2 ? x * x : y == 0.5 ? sqrt(x) : pow(x, y))
BINARY(power_c, c, c, complex_power(x, y))
BINARY(maximum_u, u, u, TD_MAX(x, y))
BINARY(maximum_s, s, s, TD_MAX(x, y))
BINARY(maximum_r, r, r, isnan(x) ? x : TD_MAX(x, y))
BINARY(minimum_u, u, u, TD_MIN(x, y))
BINARY(minimum_s, s, s, TD_MIN(x, y))
BINARY(minimum_r, r, r, isnan(x) ? x : TD_MIN(x, y))
BINARY(fmax_r, r, r, isnan(y) ? x : TD_MAX(x, y))
BINARY(fmin_r, r, r, isnan(y) ? x : TD_MIN(x, y))
BINARY(atan2_r, r, r, atan2(x, y))
BINARY(hypot_r, r, r, hypot(x, y))
BINARY(copysign_r, r, r, copysign(x, y))
BINARY(logaddexp_r, r, r, log_of_sum(x, y))
BINARY(and_u, u, u, x & y)
BINARY(or_u, u, u, x | y)
BINARY(xor_u, u, u, x ^ y)
BINARY(left_u, u, u, y < 64 ? x << y : 0)
BINARY(right_u, u, u, y < 64 ? x >> y : 0)
BINARY(right_s, s, s, x >> TD_MIN((uint64_t)y, 63))
ORDERING(equal, ==) ORDERING(unequal, !=)
ORDERING(less, <) ORDERING(at_most, <=) ORDERING(greater, >) ORDERING(at_least, >=)
BINARY(equal_c, c, u, x == y)
BINARY(unequal_c, c, u, x != y)

BINARY(where_u, u, u, x ? y : in[2].u[i])
BINARY(where_r, r, r, x != 0 ? y : in[2].r[i])
BINARY(where_c, c, c, x != 0 ? y : in[2].c[i])
#define CLOSE_R (x == y || (isfinite(y) && fabs(x - y) <= in[3].r[i] + in[2].r[i] * fabs(y)))
#define CLOSE_C (x == y || (is_finite(y) && cabs(x - y) <= creal(in[3].c[i]) + creal(in[2].c[i]) * cabs(y)))
BINARY(close_r, r, u, CLOSE_R)
BINARY(close_c, c, u, CLOSE_C)
BINARY(close_or_nan_r, r, u, CLOSE_R || (isnan(x) && isnan(y)))
BINARY(close_or_nan_c, c, u, CLOSE_C || (expr_has_nan(x) && expr_has_nan(y)))
#define REPLACED(part) replace_special(part, creal(y), creal(in[2].c[i]), creal(in[3].c[i]))
BINARY(nan_to_num_r, r, r, replace_special(x, y, in[2].r[i], in[3].r[i]))
BINARY(nan_to_num_c, c, c, __builtin_complex(REPLACED(creal(x)), REPLACED(cimag(x))))

/* Signed integers wrap, so they mostly share the unsigned loop. */
#define WRAPPING(stem) { stem##_u, stem##_u, stem##_r, stem##_c }
#define ORDERED(stem) { stem##_u, stem##_s, stem##_r }
#define INEXACT(stem) { [EXPR_REAL] = stem##_r, stem##_c }
#define REAL(stem) { [EXPR_REAL] = stem##_r }
#define BITWISE(stem) { stem##_u, stem##_u }
#define MATHS(operands) operands, EXPR_TO_LEAST_FLOAT, EXPR_GIVES_SAME
#define TEST 1, EXPR_TO_FLOAT64, EXPR_GIVES_BOOL
#define COMPARISON 2, EXPR_COMPARED, EXPR_GIVES_BOOL

const struct expr_operation expr_operations[] = {
    { "add",           2, EXPR_AS_GIVEN,       EXPR_GIVES_SAME, WRAPPING(add) },
    { "subtract",      2, EXPR_NO_BOOLS,       EXPR_GIVES_SAME, WRAPPING(subtract) },
    { "multiply",      2, EXPR_AS_GIVEN,       EXPR_GIVES_SAME, WRAPPING(multiply) },
    { "divide",        2, EXPR_TO_FLOAT64,     EXPR_GIVES_SAME, INEXACT(divide) },
    { "floor_divide",  2, EXPR_BOOL_TO_INT8,   EXPR_GIVES_SAME, ORDERED(quotient) },
    { "remainder",     2, EXPR_BOOL_TO_INT8,   EXPR_GIVES_SAME, ORDERED(remainder) },
    { "fmod",          2, EXPR_BOOL_TO_INT8,   EXPR_GIVES_SAME, { remainder_u, fmod_s, fmod_r } },
    { "power",         2, EXPR_BOOL_TO_INT8,   EXPR_GIVES_SAME, WRAPPING(power) },
    { "maximum",       2, EXPR_AS_GIVEN,       EXPR_GIVES_SAME, ORDERED(maximum) },
    { "minimum",       2, EXPR_AS_GIVEN,       EXPR_GIVES_SAME, ORDERED(minimum) },
    { "fmax",          2, EXPR_AS_GIVEN,       EXPR_GIVES_SAME, { maximum_u, maximum_s, fmax_r } },
    { "fmin",          2, EXPR_AS_GIVEN,       EXPR_GIVES_SAME, { minimum_u, minimum_s, fmin_r } },
    { "bitwise_and",   2, EXPR_AS_GIVEN,       EXPR_GIVES_SAME, BITWISE(and) },
    { "bitwise_or",    2, EXPR_AS_GIVEN,       EXPR_GIVES_SAME, BITWISE(or) },
    { "bitwise_xor",   2, EXPR_AS_GIVEN,       EXPR_GIVES_SAME, BITWISE(xor) },
    { "left_shift",    2, EXPR_BOOL_TO_INT8,   EXPR_GIVES_SAME, BITWISE(left) },
    { "right_shift",   2, EXPR_BOOL_TO_INT8,   EXPR_GIVES_SAME, { right_u, right_s } },
    { "logical_and",   2, EXPR_TO_BOOL,        EXPR_GIVES_SAME, BITWISE(and) },
    { "logical_or",    2, EXPR_TO_BOOL,        EXPR_GIVES_SAME, BITWISE(or) },
    { "logical_xor",   2, EXPR_TO_BOOL,        EXPR_GIVES_SAME, BITWISE(xor) },
    { "logical_not",   1, EXPR_TO_BOOL,        EXPR_GIVES_SAME, BITWISE(not) },
    { "invert",        1, EXPR_AS_GIVEN,       EXPR_GIVES_SAME, BITWISE(invert) },
    { "positive",      1, EXPR_NO_BOOLS,       EXPR_GIVES_SAME, WRAPPING(same) },
    { "negative",      1, EXPR_NO_BOOLS,       EXPR_GIVES_SAME, WRAPPING(negative) },
    { "sign",          1, EXPR_NO_BOOLS,       EXPR_GIVES_SAME, { nonzero_u, sign_s, sign_r, sign_c } },
    { "square",        1, EXPR_BOOL_TO_INT8,   EXPR_GIVES_SAME, WRAPPING(square) },
    { "reciprocal",    1, EXPR_BOOL_TO_INT8,   EXPR_GIVES_SAME,
      { reciprocal_u, reciprocal_s, reciprocal_r, reciprocal_c } },
    { "conj",          1, EXPR_BOOL_TO_INT8,   EXPR_GIVES_SAME, { same_u, same_u, same_r, conj_c } },
    { "floor",         1, EXPR_AS_GIVEN,       EXPR_GIVES_SAME, { same_u, same_u, floor_r } },
    { "ceil",          1, EXPR_AS_GIVEN,       EXPR_GIVES_SAME, { same_u, same_u, ceil_r } },
    { "trunc",         1, EXPR_AS_GIVEN,       EXPR_GIVES_SAME, { same_u, same_u, trunc_r } },
    { "abs",           1, EXPR_AS_GIVEN,       EXPR_GIVES_REAL, { same_u, abs_s, abs_r, abs_c } },
    { "real",          1, EXPR_AS_GIVEN,       EXPR_GIVES_REAL, { same_u, same_u, same_r, real_c } },
    { "imag",          1, EXPR_AS_GIVEN,       EXPR_GIVES_REAL, { zero_u, zero_u, zero_u, imag_c } },
    { "angle",         1, EXPR_TO_LEAST_FLOAT, EXPR_GIVES_REAL, INEXACT(angle) },
    { "fabs", MATHS(1), REAL(abs) },         { "rint", MATHS(1), INEXACT(rint) },
    { "sqrt", MATHS(1), INEXACT(sqrt) },     { "cbrt", MATHS(1), REAL(cbrt) },
    { "exp", MATHS(1), INEXACT(exp) },       { "log", MATHS(1), INEXACT(log) },
    { "exp2", MATHS(1), INEXACT(exp2) },     { "log2", MATHS(1), INEXACT(log2) },
    { "expm1", MATHS(1), INEXACT(expm1) },   { "log1p", MATHS(1), INEXACT(log1p) },
    { "log10", MATHS(1), INEXACT(log10) },   { "logaddexp", MATHS(2), REAL(logaddexp) },
    { "sin", MATHS(1), INEXACT(sin) },       { "arcsin", MATHS(1), INEXACT(asin) },
    { "cos", MATHS(1), INEXACT(cos) },       { "arccos", MATHS(1), INEXACT(acos) },
    { "tan", MATHS(1), INEXACT(tan) },       { "arctan", MATHS(1), INEXACT(atan) },
    { "sinh", MATHS(1), INEXACT(sinh) },     { "arcsinh", MATHS(1), INEXACT(asinh) },
    { "cosh", MATHS(1), INEXACT(cosh) },     { "arccosh", MATHS(1), INEXACT(acosh) },
    { "tanh", MATHS(1), INEXACT(tanh) },     { "arctanh", MATHS(1), INEXACT(atanh) },
    { "arctan2", MATHS(2), REAL(atan2) },    { "hypot", MATHS(2), REAL(hypot) },
    { "copysign", MATHS(2), REAL(copysign) },
    { "isnan", TEST, INEXACT(isnan) },       { "isinf", TEST, INEXACT(isinf) },
    { "isfinite", TEST, INEXACT(isfinite) }, { "signbit", TEST, REAL(signbit) },
    { "isposinf", TEST, REAL(isposinf) },    { "isneginf", TEST, REAL(isneginf) },
    { "equal",         COMPARISON, { equal_u, equal_s, equal_r, equal_c } },
    { "not_equal",     COMPARISON, { unequal_u, unequal_s, unequal_r, unequal_c } },
    { "less",          COMPARISON, ORDERED(less) },
    { "less_equal",    COMPARISON, ORDERED(at_most) },
    { "greater",       COMPARISON, ORDERED(greater) },
    { "greater_equal", COMPARISON, ORDERED(at_least) },
    { NULL },
};

expr_loop *const expr_nonzero_loops[] = WRAPPING(nonzero);
expr_loop *const expr_where_loops[] = WRAPPING(where);
expr_loop *const expr_isclose_loops[2][EXPR_DOMAINS] = { INEXACT(close), INEXACT(close_or_nan) };
expr_loop *const expr_nan_to_num_loops[] = INEXACT(nan_to_num);
/* clang-format on */

void expr_order_mixed(const union expr_block *in, union expr_block *out, size_t count)
{
    for (size_t i = 0; i < count; i++)
        out->s[i] = in[0].s[i] < 0 ? -1 : TD_ORDER(in[0].u[i], in[1].u[i]);
}

const struct expr_operation *expr_find_operation(const char *name)
{
    for (const struct expr_operation *operation = expr_operations; operation->name; operation++)
        if (td_equal(operation->name, name))
            return operation;
    return NULL;
}
