/* Kernels for AVX2. Tails, and blocks that are not the common case, go to the portable ones. */
#include "core/base/byte_order.h"
#include "core/tensor/kernels/kernels.h"

#ifdef __x86_64__
#include <immintrin.h>
#include <math.h>

#define AVX2 __attribute__((target("avx2,f16c,sse4.2")))

enum { VECTORS = TD_LANES / 4 };

AVX2 static bool any_special(const void *elements, size_t bytes, uint64_t exponents, size_t element_size)
{
    /* Adding one to a full exponent carries into the sign's place. Only a format without a sign has no such place. */
    uint64_t lowest = exponents & ~(exponents << 1), carries = (exponents << 1) & ~exponents;
    size_t whole = carries ? bytes / 64 * 64 : 0;
    __m256i mask = _mm256_set1_epi64x((long long)exponents), one = _mm256_set1_epi64x((long long)lowest);
    __m256i found = _mm256_setzero_si256();
    for (const __m256i *at = elements, *end = at + whole / 32; at < end; at += 2) {
        __m256i first = _mm256_add_epi64(_mm256_loadu_si256(at) & mask, one);
        found |= first | _mm256_add_epi64(_mm256_loadu_si256(at + 1) & mask, one);
    }
    return !_mm256_testz_si256(found, _mm256_set1_epi64x((long long)carries)) ||
           td_portable_kernels.any_special((const char *)elements + whole, bytes - whole, exponents, element_size);
}

AVX2 static void store_wide(double *out, __m256 eight)
{
    _mm256_storeu_pd(out, _mm256_cvtps_pd(_mm256_castps256_ps128(eight)));
    _mm256_storeu_pd(out + 4, _mm256_cvtps_pd(_mm256_extractf128_ps(eight, 1)));
}

AVX2 static void widen_float32(const void *elements, size_t count, double *out)
{
    const char *at = elements;
    for (; count >= 8; count -= 8, at += 32, out += 8)
        store_wide(out, _mm256_castsi256_ps(_mm256_loadu_si256((const void *)at)));
    td_portable_kernels.widen_float32(at, count, out);
}

AVX2 static void widen_float16(const void *elements, size_t count, double *out)
{
    const char *at = elements;
    for (; count >= 8; count -= 8, at += 16, out += 8)
        store_wide(out, _mm256_cvtph_ps(_mm_loadu_si128((const void *)at)));
    td_portable_kernels.widen_float16(at, count, out);
}

AVX2 static void widen_bfloat16(const void *elements, size_t count, double *out)
{
    const char *at = elements;
    for (; count >= 8; count -= 8, at += 16, out += 8) {
        __m256i widened = _mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)at));
        store_wide(out, _mm256_castsi256_ps(_mm256_slli_epi32(widened, 16)));
    }
    td_portable_kernels.widen_bfloat16(at, count, out);
}

/* Plain loads, as a gather instruction is slower on many processors. */
AVX2 static void look_up(const double *table, const uint8_t *bytes, size_t count, double *out)
{
    for (; count >= 4; count -= 4, bytes += 4, out += 4)
        _mm256_storeu_pd(out, _mm256_setr_pd(table[bytes[0]], table[bytes[1]], table[bytes[2]], table[bytes[3]]));
    td_portable_kernels.look_up(table, bytes, count, out);
}

AVX2 static double sum_of(const __m256d *vectors)
{
    double lanes[TD_LANES];
    memcpy(lanes, vectors, sizeof lanes);
    return td_sum_lanes(lanes);
}

/* A true comparison is -1 in its lane, so subtracting it counts. */
AVX2 static __m256i count_where(__m256i counts, __m256d condition)
{
    return _mm256_sub_epi64(counts, _mm256_castpd_si256(condition));
}

AVX2 static uint64_t total_of(__m256i counts)
{
    return (uint64_t)(counts[0] + counts[1] + counts[2] + counts[3]);
}

AVX2 static double highest_of(__m256d v)
{
    return TD_MAX(TD_MAX(v[0], v[1]), TD_MAX(v[2], v[3]));
}

AVX2 static __m256d is_finite(__m256d v)
{
    return _mm256_cmp_pd(_mm256_andnot_pd(_mm256_set1_pd(-0.0), v), _mm256_set1_pd(INFINITY), _CMP_LT_OQ);
}

