/* Reading a strided tensor.
 *
 * The source is read in the order in which it is stored, in spans as long as the strides allow. The spans go to a
 * staging buffer that fits the cache, and from there each element goes to its place in the output. */
#include "core/base/job.h"
#include "core/tensor/tensor.h"

enum {
    STAGING_BYTES = 96 << 10,
    GAP_WORTH_READING = 1024, /* bytes that cost less than another system call */
    GAP_WORTH_COMPUTING = 3,  /* elements */
    CACHE_LINE = 64,
    STRIP = 64, /* elements of an output row that are moved at a time, so that their sources stay in the cache */
};

/* All counts are of elements. */
struct axis {
    uint64_t length, stride;
    int64_t out_step;
    uint64_t staged_step;
    uint64_t staged_inside; /* what the later axes take in the staging buffer */
    bool one_span;          /* this axis and the later ones are read at once, gaps included */
};

struct reading {
    struct td_source *source;
    size_t size, capacity; /* of an element, and of `staging` in elements */
    uint8_t *staging;
    struct axis axes[TD_MAX_RANK], *end; /* widest stride first */
    struct td_error *err;
};

static uint64_t staged_size(const struct axis *axis)
{
    return (axis->length - 1) * axis->staged_step + axis->staged_inside;
}

static bool read_span(const struct reading *r, uint64_t at, size_t count, void *out)
{
    return td_job_poll(r->err) && r->source->read(r->source, at, count, out, r->err);
}

static bool stage(const struct reading *r, const struct axis *axis, uint64_t at, uint8_t *to)
{
    if (axis == r->end || axis->one_span)
        return read_span(r, at, axis == r->end ? 1 : staged_size(axis), to);
    for (uint64_t i = 0; i < axis->length; i++)
        if (!stage(r, axis + 1, at + i * axis->stride, to + i * axis->staged_step * r->size))
            return false;
    return true;
}

/* Inlined for each `size`, which turns memcpy into a move. */
__attribute__((always_inline)) static inline void move_plane(size_t size, struct axis rows, struct axis row,
                                                             const uint8_t *from, uint8_t *out)
{
    for (uint64_t first = 0; first < row.length; first += STRIP)
        for (uint64_t i = 0; i < rows.length; i++) {
            const uint8_t *element = from + (i * rows.staged_step + first * row.staged_step) * size;
            uint8_t *place = out + ((int64_t)i * rows.out_step + (int64_t)first * row.out_step) * (int64_t)size;
#pragma GCC unroll 4
            for (int64_t k = 0; k < (int64_t)TD_MIN(STRIP, row.length - first); k++)
                memcpy(place + k * row.out_step * (int64_t)size, element + k * row.staged_step * size, size);
        }
}

/* Moves the staged elements along the axes from `axis` on. `row` is the one on which the output is densest. */
static void move(const struct reading *r, const struct axis *axis, const struct axis *row, const uint8_t *from,
                 uint8_t *out)
{
    axis += axis == row;
    size_t left = r->end - axis - (axis < row);
    struct axis rows = left ? *axis : (struct axis){ .length = 1 };
    int64_t out_step = rows.out_step * (int64_t)r->size;
    if (left > 1)
        for (uint64_t i = 0; i < rows.length; i++)
            move(r, axis + 1, row, from + i * rows.staged_step * r->size, out + (int64_t)i * out_step);
    else if (row->staged_step == 1 && row->out_step == 1 && row->length * r->size >= CACHE_LINE)
        for (uint64_t i = 0; i < rows.length; i++)
            memcpy(out + (int64_t)i * out_step, from + i * rows.staged_step * r->size, row->length * r->size);
    else if (r->size == 1)
        move_plane(1, rows, *row, from, out);
    else if (r->size == 2)
        move_plane(2, rows, *row, from, out);
    else if (r->size == 4)
        move_plane(4, rows, *row, from, out);
    else if (r->size == 8)
        move_plane(8, rows, *row, from, out);
    else
        move_plane(r->size, rows, *row, from, out);
}

