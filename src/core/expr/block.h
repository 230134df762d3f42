/* Arithmetic is done on blocks of elements in one of four wide types, and rounded when it is stored.
 * So an operation needs four loops, and not one for each dtype. */
#pragma once

#include "core/tensor/dtype.h"

#include <complex.h>
#include <math.h>

enum { EXPR_BLOCK = 512 };

enum expr_domain { EXPR_UNSIGNED, EXPR_SIGNED, EXPR_REAL, EXPR_COMPLEX, EXPR_DOMAINS };

/* Bools are unsigned. Integers of either domain may be read as the other's. */
union expr_block {
    _Alignas(32) uint64_t u[EXPR_BLOCK];
    int64_t s[EXPR_BLOCK];
    double r[EXPR_BLOCK];
    double complex c[EXPR_BLOCK];
};

static inline enum expr_domain expr_domain_of(const struct td_dtype *dtype)
{
    return dtype->kind == TD_COMPLEX  ? EXPR_COMPLEX
           : dtype->kind == TD_FLOAT  ? EXPR_REAL
           : dtype->kind == TD_SIGNED ? EXPR_SIGNED
                                      : EXPR_UNSIGNED;
}

/* For both, `count` is at most EXPR_BLOCK and `elements` needs no alignment. */
void expr_load(const struct td_dtype *dtype, const void *elements, size_t count, enum expr_domain domain,
               union expr_block *block);
/* The block is in the dtype's domain. Floats are rounded, integers wrap, and a bool is whether it is not zero. */
void expr_store(const struct td_dtype *dtype, const union expr_block *block, size_t count, void *elements);

static inline bool expr_has_nan(double complex x)
{
    return isnan(creal(x)) || isnan(cimag(x));
}

/* The product by the schoolbook rule, without C's attempt to turn a NaN back into an infinity. */
static inline double complex expr_complex_product(double complex x, double complex y)
{
    return __builtin_complex(creal(x) * creal(y) - cimag(x) * cimag(y), creal(x) * cimag(y) + cimag(x) * creal(y));
}
