/* What needs the values in order: sort, argsort, unique and the quantiles. NaN comes last. */
#include "core/base/bisect.h"
#include "core/expr/functions.h"
#include "core/expr/radix.h"

#include <math.h>

#define SIGN_BIT (1ULL << 63)
enum { BETWEEN_POLLS = 1 << 16 };

static bool keep_going(uint64_t step, struct td_error *err)
{
    return (step + 1) % BETWEEN_POLLS || td_job_poll(err);
}

static double real_of(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Keys compare as unsigned integers the way their values do. */
static uint64_t key_of(uint64_t bits, enum expr_domain domain)
{
    if (domain != EXPR_REAL)
        return domain == EXPR_SIGNED ? bits ^ SIGN_BIT : bits;
    return isnan(real_of(bits)) ? UINT64_MAX : bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

static uint64_t bits_of(uint64_t key, enum expr_domain domain)
{
    return domain == EXPR_UNSIGNED ? key : domain == EXPR_SIGNED || key & SIGN_BIT ? key ^ SIGN_BIT : ~key;
}

struct lines {
    uint64_t *words;
    uint64_t length;
    size_t width; /* 2 if each value is followed by its place in the line */
    enum expr_domain domain;
};

static bool sort_line(void *context, size_t number, struct td_error *err)
{
    const struct lines *lines = context;
    uint64_t *line = lines->words + number * lines->length * lines->width;
    bool placed = lines->width == 2;
    for (uint64_t i = 0; i < lines->length; i++) {
        uint64_t *record = line + i * lines->width;
        bool tied_zero = placed && lines->domain == EXPR_REAL && *record == SIGN_BIT;
        *record = key_of(tied_zero ? 0 : *record, lines->domain);
        if (placed)
            record[1] = i;
        if (!keep_going(i, err))
            return false;
    }
    if (!expr_radix_sort(line, lines->length, lines->width, err))
        return false;
    for (uint64_t i = 0; !placed && i < lines->length; i++) {
        line[i] = bits_of(line[i], lines->domain);
        if (!keep_going(i, err))
            return false;
    }
    return true;
}

static struct td_tensor *each_twice(struct expr_eval *ev, struct td_tensor *tensor)
{
    if (tensor->shape.rank == TD_MAX_RANK)
        return td_fail_null(ev->err, "more than %d axes", TD_MAX_RANK);
    struct td_tensor *singles = expr_add_axes(ev, tensor, 1ULL << tensor->shape.rank);
    struct td_shape pairs = singles->shape;
    pairs.dims[pairs.rank - 1] = 2;
    return expr_keep(ev, td_tensor_broadcast(singles, &pairs));
}

/* A held copy in the widest dtype, in which each run of `length` elements is sorted. With `places` it has a last axis
 * of two more, whose second elements say where each value was. */
static struct td_tensor *sorted_copy(struct expr_eval *ev, struct td_tensor *tensor, uint64_t length, bool places)
{
    struct td_tensor *wide = expr_ordered(ev, tensor) ? expr_cast(ev, tensor, expr_widest(tensor->dtype)) : NULL;
    struct td_tensor *held = expr_copy(ev, wide && places ? each_twice(ev, wide) : wide);
    if (!held || !held->count)
        return held;
    struct lines lines = { expr_elements(held), length, places ? 2 : 1, expr_domain_of(held->dtype) };
    return td_parallel(tensor->count / length, sort_line, &lines, ev->err) ? held : NULL;
}

enum { VALUES, PLACES };

static struct td_tensor *run_sort(struct expr_call *call)
{
    struct expr_eval *ev = call->ev;
    bool places = call->function->variant == PLACES;
    struct td_tensor *x = expr_given_none(call, 1) ? expr_flatten(ev, call->tensor) : call->tensor;
    size_t axis, last = x->shape.rank - 1;
    if (!expr_axis_argument(call, 1, -1, x->shape.rank, &axis))
        return NULL;
    struct td_tensor *sorted = sorted_copy(ev, expr_move_axis(ev, x, axis, last), x->shape.dims[axis], places);
    if (sorted && places) {
        sorted = expr_subscript_axis(ev, sorted, last + 1, (struct td_subscript){ .kind = TD_AT, .start = 1 });
        sorted->dtype = TD_DTYPE(TD_INT64);
    }
    return expr_cast(ev, expr_move_axis(ev, sorted, last, axis), places ? TD_DTYPE(TD_INT64) : x->dtype);
}

static struct td_tensor *run_unique(struct expr_call *call)
{
    struct expr_eval *ev = call->ev;
    struct td_tensor *sorted = sorted_copy(ev, expr_flatten(ev, call->tensor), call->tensor->count, false);
    if (!sorted)
        return NULL;
    uint64_t *words = expr_elements(sorted), kept = 0;
    bool real = sorted->dtype->kind == TD_FLOAT;
    for (uint64_t i = 0; i < sorted->count; i++) {
        if (!kept || !(words[i] == words[kept - 1] || (real && real_of(words[i]) == real_of(words[kept - 1]))))
            words[kept++] = words[i];
        if (!keep_going(i, ev->err))
            return NULL;
    }
    struct td_subscript distinct = { TD_RANGE, .has_stop = true, .stop = (int64_t)kept, .step = 1 };
    return expr_copy(ev, expr_cast(ev, expr_subscript_axis(ev, sorted, 0, distinct), call->tensor->dtype));
}

static double quantile_of(const double *sorted, uint64_t length, double share, bool skip_nan)
{
    uint64_t count = TD_BISECT(i, 0, length, !isnan(sorted[i]));
    if (!count || (count < length && !skip_nan))
        return NAN;
    double place = share * (double)(count - 1), past = place - floor(place);
    const double *below = sorted + (uint64_t)place;
    return past == 0 || below[0] == below[1] ? *below : below[0] * (1 - past) + below[1] * past;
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
    uint64_t length = expr_length_along(given, axes), lines = expr_length_along(given, ~axes);
    struct td_tensor *reals = expr_cast(ev, expr_ordered(ev, call->tensor), TD_DTYPE(TD_FLOAT64));
    struct td_tensor *result = reals ? expr_hold(ev, reals->dtype, &shape) : NULL;
    struct td_tensor *sorted = result ? sorted_copy(ev, expr_group_axes(ev, reals, axes, false), length, false) : NULL;
    if (!sorted)
        return NULL;
    const double *values = expr_elements(sorted), *wanted = expr_elements(shares);
    double *out = expr_elements(result);
    for (uint64_t i = 0; i < result->count; i++) {
        out[i] =
            quantile_of(values + i % lines * length, length, wanted[i / lines], call->function->flags & EXPR_SKIPS_NAN);
        if (!keep_going(i, ev->err))
            return NULL;
    }
    return result;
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

const struct expr_function expr_sorting_functions[] = {
    { "sort", "a axis?", run_sort, VALUES },
    { "argsort", "a axis?", run_sort, PLACES },
    { "unique", "ar", run_unique },
    { "median", "a axis? * keepdims?", run_median },
    { "nanmedian", "a axis? * keepdims?", run_median, 0, EXPR_SKIPS_NAN },
    { "quantile", "a q axis? * keepdims?", run_quantile, 1 },
    { "nanquantile", "a q axis? * keepdims?", run_quantile, 1, EXPR_SKIPS_NAN },
    { "percentile", "a q axis? * keepdims?", run_quantile, 100 },
    { "nanpercentile", "a q axis? * keepdims?", run_quantile, 100, EXPR_SKIPS_NAN },
    { NULL },
};