static bool read_staged(const struct reading *r, const struct axis *axis, uint64_t at, uint8_t *out)
{
    const struct axis *row = axis;
    for (const struct axis *other = axis; other < r->end; other++)
        if (llabs(other->out_step) < llabs(row->out_step))
            row = other;
    if (!stage(r, axis, at, r->staging))
        return false;
    move(r, axis, row, r->staging, out);
    return true;
}

/* Takes as much of `axis` at a time as the staging buffer holds. */
static bool read_along(struct reading *r, struct axis *axis, uint64_t at, uint8_t *out)
{
    uint64_t length = axis->length;
    if (axis + 1 == r->end && axis->stride == 1 && axis->out_step == 1)
        return read_span(r, at, length, out);
    bool fits = axis->staged_inside <= r->capacity, ok = true;
    uint64_t batch = !fits               ? 1
                     : axis->staged_step ? (r->capacity - axis->staged_inside) / axis->staged_step + 1
                                         : length;
    for (uint64_t done = 0; ok && done < length; done += batch) {
        uint64_t from = at + done * axis->stride;
        uint8_t *to = out + (int64_t)done * axis->out_step * (int64_t)r->size;
        axis->length = TD_MIN(batch, length - done);
        ok = fits ? read_staged(r, axis, from, to) : read_along(r, axis + 1, from, to);
    }
    axis->length = length;
    return ok;
}

/* Keeps the axes sorted. */
static void add_axis(struct reading *r, struct axis axis)
{
    struct axis *at = r->end++;
    for (; at > r->axes && at[-1].stride < axis.stride; at--)
        *at = at[-1];
    *at = axis;
}

static void join_axes_that_step_alike(struct reading *r)
{
    struct axis *last = r->axes;
    for (const struct axis *next = last + 1; next < r->end; next++) {
        bool alike =
            last->stride == next->stride * next->length && last->out_step == next->out_step * (int64_t)next->length;
        uint64_t length = next->length * (alike ? last->length : 1);
        last += !alike;
        *last = *next;
        last->length = length;
    }
    r->end = last + 1;
}

static void plan_staging(struct reading *r)
{
    uint64_t gap = r->source->computed ? GAP_WORTH_COMPUTING : GAP_WORTH_READING / r->size, inside = 1;
    bool one_span = true;
    for (struct axis *axis = r->end; axis > r->axes;) {
        axis--;
        axis->one_span = one_span = one_span && axis->stride <= inside + gap;
        axis->staged_inside = inside;
        /* Rows that lie a power of two apart would compete for the same few cache lines. */
        uint64_t padding = inside * r->size % (4 * CACHE_LINE) ? 0 : CACHE_LINE / r->size;
        axis->staged_step = one_span ? axis->stride : inside + padding;
        inside = staged_size(axis);
    }
    r->capacity = TD_MIN(inside, STAGING_BYTES / r->size);
}

bool td_tensor_read_box(const struct td_tensor *tensor, const struct td_index_box *box, const uint64_t *out_steps,
                        void *out, struct td_error *err)
{
    struct reading r;
    r.source = tensor->source;
    r.size = tensor->dtype->size;
    r.end = r.axes;
    r.err = err;
    int64_t at = tensor->offset, place = 0;
    for (size_t i = 0; i < tensor->shape.rank; i++) {
        int64_t stride = tensor->strides[i], step = (int64_t)out_steps[i], last = (int64_t)box->lengths[i] - 1;
        if (last < 0)
            return true;
        at += ((int64_t)box->corner[i] + (stride < 0 ? last : 0)) * stride; /* a reversed axis is read from its end */
        place += stride < 0 ? last * step : 0;
        if (last)
            add_axis(&r, (struct axis){ box->lengths[i], llabs(stride), stride < 0 ? -step : step });
    }
    if (r.end == r.axes)
        return r.source->read(r.source, at, 1, out, err);
    join_axes_that_step_alike(&r);
    plan_staging(&r);
    r.staging = td_malloc(r.capacity * r.size);
    bool ok = read_along(&r, r.axes, at, (uint8_t *)out + place * r.size);
    free(r.staging);
    return ok;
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
