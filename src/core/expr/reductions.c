/* The reductions and running totals, in terms of folds. */
#include "core/base/text.h"
#include "core/expr/functions.h"

#include <math.h>

/* Every reduction has `axis` second and `keepdims` third among its parameters. */
enum { AXIS = 1, KEEPDIMS, DTYPE, DDOF };
#define PLAIN "a axis? * keepdims?"
#define TYPED PLAIN " dtype?"

static bool read_folding(struct expr_call *call, struct expr_folding *how)
{
    *how = (struct expr_folding){ call->function->variant, .skip_nan = call->function->flags & EXPR_SKIPS_NAN };
    return expr_as_axes(call->ev, call->args[AXIS], call->tensor->shape.rank, &how->axes);
}

static struct td_tensor *finish(struct expr_call *call, struct td_tensor *folded, expr_axes axes, size_t keepdims_at)
{
    bool keepdims;
    if (!folded || !expr_flag(call, keepdims_at, &keepdims))
        return NULL;
    return keepdims ? folded : expr_drop_axes(call->ev, folded, axes);
}

/* The input, converted to the `dtype` argument if there is one. `*dtype` comes with the default for the result. */
static struct td_tensor *typed_input(struct expr_call *call, size_t parameter, const struct td_dtype **dtype)
{
    if (!expr_given(call, parameter))
        return call->tensor;
    *dtype = expr_as_dtype(call->ev, call->args[parameter]);
    if (*dtype && call->function->variant == FOLD_MEAN && !td_is_inexact(*dtype))
        return td_fail_null(call->ev->err, "a mean needs a float dtype, not %s", (*dtype)->name);
    return expr_cast(call->ev, call->tensor, *dtype);
}

static struct td_tensor *run_fold(struct expr_call *call)
{
    const struct td_dtype *dtype = call->tensor->dtype;
    struct expr_folding how;
    if (!read_folding(call, &how))
        return NULL;
    if (how.kind >= FOLD_ARGMIN && expr_is_sequence(call->args[AXIS]))
        return td_fail_null(call->ev->err, "%s takes one axis or none", call->function->name);
    how.dtype = how.kind >= FOLD_ARGMIN ? TD_DTYPE(TD_INT64)
                : how.kind >= FOLD_MIN  ? dtype
                : how.kind == FOLD_MEAN ? expr_mean_dtype(dtype)
                                        : expr_sum_dtype(dtype);
    struct td_tensor *input = typed_input(call, DTYPE, &how.dtype);
    return finish(call, expr_fold(call->ev, input, how), how.axes, KEEPDIMS);
}

static struct td_tensor *fold_truths(struct expr_call *call, enum td_type result)
{
    struct expr_folding how;
    if (!read_folding(call, &how))
        return NULL;
    how.dtype = TD_DTYPE(result);
    struct td_tensor *truths = expr_cast(call->ev, call->tensor, TD_DTYPE(TD_TYPE_BOOL));
    return finish(call, expr_fold(call->ev, truths, how), how.axes, KEEPDIMS);
}

static struct td_tensor *run_any_or_all(struct expr_call *call)
{
    return fold_truths(call, TD_TYPE_BOOL);
}

static struct td_tensor *run_count_nonzero(struct expr_call *call)
{
    return fold_truths(call, TD_INT64);
}

static struct td_tensor *fold(struct expr_eval *ev, struct td_tensor *tensor, enum expr_fold_kind kind, expr_axes axes)
{
    return tensor ? expr_fold(ev, tensor, (struct expr_folding){ kind, axes, tensor->dtype }) : NULL;
}

static struct td_tensor *run_ptp(struct expr_call *call)
{
    struct expr_folding how;
    struct td_tensor *high = read_folding(call, &how) ? fold(call->ev, call->tensor, FOLD_MAX, how.axes) : NULL;
    struct td_tensor *low = high ? fold(call->ev, call->tensor, FOLD_MIN, how.axes) : NULL;
    return finish(call, expr_binary(call->ev, "subtract", high, low), how.axes, KEEPDIMS);
}

