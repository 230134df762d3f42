#include "core/tensor/dtype.h"

#include "core/base/byte_order.h"
#include "core/base/text.h"

#include <math.h>
#include <pthread.h>

#define FLOAT(exponent, mantissa, offset, top) \
    .exponent_bits = (exponent), .mantissa_bits = (mantissa), .bias = (offset), .specials = (top)

/* clang-format off */
const struct td_dtype td_dtypes[] = {
    /*                 name          kind         size bits npy    TensorFlow           safetensors PyTorch */
    [TD_TYPE_BOOL]  = { "bool",       TD_BOOL,     1,  0, "b1",  10, "DT_BOOL",       "BOOL", "BoolStorage" },
    [TD_INT8]       = { "int8",       TD_SIGNED,   1,  0, "i1",   6, "DT_INT8",       "I8",   "CharStorage" },
    [TD_INT16]      = { "int16",      TD_SIGNED,   2,  0, "i2",   5, "DT_INT16",      "I16",  "ShortStorage" },
    [TD_INT32]      = { "int32",      TD_SIGNED,   4,  0, "i4",   3, "DT_INT32",      "I32",  "IntStorage" },
    [TD_INT64]      = { "int64",      TD_SIGNED,   8,  0, "i8",   9, "DT_INT64",      "I64",  "LongStorage" },
    [TD_UINT8]      = { "uint8",      TD_UNSIGNED, 1,  0, "u1",   4, "DT_UINT8",      "U8",   "ByteStorage" },
    [TD_UINT16]     = { "uint16",     TD_UNSIGNED, 2,  0, "u2",  17, "DT_UINT16",     "U16" },
    [TD_UINT32]     = { "uint32",     TD_UNSIGNED, 4,  0, "u4",  22, "DT_UINT32",     "U32" },
    [TD_UINT64]     = { "uint64",     TD_UNSIGNED, 8,  0, "u8",  23, "DT_UINT64",     "U64" },
    [TD_FLOAT16]    = { "float16",    TD_FLOAT,    2,  0, "f2",  19, "DT_HALF",       "F16",  "HalfStorage",
                        FLOAT(5, 10, 15, TD_IEEE) },
    [TD_FLOAT32]    = { "float32",    TD_FLOAT,    4,  0, "f4",   1, "DT_FLOAT",      "F32",  "FloatStorage",
                        FLOAT(8, 23, 127, TD_IEEE) },
    [TD_FLOAT64]    = { "float64",    TD_FLOAT,    8,  0, "f8",   2, "DT_DOUBLE",     "F64",  "DoubleStorage",
                        FLOAT(11, 52, 1023, TD_IEEE) },
    [TD_COMPLEX64]  = { "complex64",  TD_COMPLEX,  8,  0, "c8",   8, "DT_COMPLEX64",  "C64",  "ComplexFloatStorage",
                        .part = TD_DTYPE(TD_FLOAT32) },
    [TD_COMPLEX128] = { "complex128", TD_COMPLEX,  16, 0, "c16", 18, "DT_COMPLEX128", NULL,   "ComplexDoubleStorage",
                        .part = TD_DTYPE(TD_FLOAT64) },
    [TD_BFLOAT16]   = { "bfloat16",   TD_FLOAT,    2,  0, NULL,  14, "DT_BFLOAT16",   "BF16", "BFloat16Storage",
                        FLOAT(8, 7, 127, TD_IEEE) },
    [TD_BYTES]      = { "object",     TD_STRING,   0,  0, NULL,   7, "DT_STRING" },
    [TD_UNICODE]    = { "object",     TD_STRING },
    { "float8_e5m2",        TD_FLOAT, 1, 0, NULL, 24, "DT_FLOAT8_E5M2",        "F8_E5M2",
      FLOAT(5, 2, 15, TD_IEEE) },
    { "float8_e4m3fn",      TD_FLOAT, 1, 0, NULL, 25, "DT_FLOAT8_E4M3FN",      "F8_E4M3",
      FLOAT(4, 3, 7, TD_NAN_ALL_ONES) },
    { "float8_e4m3fnuz",    TD_FLOAT, 1, 0, NULL, 26, "DT_FLOAT8_E4M3FNUZ",    "F8_E4M3FNUZ",
      FLOAT(4, 3, 8, TD_NAN_NEGATIVE_ZERO) },
    { "float8_e4m3b11fnuz", TD_FLOAT, 1, 0, NULL, 27, "DT_FLOAT8_E4M3B11FNUZ", NULL,
      FLOAT(4, 3, 11, TD_NAN_NEGATIVE_ZERO) },
    { "float8_e5m2fnuz",    TD_FLOAT, 1, 0, NULL, 28, "DT_FLOAT8_E5M2FNUZ",    "F8_E5M2FNUZ",
      FLOAT(5, 2, 16, TD_NAN_NEGATIVE_ZERO) },
    { "float8_e8m0fnu",     TD_FLOAT, 1, .safetensors = "F8_E8M0",    FLOAT(8, 0, 127, TD_NAN_ALL_ONES) },
    { "float6_e2m3fn",      TD_FLOAT, 1, 6, .safetensors = "F6_E2M3", FLOAT(2, 3, 1, TD_ALL_FINITE) },
    { "float6_e3m2fn",      TD_FLOAT, 1, 6, .safetensors = "F6_E3M2", FLOAT(3, 2, 3, TD_ALL_FINITE) },
    { "float4_e2m1fn",      TD_FLOAT, 1, 4, .safetensors = "F4",      FLOAT(2, 1, 1, TD_ALL_FINITE) },
    { "complex32", TD_COMPLEX,  4, .part = TD_DTYPE(TD_FLOAT16) },
    { "int4",      TD_SIGNED,   1, 4, NULL, 29, "DT_INT4" },
    { "uint4",     TD_UNSIGNED, 1, 4, NULL, 30, "DT_UINT4" },
    { "qint8",     TD_SIGNED,   1, 0, "i1", 11, "DT_QINT8",   NULL, "QInt8Storage" },
    { "quint8",    TD_UNSIGNED, 1, 0, "u1", 12, "DT_QUINT8",  NULL, "QUInt8Storage" },
    { "qint16",    TD_SIGNED,   2, 0, "i2", 15, "DT_QINT16" },
    { "quint16",   TD_UNSIGNED, 2, 0, "u2", 16, "DT_QUINT16" },
    { "qint32",    TD_SIGNED,   4, 0, "i4", 13, "DT_QINT32",  NULL, "QInt32Storage" },
    { "resource",  TD_OPAQUE,   0, 0, NULL, 20, "DT_RESOURCE" },
    { "variant",   TD_OPAQUE,   0, 0, NULL, 21, "DT_VARIANT" },
    { NULL },
};
/* clang-format on */

