#include "core/expr/block.h"

#include "core/tensor/kernels/kernels.h"

#include <math.h>

#define LOAD(type, expression) \
    for (size_t i = 0; i < count; i++) { \
        type x; \
        memcpy(&x, (const char *)elements + i * sizeof x, sizeof x); \
        block->u[i] = (expression); \
    }

#define STORE(type, expression) \
    for (size_t i = 0; i < count; i++) { \
        type x = (type)(expression); \
        memcpy((char *)elements + i * sizeof x, &x, sizeof x); \
    }

static void load_integers(const struct td_dtype *dtype, const void *elements, size_t count, union expr_block *block)
{
    int width = td_dtype_bits(dtype);
    uint64_t mask = UINT64_MAX >> (64 - width), sign = dtype->kind == TD_SIGNED ? 1ULL << (width - 1) : 0;
    if (dtype->kind == TD_BOOL)
        LOAD(uint8_t, x != 0)
    else if (dtype->size == 1)
        LOAD(uint8_t, ((x & mask) ^ sign) - sign)
    else if (dtype->size == 2)
        LOAD(uint16_t, (x ^ sign) - sign)
    else if (dtype->size == 4)
        LOAD(uint32_t, (x ^ sign) - sign)
    else
        memcpy(block, elements, count * dtype->size);
}

/* C leaves the conversion undefined where the value does not fit. */
static uint64_t truncated(double x)
{
    if (x >= 0 && x < 0x1p64)
        return (uint64_t)x;
    return (uint64_t)(x < 0 && x >= -0x1p63 ? (int64_t)x : INT64_MIN);
}

/* In place, by way of reals. */
static void convert(union expr_block *block, size_t count, enum expr_domain from, enum expr_domain to)
{
    if (from == to || (from <= EXPR_SIGNED && to <= EXPR_SIGNED))
        return;
    for (size_t i = 0; from == EXPR_UNSIGNED && i < count; i++)
        block->r[i] = (double)block->u[i];
    for (size_t i = 0; from == EXPR_SIGNED && i < count; i++)
        block->r[i] = (double)block->s[i];
    for (size_t i = 0; from == EXPR_COMPLEX && i < count; i++)
        block->r[i] = creal(block->c[i]);
    for (size_t i = 0; to <= EXPR_SIGNED && i < count; i++)
        block->u[i] = truncated(block->r[i]);
    for (size_t i = count; to == EXPR_COMPLEX && i--;)
        block->c[i] = block->r[i];
}

void expr_load(const struct td_dtype *dtype, const void *elements, size_t count, enum expr_domain domain,
               union expr_block *block)
{
    if (dtype->kind == TD_COMPLEX)
        td_widen(dtype->part, elements, 2 * count, (double *)block->c);
    else if (dtype->kind == TD_FLOAT)
        td_widen(dtype, elements, count, block->r);
    else
        load_integers(dtype, elements, count, block);
    convert(block, count, expr_domain_of(dtype), domain);
}

/* Normal values are rounded on their bits, which is many times faster than td_encode(). */
static void store_small_floats(const struct td_dtype *dtype, const double *values, size_t count, char *elements)
{
    int dropped = 52 - dtype->mantissa_bits, sign_at = dtype->mantissa_bits + dtype->exponent_bits;
    double least = dtype->mantissa_bits ? td_dtype_least_normal(dtype) : INFINITY, most = td_dtype_highest(dtype);
    uint64_t rebias = (uint64_t)(1023 - dtype->bias) << dtype->mantissa_bits;
    for (size_t i = 0; i < count; i++, elements += dtype->size) {
        double magnitude = fabs(values[i]);
        uint64_t bits;
        memcpy(&bits, &magnitude, sizeof bits);
        bits = ((bits + (1ULL << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped) - rebias;
        bits |= (uint64_t)(values[i] < 0) << sign_at;
        if (!(magnitude >= least && magnitude <= most))
            td_encode(dtype, (struct td_value){ .real = values[i] }, elements);
        else if (dtype->size == 1)
            *elements = (char)bits;
        else
            memcpy(elements, &(uint16_t){ bits }, sizeof(uint16_t));
    }
}

static void store_floats(const struct td_dtype *dtype, const double *values, size_t count, void *elements)
{
    if (dtype->size == sizeof(double))
        memcpy(elements, values, count * sizeof *values);
    else if (dtype->size == sizeof(float))
        STORE(float, values[i])
    else
        store_small_floats(dtype, values, count, elements);
}

void expr_store(const struct td_dtype *dtype, const union expr_block *block, size_t count, void *elements)
{
    uint8_t mask = dtype->bits ? (1U << dtype->bits) - 1 : UINT8_MAX;
    if (dtype->kind == TD_COMPLEX)
        store_floats(dtype->part, (const double *)block->c, 2 * count, elements);
    else if (dtype->kind == TD_FLOAT)
        store_floats(dtype, block->r, count, elements);
    else if (dtype->kind == TD_BOOL)
        STORE(uint8_t, block->u[i] != 0)
    else if (dtype->size == 1)
        STORE(uint8_t, block->u[i] & mask)
    else if (dtype->size == 2)
        STORE(uint16_t, block->u[i])
    else if (dtype->size == 4)
        STORE(uint32_t, block->u[i])
    else
        memcpy(elements, block, count * dtype->size);
}
