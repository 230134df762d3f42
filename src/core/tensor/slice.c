#include "core/tensor/slice.h"

#include "core/base/text.h"

#include <inttypes.h>

enum { MOST_SUBSCRIPTS = 2 * TD_MAX_RANK };

static int64_t clamp_bound(int64_t bound, int64_t length, int64_t step)
{
    bound += bound < 0 ? length : 0;
    return step > 0 ? TD_MAX(0, TD_MIN(bound, length)) : TD_MAX(-1, TD_MIN(bound, length - 1));
}

static bool add_axis(struct td_tensor *view, uint64_t length, int64_t stride, struct td_error *err)
{
    if (view->shape.rank == TD_MAX_RANK)
        return td_fail(err, "more than %d axes", TD_MAX_RANK);
    view->strides[view->shape.rank] = stride;
    view->shape.dims[view->shape.rank++] = length;
    view->count *= length;
    return true;
}

static bool apply(struct td_tensor *view, const struct td_tensor *tensor, size_t axis, struct td_subscript subscript,
                  struct td_error *err)
{
    int64_t length = (int64_t)tensor->shape.dims[axis], stride = tensor->strides[axis];
    if (subscript.kind == TD_AT) {
        if (subscript.start < -length || subscript.start >= length)
            return td_fail(err, "index %" PRId64 " is outside axis %zu, whose size is %" PRId64, subscript.start, axis,
                           length);
        view->offset += (subscript.start + (subscript.start < 0 ? length : 0)) * stride;
        return true;
    }
    if (!subscript.step)
        return td_fail(err, "a slice's step cannot be zero");
    int64_t step = TD_MAX(-length - 1, TD_MIN(subscript.step, length + 1));
    int64_t start = subscript.has_start ? clamp_bound(subscript.start, length, step) : step > 0 ? 0 : length - 1;
    int64_t stop = subscript.has_stop ? clamp_bound(subscript.stop, length, step) : step > 0 ? length : -1;
    int64_t distance = step > 0 ? stop - start : start - stop;
    int64_t count = distance > 0 ? (distance - 1) / llabs(step) + 1 : 0;
    view->offset += count ? start * stride : 0;
    return add_axis(view, count, count > 1 ? stride * step : stride, err);
}

struct td_tensor *td_tensor_subscript(const struct td_tensor *tensor, const struct td_subscript *subscripts,
                                      size_t count, struct td_error *err)
{
    static const struct td_subscript whole = { .kind = TD_RANGE, .step = 1 };
    size_t used = 0, ellipses = 0, axis = 0, rank = tensor->shape.rank;
    for (size_t i = 0; i < count; i++) {
        used += subscripts[i].kind == TD_AT || subscripts[i].kind == TD_RANGE;
        ellipses += subscripts[i].kind == TD_ELLIPSIS;
    }
    if (ellipses > 1)
        return td_fail_null(err, "an index can have only one ...");
    if (used > rank)
        return td_fail_null(err, "%zu indices for a tensor of rank %zu", used, rank);
    struct td_tensor *view = td_tensor_view(tensor);
    view->shape.rank = 0;
    view->count = 1;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        if (subscripts[i].kind == TD_NEW_AXIS)
            ok = add_axis(view, 1, 0, err);
        else if (subscripts[i].kind != TD_ELLIPSIS)
            ok = apply(view, tensor, axis++, subscripts[i], err);
        for (size_t skipped = 0; ok && subscripts[i].kind == TD_ELLIPSIS && skipped < rank - used; skipped++)
            ok = apply(view, tensor, axis++, whole, err);
    }
    while (ok && axis < rank)
        ok = apply(view, tensor, axis++, whole, err);
    if (ok)
        return view;
    td_tensor_unref(view);
    return NULL;
}

static bool take_integer(const char **at, int64_t *out)
{
    char *end;
    int64_t value = strtoll(*at, &end, 10);
    if (end == *at)
        return false;
    *at = end;
    *out = value;
    return true;
}

static bool take_subscript(const char **at, struct td_subscript *out)
{
    *out = (struct td_subscript){ .kind = TD_AT, .step = 1 };
    if (td_take_token(at, "...")) {
        out->kind = TD_ELLIPSIS;
        return true;
    }
    bool none = td_take_token(at, "None") || td_take_token(at, "np.newaxis");
    out->has_start = !none && take_integer(at, &out->start);
    if (!td_take_token(at, ":")) {
        out->kind = none ? TD_NEW_AXIS : TD_AT;
        return none || out->has_start;
    }
    out->kind = TD_RANGE;
    out->has_stop = !td_take_token(at, "None") && take_integer(at, &out->stop);
    if (td_take_token(at, ":") && !td_take_token(at, "None"))
        take_integer(at, &out->step);
    return true;
}

static bool parse_subscripts(const char *at, struct td_subscript *subscripts, size_t *count)
{
    bool bracketed = td_take_token(&at, "["), more = true;
    for (*count = 0; more && *count < MOST_SUBSCRIPTS && !strchr("]", *td_skip_blanks(at));
         more = td_take_token(&at, ","))
        if (!take_subscript(&at, &subscripts[(*count)++]))
            return false;
    return td_take_token(&at, "]") == bracketed && !*td_skip_blanks(at);
}

struct td_tensor *td_tensor_slice(const struct td_tensor *tensor, const char *text, struct td_error *err)
{
    struct td_subscript subscripts[MOST_SUBSCRIPTS];
    size_t count;
    if (!parse_subscripts(text, subscripts, &count))
        return td_fail_null(err, "bad slice %s: expected something like [0, 2:8, ::-1]", text);
    struct td_tensor *view = td_tensor_subscript(tensor, subscripts, count, err);
    if (!view)
        td_error_prefix(err, "bad slice %s", text);
    return view;
}

bool td_check_index(const struct td_shape *shape, const int64_t *index, size_t rank, uint64_t *flat,
                    struct td_error *err)
{
    if (rank != shape->rank)
        return td_fail(err, "an index of rank %zu for a tensor of rank %zu", rank, shape->rank);
    *flat = 0;
    for (size_t axis = 0; axis < rank; axis++) {
        if (index[axis] < 0)
            return td_fail(err, "index %" PRId64 " on axis %zu is negative", index[axis], axis);
        if ((uint64_t)index[axis] >= shape->dims[axis])
            return td_fail(err, "index %" PRId64 " is outside axis %zu, whose size is %" PRIu64, index[axis], axis,
                           shape->dims[axis]);
        *flat = *flat * shape->dims[axis] + index[axis];
    }
    return true;
}

bool td_parse_index(const char *text, const struct td_shape *shape, uint64_t *flat, struct td_error *err)
{
    struct td_subscript subscripts[MOST_SUBSCRIPTS];
    int64_t index[MOST_SUBSCRIPTS] = { 0 };
    size_t rank;
    bool ok = parse_subscripts(text, subscripts, &rank);
    for (size_t axis = 0; ok && axis < rank; axis++) {
        ok = subscripts[axis].kind == TD_AT;
        index[axis] = subscripts[axis].start;
    }
    return ok ? td_check_index(shape, index, rank, flat, err)
              : td_fail(err, "bad index \"%s\": expected something like [2, 0]", text);
}
