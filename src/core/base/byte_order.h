/* Loading stored numbers from any address. */
#pragma once

#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored bytes are used as they are");

/* The little-endian number in `width` bytes, at most 8. With a constant width this is one instruction. */
static inline uint64_t td_load_le(const void *bytes, size_t width)
{
    uint64_t number = 0;
    memcpy(&number, bytes, width);
    return number;
}

static inline float td_float_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline double td_double_from_bits(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