const struct td_dtype *td_dtype_find(enum td_naming naming, const char *name)
{
    for (const struct td_dtype *dtype = td_dtypes; dtype->name; dtype++) {
        const char *names[] = { dtype->name, dtype->npy, dtype->safetensors, dtype->torch_storage };
        if (name && td_equal(names[naming], name))
            return dtype;
    }
    return NULL;
}

const struct td_dtype *td_dtype_from_tensorflow(int64_t code)
{
    code -= code > 100 ? 100 : 0;
    if (code == TD_DTYPE(TD_FLOAT32)->tensorflow) /* nearly every record */
        return TD_DTYPE(TD_FLOAT32);
    for (const struct td_dtype *dtype = td_dtypes; code && dtype->name; dtype++)
        if (dtype->tensorflow == code)
            return dtype;
    return NULL;
}

static double power_of_two(int exponent)
{
    return td_double_from_bits((uint64_t)(exponent + 1023) << 52);
}

/* The formats of at most 16 bits. One without a mantissa has no sign and no zero either. */
static double decode_small_float(const struct td_dtype *dtype, uint32_t bits)
{
    int mantissa_bits = dtype->mantissa_bits, sign_at = mantissa_bits + dtype->exponent_bits;
    uint32_t magnitude = bits & ((1U << sign_at) - 1), mantissa = bits & ((1U << mantissa_bits) - 1);
    int exponent = (int)(magnitude >> mantissa_bits);
    bool negative = bits >> sign_at & 1;
    if (dtype->specials == TD_IEEE && exponent == (1 << dtype->exponent_bits) - 1)
        return mantissa ? NAN : negative ? -INFINITY : INFINITY;
    if ((dtype->specials == TD_NAN_ALL_ONES && magnitude == (1U << sign_at) - 1) ||
        (dtype->specials == TD_NAN_NEGATIVE_ZERO && negative && !magnitude))
        return NAN;
    bool normal = exponent || !mantissa_bits;
    double value = (normal ? mantissa + (1U << mantissa_bits) : mantissa) *
                   power_of_two((normal ? exponent : 1) - dtype->bias - mantissa_bits);
    return negative ? -value : value;
}

static uint32_t highest_bits(const struct td_dtype *dtype)
{
    uint32_t all = (1U << (dtype->mantissa_bits + dtype->exponent_bits)) - 1;
    return all - (dtype->specials == TD_IEEE ? 1U << dtype->mantissa_bits : dtype->specials == TD_NAN_ALL_ONES);
}

