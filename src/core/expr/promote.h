/* Which dtype an operation gives. All dtypes here are numeric, except what a name stands for. */
#pragma once

#include "core/base/error.h"
#include "core/tensor/dtype.h"

static inline bool expr_is_integer(const struct td_dtype *dtype)
{
    return dtype->kind == TD_SIGNED || dtype->kind == TD_UNSIGNED;
}

/* Whether it is a float that NumPy does not have, such as bfloat16. */
static inline bool expr_is_extra_float(const struct td_dtype *dtype)
{
    return dtype->kind == TD_FLOAT && !dtype->npy;
}

const struct td_dtype *expr_promote(const struct td_dtype *a, const struct td_dtype *b);
/* `weak` is the dtype of a bare number, of which only the kind counts. */
const struct td_dtype *expr_promote_weak(const struct td_dtype *strong, const struct td_dtype *weak);
/* The dtype itself if it is inexact, else the narrowest float that holds it. */
const struct td_dtype *expr_least_inexact(const struct td_dtype *dtype);
/* int64, uint64 (also for bool), float64 or complex128. */
const struct td_dtype *expr_widest(const struct td_dtype *dtype);
const struct td_dtype *expr_sum_dtype(const struct td_dtype *dtype);
const struct td_dtype *expr_mean_dtype(const struct td_dtype *dtype);
/* That of the real part. */
const struct td_dtype *expr_real_dtype(const struct td_dtype *dtype);

/* Takes "float32", "f4" and "float". NULL if there is none. */
const struct td_dtype *expr_dtype_named(const char *name);
void expr_no_such_dtype(const char *name, struct td_error *err);