/* In float64, whatever the dtype. */
static struct td_tensor *magnitudes(struct expr_eval *ev, struct td_tensor *tensor)
{
    if (tensor && tensor->dtype->kind == TD_COMPLEX)
        return expr_unary(ev, "abs", expr_cast(ev, tensor, TD_DTYPE(TD_COMPLEX128)));
    struct expr_mapping mapping = { expr_find_operation("abs")->loops[EXPR_REAL], EXPR_REAL, TD_DTYPE(TD_FLOAT64), 1 };
    mapping.operands[0] = tensor;
    return expr_map(ev, mapping);
}

/* Two passes: the mean, which `mean` describes, then the distances from it. */
static struct td_tensor *sum_of_squared_distances(struct expr_eval *ev, struct td_tensor *x, struct expr_folding mean)
{
    if (!mean.dtype->part && !mean.skip_nan)
        return expr_fold(ev, x, (struct expr_folding){ FOLD_SQUARED_DISTANCES, mean.axes, mean.dtype });
    struct td_tensor *distances = expr_binary(ev, "subtract", x, expr_fold(ev, x, mean));
    struct td_tensor *squares = expr_unary(ev, "square", mean.dtype->part ? magnitudes(ev, distances) : distances);
    if (squares && mean.skip_nan)
        squares = expr_where(ev, expr_binary(ev, "equal", x, x), expr_strong(squares), expr_strong(expr_real(ev, 0)));
    return fold(ev, squares, FOLD_SUM, mean.axes);
}

static struct td_tensor *variance(struct expr_call *call, bool root)
{
    struct expr_eval *ev = call->ev;
    const struct td_dtype *dtype = expr_mean_dtype(call->tensor->dtype);
    struct expr_folding how;
    double ddof = 0;
    if (!read_folding(call, &how) || (expr_given(call, DDOF) && !expr_as_real(ev, call->args[DDOF], "ddof", &ddof)))
        return NULL;
    struct td_tensor *x = typed_input(call, DTYPE, &dtype);
    if (!x)
        return NULL;
    how.dtype = expr_promote(x->dtype, TD_DTYPE(TD_FLOAT64));
    struct td_tensor *sum = sum_of_squared_distances(ev, x, how), *zero = expr_real(ev, 0);
    struct td_tensor *count = expr_real(ev, (double)expr_length_along(&x->shape, how.axes));
    if (sum && how.skip_nan)
        count = expr_fold(ev, expr_binary(ev, "equal", x, x),
                          (struct expr_folding){ FOLD_SUM, how.axes, TD_DTYPE(TD_FLOAT64) });
    struct td_tensor *freedom =
        expr_binary(ev, "maximum", expr_binary(ev, "subtract", count, expr_real(ev, ddof)), zero);
    if (how.skip_nan)
        freedom = expr_where(ev, freedom, expr_strong(freedom), expr_strong(expr_real(ev, NAN)));
    struct td_tensor *result = expr_binary(ev, "divide", sum, freedom);
    result = expr_cast(ev, root ? expr_unary(ev, "sqrt", result) : result, expr_real_dtype(dtype));
    return finish(call, result, how.axes, KEEPDIMS);
}

static struct td_tensor *run_var(struct expr_call *call)
{
    return variance(call, false);
}

static struct td_tensor *run_std(struct expr_call *call)
{
    return variance(call, true);
}

static struct td_tensor *euclidean_norm(struct expr_eval *ev, struct td_tensor *x, expr_axes axes)
{
    struct expr_folding how = { FOLD_SQUARES, axes, TD_DTYPE(TD_FLOAT64) };
    return expr_unary(ev, "sqrt", expr_fold(ev, x->dtype->part ? magnitudes(ev, x) : x, how));
}

