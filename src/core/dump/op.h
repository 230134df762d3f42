/* What an op does, in terms that hold for any framework. Each reader maps its own op names to these in one table, and
 * the analysis sees nothing else of an op. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum td_op_kind {
    TD_OP_OTHER, /* not in the table, or described by its flags alone */

    /* Where values come from, and where they stay. */
    TD_OP_CONSTANT,
    TD_OP_INPUT, /* from outside the program, or the function */
    TD_OP_VARIABLE,
    TD_OP_VARIABLE_READ,   /* of its first input, whole */
    TD_OP_VARIABLE_GATHER, /* of a part of its first input */
    TD_OP_VARIABLE_WRITE,  /* its first input is the variable */
    TD_OP_RESULT,          /* hands a value to the caller */

    /* The plumbing and control flow of a static graph. */
    TD_OP_SEND,
    TD_OP_RECEIVE,
    TD_OP_TUPLE, /* output n is input n */
    TD_OP_SWITCH,
    TD_OP_MERGE,
    TD_OP_LOOP_ENTER,
    TD_OP_LOOP_CONDITION,
    TD_OP_LOOP_NEXT,
    TD_OP_LOOP_EXIT,
    TD_OP_SUBGRAPH, /* a loop or a branch whose body lies in another graph */

    /* Ops that look at values without computing from them. */
    TD_OP_SELECT, /* its first input chooses between the others */
    TD_OP_COMPARE,
    TD_OP_TEST_FINITE,
    TD_OP_SHAPE_ONLY,

    /* Arithmetic, with the operands in their usual order. */
    TD_OP_ADD,
    TD_OP_SUBTRACT,
    TD_OP_SQUARED_DIFFERENCE,
    TD_OP_MULTIPLY,
    TD_OP_DIVIDE,
    TD_OP_ADD_QUOTIENT, /* the first, plus the second over the third */
    TD_OP_REMAINDER,
    TD_OP_RECIPROCAL,
    TD_OP_POWER,
    TD_OP_SQRT,
    TD_OP_RSQRT,
    TD_OP_SQRT_GRADIENT, /* of the root and the incoming gradient */
    TD_OP_EXP,
    TD_OP_LOG,
    TD_OP_LOG1P,
    TD_OP_LOGIT,
    TD_OP_XLOGY,
    TD_OP_XLOG1PY,
    TD_OP_TRIGONOMETRIC,
    TD_OP_ACOS,
    TD_OP_ASIN,
    TD_OP_ACOSH,
    TD_OP_ATANH,
    TD_OP_ERFINV,
    TD_OP_GAMMA, /* has the poles of the gamma function */
    TD_OP_CAST,
    TD_OP_LOWER_BOUND,   /* the larger of two */
    TD_OP_GATHER_OR_NAN, /* gives NaN for an index that is out of range */
    TD_OP_REDUCE_MAX,
    TD_OP_MEAN,
    TD_OP_VARIANCE,       /* or its root */
    TD_OP_LABEL_LOSS,     /* the mean over the labels that are not ignored */
    TD_OP_ALIGNMENT_LOSS, /* infinite where a target cannot be aligned with its input */
    TD_OP_SOFTMAX,        /* or its log */
};

enum td_op_flag {
    TD_OP_ELEMENTWISE = 1 << 0,    /* an output element comes from the inputs' at its index, after broadcasting */
    TD_OP_FORWARDS = 1 << 1,       /* hands its first input on unchanged */
    TD_OP_PLUMBING = 1 << 2,       /* only carries values to another device or to the caller; listings hide it */
    TD_OP_GIVEN = 1 << 3,          /* its values are given and not computed, so a -inf among them is a mask */
    TD_OP_DROPS_NEG_INF = 1 << 4,  /* is meant to take -inf to 0 */
    TD_OP_MAY_OVERFLOW = 1 << 5,   /* away from its poles, an infinity from finite inputs is an overflow */
    TD_OP_ONLY_OVERFLOWS = 1 << 6, /* finite inputs go bad in no other way */
    TD_OP_ARGUMENT = 1 << 7,       /* may stand for an argument of a function, which the dump does not record */
    TD_OP_OPAQUE = 1 << 8,         /* where it is not recorded, its values may come from another graph */
    TD_OP_HANDLE = 1 << 9,         /* may stand for a variable that lies outside its graph */
    TD_OP_KEEPS_SIGNS = 1 << 10,   /* it moves, picks or sums values, so an infinity that it passes on keeps its sign */
};

struct td_op {
    enum td_op_kind kind;
    uint32_t flags; /* enum td_op_flag */
};

/* What a format knows of its framework's ops. Only describe() is required, and no name is NULL. */
struct td_op_table {
    struct td_op (*describe)(const char *op);
    /* The end of the name that a formula shows, without the marks of a build or a namespace. */
    const char *(*plain_name)(const char *op);
    /* Whether the node of the first name computes the gradient of the second. */
    bool (*is_gradient_of)(const char *gradient, const char *forward);
};

/* A row of a table: names between spaces, and what those ops are. */
struct td_op_row {
    const char *names;
    struct td_op op;
};

/* The first of `rows` that has the name; they end with a row without names. */
struct td_op td_op_find(const struct td_op_row *rows, const char *name);

/* In these three the table and the op may be NULL, which tells nothing. The plain name is never NULL. */
struct td_op td_op_describe(const struct td_op_table *table, const char *op);
const char *td_op_plain_name(const struct td_op_table *table, const char *op);
bool td_op_is_gradient_of(const struct td_op_table *table, const char *gradient, const char *forward);
