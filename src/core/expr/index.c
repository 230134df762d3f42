/* x[...]. Slices give views. Masks and lists of integers pick rows, which are read when they are asked for. */
#include "core/expr/eval.h"

#include <inttypes.h>

enum { MOST_SUBSCRIPTS = 3 * TD_MAX_RANK, WINDOW_BYTES = 16 << 10, GAP_WORTH_READING = 128 /* elements */ };

/* Row i is the `width` elements of `from` that start at rows[i] * width. */
struct picked {
    struct td_source base;
    struct td_tensor *from, *held_rows;
    const int64_t *rows;
    uint64_t width;
};

static uint64_t origin_of(const struct picked *self, uint64_t element)
{
    return self->rows[element / self->width] * self->width + element % self->width;
}

/* Rows that lie close together and in order, as a mask's do, are fetched by one read. Takes at least one. */
static size_t count_neighbours(const struct picked *self, const int64_t *rows, size_t most)
{
    uint64_t room = WINDOW_BYTES / self->from->dtype->size / self->width;
    size_t count = 1;
    while (count < most && rows[count] >= rows[count - 1] && (uint64_t)(rows[count] - *rows) < room &&
           (rows[count] - rows[count - 1]) * self->width <= GAP_WORTH_READING)
        count++;
    return count;
}

static bool read_picked(struct td_source *source, uint64_t first, size_t count, void *out, struct td_error *err)
{
    const struct picked *self = (struct picked *)source;
    size_t size = self->from->dtype->size, row_bytes = self->width * size;
    char *window = td_malloc(WINDOW_BYTES);
    bool ok = true;
    for (size_t done = 0, taken; ok && done < count; done += taken) {
        uint64_t at = first + done, origin = origin_of(self, at);
        const int64_t *rows = self->rows + at / self->width;
        size_t together = at % self->width ? 1 : count_neighbours(self, rows, (count - done) / self->width);
        char *to = (char *)out + done * size;
        taken = TD_MIN(together * self->width - at % self->width, count - done);
        size_t span = together == 1 ? taken : (rows[together - 1] - *rows + 1) * self->width;
        ok = td_job_poll(err) && td_tensor_read(self->from, origin, span, together == 1 ? to : window, err);
        for (size_t i = 0; ok && together > 1 && i < together; i++)
            memcpy(to + i * row_bytes, window + (rows[i] - *rows) * row_bytes, row_bytes);
    }
    free(window);
    return ok;
}

static bool read_picked_string(struct td_source *source, uint64_t index, size_t limit, struct td_buffer *out,
                               struct td_error *err)
{
    const struct picked *self = (struct picked *)source;
    return td_tensor_string(self->from, origin_of(self, index), limit, out, err);
}

static void destroy_picked(struct td_source *source)
{
    td_tensor_unref(((struct picked *)source)->from);
    td_tensor_unref(((struct picked *)source)->held_rows);
}

/* `rows` is held, and counts through the first `axes` axes of `from`, whose place its own axes take. */
static struct td_tensor *pick_rows(struct expr_eval *ev, struct td_tensor *from, size_t axes, struct td_tensor *rows)
{
    struct td_shape shape = rows->shape;
    uint64_t count;
    if (shape.rank + from->shape.rank - axes > TD_MAX_RANK)
        return td_fail_null(ev->err, "more than %d axes", TD_MAX_RANK);
    for (size_t axis = axes; axis < from->shape.rank; axis++)
        shape.dims[shape.rank++] = from->shape.dims[axis];
    if (!td_shape_count(&shape, &count))
        return td_fail_null(ev->err, "the result would have too many elements");
    struct picked *self =
        TD_NEW(struct picked, .from = td_tensor_ref(from), .held_rows = td_tensor_ref(rows),
               .rows = expr_elements(rows), .width = expr_length_along(&from->shape, ~expr_first_axes(axes)));
    self->base.sequential = from->source->sequential;
    self->base.computed = true;
    self->base.read = read_picked;
    self->base.read_string = read_picked_string;
    self->base.destroy = destroy_picked;
    return expr_keep(ev, td_tensor_new(from->dtype, &shape, &self->base));
}

/* A mask or some integers in an index. */
struct picker {
    struct td_tensor *tensor;
    size_t subscript, axes; /* the first of the subscripts that stand in for it, and how many do */
};

struct index {
    struct td_subscript subscripts[MOST_SUBSCRIPTS];
    struct picker pickers[MOST_SUBSCRIPTS];
    size_t count, picker_count;
};

static bool is_plain_integer(struct expr_value item)
{
    return item.kind == VALUE_TENSOR && !item.tensor->shape.rank && item.tensor->dtype->kind != TD_BOOL;
}

static bool is_picker(struct expr_value item)
{
    return item.kind != VALUE_NONE && item.kind != VALUE_SUBSCRIPT && !is_plain_integer(item);
}

static bool add_subscript(struct expr_eval *ev, struct index *index, struct td_subscript subscript)
{
    if (index->count == MOST_SUBSCRIPTS)
        return td_fail(ev->err, "too many indices");
    index->subscripts[index->count++] = subscript;
    return true;
}