/* For whole rows of lanes with a value that is not finite, as every block of an attention mask has. */
AVX2 static void tally_with_specials(const double *values, size_t count, struct td_tally *out)
{
    __m256d zero = _mm256_setzero_pd(), infinity = _mm256_set1_pd(INFINITY), low = infinity, high = -infinity;
    __m256d sums[VECTORS] = { 0 }, squares[VECTORS] = { 0 };
    __m256i finites = _mm256_setzero_si256(), below = finites, above = finites, zeros = finites, negatives = finites;
    for (size_t i = 0; i < count; i += TD_LANES)
        for (size_t k = 0; k < VECTORS; k++) {
            __m256d v = _mm256_loadu_pd(values + i + 4 * k), finite = is_finite(v), clean = _mm256_and_pd(v, finite);
            sums[k] += clean;
            finites = count_where(finites, finite);
            below = count_where(below, _mm256_cmp_pd(v, -infinity, _CMP_EQ_OQ));
            above = count_where(above, _mm256_cmp_pd(v, infinity, _CMP_EQ_OQ));
            zeros = count_where(zeros, _mm256_cmp_pd(v, zero, _CMP_EQ_OQ));
            negatives = count_where(negatives, _mm256_cmp_pd(clean, zero, _CMP_LT_OQ));
            low = _mm256_min_pd(_mm256_blendv_pd(infinity, v, finite), low);
            high = _mm256_max_pd(_mm256_blendv_pd(-infinity, v, finite), high);
        }
    *out = (struct td_tally){ .finite = total_of(finites), .neg_inf = total_of(below), .pos_inf = total_of(above) };
    out->nan = count - out->finite - out->neg_inf - out->pos_inf;
    out->zero = total_of(zeros);
    out->negative = total_of(negatives);
    out->min = -highest_of(-low);
    out->max = highest_of(high);
    double mean = out->mean = out->finite ? sum_of(sums) / (double)out->finite : 0;
    for (size_t i = 0; i < count; i += TD_LANES)
        for (size_t k = 0; k < VECTORS; k++) {
            __m256d v = _mm256_loadu_pd(values + i + 4 * k), distance = _mm256_and_pd(v - mean, is_finite(v));
            squares[k] += distance * distance;
        }
    out->squares = sum_of(squares);
}

AVX2 static void tally(const double *values, size_t count, struct td_tally *out)
{
    __m256d zero = _mm256_setzero_pd(), low = _mm256_set1_pd(INFINITY), high = -low;
    __m256d sums[VECTORS] = { 0 }, squares[VECTORS] = { 0 };
    __m256i zeros = _mm256_setzero_si256(), negatives = zeros;
    for (size_t i = 0; count % TD_LANES == 0 && i < count; i += TD_LANES) {
        __m256d v[VECTORS];
        for (size_t k = 0; k < VECTORS; k++) {
            v[k] = _mm256_loadu_pd(values + i + 4 * k);
            sums[k] += v[k];
            zeros = count_where(zeros, _mm256_cmp_pd(v[k], zero, _CMP_EQ_OQ));
            negatives = count_where(negatives, _mm256_cmp_pd(v[k], zero, _CMP_LT_OQ));
        }
        low = _mm256_min_pd(low, _mm256_min_pd(_mm256_min_pd(v[0], v[1]), _mm256_min_pd(v[2], v[3])));
        high = _mm256_max_pd(high, _mm256_max_pd(_mm256_max_pd(v[0], v[1]), _mm256_max_pd(v[2], v[3])));
    }
    double mean = sum_of(sums) / (double)count; /* finite only if every value is */
    if (count % TD_LANES || !isfinite(mean)) {
        (count % TD_LANES ? td_portable_kernels.tally : tally_with_specials)(values, count, out);
        return;
    }
    for (size_t i = 0; i < count; i += TD_LANES)
        for (size_t k = 0; k < VECTORS; k++) {
            __m256d distance = _mm256_loadu_pd(values + i + 4 * k) - mean;
            squares[k] += distance * distance;
        }
    *out = (struct td_tally){ .finite = count, .zero = total_of(zeros), .negative = total_of(negatives), .mean = mean };
    out->min = -highest_of(-low);
    out->max = highest_of(high);
    out->squares = sum_of(squares);
}

AVX2 static __m256d squared(__m256d v)
{
    return v * v;
}

AVX2 static double sum(const double *values, const double *centre, size_t count)
{
    size_t whole = count / TD_LANES * TD_LANES;
    double rest = whole < count ? td_portable_kernels.sum(values + whole, centre, count - whole) : 0;
    __m256d sums[VECTORS] = { 0 };
    for (size_t i = 0; i < whole; i += TD_LANES)
        for (size_t k = 0; k < VECTORS; k++) {
            __m256d four = _mm256_loadu_pd(values + i + 4 * k);
            sums[k] += centre ? squared(four - *centre) : four;
        }
    return whole ? sum_of(sums) + rest : rest;
}

AVX2 static void add_each(const double *values, const double *centres, size_t count, double *sums)
{
    size_t whole = count / 4 * 4;
    for (size_t i = 0; i < whole; i += 4) {
        __m256d four = _mm256_loadu_pd(values + i);
        _mm256_storeu_pd(sums + i,
                         _mm256_loadu_pd(sums + i) + (centres ? squared(four - _mm256_loadu_pd(centres + i)) : four));
    }
    td_portable_kernels.add_each(values + whole, centres ? centres + whole : NULL, count - whole, sums + whole);
}

