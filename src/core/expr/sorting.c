/* What needs the values in order: sort, argsort and unique. NaN comes last. */
#include "core/expr/functions.h"
#include "core/expr/radix.h"
#include "core/expr/sort_keys.h"

#include <math.h>

enum { BETWEEN_POLLS = 1 << 16 };

static bool keep_going(uint64_t step, struct td_error *err)
{
    return (step + 1) % BETWEEN_POLLS || td_job_poll(err);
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
        bool tied_zero = placed && lines->domain == EXPR_REAL && *record == EXPR_SIGN_BIT;
        *record = expr_key_of(tied_zero ? 0 : *record, lines->domain);
        if (placed)
            record[1] = i;
        if (!keep_going(i, err))
            return false;
    }
    if (!expr_radix_sort(line, lines->length, lines->width, err))
        return false;
    for (uint64_t i = 0; !placed && i < lines->length; i++) {
        line[i] = expr_bits_of(line[i], lines->domain);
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

struct td_tensor *expr_sorted_copy(struct expr_eval *ev, struct td_tensor *tensor, uint64_t length, bool places)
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
    struct td_tensor *sorted = expr_sorted_copy(ev, expr_move_axis(ev, x, axis, last), x->shape.dims[axis], places);
    if (sorted && places) {
        sorted = expr_subscript_axis(ev, sorted, last + 1, (struct td_subscript){ .kind = TD_AT, .start = 1 });
        sorted->dtype = TD_DTYPE(TD_INT64);
    }
    return expr_cast(ev, expr_move_axis(ev, sorted, last, axis), places ? TD_DTYPE(TD_INT64) : x->dtype);
}

static struct td_tensor *run_unique(struct expr_call *call)
{
    struct expr_eval *ev = call->ev;
    struct td_tensor *sorted = expr_sorted_copy(ev, expr_flatten(ev, call->tensor), call->tensor->count, false);
    if (!sorted)
        return NULL;
    uint64_t *words = expr_elements(sorted), kept = 0;
    bool real = sorted->dtype->kind == TD_FLOAT;
    for (uint64_t i = 0; i < sorted->count; i++) {
        if (!kept || !(words[i] == words[kept - 1] ||
                       (real && td_double_from_bits(words[i]) == td_double_from_bits(words[kept - 1]))))
            words[kept++] = words[i];
        if (!keep_going(i, ev->err))
            return NULL;
    }
    struct td_subscript distinct = { TD_RANGE, .has_stop = true, .stop = (int64_t)kept, .step = 1 };
    return expr_copy(ev, expr_cast(ev, expr_subscript_axis(ev, sorted, 0, distinct), call->tensor->dtype));
}

const struct expr_function expr_sorting_functions[] = {
    { "sort", "a axis?", run_sort, VALUES },
    { "argsort", "a axis?", run_sort, PLACES },
    { "unique", "ar", run_unique },
    { NULL },
};
