#include "core/tensor/kernels/kernels.h"

#include <math.h>
#include <sys/auxv.h>

static atomic_int highest_allowed = TD_CPU_EXTENDED;

static bool has_extensions(void)
{
#if defined __x86_64__
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("sse4.2"); /* all with AVX2 also have F16C */
#elif defined __aarch64__
    return getauxval(AT_HWCAP) & HWCAP_CRC32;
#else
    return false;
#endif
}

enum td_cpu_level td_cpu_level(void)
{
    return highest_allowed >= TD_CPU_EXTENDED && has_extensions() ? TD_CPU_EXTENDED : TD_CPU_PORTABLE;
}

void td_cpu_limit(enum td_cpu_level level)
{
    highest_allowed = level;
}

const struct td_kernels *td_kernels(void)
{
#if defined __x86_64__
    if (td_cpu_level() == TD_CPU_EXTENDED)
        return &td_avx2_kernels;
#elif defined __aarch64__
    if (td_cpu_level() == TD_CPU_EXTENDED)
        return td_arm_kernels();
#endif
    return &td_portable_kernels;
}

bool td_all_finite(const struct td_dtype *dtype, const void *elements, size_t count)
{
    if (dtype->kind == TD_COMPLEX)
        return td_all_finite(dtype->part, elements, 2 * count);
    if (dtype->kind != TD_FLOAT || dtype->specials == TD_ALL_FINITE)
        return true;
    if (dtype->specials == TD_NAN_NEGATIVE_ZERO)
        return !memchr(elements, 0x80, count);
    int width = dtype->exponent_bits + (dtype->specials == TD_IEEE ? 0 : dtype->mantissa_bits);
    uint64_t mask = ((1ULL << width) - 1) << (dtype->specials == TD_IEEE ? dtype->mantissa_bits : 0);
    for (int shift = 8 * dtype->size; shift < 64; shift *= 2)
        mask |= mask << shift;
    return !td_kernels()->any_special(elements, count * dtype->size, mask, dtype->size);
}

void td_widen(const struct td_dtype *dtype, const void *elements, size_t count, double *out)
{
    if (dtype == TD_DTYPE(TD_FLOAT32))
        td_kernels()->widen_float32(elements, count, out);
    else if (dtype == TD_DTYPE(TD_FLOAT16))
        td_kernels()->widen_float16(elements, count, out);
    else if (dtype == TD_DTYPE(TD_BFLOAT16))
        td_kernels()->widen_bfloat16(elements, count, out);
    else if (dtype == TD_DTYPE(TD_FLOAT64))
        memcpy(out, elements, count * sizeof *out);
    else
        for (size_t i = 0; i < count; i++)
            out[i] = td_decode(dtype, (const char *)elements + i * dtype->size).real;
}

void td_decode_reals(const struct td_dtype *dtype, const void *elements, size_t count, double *out)
{
    if (dtype->kind != TD_COMPLEX) {
        td_widen(dtype, elements, count, out);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        struct td_value z = td_decode(dtype, (const char *)elements + i * dtype->size);
        if (isnan(z.real) || isnan(z.imaginary))
            out[i] = NAN;
        else if (isinf(z.real) || isinf(z.imaginary))
            out[i] = isinf(z.real) ? z.real : z.imaginary;
        else
            out[i] = fmin(hypot(z.real, z.imaginary), __DBL_MAX__);
    }
}

/* Chan's update, which stays accurate when the mean dwarfs the spread. */
void td_tally_merge(struct td_tally *total, const struct td_tally *part)
{
    total->nan += part->nan;
    total->neg_inf += part->neg_inf;
    total->pos_inf += part->pos_inf;
    total->zero += part->zero;
    total->negative += part->negative;
    if (!part->finite)
        return;
    double before = (double)total->finite, share = (double)part->finite / (before + (double)part->finite);
    double shift = part->mean - total->mean;
    total->min = total->finite ? fmin(total->min, part->min) : part->min;
    total->max = total->finite ? fmax(total->max, part->max) : part->max;
    total->squares += part->squares + (total->finite ? shift * shift * before * share : 0);
    total->mean += shift * share;
    total->finite += part->finite;
}

void td_tally_elements(struct td_tally *total, const struct td_dtype *dtype, const void *elements, size_t count,
                       int shrink)
{
    for (size_t done = 0; done < count; done += TD_BLOCK) {
        size_t taken = TD_MIN(TD_BLOCK, count - done);
        double values[TD_BLOCK];
        struct td_tally tally;
        td_decode_reals(dtype, (const char *)elements + done * dtype->size, taken, values);
        for (size_t i = 0; shrink && i < taken; i++)
            values[i] = ldexp(values[i], -shrink);
        td_kernels()->tally(values, taken, &tally);
        td_tally_merge(total, &tally);
    }
}

void td_tally_specials(struct td_tally *total, const struct td_dtype *dtype, const void *elements, size_t count)
{
    if (td_all_finite(dtype, elements, count))
        return;
    for (size_t done = 0; done < count; done += TD_BLOCK) {
        size_t taken = TD_MIN(TD_BLOCK, count - done);
        const char *block = (const char *)elements + done * dtype->size;
        if (!td_all_finite(dtype, block, taken))
            td_tally_elements(total, dtype, block, taken, 0);
    }
}
