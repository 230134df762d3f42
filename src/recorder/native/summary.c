/* Walks a strided tensor in row-major order, measures it, and encodes the result. */
#include "recorder/native/summary.h"

#include <float.h>
#include <math.h>
#include <time.h>

/* Hands out a tensor's elements a block at a time. */
struct cursor {
    const struct td_layout *layout;
    const char *at;
    uint64_t left;
    bool contiguous;
    int64_t index[TD_MAX_RANK];
    _Alignas(64) char gathered[TD_BLOCK * TD_LARGEST_ELEMENT];
};

static size_t sketch_bytes(const struct td_layout *layout)
{
    uint64_t size = 1;
    for (uint32_t axis = 0; axis < layout->rank; axis++)
        size *= (uint64_t)layout->axes[axis].length;
    return TD_MIN(size, TD_SKETCH_SIZE) * sizeof(float);
}

static void cursor_start(struct cursor *cursor, const struct td_layout *layout, const void *data)
{
    cursor->layout = layout;
    cursor->at = data;
    cursor->left = 1;
    cursor->contiguous = true;
    for (uint32_t axis = layout->rank; axis--;) {
        cursor->contiguous &= layout->axes[axis].length == 1 || layout->axes[axis].stride == (int64_t)cursor->left;
        cursor->left *= (uint64_t)layout->axes[axis].length;
        cursor->index[axis] = 0;
    }
}

static void copy_strided(char *to, const char *from, size_t count, int64_t stride, size_t size)
{
    if (stride == 1)
        memcpy(to, from, count * size);
    else if (size == sizeof(float)) /* a constant size makes each copy one move */
        for (size_t i = 0; i < count; i++)
            memcpy(to + i * sizeof(float), from + (int64_t)(i * sizeof(float)) * stride, sizeof(float));
    else
        for (size_t i = 0; i < count; i++)
            memcpy(to + i * size, from + (int64_t)(i * size) * stride, size);
}

/* The next `count` elements, end to end. More than TD_BLOCK are to be had only of a contiguous tensor. */
static const void *cursor_take(struct cursor *cursor, size_t count)
{
    const struct td_layout *layout = cursor->layout;
    int64_t size = layout->dtype->size;
    cursor->left -= count;
    if (cursor->contiguous) {
        const char *taken = cursor->at;
        cursor->at += count * size;
        return taken;
    }
    for (size_t done = 0; done < count;) {
        uint32_t axis = layout->rank - 1;
        size_t stretch = TD_MIN(count - done, (size_t)(layout->axes[axis].length - cursor->index[axis]));
        copy_strided(cursor->gathered + done * size, cursor->at, stretch, layout->axes[axis].stride, size);
        done += stretch;
        cursor->index[axis] += (int64_t)stretch;
        cursor->at += (int64_t)stretch * layout->axes[axis].stride * size;
        for (; axis && cursor->index[axis] == layout->axes[axis].length; axis--) {
            cursor->at += (layout->axes[axis - 1].stride - cursor->index[axis] * layout->axes[axis].stride) * size;
            cursor->index[axis] = 0;
            cursor->index[axis - 1]++;
        }
    }
    return cursor->gathered;
}

static int health_of(const struct td_tally *tally)
{
    return (tally->nan ? 1 : 0) | (tally->neg_inf ? 2 : 0) | (tally->pos_inf ? 4 : 0);
}

/* With zeros for what is not finite, and after the end to fill the last row. */
static void to_finite_floats(const struct td_dtype *dtype, const void *elements, size_t count, float *out)
{
    if (dtype == TD_DTYPE(TD_FLOAT32)) {
        memcpy(out, elements, count * sizeof *out);
        for (size_t i = 0; i < count; i++)
            out[i] = fabsf(out[i]) <= FLT_MAX ? out[i] : 0;
    } else {
        double values[TD_BLOCK];
        td_decode_reals(dtype, elements, count, values);
        for (size_t i = 0; i < count; i++)
            out[i] = fabs(values[i]) <= FLT_MAX ? (float)values[i] : 0;
    }
    memset(out + count, 0, -count % TD_SKETCH_SIZE * sizeof *out);
}

/* One block of a dtype that float32 holds exactly. */
static void widen_to_floats(const struct td_dtype *dtype, const void *elements, float *out)
{
    if (dtype == TD_DTYPE(TD_BFLOAT16)) {
        uint32_t bits[TD_BLOCK];
        for (size_t i = 0; i < TD_BLOCK; i++)
            bits[i] = (uint32_t)((const uint16_t *)elements)[i] << 16;
        memcpy(out, bits, sizeof bits);
        return;
    }
    double values[TD_BLOCK];
    td_widen(dtype, elements, TD_BLOCK, values);
    for (size_t i = 0; i < TD_BLOCK; i++)
        out[i] = (float)values[i];
}

/* The common case: the whole blocks in one pass, in float32. Leaves `cursor` after what it has measured. */
static bool measure_quickly(struct cursor *cursor, struct td_lanes *lanes, struct td_tally *tally)
{
    const struct td_dtype *dtype = cursor->layout->dtype;
    bool is_float32 = dtype == TD_DTYPE(TD_FLOAT32);
    while (cursor->left >= TD_BLOCK) {
        size_t blocks = is_float32 && cursor->contiguous && lanes->blocks ? cursor->left / TD_BLOCK : 1;
        const void *elements = cursor_take(cursor, blocks * TD_BLOCK);
        _Alignas(64) float floats[TD_BLOCK];
        if (!is_float32)
            widen_to_floats(dtype, elements, floats);
        td_lanes_add(lanes, is_float32 ? elements : floats, blocks);
        if (!isfinite(lanes->squares[TD_SKETCH_SIZE - 1])) /* a mask mostly shows in the first block */
            return false;
    }
    return td_lanes_tally(lanes, tally);
}

