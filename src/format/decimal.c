/* The shortest digits come from Raffaello Giulietti's Schubfach algorithm, which serves every float width alike. */
#include "format/decimal.h"

#include <float.h>
#include <math.h>
#include <pthread.h>

typedef unsigned __int128 uint128;

enum { POWER_RANGE = 350, LIMBS = 24 };

/* 10^k with its first bit moved to bit 127, rounded up. */
static uint128 powers[2 * POWER_RANGE + 1];

static uint128 leading_bits(const uint64_t *limbs, bool inexact)
{
    int top = LIMBS - 1;
    while (!limbs[top])
        top--;
    int shift = __builtin_clzll(limbs[top]);
    uint128 bits = ((uint128)limbs[top] << 64 | limbs[top - 1]) << shift;
    uint128 rest = (uint128)limbs[top - 2] << shift;
    for (int i = 0; i < top - 2; i++)
        inexact |= limbs[i] != 0;
    return (bits | (uint64_t)(rest >> 64)) + (inexact || (uint64_t)rest);
}

static void fill_powers(void)
{
    uint64_t up[LIMBS] = { [2] = 1 }, down[LIMBS] = { [LIMBS - 1] = 1ULL << 63 };
    for (int k = 0; k <= POWER_RANGE; k++) {
        powers[POWER_RANGE + k] = leading_bits(up, false);
        powers[POWER_RANGE - k] = leading_bits(down, k > 0);
        uint128 carry = 0, remainder = 0;
        for (int i = 0, j = LIMBS - 1; i < LIMBS; i++, j--) {
            carry = (uint128)up[i] * 10 + (uint64_t)(carry >> 64);
            up[i] = (uint64_t)carry;
            remainder = remainder << 64 | down[j];
            down[j] = (uint64_t)(remainder / 10);
            remainder %= 10;
        }
    }
}

static inline uint128 power_of_ten(int k)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static atomic_bool filled;
    if (!atomic_load_explicit(&filled, memory_order_acquire)) {
        pthread_once(&once, fill_powers);
        filled = true;
    }
    return powers[POWER_RANGE + k];
}

static int floor_log2_of_power_of_ten(int k)
{
    return k * 1741647 >> 19;
}

/* The upper 128 of the product's 192 bits. */
static uint128 multiply(uint128 power, uint64_t factor)
{
    return (power >> 64) * factor + ((uint128)(uint64_t)power * factor >> 64);
}

static uint64_t multiply_to_odd(uint128 power, uint64_t factor)
{
    uint128 product = multiply(power, factor);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

static int count_digits(uint64_t value)
{
    int count = 1;
    for (; value >= 10000; value /= 10000)
        count += 4;
    return count + (value >= 10) + (value >= 100) + (value >= 1000);
}

int td_write_unsigned(uint64_t value, char *out)
{
    int count = count_digits(value);
    char *at = out + count;
    for (; value >= 10; value /= 100) {
        unsigned pair = value % 100;
        *--at = (char)('0' + pair % 10);
        *--at = (char)('0' + pair / 10);
    }
    if (at > out)
        *--at = (char)('0' + value);
    return count;
}

static struct td_decimal decimal_from(uint64_t integer, int place)
{
    struct td_decimal decimal = { .count = 0 };
    decimal.count = td_write_unsigned(integer, decimal.digits);
    decimal.exponent = integer ? place + decimal.count - 1 : 0;
    while (decimal.count > 1 && decimal.digits[decimal.count - 1] == '0')
        decimal.count--;
    return decimal;
}

/* |value| = significand x 2^exponent */
static uint64_t split(double value, int *exponent)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int biased = (int)(bits >> 52 & 0x7ff);
    *exponent = TD_MAX(biased, 1) - 1075;
    return (bits & ((1ULL << 52) - 1)) | (uint64_t)(biased > 0) << 52;
}

