/* Kernels for 64-bit Arm. The compiler vectorises the portable ones, so only the checksum has a form of its own. */
#include "core/base/byte_order.h"
#include "core/tensor/kernels/kernels.h"

#ifdef __aarch64__
#include <pthread.h>

/* In assembly, because GCC and clang differ in how one function may ask for the intrinsics. */
static uint32_t crc32c(uint32_t crc, const void *bytes, size_t length)
{
    const uint8_t *at = bytes;
    crc = ~crc;
    for (; length >= 8; length -= 8, at += 8)
        __asm__(".arch_extension crc\n crc32cx %w0, %w0, %x1" : "+r"(crc) : "r"(td_load_le(at, 8)));
    for (; length; length--, at++)
        __asm__(".arch_extension crc\n crc32cb %w0, %w0, %w1" : "+r"(crc) : "r"(*at));
    return ~crc;
}

static void crc32c_each(const struct td_piece *pieces, size_t count, uint32_t *out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = crc32c(0, pieces[i].bytes, pieces[i].length);
}

static struct td_kernels kernels;

static void fill_kernels(void)
{
    kernels = td_portable_kernels;
    kernels.crc32c = crc32c;
    kernels.crc32c_each = crc32c_each;
}

const struct td_kernels *td_arm_kernels(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_kernels);
    return &kernels;
}
#endif
