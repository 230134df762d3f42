/* Reading a row-major range of a strided tensor.
 *
 * The range is split into boxes, and each box is read along the axis on which the source is densest. A transposed
 * matrix then costs a read per column of the box and not one per element. */
#include "core/base/job.h"
#include "core/tensor/tensor.h"

enum { SPAN_BYTES = 32 << 10, GAP_WORTH_READING = 1024 /* bytes */ };

struct axis {
    uint64_t length;
    int64_t stride;  /* in the source */
    size_t out_step; /* in the output */
};

struct gather {
    struct td_source *source;
    size_t size;
    struct td_error *err;
    uint8_t span[SPAN_BYTES];
};

/* Drops axes of length 1 and joins neighbours that step alike. Returns the rank, at least 1. */
static size_t simplify(const struct td_tensor *tensor, struct axis *axes)
{
    size_t rank = 0;
    for (size_t i = 0; i < tensor->shape.rank; i++) {
        struct axis axis = { tensor->shape.dims[i], tensor->strides[i], 0 };
        if (axis.length == 1)
            continue;
        if (rank && (uint64_t)axes[rank - 1].stride == (uint64_t)axis.stride * axis.length)
            axis.length *= axes[--rank].length;
        axes[rank++] = axis;
    }
    if (!rank)
        axes[rank++] = (struct axis){ 1, 1, 0 };
    for (size_t i = rank, step = 1; i--; step *= axes[i].length)
        axes[i].out_step = step;
    return rank;
}

static bool read_line(struct gather *g, int64_t at, struct axis axis, uint8_t *out)
{
    if (axis.stride == 1 && axis.out_step == 1)
        return g->source->read(g->source, at, axis.length, out, g->err);
    uint64_t gap = llabs(axis.stride);
    bool read_gaps = gap <= 1 || gap <= (g->source->computed ? 4 : GAP_WORTH_READING / g->size);
    uint64_t per_read = !gap ? axis.length : read_gaps ? SPAN_BYTES / g->size / gap : 1;
    for (uint64_t done = 0; done < axis.length; done += per_read) {
        int64_t count = (int64_t)TD_MIN(per_read, axis.length - done), first = at + (int64_t)done * axis.stride;
        int64_t lowest = TD_MIN(first, first + (count - 1) * axis.stride);
        if (!td_job_poll(g->err) || !g->source->read(g->source, lowest, (count - 1) * gap + 1, g->span, g->err))
            return false;
        for (int64_t i = 0; i < count; i++)
            memcpy(out + (done + i) * axis.out_step * g->size, g->span + (first - lowest + i * axis.stride) * g->size,
                   g->size);
    }
    return true;
}

/* `axes` ends with the one to read along. */
static bool read_box(struct gather *g, int64_t at, const struct axis *axes, size_t rank, uint8_t *out)
{
    if (rank == 1)
        return read_line(g, at, *axes, out);
    for (uint64_t i = 0; i < axes->length; i++)
        if (!read_box(g, at + (int64_t)i * axes->stride, axes + 1, rank - 1, out + i * axes->out_step * g->size))
            return false;
    return true;
}

/* Roughly, the reads that one element costs when lines run along this axis. */
static double cost_of(const struct gather *g, struct axis axis)
{
    double gap = (double)llabs(axis.stride) * (double)g->size / GAP_WORTH_READING;
    return 1 / (double)axis.length + TD_MIN(gap, 1);
}

static void put_cheapest_last(const struct gather *g, struct axis *axes, size_t rank)
{
    for (size_t i = 0; i + 1 < rank; i++)
        if (cost_of(g, axes[i]) < cost_of(g, axes[rank - 1])) {
            struct axis last = axes[rank - 1];
            axes[rank - 1] = axes[i];
            axes[i] = last;
        }
}

static bool read_boxes(const struct td_tensor *tensor, const struct axis *axes, size_t rank, uint64_t first,
                       size_t count, uint8_t *out, struct td_error *err)
{
    struct gather *g = td_malloc(sizeof *g);
    g->source = tensor->source;
    g->size = tensor->dtype->size;
    g->err = err;
    while (count) {
        size_t outer = 0; /* the box takes part of this axis, and all of those after it */
        while (outer + 1 < rank && (first % axes[outer].out_step || count < axes[outer].out_step))
            outer++;
        int64_t at = tensor->offset;
        for (size_t i = 0; i <= outer; i++)
            at += (int64_t)(first / axes[i].out_step % axes[i].length) * axes[i].stride;
        struct axis box[TD_MAX_RANK];
        memcpy(box, axes + outer, (rank - outer) * sizeof *box);
        box->length = TD_MIN(count / box->out_step, box->length - first / box->out_step % box->length);
        size_t taken = box->length * box->out_step;
        put_cheapest_last(g, box, rank - outer);
        if (!read_box(g, at, box, rank - outer, out))
            break;
        first += taken;
        count -= taken;
        out += taken * g->size;
    }
    free(g);
    return !count;
}

bool td_tensor_read(const struct td_tensor *tensor, uint64_t first, size_t count, void *out, struct td_error *err)
{
    if (!count)
        return true;
    struct axis axes[TD_MAX_RANK];
    size_t rank = simplify(tensor, axes);
    if (rank == 1 && axes->stride == 1)
        return tensor->source->read(tensor->source, tensor->offset + first, count, out, err);
    return read_boxes(tensor, axes, rank, first, count, out, err);
}

bool td_tensor_value(const struct td_tensor *tensor, uint64_t flat, struct td_value *value, struct td_error *err)
{
    uint8_t element[TD_LARGEST_ELEMENT];
    if (!td_tensor_read(tensor, flat, 1, element, err))
        return false;
    *value = td_decode(tensor->dtype, element);
    return true;
}

bool td_tensor_string(const struct td_tensor *tensor, uint64_t flat, size_t limit, struct td_buffer *out,
                      struct td_error *err)
{
    uint64_t index[TD_MAX_RANK];
    int64_t at = tensor->offset;
    td_shape_unravel(&tensor->shape, flat, index);
    for (size_t axis = 0; axis < tensor->shape.rank; axis++)
        at += (int64_t)index[axis] * tensor->strides[axis];
    td_buffer_truncate(out, 0);
    return tensor->source->read_string(tensor->source, at, limit, out, err);
}