static struct td_tensor *vector_norm(struct expr_eval *ev, struct td_tensor *sizes, double order, expr_axes axes)
{
    if (isinf(order))
        return fold(ev, sizes, order > 0 ? FOLD_MAX : FOLD_MIN, axes);
    if (order == 0)
        return expr_fold(ev, expr_cast(ev, sizes, TD_DTYPE(TD_TYPE_BOOL)),
                         (struct expr_folding){ FOLD_SUM, axes, TD_DTYPE(TD_FLOAT64) });
    struct td_tensor *sum = fold(ev, expr_binary(ev, "power", sizes, expr_real(ev, order)), FOLD_SUM, axes);
    return expr_binary(ev, "power", sum, expr_real(ev, 1 / order));
}

/* The largest or least sum of a column (order 1) or of a row (order inf). `axes` are the rows' and the columns'. */
static struct td_tensor *matrix_norm(struct expr_eval *ev, struct td_tensor *sizes, double order, const size_t *axes)
{
    if (fabs(order) != 1 && !isinf(order))
        return td_fail_null(ev->err, "the ord of a matrix norm must be 'fro', 1, -1, np.inf or -np.inf");
    bool rows = isinf(order);
    struct td_tensor *sums = fold(ev, sizes, FOLD_SUM, 1ULL << axes[rows]);
    return fold(ev, sums, order > 0 ? FOLD_MAX : FOLD_MIN, 1ULL << axes[!rows]);
}

static struct td_tensor *run_norm(struct expr_call *call)
{
    enum { ORD = 1, NORM_AXIS, NORM_KEEPDIMS };
    struct expr_eval *ev = call->ev;
    size_t rank = call->tensor->shape.rank, list[TD_MAX_RANK] = { 0, 1 }, count = rank;
    bool euclidean = !expr_given(call, ORD) || td_equal(call->args[ORD].text, "fro");
    expr_axes axes;
    double order = 2;
    if (!expr_as_axes(ev, call->args[NORM_AXIS], rank, &axes) ||
        (expr_given(call, NORM_AXIS) && !expr_as_axis_list(ev, call->args[NORM_AXIS], rank, list, &count)) ||
        (!euclidean && !expr_as_real(ev, call->args[ORD], "ord", &order)))
        return NULL;
    if (!euclidean && count != 1 && count != 2)
        return td_fail_null(ev->err, "a norm with ord needs one or two axes, not %zu", count);
    struct td_tensor *norm = euclidean    ? euclidean_norm(ev, call->tensor, axes)
                             : count == 1 ? vector_norm(ev, magnitudes(ev, call->tensor), order, axes)
                                          : matrix_norm(ev, magnitudes(ev, call->tensor), order, list);
    return finish(call, expr_cast(ev, norm, expr_real_dtype(expr_mean_dtype(call->tensor->dtype))), axes,
                  NORM_KEEPDIMS);
}

/* Combines elements [first, end) of a held tensor with their predecessors in lines of `length`. */
static void accumulate(const struct td_tensor *held, uint64_t first, uint64_t end, uint64_t length, bool product)
{
    uint64_t *u = expr_elements(held);
    double *r = expr_elements(held);
    double complex *c = expr_elements(held);
    enum expr_domain domain = expr_domain_of(held->dtype);
    for (uint64_t i = first, place = first % length; i < end; i++, place = place + 1 < length ? place + 1 : 0) {
        if (!place)
            continue;
        if (domain == EXPR_COMPLEX)
            c[i] = product ? expr_complex_product(c[i - 1], c[i]) : c[i - 1] + c[i];
        else if (domain == EXPR_REAL)
            r[i] = product ? r[i - 1] * r[i] : r[i - 1] + r[i];
        else
            u[i] = product ? u[i - 1] * u[i] : u[i - 1] + u[i];
    }
}

