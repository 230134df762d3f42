#include "core/expr/promote.h"

#include "core/base/text.h"

/* NumPy's narrowest dtype of a kind with at least so many bits; float64 if there is none. */
static const struct td_dtype *narrowest(enum td_kind kind, int bits)
{
    for (enum td_type type = TD_TYPE_BOOL; type <= TD_COMPLEX128; type++)
        if (TD_DTYPE(type)->kind == kind && td_dtype_bits(TD_DTYPE(type)) >= bits)
            return TD_DTYPE(type);
    return TD_DTYPE(TD_FLOAT64);
}

/* Quantized integers count as the integers that they store. */
static const struct td_dtype *plain(const struct td_dtype *dtype)
{
    return expr_is_integer(dtype) && !dtype->bits ? narrowest(dtype->kind, td_dtype_bits(dtype)) : dtype;
}

/* The width of the narrowest of NumPy's floats that holds the dtype, or its parts. */
static int float_bits_for(const struct td_dtype *dtype)
{
    if (expr_is_extra_float(dtype))
        return 32;
    return td_is_inexact(dtype) ? td_dtype_bits(expr_real_dtype(dtype)) : TD_MIN(16 * dtype->size, 64);
}

const struct td_dtype *expr_promote(const struct td_dtype *a, const struct td_dtype *b)
{
    const struct td_dtype *low = a->kind <= b->kind ? a : b, *high = a->kind <= b->kind ? b : a;
    if (low == high || low->kind == TD_BOOL)
        return plain(high);
    if (expr_is_integer(high))
        return narrowest(high->kind,
                         TD_MAX(td_dtype_bits(high), td_dtype_bits(low) * (low->kind == high->kind ? 1 : 2)));
    if (expr_is_extra_float(high) && expr_is_integer(low) && low->size == 1)
        return high;
    int bits = TD_MAX(float_bits_for(low), float_bits_for(high));
    return narrowest(high->kind, high->kind == TD_COMPLEX ? 2 * bits : bits);
}

const struct td_dtype *expr_promote_weak(const struct td_dtype *strong, const struct td_dtype *weak)
{
    if (!td_is_inexact(strong) && (td_is_inexact(weak) || strong->kind == TD_BOOL))
        return weak;
    if (expr_is_integer(strong))
        return strong->bits ? TD_DTYPE(TD_INT8) : plain(strong);
    if (weak->kind == TD_COMPLEX)
        return expr_promote(strong, TD_DTYPE(TD_COMPLEX64));
    return weak->kind == TD_FLOAT && expr_is_extra_float(strong) ? TD_DTYPE(TD_FLOAT32) : strong;
}

const struct td_dtype *expr_least_inexact(const struct td_dtype *dtype)
{
    return td_is_inexact(dtype) ? dtype : narrowest(TD_FLOAT, float_bits_for(dtype));
}

const struct td_dtype *expr_widest(const struct td_dtype *dtype)
{
    return narrowest(dtype->kind == TD_BOOL ? TD_UNSIGNED : dtype->kind, dtype->kind == TD_COMPLEX ? 128 : 64);
}

const struct td_dtype *expr_sum_dtype(const struct td_dtype *dtype)
{
    if (td_is_inexact(dtype))
        return dtype->size == 1 ? TD_DTYPE(TD_FLOAT32) : dtype; /* a float8 could hardly hold a sum */
    return TD_DTYPE(dtype->kind == TD_UNSIGNED ? TD_UINT64 : TD_INT64);
}

const struct td_dtype *expr_mean_dtype(const struct td_dtype *dtype)
{
    return td_is_inexact(dtype) ? expr_sum_dtype(dtype) : TD_DTYPE(TD_FLOAT64);
}

const struct td_dtype *expr_real_dtype(const struct td_dtype *dtype)
{
    return dtype->part ? dtype->part : dtype;
}

const struct td_dtype *expr_dtype_named(const char *name)
{
    static const struct {
        const char *names;
        enum td_type type;
    } aliases[] = {
        { "bool_", TD_TYPE_BOOL }, { "int int_ intp", TD_INT64 },  { "half", TD_FLOAT16 },
        { "single", TD_FLOAT32 },  { "float double", TD_FLOAT64 }, { "complex", TD_COMPLEX128 },
    };
    for (size_t i = 0; i < TD_COUNT(aliases); i++)
        if (td_word_in(name, aliases[i].names))
            return TD_DTYPE(aliases[i].type);
    const struct td_dtype *dtype = td_dtype_find(TD_BY_NAME, name);
    return dtype ? dtype : td_dtype_find(TD_BY_NPY, name);
}

void expr_no_such_dtype(const char *name, struct td_error *err)
{
    struct td_suggestion suggestion = { .typed = name };
    for (const struct td_dtype *dtype = td_dtypes; dtype->name; dtype++)
        td_suggestion_offer(&suggestion, dtype->name);
    td_error_set(err, TD_FAILED, "no dtype \"%s\"", name);
    td_suggestion_append(&suggestion, err);
}
