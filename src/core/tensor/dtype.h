/* The one table of element types, and conversions between stored bits and values. */
#pragma once

#include "core/base/alloc.h"

enum td_kind { TD_BOOL, TD_UNSIGNED, TD_SIGNED, TD_FLOAT, TD_COMPLEX, TD_STRING, TD_OPAQUE };

/* How a float format spends its highest exponent. */
enum td_specials {
    TD_IEEE,
    TD_NAN_ALL_ONES,      /* no infinities; all bits set is NaN */
    TD_NAN_NEGATIVE_ZERO, /* no infinities; the sign bit alone is NaN */
    TD_ALL_FINITE,
};

enum td_type {
    TD_TYPE_BOOL,
    TD_INT8,
    TD_INT16,
    TD_INT32,
    TD_INT64,
    TD_UINT8,
    TD_UINT16,
    TD_UINT32,
    TD_UINT64,
    TD_FLOAT16,
    TD_FLOAT32,
    TD_FLOAT64,
    TD_COMPLEX64,
    TD_COMPLEX128,
    TD_BFLOAT16,
    TD_BYTES,
    TD_UNICODE,
};

struct td_dtype {
    const char *name; /* NumPy's */
    enum td_kind kind;
    uint8_t size;    /* bytes in memory; 0 for strings and opaque types */
    uint8_t bits;    /* of those, how many count, if not all */
    const char *npy; /* the code in a .npy header; NULL where NumPy has no such type of its own */
    int tensorflow;
    const char *tensorflow_name, *safetensors, *torch_storage;
    uint8_t exponent_bits, mantissa_bits;
    int bias;
    enum td_specials specials;
    const struct td_dtype *part; /* of a complex number */
};

extern const struct td_dtype td_dtypes[]; /* indexed by enum td_type, then the rarer ones; ends with a NULL name */
#define TD_DTYPE(type) (&td_dtypes[type])

enum td_naming { TD_BY_NAME, TD_BY_NPY, TD_BY_SAFETENSORS, TD_BY_TORCH_STORAGE };
const struct td_dtype *td_dtype_find(enum td_naming naming, const char *name);
/* Reference types count as what they refer to. */
const struct td_dtype *td_dtype_from_tensorflow(int64_t code);

static inline bool td_is_inexact(const struct td_dtype *dtype)
{
    return dtype->kind == TD_FLOAT || dtype->kind == TD_COMPLEX;
}

static inline bool td_is_numeric(const struct td_dtype *dtype)
{
    return dtype->kind <= TD_COMPLEX;
}

static inline int td_dtype_bits(const struct td_dtype *dtype)
{
    return dtype->bits ? dtype->bits : 8 * dtype->size;
}

/* The lowest and highest finite value, and for floats the least normal one. */
double td_dtype_lowest(const struct td_dtype *dtype);
double td_dtype_highest(const struct td_dtype *dtype);
double td_dtype_least_normal(const struct td_dtype *dtype);

/* One numeric element. `integer` is exact for bools and integers; unsigned ones keep their bits in it. */
struct td_value {
    double real, imaginary;
    int64_t integer;
};

enum { TD_LARGEST_ELEMENT = 16 };

struct td_value td_decode(const struct td_dtype *dtype, const void *element);
/* For a numeric dtype of one byte, the value of each of the 256. */
const double *td_byte_values(const struct td_dtype *dtype);
/* Rounds a float to nearest even, and wraps an integer. */
void td_encode(const struct td_dtype *dtype, struct td_value value, void *element);
/* The nearest value that a float dtype holds. */
double td_round_to(const struct td_dtype *dtype, double value);
