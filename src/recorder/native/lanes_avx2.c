/* With vectors this narrow the plain loop is bound by its arithmetic, so this one does less of it. The range and the
 * counts are the same in any order, and go to the first lanes alone. */
#include "recorder/native/lanes_private.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,fma")))

enum { WIDTH = 8, LINE = 2 * WIDTH /* values in a cache line */ };

typedef uint32_t words __attribute__((vector_size(32), aligned(4), may_alias));
typedef int8_t bytes __attribute__((vector_size(32)));

struct column {
    __m256 sum, squares, signed_sum;
    words bits, weighted_bits;
};

AVX2 static inline struct column start_column(const struct td_lanes *lanes, int lane)
{
    return (struct column){ .bits = *(const words *)&lanes->bits[lane],
                            .weighted_bits = *(const words *)&lanes->weighted_bits[lane] };
}

/* Returns the values. The compiler would repeat any other kind of load for each use. */
AVX2 static inline __m256 add_to_column(struct column *column, const float *values, const float *sign)
{
    __m256 x = (__m256)_mm256_lddqu_si256((const __m256i *)values);
    column->sum += x;
    column->squares += x * x;
    column->signed_sum = _mm256_fmadd_ps(x, _mm256_loadu_ps(sign), column->signed_sum); /* the product is exact */
    column->bits += (words)x;
    column->weighted_bits += column->bits;
    return x;
}

AVX2 static inline void add_widened(double *totals, __m256 x)
{
    _mm256_storeu_pd(totals, _mm256_loadu_pd(totals) + _mm256_cvtps_pd(_mm256_castps256_ps128(x)));
    _mm256_storeu_pd(totals + 4, _mm256_loadu_pd(totals + 4) + _mm256_cvtps_pd(_mm256_extractf128_ps(x, 1)));
}

AVX2 static inline void end_column(const struct column *column, struct td_lanes *lanes, int lane, float *signed_sums)
{
    add_widened(&lanes->sum[lane], column->sum);
    add_widened(&lanes->squares[lane], column->squares);
    *(words *)&lanes->bits[lane] = column->bits;
    *(words *)&lanes->weighted_bits[lane] = column->weighted_bits;
    _mm256_storeu_ps(signed_sums + lane, column->signed_sum);
    _mm256_storeu_ps(signed_sums + TD_SKETCH_SIZE + lane, column->signed_sum);
}

/* Integers with the signs of the values. Adding 0 turns -0 into 0, and the factor saves a subnormal from a flush. */
AVX2 static inline __m256i as_integers(const float *values)
{
    return (__m256i)_mm256_fmadd_ps(_mm256_loadu_ps(values), _mm256_set1_ps(0x1p24F), _mm256_setzero_ps());
}

/* Narrowing saturates, and so keeps the signs. */
AVX2 static inline __m256i narrowed_signs(const float *values)
{
    return _mm256_packs_epi32(as_integers(values), as_integers(values + WIDTH));
}

AVX2 static inline void count_zeros_and_negatives(struct td_lanes *lanes, const float *values)
{
    bytes zero = { 0 }, negative = { 0 };
#pragma GCC unroll 2
    for (int at = 0; at < TD_BLOCK; at += 2 * LINE) {
        bytes signs = (bytes)_mm256_packs_epi16(narrowed_signs(values + at), narrowed_signs(values + at + LINE));
        zero -= signs == 0;
        negative -= signs < 0;
    }
    *(words *)lanes->zero += (words)_mm256_sad_epu8((__m256i)zero, _mm256_setzero_si256());
    *(words *)lanes->negative += (words)_mm256_sad_epu8((__m256i)negative, _mm256_setzero_si256());
}

AVX2 void td_lanes_add_block_avx2(struct td_lanes *lanes, const float *values, const float *later, const float *sign,
                                  float *signed_sums)
{
    __m256 min = _mm256_loadu_ps(lanes->min), max = _mm256_loadu_ps(lanes->max);
#pragma GCC unroll 1
    for (int lane = 0; lane < TD_SKETCH_SIZE; lane += LINE) {
        struct column left = start_column(lanes, lane), right = start_column(lanes, lane + WIDTH);
#pragma GCC unroll 2
        for (int at = lane; at < lane + TD_BLOCK; at += TD_SKETCH_SIZE, later += LINE) {
            _mm_prefetch(later, _MM_HINT_T1);
            __m256 x = add_to_column(&left, values + at, sign + at);
            __m256 y = add_to_column(&right, values + at + WIDTH, sign + at + WIDTH);
            min = _mm256_min_ps(min, _mm256_min_ps(x, y));
            max = _mm256_max_ps(max, _mm256_max_ps(x, y));
        }
        end_column(&left, lanes, lane, signed_sums);
        end_column(&right, lanes, lane + WIDTH, signed_sums);
    }
    _mm256_storeu_ps(lanes->min, min);
    _mm256_storeu_ps(lanes->max, max);
    if (_mm256_movemask_ps(_mm256_cmp_ps(min, _mm256_setzero_ps(), _CMP_LE_OQ)))
        count_zeros_and_negatives(lanes, values);
}
#endif