static void measure(const struct td_layout *layout, const void *data, struct td_measures *measures)
{
    const struct td_dtype *dtype = layout->dtype;
    struct cursor cursor;
    _Alignas(64) struct td_lanes lanes;
    cursor_start(&cursor, layout, data);
    td_lanes_reset(&lanes, cursor.left);
    measures->tally = (struct td_tally){ 0 };
    bool fits_float32 = (dtype == TD_DTYPE(TD_FLOAT32) || dtype->size <= 2) && (uintptr_t)data % dtype->size == 0;
    if (fits_float32 && cursor.left >= TD_BLOCK && !measure_quickly(&cursor, &lanes, &measures->tally)) {
        cursor_start(&cursor, layout, data);
        td_lanes_reset(&lanes, 0);
        measures->tally = (struct td_tally){ 0 };
    }
    uint64_t hash = lanes.blocks ? td_lanes_hash(&lanes) : 0;
    uint32_t checksum = 0; /* of the rest, which may lose bits on the way to finite floats */
    while (cursor.left) {
        size_t count = TD_MIN(cursor.left, TD_BLOCK);
        const void *elements = cursor_take(&cursor, count);
        _Alignas(64) float floats[TD_BLOCK];
        td_tally_elements(&measures->tally, dtype, elements, count, 0);
        to_finite_floats(dtype, elements, count, floats);
        td_lanes_sketch(&lanes, floats, count);
        checksum = td_kernels()->crc32c(checksum, elements, count * dtype->size);
    }
    measures->hash = hash + checksum;
    memcpy(measures->sketch, lanes.sketch, sizeof measures->sketch);
}

static uint8_t *put_varint(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

int td_summary_encode(const struct td_layout *layout, const struct td_measures *measures, uint8_t *out)
{
    const struct td_tally *tally = measures ? &measures->tally : &(struct td_tally){ 0 };
    struct __attribute__((packed)) {
        uint8_t dtype, rank, health, measured;
        double min, max, mean, std;
        uint64_t hash;
    } head = { layout->code, layout->rank, health_of(tally), measures != NULL, .hash = measures ? measures->hash : 0 };
    if (tally->finite) {
        head.min = tally->min + 0.0; /* -0 and 0 tie, and the winner must not depend on the kernel */
        head.max = tally->max + 0.0;
        head.mean = tally->mean;
        head.std = tally->min == tally->max ? 0 : sqrt(tally->squares / (double)tally->finite);
    } else if (measures) {
        head.min = head.max = head.mean = head.std = NAN;
    }
    memcpy(out, &head, sizeof head);
    uint8_t *at = out + sizeof head;
    for (uint32_t axis = 0; axis < layout->rank; axis++)
        at = put_varint(at, (uint64_t)layout->axes[axis].length);
    at = put_varint(put_varint(at, tally->zero), tally->negative);
    if (head.health)
        at = put_varint(put_varint(put_varint(at, tally->nan), tally->neg_inf), tally->pos_inf);
    if (measures) {
        memcpy(at, measures->sketch, sketch_bytes(layout));
        at += sketch_bytes(layout);
    }
    return (int)(at - out);
}

int td_summarise(const struct td_layout *layout, const void *data, uint8_t *out)
{
    struct td_measures measures;
    measure(layout, data, &measures);
    return td_summary_encode(layout, &measures, out);
}

int td_summarise_output(const struct td_layout *layout, const struct td_output *output, const void *inputs,
                        uint8_t *out)
{
    enum { HAS_SKETCH = 1 };
    struct td_measures measures;
    if (!output->data || output->input_bytes > TD_MOST_INPUT_BYTES)
        return 0;
    measure(layout, output->data, &measures);
    if (health_of(&measures.tally))
        return 0;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t nanoseconds = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec - output->started;
    struct td_datum_head head = { output->site, output->slot, HAS_SKETCH, output->input_bytes / TD_INPUT_SIZE,
                                  nanoseconds / 1000 };
    memcpy(out, &head, sizeof head);
    memcpy(out + sizeof head, inputs, output->input_bytes);
    size_t length = sizeof head + output->input_bytes;
    return (int)length + td_summary_encode(layout, &measures, out + length);
}

int td_summarise_all(int count, const uint32_t *sites, const struct td_layout *const *layouts, const void *const *data,
                     const struct td_datum_head *head, uint8_t *out)
{
    uint8_t *at = out;
    for (int i = 0; i < count; i++) {
        struct td_measures measures;
        if (!data[i])
            return -1;
        measure(layouts[i], data[i], &measures);
        if (health_of(&measures.tally))
            return -1;
        memcpy(at, head, sizeof *head);
        memcpy(at, &sites[i], sizeof *sites);
        at += sizeof *head;
        at += td_summary_encode(layouts[i], &measures, at) - sketch_bytes(layouts[i]);
    }
    return (int)(at - out);
}

int td_summary_health(const struct td_layout *layout, const void *data)
{
    struct cursor cursor;
    struct td_tally tally = { 0 };
    for (cursor_start(&cursor, layout, data); cursor.left;) {
        size_t count = TD_MIN(cursor.left, TD_BLOCK);
        td_tally_specials(&tally, layout->dtype, cursor_take(&cursor, count), count);
    }
    return health_of(&tally);
}

const struct td_dtype *td_summary_dtype(const char *name)
{
    const struct td_dtype *dtype = td_dtype_find(TD_BY_NAME, name);
    return dtype && td_is_numeric(dtype) ? dtype : NULL;
}

uint32_t td_summary_checksum(const void *bytes, size_t length)
{
    return td_kernels()->crc32c(0, bytes, length);
}
