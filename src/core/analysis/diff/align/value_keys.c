#include "core/analysis/diff/align/value_keys.h"

#include "core/tensor/chunks.h"
#include "core/tensor/kernels/kernels.h"

#include <float.h>
#include <math.h>

struct hashing {
    const struct td_tensor *tensor;
    enum td_rounding rounding;
    uint64_t *const *sums;
};

struct key_part {
    uint64_t sum, edges[2];
    uint32_t ones, zeros; /* the bits that any hash has, and that any lacks */
};

static void read_floats(const struct td_dtype *dtype, const void *elements, size_t count, float *out)
{
    if (dtype == TD_DTYPE(TD_FLOAT32)) {
        memcpy(out, elements, count * sizeof *out);
        return;
    }
    double wide[TD_BLOCK];
    td_decode_reals(dtype, elements, count, wide);
    for (size_t i = 0; i < count; i++)
        out[i] = (float)wide[i];
}

/* The rounding is done on the bits, and without branches, so that the compiler can vectorise it. */
static void hash_block(const struct hashing *how, const struct td_chunk *chunk, size_t first, size_t count,
                       uint32_t *hashes)
{
    bool half = how->rounding == TD_TO_FLOAT16;
    int dropped = FLT_MANT_DIG - 1 - TD_DTYPE(half ? TD_FLOAT16 : TD_BFLOAT16)->mantissa_bits;
    float values[TD_BLOCK];
    read_floats(how->tensor->dtype, (const char *)chunk->elements + first * how->tensor->dtype->size, count, values);
    for (size_t i = 0; half && i < count; i++) /* near 0.75, a float has the step of float16's subnormals */
        values[i] = fabsf(values[i]) < 0x1p-14F ? values[i] + 0.75F - 0.75F : values[i];
    memcpy(hashes, values, count * sizeof *values);
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = hashes[i];
        bits = (bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
        bits = (bits + 1) * 0x9e3779b1;
        bits = (bits ^ bits >> 15) * 0x85ebca6b;
        hashes[i] = bits ^ bits >> 13;
    }
}

/* Sums of 32 bits would collide among 100,000 small tensors. */
static uint64_t widen_hash(uint32_t hash)
{
    return (uint64_t)hash * hash;
}

static void merge_parts(void *into, const void *from)
{
    struct key_part *total = into;
    const struct key_part *part = from;
    *total = (struct key_part){ total->sum + part->sum,
                                { total->edges[0] + part->edges[0], total->edges[1] + part->edges[1] },
                                total->ones | part->ones,
                                total->zeros | part->zeros };
}

static void add_edges(uint64_t columns, const uint32_t *hashes, uint64_t first, size_t count, uint64_t edges[2])
{
    for (size_t i = 0; i < count && first + i < columns; i++)
        edges[0] += widen_hash(hashes[i]);
    for (uint64_t i = (columns - first % columns) % columns; i < count; i += columns)
        edges[1] += widen_hash(hashes[i]);
}

static bool hash_chunk(struct td_chunk *chunk, struct td_error *err)
{
    const struct hashing *how = chunk->context;
    struct key_part part = { 0 };
    for (size_t done = 0; done < chunk->count; done += TD_BLOCK) {
        uint32_t hashes[TD_BLOCK];
        size_t count = TD_MIN(TD_BLOCK, chunk->count - done);
        hash_block(how, chunk, done, count, hashes);
        if (how->tensor->shape.rank == 2)
            add_edges(how->tensor->shape.dims[1], hashes, chunk->first + done, count, part.edges);
        for (size_t i = 0; i < count; i++) {
            part.sum += widen_hash(hashes[i]);
            part.ones |= hashes[i];
            part.zeros |= ~hashes[i];
        }
    }
    merge_parts(chunk->result, &part);
    return true;
}

bool td_value_key(const struct td_tensor *tensor, enum td_rounding rounding, struct td_value_key *key,
                  struct td_error *err)
{
    struct td_tensor *stored = td_tensor_as_stored(tensor);
    struct key_part total = { 0 };
    struct td_chunk_pass pass = { .tensor = stored,
                                  .visit = hash_chunk,
                                  .context = &(struct hashing){ stored, rounding },
                                  .result_size = sizeof total,
                                  .merge = merge_parts,
                                  .total = &total };
    bool ok = td_for_each_chunk(&pass, err);
    *key = (struct td_value_key){ total.sum, .constant = !(total.ones & total.zeros) };
    if (tensor->shape.rank == 2 && td_tensor_is_row_major(tensor) && td_shape_equal(&tensor->shape, &stored->shape))
        memcpy(key->edges, total.edges, sizeof key->edges);
    td_tensor_unref(stored);
    return ok;
}

/* Adds hashes that lie in one row, from `index` on, and moves that past them. */
static void add_row(const struct hashing *how, const uint32_t *hashes, size_t count, uint64_t *index)
{
    const struct td_shape *shape = &how->tensor->shape;
    size_t last = shape->rank - 1;
    uint64_t sum = 0, *columns = how->sums[last];
    for (size_t i = 0; i < count; i++)
        sum += widen_hash(hashes[i]);
    for (size_t i = 0; columns && i < count; i++)
        columns[index[last] + i] += widen_hash(hashes[i]);
    for (size_t axis = 0; axis < last; axis++)
        if (how->sums[axis])
            how->sums[axis][index[axis]] += sum;
    index[last] += count;
    for (size_t axis = last; axis && index[axis] == shape->dims[axis]; index[--axis]++)
        index[axis] = 0;
}

static bool hash_slices(struct td_chunk *chunk, struct td_error *err)
{
    const struct hashing *how = chunk->context;
    const struct td_shape *shape = &how->tensor->shape;
    uint64_t index[TD_MAX_RANK];
    td_shape_unravel(shape, chunk->first, index);
    for (size_t done = 0; done < chunk->count; done += TD_BLOCK) {
        uint32_t hashes[TD_BLOCK];
        size_t count = TD_MIN(TD_BLOCK, chunk->count - done);
        hash_block(how, chunk, done, count, hashes);
        for (size_t at = 0, length; at < count; at += length) {
            length = TD_MIN(count - at, shape->dims[shape->rank - 1] - index[shape->rank - 1]);
            add_row(how, hashes + at, length, index);
        }
    }
    return true;
}

bool td_slice_keys(const struct td_tensor *tensor, enum td_rounding rounding, uint64_t *const *sums,
                   struct td_error *err)
{
    struct td_chunk_pass pass = {
        .tensor = tensor, .in_order = true, .visit = hash_slices, .context = &(struct hashing){ tensor, rounding, sums }
    };
    return td_for_each_chunk(&pass, err);
}
