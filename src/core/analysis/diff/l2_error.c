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

/* Two values at a time, which every 64-bit processor can do. */
typedef double reals __attribute__((vector_size(16)));
typedef uint64_t words __attribute__((vector_size(16)));

/* Element i goes to bucket i % TD_DIRECTION_BUCKETS, with a sign that is random but the same for each tensor. */
static void add_errors(struct td_l2_sums *sums, double *a, double *b, uint64_t first, size_t count)
{
    enum { WIDTH = sizeof(reals) / sizeof(double), VECTORS = TD_DIRECTION_BUCKETS / WIDTH };
    for (size_t i = count; i % TD_DIRECTION_BUCKETS; i++)
        a[i] = b[i] = 0;
    reals direction[VECTORS] = { 0 }, distances[2] = { 0 };
    words used[2] = { 0 };
    for (size_t row = 0; row < count; row += TD_DIRECTION_BUCKETS) {
        uint64_t mixed = (first + row + 1) * 0x9e3779b97f4a7c15;
        mixed = (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9;
        words signs = { mixed, mixed << VECTORS };
#pragma GCC unroll 16
        for (size_t i = 0; i < VECTORS; i++) {
            reals x, y;
            memcpy(&x, a + row + i * WIDTH, sizeof x);
            memcpy(&y, b + row + i * WIDTH, sizeof y);
            reals error = x - y;
            used[0] |= (words)x;
            used[1] |= (words)y;
            distances[i % 2] += error * error;
            direction[i] += (reals)((words)error ^ (signs << i & 1ULL << 63));
        }
    }
    for (size_t i = 0; i < TD_DIRECTION_BUCKETS; i++)
        sums->direction[i] += direction[i / WIDTH][i % WIDTH];
    for (int side = 0; side < 2; side++) {
        sums->squared_distance += distances[side][0] + distances[side][1];
        sums->used_bits[side] |= used[side][0] | used[side][1];
    }
}

bool td_l2_add_plain(struct td_l2_sums *sums, const struct td_dtype *const dtypes[2], double *const values[2],
                     const double squares[2], uint64_t first, size_t count)
{
    double limits[] = { mask_limit(dtypes[0]), mask_limit(dtypes[1]) };
    if (squares[0] >= limits[0] * limits[0] && squares[1] >= limits[1] * limits[1])
        return false;
    add_errors(sums, values[0], values[1], first, count);
    sums->squares[0] += squares[0];
    sums->squares[1] += squares[1];
    return true;
}

void td_l2_add(struct td_l2_sums *sums, const struct td_dtype *const dtypes[2], const void *const elements[2],
               uint64_t first, size_t count)
{
    size_t parts = dtypes[0]->part && dtypes[1]->part ? 2 : 1;
    double a[2 * TD_BLOCK], b[2 * TD_BLOCK], limits[] = { mask_limit(dtypes[0]), mask_limit(dtypes[1]) };
    td_decode_reals(parts == 2 ? dtypes[0]->part : dtypes[0], elements[0], parts * count, a);
    td_decode_reals(parts == 2 ? dtypes[1]->part : dtypes[1], elements[1], parts * count, b);
    for (size_t i = 0; i < parts * count; i++) {
        if (!isfinite(a[i]) || !isfinite(b[i]) || (a[i] <= limits[0] && b[i] <= limits[1]))
            a[i] = b[i] = 0;
        sums->squares[0] += a[i] * a[i];
        sums->squares[1] += b[i] * b[i];
    }
    add_errors(sums, a, b, parts * first, parts * count);
}

void td_l2_merge(struct td_l2_sums *total, const struct td_l2_sums *part)
{
    total->squared_distance += part->squared_distance;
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
