/* Medians, quantiles and percentiles. Short lines are sorted, a batch at a time; long ones are searched in passes. */
#include "core/base/bisect.h"
#include "core/expr/functions.h"
#include "core/expr/selection.h"

enum { BATCH_BYTES = 24 << 20, QUICKER_TO_SELECT = 1 << 16 /* elements */ };

struct quantiles {
    const double *shares;
    uint64_t share_count, lines, length;
    bool skip_nan;
    double *out; /* for each share, one value a line */
};

/* `count` values of a line are not NaN. */
static bool is_defined(const struct quantiles *q, uint64_t count)
{
    return count && (count == q->length || q->skip_nan);
}

/* The two ranks between which a quantile lies. Returns how far it is past the first. */
static double ranks_around(double share, uint64_t count, uint64_t ranks[2])
{
    double place = share * (double)(count - 1), past = place - floor(place);
    ranks[0] = TD_MIN((uint64_t)place, count - 1);
    ranks[1] = ranks[0] + (past > 0);
    return past;
}

static double between(double below, double above, double past)
{
    return below == above ? below : below * (1 - past) + above * past;
}

static bool sort_lines(struct expr_eval *ev, const struct quantiles *q, struct td_tensor *batch, uint64_t first_line)
{
    struct td_tensor *sorted = expr_sorted_copy(ev, expr_cast(ev, batch, TD_DTYPE(TD_FLOAT64)), q->length, false);
    for (uint64_t line = 0; sorted && line < batch->count / q->length; line++) {
        const double *values = (const double *)expr_elements(sorted) + line * q->length;
        uint64_t count = TD_BISECT(i, 0, q->length, !isnan(values[i])), ranks[2];
        for (uint64_t i = 0; i < q->share_count && is_defined(q, count); i++) {
            double past = ranks_around(q->shares[i], count, ranks);
            q->out[i * q->lines + first_line + line] = between(values[ranks[0]], values[ranks[1]], past);
        }
    }
    return sorted;
}

static bool select_in_line(const struct quantiles *q, const struct td_tensor *tensor, uint64_t line,
                           struct td_error *err)
{
    struct expr_selection selection;
    bool ok = expr_selection_begin(&selection, tensor, err);
    size_t wanted = ok && is_defined(q, selection.count) ? q->share_count : 0;
    uint64_t *ranks = td_calloc(2 * wanted, sizeof *ranks);
    double *values = td_calloc(2 * wanted, sizeof *values);
    for (size_t i = 0; i < wanted; i++)
        ranks_around(q->shares[i], selection.count, ranks + 2 * i);
    ok = ok && expr_select(&selection, ranks, 2 * wanted, values, err);
    for (size_t i = 0; i < wanted; i++)
        q->out[i * q->lines + line] =
            between(values[2 * i], values[2 * i + 1], ranks_around(q->shares[i], selection.count, ranks));
    free(ranks);
    free(values);
    expr_selection_end(&selection);
    return ok;
}

/* The lines of `grouped` lie along its last axes. */
static bool fill_quantiles(struct expr_eval *ev, const struct quantiles *q, struct td_tensor *grouped)
{
    uint64_t room = TD_MIN(BATCH_BYTES, ev->env->memory_limit / 2) / sizeof(double);
    bool sorting = q->length <= room && (q->lines > 1 || q->length < QUICKER_TO_SELECT);
    uint64_t most = sorting ? room / q->length * q->length : q->length;
    size_t mark = ev->tensors.count;
    for (uint64_t done = 0, taken; done < grouped->count; done += taken) {
        struct td_index_box box;
        taken = td_shape_first_box(&grouped->shape, done, TD_MIN(most, grouped->count - done), &box);
        struct td_tensor *batch = expr_keep(ev, td_tensor_crop(grouped, &box));
        if (!(sorting ? sort_lines(ev, q, batch, done / q->length)
                      : select_in_line(q, batch, done / q->length, ev->err)))
            return false;
        expr_drop_since(ev, mark, NULL);
    }
    return true;
}

/* `shares` are in [0, 1]. Their axes come first in the result. */
static struct td_tensor *quantiles(struct expr_call *call, struct td_tensor *shares, size_t axis_at)
{
    struct expr_eval *ev = call->ev;
    const struct td_shape *given = &call->tensor->shape;
    struct td_shape shape = shares->shape;
    expr_axes axes;
    bool keepdims;
    if (!expr_as_axes(ev, call->args[axis_at], given->rank, &axes) || !expr_flag(call, axis_at + 1, &keepdims))
        return NULL;
    if (shape.rank + given->rank > TD_MAX_RANK)
        return td_fail_null(ev->err, "more than %d axes", TD_MAX_RANK);
    for (size_t axis = 0; axis < given->rank; axis++)
        if (keepdims || !expr_has_axis(axes, axis))
            shape.dims[shape.rank++] = expr_has_axis(axes, axis) ? 1 : given->dims[axis];
    struct td_tensor *result = expr_ordered(ev, call->tensor) ? expr_hold(ev, TD_DTYPE(TD_FLOAT64), &shape) : NULL;
    if (!result || !result->count)
        return result;
    struct quantiles q = { expr_elements(shares),
                           shares->count,
                           expr_length_along(given, ~axes),
                           expr_length_along(given, axes),
                           call->function->flags & EXPR_SKIPS_NAN,
                           expr_elements(result) };
    for (uint64_t i = 0; i < result->count; i++)
        q.out[i] = NAN;
    return !q.length || fill_quantiles(ev, &q, expr_group_axes(ev, call->tensor, axes, false)) ? result : NULL;
}

static struct td_tensor *run_median(struct expr_call *call)
{
    return expr_cast(call->ev, quantiles(call, expr_real(call->ev, 0.5), 1), expr_mean_dtype(call->tensor->dtype));
}

static struct td_tensor *run_quantile(struct expr_call *call)
{
    struct expr_eval *ev = call->ev;
    int whole = call->function->variant;
    struct td_tensor *q = expr_ordered(ev, expr_as_tensor(ev, call->args[1]));
    struct td_tensor *shares = expr_copy(ev, expr_binary(ev, "divide", q, expr_real(ev, whole)));
    if (!shares)
        return NULL;
    const double *values = expr_elements(shares);
    for (uint64_t i = 0; i < shares->count; i++)
        if (!(values[i] >= 0 && values[i] <= 1))
            return td_fail_null(ev->err, "q must be between 0 and %d, not %g", whole, values[i] * whole);
    const struct td_dtype *dtype = expr_mean_dtype(call->tensor->dtype);
    return expr_cast(ev, quantiles(call, shares, 2), call->args[1].weak ? dtype : expr_promote(dtype, q->dtype));
}

const struct expr_function expr_quantile_functions[] = {
    { "median", "a axis? * keepdims?", run_median },
    { "nanmedian", "a axis? * keepdims?", run_median, 0, EXPR_SKIPS_NAN },
    { "quantile", "a q axis? * keepdims?", run_quantile, 1 },
    { "nanquantile", "a q axis? * keepdims?", run_quantile, 1, EXPR_SKIPS_NAN },
    { "percentile", "a q axis? * keepdims?", run_quantile, 100 },
    { "nanpercentile", "a q axis? * keepdims?", run_quantile, 100, EXPR_SKIPS_NAN },
    { NULL },
};
