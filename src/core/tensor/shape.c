#include "core/tensor/shape.h"

#include "core/tensor/dtype.h"

#include <inttypes.h>

bool td_shape_count(const struct td_shape *shape, uint64_t *count)
{
    uint64_t nonzero = 1;
    bool empty = false;
    for (size_t axis = 0; axis < shape->rank; axis++) {
        empty |= !shape->dims[axis];
        if (__builtin_mul_overflow(nonzero, TD_MAX(shape->dims[axis], 1), &nonzero))
            return false;
    }
    *count = empty ? 0 : nonzero;
    return nonzero <= INT64_MAX / TD_LARGEST_ELEMENT / 8;
}

bool td_shape_equal(const struct td_shape *a, const struct td_shape *b)
{
    return a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) == 0;
}

void td_shape_print(struct td_buffer *out, const uint64_t *dims, size_t rank)
{
    td_buffer_putc(out, '(');
    for (size_t axis = 0; axis < rank; axis++)
        td_buffer_printf(out, "%s%" PRIu64, axis ? ", " : "", dims[axis]);
    td_buffer_puts(out, rank == 1 ? ",)" : ")");
}

bool td_shape_broadcast(const struct td_shape *a, const struct td_shape *b, struct td_shape *out)
{
    struct td_shape result = { .rank = TD_MAX(a->rank, b->rank) };
    for (size_t back = 1; back <= result.rank; back++) {
        uint64_t left = back <= a->rank ? a->dims[a->rank - back] : 1;
        uint64_t right = back <= b->rank ? b->dims[b->rank - back] : 1;
        if (left != right && left != 1 && right != 1)
            return false;
        result.dims[result.rank - back] = left == 1 ? right : left;
    }
    uint64_t count;
    *out = result;
    return td_shape_count(out, &count);
}

void td_shape_unravel(const struct td_shape *shape, uint64_t flat, uint64_t *index)
{
    for (size_t axis = shape->rank; axis--;) {
        uint64_t length = TD_MAX(shape->dims[axis], 1);
        index[axis] = flat % length;
        flat /= length;
    }
}

uint64_t td_shape_ravel(const struct td_shape *shape, const uint64_t *index)
{
    uint64_t flat = 0;
    for (size_t axis = 0; axis < shape->rank; axis++)
        flat = flat * shape->dims[axis] + index[axis];
    return flat;
}

void td_shape_steps(const struct td_shape *shape, uint64_t *steps)
{
    uint64_t step = 1;
    for (size_t axis = shape->rank; axis--; step *= shape->dims[axis])
        steps[axis] = step;
}

uint64_t td_shape_first_box(const struct td_shape *shape, uint64_t first, uint64_t count, struct td_index_box *box)
{
    uint64_t taken = 1;
    bool whole = true; /* the box spans all later axes */
    td_shape_unravel(shape, first, box->corner);
    for (size_t axis = shape->rank; axis--;) {
        box->lengths[axis] = whole ? TD_MIN(shape->dims[axis] - box->corner[axis], count / taken) : 1;
        whole = whole && box->lengths[axis] == shape->dims[axis];
        taken *= box->lengths[axis];
    }
    return taken;
}