static struct td_tensor *run_cumulative(struct expr_call *call)
{
    enum { CUMULATIVE_DTYPE = 2, BETWEEN_POLLS = 1 << 16 };
    struct expr_eval *ev = call->ev;
    const struct td_dtype *dtype = expr_sum_dtype(call->tensor->dtype);
    bool product = call->function->variant == FOLD_PRODUCT;
    struct td_tensor *x = typed_input(call, CUMULATIVE_DTYPE, &dtype);
    size_t axis = 0;
    if (!expr_given(call, AXIS))
        x = expr_flatten(ev, x);
    else if (x && !expr_as_axis(ev, call->args[AXIS], x->shape.rank, &axis))
        return NULL;
    if (call->function->flags & EXPR_SKIPS_NAN)
        x = expr_where(ev, expr_unary(ev, "isnan", x), expr_strong(expr_bool(ev, product)), expr_strong(x));
    if (!x)
        return NULL;
    size_t last = x->shape.rank - 1;
    struct td_tensor *held = expr_copy(ev, expr_move_axis(ev, expr_cast(ev, x, expr_widest(dtype)), axis, last));
    for (uint64_t first = 0; held && first < held->count; first += BETWEEN_POLLS) {
        if (!td_job_poll(ev->err))
            return NULL;
        accumulate(held, first, TD_MIN(first + BETWEEN_POLLS, held->count), held->shape.dims[last], product);
    }
    return expr_cast(ev, expr_move_axis(ev, held, last, axis), dtype);
}

/* Held, because each level of lazy differences would read the level below twice. */
static struct td_tensor *run_diff(struct expr_call *call)
{
    struct expr_eval *ev = call->ev;
    struct td_tensor *x = call->tensor;
    size_t axis, mark = ev->tensors.count;
    int64_t times = 1;
    if ((expr_given(call, 1) && !expr_as_integer(ev, call->args[1], "n", &times)) ||
        !expr_axis_argument(call, 2, -1, x->shape.rank, &axis))
        return NULL;
    if (times < 0)
        return td_fail_null(ev->err, "n cannot be negative");
    struct td_subscript later = { TD_RANGE, .has_start = true, .start = 1, .step = 1 };
    struct td_subscript earlier = { TD_RANGE, .has_stop = true, .stop = -1, .step = 1 };
    for (; x && times && x->count; times--) {
        x = expr_copy(ev,
                      expr_binary(ev, x->dtype->kind == TD_BOOL ? "not_equal" : "subtract",
                                  expr_subscript_axis(ev, x, axis, later), expr_subscript_axis(ev, x, axis, earlier)));
        expr_drop_since(ev, mark, x);
    }
    later.start = times; /* what is left to do when there are no elements */
    return expr_subscript_axis(ev, x, axis, later);
}

#define WITH_NAN_FORM(name, parameters, run, kind) \
    { name, parameters, run, kind }, \
    { \
        "nan" name, parameters, run, kind, EXPR_SKIPS_NAN \
    }

const struct expr_function expr_reductions[] = {
    WITH_NAN_FORM("sum", TYPED, run_fold, FOLD_SUM),
    WITH_NAN_FORM("prod", TYPED, run_fold, FOLD_PRODUCT),
    WITH_NAN_FORM("mean", TYPED, run_fold, FOLD_MEAN),
    WITH_NAN_FORM("min", PLAIN, run_fold, FOLD_MIN),
    WITH_NAN_FORM("max", PLAIN, run_fold, FOLD_MAX),
    WITH_NAN_FORM("argmin", PLAIN, run_fold, FOLD_ARGMIN),
    WITH_NAN_FORM("argmax", PLAIN, run_fold, FOLD_ARGMAX),
    WITH_NAN_FORM("var", TYPED " ddof?", run_var, FOLD_MEAN),
    WITH_NAN_FORM("std", TYPED " ddof?", run_std, FOLD_MEAN),
    WITH_NAN_FORM("cumsum", "a axis? dtype?", run_cumulative, FOLD_SUM),
    WITH_NAN_FORM("cumprod", "a axis? dtype?", run_cumulative, FOLD_PRODUCT),
    { "any", PLAIN, run_any_or_all, FOLD_SUM },
    { "all", PLAIN, run_any_or_all, FOLD_PRODUCT },
    { "count_nonzero", PLAIN, run_count_nonzero, FOLD_SUM },
    { "ptp", PLAIN, run_ptp },
    { "linalg.norm", "x ord? axis? keepdims?", run_norm },
    { "diff", "a n? axis?", run_diff },
    { NULL },
};
