/* The inner loops. Each has a portable form, which is also the reference, and may have a faster one for the CPU.
 * All forms add in the same order, so they give the same bits. Inputs need no alignment.
 *
 * This folder and dtype.c link with the C library alone, so that the recorder can use them. */
#pragma once

#include "core/tensor/dtype.h"

enum {
    TD_BLOCK = 1024, /* elements that are widened at a time, so that they stay in the first-level cache */
    TD_LANES = 16,   /* element i is added to running sum i % TD_LANES */
};

struct td_tally {
    uint64_t finite, nan, neg_inf, pos_inf, zero, negative;
    double min, max, mean, squares; /* of the finite values; `squares` sums their squared distances from the mean */
};

/* Over the pairs in which both values are finite. */
struct td_likeness {
    uint64_t different;                            /* |a - b| > atol + rtol * |b| */
    double max_absolute, max_relative, max_excess; /* of |a - b|, |a - b| / |b|, and |a - b| - rtol * |b| */
    double dot, square_a, square_b;
};

struct td_range_counts {
    uint64_t below, above;
};

struct td_piece {
    const uint8_t *bytes;
    size_t length;
};

struct td_kernels {
    /* Whether any element has all its exponent bits set; `exponents` repeats that mask over 64 bits. */
    bool (*any_special)(const void *elements, size_t bytes, uint64_t exponents, size_t element_size);
    void (*widen_float32)(const void *elements, size_t count, double *out);
    void (*widen_float16)(const void *elements, size_t count, double *out);
    void (*widen_bfloat16)(const void *elements, size_t count, double *out);
    /* Widens any type of one byte, by the table of its 256 values. */
    void (*look_up)(const double *table, const uint8_t *bytes, size_t count, double *out);
    void (*tally)(const double *values, size_t count, struct td_tally *out);
    /* The sum of the values or, given a centre, of their squared distances from it. */
    double (*sum)(const double *values, const double *centre, size_t count);
    /* Adds to sums[i] values[i] or, given centres, its squared distance from centres[i]. */
    void (*add_each)(const double *values, const double *centres, size_t count, double *sums);
    /* Widens each range [low[i], high[i]] to hold values[i], unless that is NaN. */
    void (*stretch)(const double *values, size_t count, double *low, double *high);
    /* Adds how many magnitudes lie in (0, low], and how many in (high, inf). */
    void (*count_outside)(const double *values, size_t count, double low, double high, struct td_range_counts *counts);
    /* All values must be finite. */
    void (*compare)(const double *a, const double *b, size_t count, double rtol, double atol, struct td_likeness *out);
    uint32_t (*crc32c)(uint32_t crc, const void *bytes, size_t length);
    /* Of each piece. For short ones that is much quicker, as the processor can work on several at once. */
    void (*crc32c_each)(const struct td_piece *pieces, size_t count, uint32_t *out);
};

enum td_cpu_level {
    TD_CPU_PORTABLE, /* plain C, which the compiler may vectorise */
    TD_CPU_EXTENDED, /* on x86-64 AVX2, with F16C and SSE 4.2; on Arm the CRC-32 instructions */
};

enum td_cpu_level td_cpu_level(void);
/* Holds td_cpu_level() at or below `level`, so that tests reach each kernel. */
void td_cpu_limit(enum td_cpu_level level);

/* Those for td_cpu_level(). */
const struct td_kernels *td_kernels(void);
extern const struct td_kernels td_portable_kernels, td_avx2_kernels;
const struct td_kernels *td_arm_kernels(void);

/* These take any numeric dtype, and pick the kernel. td_widen() takes no complex one. */
bool td_all_finite(const struct td_dtype *dtype, const void *elements, size_t count);
void td_widen(const struct td_dtype *dtype, const void *elements, size_t count, double *out);
/* Each element as one double. A complex one is NaN if either part is, else an infinity if either part is, else its
 * magnitude. */
void td_decode_reals(const struct td_dtype *dtype, const void *elements, size_t count, double *out);
/* Adds to counts[b] how often each byte b occurs. */
void td_count_bytes(const uint8_t *bytes, size_t count, uint64_t counts[256]);
bool td_any_equal(const double *values, size_t count, double wanted);

/* A zeroed tally is empty. The elements are first divided by 2 to the power `shrink`. */
void td_tally_elements(struct td_tally *total, const struct td_dtype *dtype, const void *elements, size_t count,
                       int shrink);
/* Much quicker, but only `nan`, `neg_inf` and `pos_inf` are right afterwards. */
void td_tally_specials(struct td_tally *total, const struct td_dtype *dtype, const void *elements, size_t count);
void td_tally_merge(struct td_tally *total, const struct td_tally *part);

static inline double td_sum_lanes(const double *lanes)
{
    double sum = 0;
    for (int lane = 0; lane < TD_LANES; lane++)
        sum += lanes[lane];
    return sum;
}