/* Given a NaN, both instructions keep their second operand. */
AVX2 static void stretch(const double *values, size_t count, double *low, double *high)
{
    for (; count >= 4; count -= 4, values += 4, low += 4, high += 4) {
        __m256d four = _mm256_loadu_pd(values);
        _mm256_storeu_pd(low, _mm256_min_pd(four, _mm256_loadu_pd(low)));
        _mm256_storeu_pd(high, _mm256_max_pd(four, _mm256_loadu_pd(high)));
    }
    td_portable_kernels.stretch(values, count, low, high);
}

AVX2 static void count_outside(const double *values, size_t count, double low, double high,
                               struct td_range_counts *counts)
{
    __m256i below = _mm256_setzero_si256(), above = below;
    for (; count >= 4; count -= 4, values += 4) {
        __m256d size = _mm256_andnot_pd(_mm256_set1_pd(-0.0), _mm256_loadu_pd(values));
        below -= (size > 0) & (size <= low);
        above -= (size > high) & (size < INFINITY);
    }
    counts->below += total_of(below);
    counts->above += total_of(above);
    td_portable_kernels.count_outside(values, count, low, high, counts);
}

AVX2 static void compare(const double *a, const double *b, size_t count, double rtol, double atol,
                         struct td_likeness *out)
{
    if (count % TD_LANES) {
        td_portable_kernels.compare(a, b, count, rtol, atol, out);
        return;
    }
    __m256d sign = _mm256_set1_pd(-0.0), absolute = _mm256_setzero_pd(), relative = absolute, excess = absolute;
    __m256d dot[VECTORS] = { 0 }, square_a[VECTORS] = { 0 }, square_b[VECTORS] = { 0 };
    __m256i different = _mm256_setzero_si256();
    for (size_t i = 0; i < count; i += 4) {
        __m256d y = _mm256_loadu_pd(b + i), size = _mm256_andnot_pd(sign, y);
        __m256d error = _mm256_andnot_pd(sign, _mm256_loadu_pd(a + i) - y);
        different = count_where(different, _mm256_cmp_pd(error, atol + rtol * size, _CMP_GT_OQ));
        absolute = _mm256_max_pd(error, absolute);
        relative = _mm256_max_pd(error / size, relative); /* given 0/0, this keeps its second operand */
        excess = _mm256_max_pd(error - rtol * size, excess);
    }
    for (size_t i = 0; i < count; i += TD_LANES)
        for (size_t k = 0; k < VECTORS; k++) {
            __m256d x = _mm256_loadu_pd(a + i + 4 * k), y = _mm256_loadu_pd(b + i + 4 * k);
            dot[k] += x * y;
            square_a[k] += x * x;
            square_b[k] += y * y;
        }
    *out = (struct td_likeness){ total_of(different), highest_of(absolute), highest_of(relative), highest_of(excess),
                                 sum_of(dot),         sum_of(square_a),     sum_of(square_b) };
}

AVX2 static inline uint32_t crc32c(uint32_t crc, const void *bytes, size_t length)
{
    const uint8_t *at = bytes, *end = at + length;
    uint64_t state = ~crc;
    if (length < 8) {
        while (at < end)
            state = _mm_crc32_u8((uint32_t)state, *at++);
        return ~(uint32_t)state;
    }
    /* Zeros before a message leave a state of zero alone, so the odd bytes go first, padded to one word. */
    size_t odd_bits = length % 8 * 8;
    state = _mm_crc32_u64(0, (td_load_le(at, 8) ^ state) << (63 - odd_bits) << 1) ^ state >> odd_bits;
    for (at += length % 8; end - at >= 32; at += 32) {
        state = _mm_crc32_u64(_mm_crc32_u64(state, td_load_le(at, 8)), td_load_le(at + 8, 8));
        state = _mm_crc32_u64(_mm_crc32_u64(state, td_load_le(at + 16, 8)), td_load_le(at + 24, 8));
    }
    for (; at < end; at += 8)
        state = _mm_crc32_u64(state, td_load_le(at, 8));
    return ~(uint32_t)state;
}

AVX2 static void crc32c_each(const struct td_piece *pieces, size_t count, uint32_t *out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = crc32c(0, pieces[i].bytes, pieces[i].length);
}

const struct td_kernels td_avx2_kernels = {
    .any_special = any_special,
    .widen_float32 = widen_float32,
    .widen_float16 = widen_float16,
    .widen_bfloat16 = widen_bfloat16,
    .look_up = look_up,
    .tally = tally,
    .sum = sum,
    .add_each = add_each,
    .stretch = stretch,
    .count_outside = count_outside,
    .compare = compare,
    .crc32c = crc32c,
    .crc32c_each = crc32c_each,
};
#endif