static uint32_t encode_small_float(const struct td_dtype *dtype, double value)
{
    int mantissa_bits = dtype->mantissa_bits;
    uint32_t sign_bit = 1U << (mantissa_bits + dtype->exponent_bits), highest = highest_bits(dtype);
    uint32_t sign = signbit(value) ? sign_bit : 0;
    uint32_t nan = dtype->specials == TD_NAN_NEGATIVE_ZERO ? sign_bit : sign_bit - 1;
    if (isnan(value) || (!mantissa_bits && value <= 0))
        return nan;
    uint32_t bits = UINT32_MAX;
    if (isfinite(value)) {
        int least = !!mantissa_bits - dtype->bias, exponent = value == 0 ? least : TD_MAX(ilogb(value), least);
        uint32_t steps = (uint32_t)nearbyint(ldexp(fabs(value), mantissa_bits - exponent));
        bits = ((uint32_t)(exponent - least) << mantissa_bits) + steps - (!mantissa_bits && steps);
    }
    if (bits > highest && dtype->specials != TD_IEEE && dtype->specials != TD_ALL_FINITE)
        return nan;
    bits = TD_MIN(bits, highest + (dtype->specials == TD_IEEE));
    return bits || dtype->specials != TD_NAN_NEGATIVE_ZERO ? sign | bits : 0;
}

double td_dtype_highest(const struct td_dtype *dtype)
{
    if (dtype->kind == TD_COMPLEX)
        dtype = dtype->part;
    if (dtype->kind != TD_FLOAT)
        return dtype->kind == TD_BOOL ? 1 : ldexp(1, td_dtype_bits(dtype) - (dtype->kind == TD_SIGNED)) - 1;
    return dtype->size <= 2 ? decode_small_float(dtype, highest_bits(dtype))
                            : ldexp(2 - ldexp(1, -dtype->mantissa_bits), dtype->bias);
}

double td_dtype_lowest(const struct td_dtype *dtype)
{
    return td_is_inexact(dtype)       ? -td_dtype_highest(dtype)
           : dtype->kind == TD_SIGNED ? -td_dtype_highest(dtype) - 1
                                      : 0;
}

double td_dtype_least_normal(const struct td_dtype *dtype)
{
    return ldexp(1, 1 - (dtype->part ? dtype->part : dtype)->bias);
}

/* A constant width in each branch keeps this from calling memcpy. */
static uint64_t load_bits(const void *element, size_t size)
{
    return size == 1   ? td_load_le(element, 1)
           : size == 2 ? td_load_le(element, 2)
           : size == 4 ? td_load_le(element, 4)
                       : td_load_le(element, 8);
}

static double decode_float(const struct td_dtype *dtype, const void *element)
{
    float narrow;
    double wide;
    if (dtype->size == sizeof narrow) {
        memcpy(&narrow, element, sizeof narrow);
        return narrow;
    }
    if (dtype->size == sizeof wide) {
        memcpy(&wide, element, sizeof wide);
        return wide;
    }
    return decode_small_float(dtype, load_bits(element, dtype->size));
}

struct td_value td_decode(const struct td_dtype *dtype, const void *element)
{
    if (dtype->kind == TD_FLOAT)
        return (struct td_value){ .real = decode_float(dtype, element) };
    if (dtype->kind == TD_COMPLEX)
        return (struct td_value){ .real = decode_float(dtype->part, element),
                                  .imaginary = decode_float(dtype->part, (const char *)element + dtype->part->size) };
    int unused = 64 - td_dtype_bits(dtype);
    uint64_t high = load_bits(element, dtype->size) << unused;
    if (dtype->kind == TD_SIGNED)
        return (struct td_value){ .real = (double)((int64_t)high >> unused), .integer = (int64_t)high >> unused };
    uint64_t value = dtype->kind == TD_BOOL ? high != 0 : high >> unused;
    return (struct td_value){ .real = (double)value, .integer = (int64_t)value };
}

static double byte_values[TD_COUNT(td_dtypes)][256];

static void fill_byte_values(void)
{
    for (size_t type = 0; type < TD_COUNT(td_dtypes); type++)
        for (int byte = 0; td_dtypes[type].size == 1 && byte < 256; byte++)
            byte_values[type][byte] = td_decode(&td_dtypes[type], (uint8_t[TD_LARGEST_ELEMENT]){ byte }).real;
}

const double *td_byte_values(const struct td_dtype *dtype)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_byte_values);
    return byte_values[dtype - td_dtypes];
}

static void encode_float(const struct td_dtype *dtype, double value, void *element)
{
    if (dtype->size == sizeof(double))
        memcpy(element, &value, sizeof value);
    else if (dtype->size == sizeof(float))
        memcpy(element, &(float){ (float)value }, sizeof(float));
    else
        memcpy(element, &(uint32_t){ encode_small_float(dtype, value) }, dtype->size);
}

void td_encode(const struct td_dtype *dtype, struct td_value value, void *element)
{
    if (dtype->kind == TD_COMPLEX) {
        encode_float(dtype->part, value.real, element);
        encode_float(dtype->part, value.imaginary, (char *)element + dtype->part->size);
    } else if (dtype->kind == TD_FLOAT) {
        encode_float(dtype, value.real, element);
    } else if (dtype->kind == TD_BOOL) {
        *(uint8_t *)element = value.integer != 0;
    } else {
        memcpy(element, &value.integer, dtype->size);
    }
}

double td_round_to(const struct td_dtype *dtype, double value)
{
    char element[sizeof value];
    encode_float(dtype, value, element);
    return decode_float(dtype, element);
}
