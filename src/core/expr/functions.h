/* The functions that an expression can call. A new one is a row in the table of the file that implements it. */
#pragma once

#include "core/expr/eval.h"

enum { EXPR_MOST_PARAMETERS = 5 };

struct expr_call {
    struct expr_eval *ev;
    const struct expr_function *function;
    struct expr_value args[EXPR_MOST_PARAMETERS]; /* in the order of the parameters; None where left out */
    bool written[EXPR_MOST_PARAMETERS];
    struct td_tensor *tensor; /* the first argument */
    bool gives_tuple;         /* the function sets it: the result stands for its rows */
};

enum expr_function_flag {
    EXPR_SKIPS_NAN = 1,
    EXPR_ANY_DTYPE = 2,      /* the first argument may hold strings */
    EXPR_TAKES_SEQUENCE = 4, /* the first argument is left as it is, and `tensor` is NULL */
    EXPR_SPREADS = 8,        /* the method takes the items of its tuple one by one too: x.reshape(2, 3) */
    EXPR_GIVES_WEAK = 16,
};

struct expr_function {
    const char *name;
    /* Separated by spaces. Those with a ? may be left out, and those after a * can only be given by name. */
    const char *parameters;
    struct td_tensor *(*run)(struct expr_call *call);
    int variant; /* for `run`, where it serves several rows */
    unsigned flags;
};

/* Each ends with a NULL name. */
extern const struct expr_function expr_elementwise_functions[], expr_reductions[], expr_sorting_functions[],
    expr_quantile_functions[], expr_layout_functions[], expr_position_functions[], expr_joining_functions[],
    expr_matrix_functions[];

struct expr_argument {
    const char *keyword; /* NULL if given by position */
    struct expr_value value;
};

enum expr_spelling { EXPR_AS_NUMPY, EXPR_AS_METHOD, EXPR_AS_BUILTIN };

/* Fails, with a suggestion, if there is no such function. */
bool expr_find_function(const char *name, enum expr_spelling spelling, struct expr_function *function,
                        struct td_error *err);
/* A method's first argument is its object. */
bool expr_call(struct expr_eval *ev, const struct expr_function *function, enum expr_spelling spelling,
               const struct expr_argument *arguments, size_t count, struct expr_value *out);

/* An optional argument that is true or false. */
static inline bool expr_flag(struct expr_call *call, size_t parameter, bool *out)
{
    return expr_as_truth(call->ev, call->args[parameter], out);
}

static inline bool expr_given(const struct expr_call *call, size_t parameter)
{
    return call->args[parameter].kind != VALUE_NONE;
}

static inline bool expr_axis_argument(struct expr_call *call, size_t parameter, int otherwise, size_t rank,
                                      size_t *axis)
{
    struct expr_value given = call->args[parameter];
    return expr_as_axis(call->ev, expr_given(call, parameter) ? given : expr_weak(expr_integer(call->ev, otherwise)),
                        rank, axis);
}

/* For the few parameters whose default is not None. */
static inline bool expr_given_none(const struct expr_call *call, size_t parameter)
{
    return call->written[parameter] && !expr_given(call, parameter);
}
