/* The elementwise operations, as loops over blocks. */
#pragma once

#include "core/expr/block.h"

enum { EXPR_MOST_OPERANDS = 4 };

/* `in` has a block for each operand. `out` is in the domain of the result's dtype. */
typedef void expr_loop(const union expr_block *in, union expr_block *out, size_t count);

/* What becomes of the operands' common dtype before the work is done in it. */
enum expr_typing {
    EXPR_AS_GIVEN,
    EXPR_NO_BOOLS,
    EXPR_BOOL_TO_INT8,
    EXPR_TO_LEAST_FLOAT,
    EXPR_TO_FLOAT64, /* unless it is inexact already */
    EXPR_TO_BOOL,
    EXPR_COMPARED, /* integers are compared exactly, whatever their dtypes */
};

struct expr_operation {
    const char *name;
    size_t operands;
    enum expr_typing typing;
    enum { EXPR_GIVES_SAME, EXPR_GIVES_BOOL, EXPR_GIVES_REAL } gives;
    expr_loop *loops[EXPR_DOMAINS]; /* NULL where it is not defined */
};

extern const struct expr_operation expr_operations[]; /* ends with a NULL name */
const struct expr_operation *expr_find_operation(const char *name);

/* Loops of functions that type their own operands, by domain. */
extern expr_loop *const expr_nonzero_loops[EXPR_DOMAINS];
extern expr_loop *const expr_where_loops[EXPR_DOMAINS];      /* condition, x, y */
extern expr_loop *const expr_isclose_loops[2][EXPR_DOMAINS]; /* a, b, rtol, atol; first by whether NaNs are equal */
extern expr_loop *const expr_nan_to_num_loops[EXPR_DOMAINS]; /* x, and what replaces NaN, +inf and -inf */
/* -1, 0 or 1, for a signed first operand and an unsigned second. */
expr_loop expr_order_mixed;

/* x // y and x % y. */
double expr_real_quotient(double x, double y);
double expr_real_remainder(double x, double y);
