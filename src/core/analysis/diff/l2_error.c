#include "core/analysis/diff/l2_error.h"

#include "core/tensor/kernels/kernels.h"

#include <float.h>
#include <math.h>

static double mask_limit(const struct td_dtype *dtype)
{
    return dtype->kind == TD_FLOAT && dtype->size > 1 ? 0.99 * td_dtype_lowest(dtype) : -INFINITY;
}

bool td_is_mask_value(const struct td_dtype *dtype, double value)
{
    return dtype && value <= mask_limit(dtype);
}

/* Random, and the same for each tensor: bit k is the sign of element k of that row of buckets. */
static uint32_t signs_of_row(uint64_t row)
{
    uint64_t mixed = (row + 1) * 0x9e3779b97f4a7c15;
    return (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9 >> 32;
}

static void add_reals(struct td_l2_sums *sums, const double *a, const double *b, const double limits[2], uint64_t first,
                      size_t count)
{
    struct td_l2_sums block = { 0 };
    uint32_t signs = signs_of_row(first / TD_DIRECTION_BUCKETS);
    for (size_t i = 0; i < count; i++) {
        size_t bucket = (first + i) % TD_DIRECTION_BUCKETS;
        signs = bucket ? signs : signs_of_row((first + i) / TD_DIRECTION_BUCKETS);
        double x = a[i], y = b[i], error = x - y;
        if (!isfinite(error) || (x <= limits[0] && y <= limits[1]))
            continue;
        uint64_t bits[2];
        memcpy(&bits[0], &x, sizeof x);
        memcpy(&bits[1], &y, sizeof y);
        block.used_bits[0] |= bits[0];
        block.used_bits[1] |= bits[1];
        block.squared_distance += error * error;
        block.squares[0] += x * x;
        block.squares[1] += y * y;
        block.largest = TD_MAX(block.largest, fabs(y));
        block.direction[bucket] += error * ((int)(signs >> bucket & 1) * 2 - 1);
    }
    td_l2_merge(sums, &block);
}

void td_l2_add(struct td_l2_sums *sums, const struct td_dtype *const dtypes[2], const void *const elements[2],
               uint64_t first, size_t count)
{
    size_t parts = dtypes[0]->part && dtypes[1]->part ? 2 : 1;
    double values[2][2 * TD_BLOCK], limits[2];
    for (int side = 0; side < 2; side++) {
        td_decode_reals(parts == 2 ? dtypes[side]->part : dtypes[side], elements[side], parts * count, values[side]);
        limits[side] = mask_limit(dtypes[side]);
    }
    add_reals(sums, values[0], values[1], limits, parts * first, parts * count);
}

void td_l2_merge(struct td_l2_sums *total, const struct td_l2_sums *part)
{
    total->squared_distance += part->squared_distance;
    total->largest = fmax(total->largest, part->largest);
    for (int side = 0; side < 2; side++) {
        total->squares[side] += part->squares[side];
        total->used_bits[side] |= part->used_bits[side];
    }
    for (size_t i = 0; i < TD_DIRECTION_BUCKETS; i++)
        total->direction[i] += part->direction[i];
}

double td_roundoff(const struct td_dtype *dtype)
{
    enum { LOST_TO_SUMS = 4 }; /* bits: the narrow formats are summed in a wider one, but the wide ones are not */
    dtype = dtype && dtype->part ? dtype->part : dtype;
    if (!dtype || dtype->kind != TD_FLOAT)
        return 0;
    return ldexp(1, -dtype->mantissa_bits - 1 + (dtype->size >= sizeof(float) ? LOST_TO_SUMS : 0));
}

double td_roundoff_of_values(const struct td_dtype *dtype, uint64_t used_bits)
{
    enum { MANTISSA_BITS = DBL_MANT_DIG - 1 };
    static const enum td_type formats[] = { TD_BFLOAT16, TD_FLOAT16, TD_FLOAT32 };
    int used = MANTISSA_BITS - __builtin_ctzll(used_bits | 1ULL << MANTISSA_BITS);
    for (size_t i = 0; td_is_inexact(dtype) && i < TD_COUNT(formats); i++)
        if (used == TD_DTYPE(formats[i])->mantissa_bits)
            return fmax(td_roundoff(dtype), td_roundoff(TD_DTYPE(formats[i])));
    return td_roundoff(dtype);
}
