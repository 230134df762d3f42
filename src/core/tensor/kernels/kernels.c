#include "core/tensor/kernels/kernels.h"

#include "core/base/byte_order.h"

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

#define WIDEN(type) \
    for (size_t i = 0; i < count; i++) \
    out[i] = (double)(type)td_load_le((const char *)elements + i * sizeof(type), sizeof(type))

static void widen_integers(const struct td_dtype *dtype, const void *elements, size_t count, double *out)
{
    bool is_signed = dtype->kind == TD_SIGNED;
    if (dtype->size == 2 && is_signed)
        WIDEN(int16_t);
    else if (dtype->size == 2)
        WIDEN(uint16_t);
    else if (dtype->size == 4 && is_signed)
        WIDEN(int32_t);
    else if (dtype->size == 4)
        WIDEN(uint32_t);
    else if (is_signed)
        WIDEN(int64_t);
    else
        WIDEN(uint64_t);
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
    else if (dtype->size == 1)
        td_kernels()->look_up(td_byte_values(dtype), elements, count, out);
    else
        widen_integers(dtype, elements, count, out);
}

bool td_any_equal(const double *values, size_t count, double wanted)
{
    double found = 0; /* a double, so that the loop is vectorised */
    for (size_t i = 0; i < count; i++)
        found = values[i] == wanted ? 1 : found;
    return found != 0;
}

/* Four tables, or a run of equal bytes would make each count wait for the one before. */
void td_count_bytes(const uint8_t *bytes, size_t count, uint64_t counts[256])
{
    uint64_t tables[4][256] = { 0 };
    for (; count >= 4; count -= 4, bytes += 4)
        for (int i = 0; i < 4; i++)
            tables[i][bytes[i]]++;
    while (count--)
        counts[*bytes++]++;
    for (int byte = 0; byte < 256; byte++)
        counts[byte] += tables[0][byte] + tables[1][byte] + tables[2][byte] + tables[3][byte];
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

/* Counting bytes is quicker than widening them. */
static void tally_bytes(struct td_tally *total, const double *values, const uint8_t *bytes, size_t count)
{
    uint64_t counts[256] = { 0 };
    struct td_tally t = { .min = INFINITY, .max = -INFINITY };
    td_count_bytes(bytes, count, counts);
    for (int byte = 0; byte < 256; byte++) {
        double value = values[byte];
        *(isnan(value) ? &t.nan : !isinf(value) ? &t.finite : value < 0 ? &t.neg_inf : &t.pos_inf) += counts[byte];
        if (!counts[byte] || !isfinite(value))
            continue;
        t.zero += value == 0 ? counts[byte] : 0;
        t.negative += value < 0 ? counts[byte] : 0;
        t.min = TD_MIN(t.min, value);
        t.max = TD_MAX(t.max, value);
        t.mean += value * (double)counts[byte];
    }
    t.mean /= (double)TD_MAX(t.finite, 1);
    for (int byte = 0; byte < 256; byte++)
        if (isfinite(values[byte]))
            t.squares += (values[byte] - t.mean) * (values[byte] - t.mean) * (double)counts[byte];
    td_tally_merge(total, &t);
}

void td_tally_elements(struct td_tally *total, const struct td_dtype *dtype, const void *elements, size_t count,
                       int shrink)
{
    if (dtype->size == 1 && count > TD_BLOCK && !shrink) {
        tally_bytes(total, td_byte_values(dtype), elements, count);
        return;
    }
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
