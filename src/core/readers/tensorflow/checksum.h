/* TensorFlow stores each CRC-32C masked, so that data which holds checksums does not weaken its own. */
#pragma once

#include <stdint.h>

static inline uint32_t td_masked_crc(uint32_t crc)
{
    return (crc >> 15 | crc << 17) + 0xa282ead8U;
}

static inline uint32_t td_unmasked_crc(uint32_t masked)
{
    uint32_t rotated = masked - td_masked_crc(0);
    return rotated << 15 | rotated >> 17;
}
