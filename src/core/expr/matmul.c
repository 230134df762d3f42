/* Matrix products, and what else is done with matrices. */
#include "core/expr/functions.h"

enum { STRIP = 2048 /* columns in one task */, TERMS_BETWEEN_POLLS = 256 };

/* All three are held, in the widest dtype, with the same leading axes. Those of `a` and `b` may be broadcast. */
struct product {
    const struct td_tensor *a, *b, *result;
    struct td_shape batches;
    uint64_t rows, terms, columns, strips;
};

/* One part of one row of the result. The offsets count elements. */
struct strip {
    uint64_t a, b, out, columns;
};

#define ADD_TERMS(name, type, times) \
    static void name(const struct product *p, struct strip strip, uint64_t first, uint64_t end) \
    { \
        typedef type number; \
        const number *a = expr_elements(p->a), *b = expr_elements(p->b); \
        number *restrict out = (number *)expr_elements(p->result) + strip.out; \
        for (uint64_t k = first; k < end; k++) { \
            const number x = a[strip.a + k], *row = b + strip.b + k * p->columns; \
            for (uint64_t j = 0; j < strip.columns; j++) \
                out[j] += (times); \
        } \
    }
/* clang-format off */
ADD_TERMS(add_integers, uint64_t, x * row[j])
ADD_TERMS(add_reals, double, x * row[j])
ADD_TERMS(add_complexes, double complex, expr_complex_product(x, row[j]))
/* clang-format on */

static bool multiply_strip(void *context, size_t number, struct td_error *err)
{
    const struct product *p = context;
    uint64_t row = number / p->strips, column = number % p->strips * STRIP, batch[TD_MAX_RANK];
    struct strip strip = { row % p->rows * p->terms, column, row * p->columns + column,
                           TD_MIN(STRIP, p->columns - column) };
    td_shape_unravel(&p->batches, row / p->rows, batch);
    for (size_t axis = 0; axis < p->batches.rank; axis++) {
        strip.a += batch[axis] * p->a->strides[axis];
        strip.b += batch[axis] * p->b->strides[axis];
    }
    enum td_kind kind = p->result->dtype->kind;
    for (uint64_t k = 0; k < p->terms; k += TERMS_BETWEEN_POLLS) {
        if (!td_job_poll(err))
            return false;
        (kind == TD_COMPLEX ? add_complexes
         : kind == TD_FLOAT ? add_reals
                            : add_integers)(p, strip, k, TD_MIN(k + TERMS_BETWEEN_POLLS, p->terms));
    }
    return true;
}

static struct td_shape batches_of(const struct td_tensor *matrices)
{
    struct td_shape batches = matrices->shape;
    batches.rank -= 2;
    return batches;
}

static struct td_shape matrices_of(struct td_shape batches, uint64_t rows, uint64_t columns)
{
    batches.dims[batches.rank++] = rows;
    batches.dims[batches.rank++] = columns;
    return batches;
}

static struct td_tensor *hold_matrices(struct expr_eval *ev, struct td_tensor *tensor, const struct td_dtype *dtype,
                                       struct td_shape shape)
{
    struct td_tensor *held = expr_copy(ev, expr_cast(ev, tensor, dtype));
    return held ? expr_keep(ev, td_tensor_broadcast(held, &shape)) : NULL;
}

static struct td_tensor *multiply(struct expr_eval *ev, struct td_tensor *a, struct td_tensor *b,
                                  const struct td_dtype *wide)
{
    struct product p = { .rows = a->shape.dims[a->shape.rank - 2],
                         .terms = a->shape.dims[a->shape.rank - 1],
                         .columns = b->shape.dims[b->shape.rank - 1] };
    struct td_shape left = batches_of(a), right = batches_of(b);
    if (!td_shape_broadcast(&left, &right, &p.batches))
        return expr_shapes_clash(ev, &a->shape, &b->shape, "do not broadcast before their last two axes");
    struct td_shape shape = matrices_of(p.batches, p.rows, p.columns);
    struct td_tensor *result = expr_hold(ev, wide, &shape);
    if (!result || !result->count)
        return result;
    p.result = result;
    p.a = hold_matrices(ev, a, wide, matrices_of(p.batches, p.rows, p.terms));
    p.b = p.a ? hold_matrices(ev, b, wide, matrices_of(p.batches, p.terms, p.columns)) : NULL;
    p.strips = TD_CEIL_DIV(p.columns, STRIP);
    return p.b && td_parallel(result->count / p.columns * p.strips, multiply_strip, &p, ev->err) ? result : NULL;
}

