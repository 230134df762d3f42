/* The reference kernels. The loops have no early exits and keep their sums in lanes, so compilers vectorise them. */
#include "core/base/byte_order.h"
#include "core/tensor/kernels/kernels.h"

#include <math.h>
#include <pthread.h>

#define ANY_SPECIAL(type) \
    type found = 0; \
    for (size_t at = 0; at < bytes; at += sizeof(type)) { \
        type bits; \
        memcpy(&bits, (const char *)elements + at, sizeof bits); \
        found |= (bits & (type)exponents) == (type)exponents; \
    } \
    return found

static bool any_special(const void *elements, size_t bytes, uint64_t exponents, size_t element_size)
{
    if (element_size == 1) {
        ANY_SPECIAL(uint8_t);
    }
    if (element_size == 2) {
        ANY_SPECIAL(uint16_t);
    }
    if (element_size == 4) {
        ANY_SPECIAL(uint32_t);
    }
    ANY_SPECIAL(uint64_t);
}

static uint32_t half_at(const void *elements, size_t i)
{
    uint16_t bits;
    memcpy(&bits, (const char *)elements + i * sizeof bits, sizeof bits);
    return bits;
}

static void widen_float32(const void *elements, size_t count, double *out)
{
    for (size_t i = 0; i < count; i++) {
        float value;
        memcpy(&value, (const char *)elements + i * sizeof value, sizeof value);
        out[i] = value;
    }
}

static void widen_float16(const void *elements, size_t count, double *out)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t half = half_at(elements, i), special = (half & 0x7c00) == 0x7c00 ? 0x7f800000 : 0;
        /* In a float's fields the exponent's bias is 112 too large. Subnormals come out right as well. */
        out[i] = (double)td_float_from_bits((half & 0x8000) << 16 | (half & 0x7fff) << 13 | special) * 0x1p112;
    }
}

static void widen_bfloat16(const void *elements, size_t count, double *out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = td_float_from_bits(half_at(elements, i) << 16);
}

static void look_up(const double *restrict table, const uint8_t *restrict bytes, size_t count, double *restrict out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = table[bytes[i]];
}

static void tally(const double *values, size_t count, struct td_tally *out)
{
    struct td_tally t = { .min = INFINITY, .max = -INFINITY };
    double sums[TD_LANES] = { 0 }, squares[TD_LANES] = { 0 };
    for (size_t i = 0; i < count; i++) {
        double value = values[i];
        bool finite = fabs(value) < INFINITY;
        t.finite += finite;
        t.neg_inf += value == -INFINITY;
        t.pos_inf += value == INFINITY;
        t.zero += value == 0;
        t.negative += finite & (value < 0);
        t.min = finite && value < t.min ? value : t.min;
        t.max = finite && value > t.max ? value : t.max;
    }
    t.nan = count - t.finite - t.neg_inf - t.pos_inf;
    for (size_t i = 0; i < count; i += TD_LANES)
        for (size_t lane = 0; lane < TD_MIN(TD_LANES, count - i); lane++)
            sums[lane] += fabs(values[i + lane]) < INFINITY ? values[i + lane] : 0;
    t.mean = t.finite ? td_sum_lanes(sums) / (double)t.finite : 0;
    for (size_t i = 0; i < count; i += TD_LANES)
        for (size_t lane = 0; lane < TD_MIN(TD_LANES, count - i); lane++) {
            double distance = fabs(values[i + lane]) < INFINITY ? values[i + lane] - t.mean : 0;
            squares[lane] += distance * distance;
        }
    t.squares = td_sum_lanes(squares);
    *out = t;
}

static inline double term(double value, const double *centre)
{
    return centre ? (value - *centre) * (value - *centre) : value;
}

/* What is left over from the lanes comes last. */
static double sum(const double *values, const double *centre, size_t count)
{
    double lanes[TD_LANES] = { 0 }, rest = 0;
    size_t whole = count / TD_LANES * TD_LANES;
    for (size_t i = 0; i < whole; i += TD_LANES)
        for (size_t lane = 0; lane < TD_LANES; lane++)
            lanes[lane] += term(values[i + lane], centre);
    for (size_t i = whole; i < count; i++)
        rest += term(values[i], centre);
    return whole ? td_sum_lanes(lanes) + rest : rest;
}

static void add_each(const double *restrict values, const double *restrict centres, size_t count, double *restrict sums)
{
    for (size_t i = 0; i < count; i++)
        sums[i] += term(values[i], centres ? &centres[i] : NULL);
}

static void stretch(const double *restrict values, size_t count, double *restrict low, double *restrict high)
{
    for (size_t i = 0; i < count; i++) {
        low[i] = values[i] < low[i] ? values[i] : low[i];
        high[i] = values[i] > high[i] ? values[i] : high[i];
    }
}

static void count_outside(const double *values, size_t count, double low, double high, struct td_range_counts *counts)
{
    for (size_t i = 0; i < count; i++) {
        double size = fabs(values[i]);
        counts->below += (size > 0) & (size <= low);
        counts->above += (size > high) & (size < INFINITY);
    }
}

static void compare(const double *a, const double *b, size_t count, double rtol, double atol, struct td_likeness *out)
{
    struct td_likeness l = { 0 };
    double dot[TD_LANES] = { 0 }, square_a[TD_LANES] = { 0 }, square_b[TD_LANES] = { 0 };
    for (size_t i = 0; i < count; i++) {
        double error = fabs(a[i] - b[i]), size = fabs(b[i]), relative = error / size, excess = error - rtol * size;
        l.different += error > atol + rtol * size;
        l.max_absolute = error > l.max_absolute ? error : l.max_absolute;
        l.max_relative = relative > l.max_relative ? relative : l.max_relative;
        l.max_excess = excess > l.max_excess ? excess : l.max_excess;
    }
    for (size_t i = 0; i < count; i += TD_LANES)
        for (size_t lane = 0; lane < TD_MIN(TD_LANES, count - i); lane++) {
            dot[lane] += a[i + lane] * b[i + lane];
            square_a[lane] += a[i + lane] * a[i + lane];
            square_b[lane] += b[i + lane] * b[i + lane];
        }
    l.dot = td_sum_lanes(dot);
    l.square_a = td_sum_lanes(square_a);
    l.square_b = td_sum_lanes(square_b);
    *out = l;
}

/* What a byte adds to the checksum when 0 to 7 more follow it. */
static uint32_t crc_table[8][256];

static void fill_crc_table(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int following = 0; following < 8; following++) {
            for (int bit = 0; bit < 8; bit++)
                crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
            crc_table[following][byte] = crc;
        }
    }
}

static uint32_t crc32c(uint32_t crc, const void *bytes, size_t length)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_crc_table);
    const uint8_t *at = bytes;
    crc = ~crc;
    for (; length >= 8; length -= 8, at += 8) {
        uint64_t word = td_load_le(at, 8) ^ crc;
        crc = 0;
        for (int byte = 0; byte < 8; byte++)
            crc ^= crc_table[7 - byte][word >> 8 * byte & 0xff];
    }
    for (; length; length--, at++)
        crc = crc >> 8 ^ crc_table[0][(crc ^ *at) & 0xff];
    return ~crc;
}

static void crc32c_each(const struct td_piece *pieces, size_t count, uint32_t *out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = crc32c(0, pieces[i].bytes, pieces[i].length);
}

const struct td_kernels td_portable_kernels = {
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
