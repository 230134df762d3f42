#include "core/tensor/kernels/kernels.h"

#include "core/base/cpu.h"

#include <math.h>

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