struct td_tensor *expr_matmul(struct expr_eval *ev, struct td_tensor *a, struct td_tensor *b)
{
    if (!a || !b || !expr_numeric(ev, a) || !expr_numeric(ev, b))
        return NULL;
    if (!a->shape.rank || !b->shape.rank)
        return td_fail_null(ev->err, "a matrix product cannot take a scalar; use *");
    bool row = a->shape.rank == 1, column = b->shape.rank == 1;
    if (a->shape.dims[a->shape.rank - 1] != b->shape.dims[column ? 0 : b->shape.rank - 2])
        return expr_shapes_clash(ev, &a->shape, &b->shape, "do not line up for a matrix product");
    const struct td_dtype *dtype = expr_promote(a->dtype, b->dtype), *wide = expr_widest(dtype);
    if (expr_is_extra_float(dtype) || dtype->bits)
        dtype = TD_DTYPE(dtype->kind == TD_FLOAT ? TD_FLOAT32 : TD_INT8);
    if (row && column) { /* this one can stream */
        struct td_tensor *terms = expr_binary(ev, "multiply", expr_cast(ev, a, wide), b);
        return expr_drop_axes(ev, expr_fold(ev, terms, (struct expr_folding){ FOLD_SUM, 1, dtype }), 1);
    }
    struct td_tensor *product = multiply(ev, expr_add_axes(ev, a, row), expr_add_axes(ev, b, column ? 2 : 0), wide);
    if (product && (row || column))
        product = expr_drop_axes(ev, product, 1ULL << (product->shape.rank - (row ? 2 : 1)));
    return expr_cast(ev, product, dtype);
}

static struct td_tensor *run_matmul(struct expr_call *call)
{
    return expr_matmul(call->ev, call->tensor, expr_as_tensor(call->ev, call->args[1]));
}

static struct td_tensor *run_dot(struct expr_call *call)
{
    struct expr_eval *ev = call->ev;
    struct td_tensor *a = call->tensor, *b = expr_as_tensor(ev, call->args[1]);
    if (!b || !a->shape.rank || !b->shape.rank)
        return expr_binary(ev, "multiply", a, b);
    if (a->shape.rank == 1 || b->shape.rank <= 2)
        return expr_matmul(ev, a, b);
    /* Every row of `a` meets every matrix of `b`, as a matrix of one row. */
    size_t rank = a->shape.rank + b->shape.rank - 1;
    if (rank > TD_MAX_RANK)
        return td_fail_null(ev->err, "more than %d axes", TD_MAX_RANK);
    a = expr_add_axes(ev, a, expr_first_axes(b->shape.rank - 1) << (a->shape.rank - 1));
    return expr_drop_axes(ev, expr_matmul(ev, a, b), 1ULL << (rank - 2));
}

static struct td_tensor *run_outer(struct expr_call *call)
{
    struct expr_eval *ev = call->ev;
    struct td_tensor *column = expr_add_axes(ev, expr_flatten(ev, call->tensor), 2);
    return expr_binary(ev, "multiply", column, expr_flatten(ev, expr_as_tensor(ev, call->args[1])));
}

/* Of the first two axes. It becomes the last axis. */
static struct td_tensor *run_diagonal(struct expr_call *call)
{
    const struct td_tensor *x = call->tensor;
    if (x->shape.rank < 2)
        return td_fail_null(call->ev->err, "a diagonal needs two axes, not %zu", x->shape.rank);
    struct td_tensor *view = expr_keep(call->ev, td_tensor_view(x));
    view->shape.dims[0] = TD_MIN(x->shape.dims[0], x->shape.dims[1]);
    view->shape.dims[1] = 1;
    view->strides[0] += view->strides[1];
    view->count = expr_length_along(&view->shape, expr_first_axes(view->shape.rank));
    return expr_move_axis(call->ev, expr_drop_axes(call->ev, view, 2), 0, x->shape.rank - 2);
}

static struct td_tensor *run_trace(struct expr_call *call)
{
    struct td_tensor *diagonal = run_diagonal(call);
    if (!diagonal)
        return NULL;
    struct expr_folding how = { FOLD_SUM, 1ULL << (diagonal->shape.rank - 1), expr_sum_dtype(diagonal->dtype) };
    return expr_drop_axes(call->ev, expr_fold(call->ev, diagonal, how), how.axes);
}

const struct expr_function expr_matrix_functions[] = {
    { "matmul", "x1 x2", run_matmul }, { "dot", "a b", run_dot },
    { "outer", "a b", run_outer },     { "diagonal", "a", run_diagonal, 0, EXPR_ANY_DTYPE },
    { "trace", "a", run_trace },       { NULL },
};