static bool add_picker(struct expr_eval *ev, struct index *index, struct expr_value item)
{
    struct td_tensor *tensor = expr_as_tensor(ev, item);
    if (tensor && expr_is_sequence(item) && !tensor->count)
        tensor = expr_cast(ev, tensor, TD_DTYPE(TD_INT64));
    if (!tensor)
        return false;
    if (tensor->dtype->kind > TD_SIGNED)
        return td_fail(ev->err, "an index must be integers or bools, not %s", tensor->dtype->name);
    /* A lone True or False is a mask over a new axis. */
    bool mask = tensor->dtype->kind == TD_BOOL, lone = mask && !tensor->shape.rank;
    struct picker picker = { lone ? expr_flatten(ev, tensor) : tensor, index->count };
    picker.axes = mask ? picker.tensor->shape.rank : 1;
    for (size_t i = 0; i < picker.axes; i++)
        if (!add_subscript(ev, index, (struct td_subscript){ lone ? TD_NEW_AXIS : TD_RANGE, .step = 1 }))
            return false;
    index->pickers[index->picker_count++] = picker;
    return true;
}

static bool read_index(struct expr_eval *ev, const struct expr_value *items, size_t count, struct index *index)
{
    bool picking = false; /* then plain integers pick too, which matters to where the picked axes go */
    for (size_t i = 0; i < count; i++)
        picking |= is_picker(items[i]);
    for (size_t i = 0; i < count; i++) {
        struct td_subscript subscript = items[i].subscript;
        if (items[i].kind == VALUE_NONE) {
            subscript.kind = TD_NEW_AXIS;
        } else if (items[i].kind != VALUE_SUBSCRIPT && picking) {
            if (!add_picker(ev, index, items[i]))
                return false;
            continue;
        } else if (items[i].kind != VALUE_SUBSCRIPT) {
            subscript.kind = TD_AT;
            if (!expr_as_integer(ev, items[i], "an index", &subscript.start))
                return false;
        }
        if (!add_subscript(ev, index, subscript))
            return false;
    }
    return true;
}

/* What one picker selects, held, as row-major positions within its axes of `view`. */
static struct td_tensor *positions_of(struct expr_eval *ev, struct picker picker, const struct td_tensor *view,
                                      size_t axis)
{
    if (picker.tensor->dtype->kind == TD_BOOL) {
        struct td_shape covered = { picker.axes };
        memcpy(covered.dims, view->shape.dims + axis, picker.axes * sizeof *covered.dims);
        if (!td_shape_equal(&covered, &picker.tensor->shape))
            return expr_shapes_clash(ev, &covered, &picker.tensor->shape, "differ, so the mask does not fit");
        return expr_nonzero_positions(ev, picker.tensor);
    }
    struct td_tensor *held = expr_copy(ev, expr_cast(ev, picker.tensor, TD_DTYPE(TD_INT64)));
    int64_t length = (int64_t)view->shape.dims[axis], least = picker.tensor->dtype->kind == TD_SIGNED ? -length : 0;
    for (uint64_t i = 0; held && i < held->count; i++) {
        int64_t *position = (int64_t *)expr_elements(held) + i;
        if (*position < least || *position >= length)
            return td_fail_null(ev->err, "index %" PRId64 " is outside an axis of size %" PRId64, *position, length);
        if (!td_job_poll(ev->err))
            return NULL;
        *position += *position < 0 ? length : 0;
    }
    return held;
}

/* While picking, each subscript makes one axis of the view, except that `...` makes all the rest. */
static size_t axis_of(const struct index *index, size_t subscript, size_t rank)
{
    for (size_t i = 0; i < subscript; i++)
        if (index->subscripts[i].kind == TD_ELLIPSIS)
            return rank - (index->count - subscript);
    return subscript;
}

static struct td_tensor *pick(struct expr_eval *ev, struct td_tensor *view, const struct index *index)
{
    struct td_tensor *rows = NULL;
    expr_axes picked = 0;
    size_t axes = 0, first = index->pickers->subscript;
    bool adjacent = true;
    for (size_t i = 0; i < index->picker_count; i++) {
        struct picker picker = index->pickers[i];
        size_t axis = axis_of(index, picker.subscript, view->shape.rank);
        expr_axes own = expr_first_axes(picker.axes) << axis;
        struct td_tensor *positions = positions_of(ev, picker, view, axis);
        if (positions && rows) {
            struct td_tensor *length = expr_integer(ev, (int64_t)expr_length_along(&view->shape, own));
            positions = expr_copy(ev, expr_binary(ev, "add", expr_binary(ev, "multiply", rows, length), positions));
        }
        if (!positions)
            return NULL;
        rows = positions;
        adjacent &= picker.subscript == first + axes;
        picked |= own;
        axes += picker.axes;
    }
    struct td_tensor *result = rows ? pick_rows(ev, expr_group_axes(ev, view, picked, true), axes, rows) : NULL;
    if (!result || !adjacent || !rows->shape.rank)
        return result;
    /* Pickers that stand together leave their axes where they stood. */
    size_t before = axis_of(index, first, view->shape.rank);
    return before ? expr_group_axes(ev, result, expr_first_axes(before) << rows->shape.rank, true) : result;
}

struct td_tensor *expr_index(struct expr_eval *ev, struct td_tensor *tensor, struct expr_value given)
{
    struct index *index = td_calloc(1, sizeof *index);
    bool several = given.kind == VALUE_TUPLE;
    struct td_tensor *result = NULL;
    if (tensor && read_index(ev, several ? given.items : &given, several ? given.count : 1, index))
        result = expr_keep(ev, td_tensor_subscript(tensor, index->subscripts, index->count, ev->err));
    if (result && index->picker_count)
        result = pick(ev, result, index);
    free(index);
    return result;
}
