/* Binary floats as decimal digits, without printf. */
#pragma once

#include "core/tensor/dtype.h"

/* The magnitude d.ddd x 10^exponent, with no trailing zeros. Zero is the one digit 0. */
struct td_decimal {
    char digits[20];
    int count, exponent;
};

/* The fewest digits that read back as `value` in a float dtype, and of those the nearest. `value` must be finite. */
struct td_decimal td_decimal_shortest(double value, const struct td_dtype *dtype);
/* The shortest decimal of the commonest values, from 1e-4 to below 1e8 in size, with a digit on each side of the point.
 * `out` needs 32 bytes. Returns the length, or 0 for any other value. */
size_t td_decimal_write_float32(float value, char *out);
/* `value` rounded half to even to a multiple of 10^place. At most 18 digits may remain. */
struct td_decimal td_decimal_to_place(double value, int place);
struct td_decimal td_decimal_to_digits(double value, int count);
/* Writes the digits of `value` and returns how many. */
int td_write_unsigned(uint64_t value, char *out);