/* The shortest digits of a value that is not zero, as an integer to be multiplied by 10^place. */
static inline uint64_t shortest(double value, int mantissa_bits, int bias, int *place)
{
    int wide_exponent, least = 1 - bias - mantissa_bits;
    uint64_t wide = split(value, &wide_exponent);
    int q = TD_MAX(wide_exponent + 52 - mantissa_bits, least);
    uint64_t c = wide >> (q - wide_exponent);

    /* In quarters of the last place, these bound the reals that round to the value. Below a power of two the
     * neighbour is half as far away. Scaled by 10^-k, the interval holds an integer, and at most one multiple of ten.
     */
    bool lopsided = c == 1ULL << mantissa_bits && q > least;
    int k = (q * 1262611 - (lopsided ? 524031 : 0)) >> 22, shift = q + floor_log2_of_power_of_ten(-k) + 1;
    uint128 power = power_of_ten(-k);
    uint64_t low = multiply_to_odd(power, (4 * c - 2 + lopsided) << shift) + (c & 1);
    uint64_t high = multiply_to_odd(power, (4 * c + 2) << shift) - (c & 1);
    uint64_t scaled = multiply_to_odd(power, 4 * c << shift), below = scaled / 4, tens = below / 10;

    /* The choices are as good as random, so they are made without branches. */
    bool shorter = (below >= 10) & ((low <= 40 * tens) ^ (40 * tens + 40 <= high));
    bool forced = (low <= 4 * below) ^ (4 * below + 4 <= high), nearer_above = scaled % 4 + below % 2 > 2;
    uint64_t full = below + ((forced & (low > 4 * below)) | (!forced & nearer_above)), mask = -(uint64_t)shorter;
    *place = k;
    return (10 * (tens + (low > 40 * tens)) & mask) | (full & ~mask);
}

struct td_decimal td_decimal_shortest(double value, const struct td_dtype *dtype)
{
    int place = 0;
    uint64_t integer = value == 0 ? 0 : shortest(value, dtype->mantissa_bits, dtype->bias, &place);
    return decimal_from(integer, place);
}

/* A number below 10^8 as one digit in each byte, the first in the lowest. Each step halves the width of the lanes. */
static uint64_t eight_digits(uint64_t number)
{
    uint64_t fours = number / 10000 | number % 10000 << 32, hundreds = fours * 10486 >> 20 & 0x7f0000007f;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16, tens = twos * 103 >> 10 & 0xf000f000f000f;
    return tens | (twos - 10 * tens) << 8;
}

size_t td_decimal_write_float32(float value, char *out)
{
    enum { DIGITS = 9, LEAD = 8, COPIED = 16 };
    float size = fabsf(value);
    if (!(size >= 1e-4F && size < 1e8F))
        return 0;
    int place;
    uint64_t integer = shortest(size, FLT_MANT_DIG - 1, FLT_MAX_EXP - 1, &place),
             rest = eight_digits(integer % 100000000);
    int count = 7 + (integer >= 10000000) + (integer >= 100000000), zeros = rest ? __builtin_clzll(rest) / 8 : 8;
    char digits[LEAD + DIGITS + 2 * COPIED];
    memset(digits, '0', sizeof digits);
    digits[LEAD] = (char)('0' + integer / 100000000);
    rest |= 0x3030303030303030;
    memcpy(digits + LEAD + 1, &rest, sizeof rest);
    int before = TD_MAX(count + place, 1), after = TD_MAX(-place - zeros, 1);
    const char *point = digits + LEAD + DIGITS + place;
    char *at = out + (value < 0);
    *out = '-';
    memcpy(at, point - before, COPIED);
    at[before] = '.';
    memcpy(at + before + 1, point, COPIED);
    at[before + 1 + after] = '\0';
    return at + before + 1 + after - out;
}

struct td_decimal td_decimal_to_place(double value, int place)
{
    int exponent;
    uint64_t significand = split(value, &exponent);
    if (!significand)
        return decimal_from(0, 0);
    int spare = __builtin_clzll(significand);
    int fraction_bits = 63 - (exponent - spare) - floor_log2_of_power_of_ten(-place);
    if (fraction_bits > 128)
        return decimal_from(0, 0);
    uint128 product = multiply(power_of_ten(-place), significand << spare), half = (uint128)1 << (fraction_bits - 1);
    uint128 fraction = product & (half - 1 + half);
    uint64_t whole = (uint64_t)(product >> (fraction_bits - 1) >> 1);
    bool tie = fraction - half <= 2; /* the power was rounded up, by at most this much */
    return decimal_from(whole + (tie ? whole % 2 : fraction > half), place);
}

struct td_decimal td_decimal_to_digits(double value, int count)
{
    /* Rounding to 18 digits finds the exponent, and never carries a double up to the next power of ten. */
    int exponent;
    uint64_t significand = split(value, &exponent);
    if (!significand)
        return decimal_from(0, 0);
    int at_least = (exponent + 63 - __builtin_clzll(significand)) * 1262611 >> 22;
    return td_decimal_to_place(value, td_decimal_to_place(value, at_least - 16).exponent - count + 1);
}
