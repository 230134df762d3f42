/* What the parts of `eval` share.
 *
 * Every tensor here belongs to the evaluation, which drops it once the enclosing part of the expression has its value.
 * A function that gives a tensor gives NULL after an error, and also when it is given a NULL tensor. So calls nest
 * without checks or clean-up between them. */
#pragma once

#include "core/base/job.h"
#include "core/expr/expr.h"
#include "core/expr/loops.h"
#include "core/expr/promote.h"
#include "core/expr/syntax.h"
#include "core/tensor/slice.h"

struct expr_eval {
    const struct td_eval_env *env;
    struct td_error *err;
    struct expr_budget *budget;
    TD_LIST(struct td_tensor *) tensors;
    TD_LIST(struct expr_value *) sequences;
    const struct expr_node *failed_node; /* the innermost node that failed */
};

enum expr_kind { VALUE_NONE, VALUE_TENSOR, VALUE_STRING, VALUE_DTYPE, VALUE_TUPLE, VALUE_LIST, VALUE_SUBSCRIPT };

struct expr_value {
    enum expr_kind kind;
    bool weak; /* a bare number, which takes the dtype of the tensor that it meets */
    struct td_tensor *tensor;
    const char *text;
    const struct td_dtype *dtype;
    struct expr_value *items;
    size_t count;
    struct td_subscript subscript;
};

static inline struct expr_value expr_strong(struct td_tensor *tensor)
{
    return (struct expr_value){ .kind = VALUE_TENSOR, .tensor = tensor };
}

static inline struct expr_value expr_weak(struct td_tensor *tensor)
{
    return (struct expr_value){ .kind = VALUE_TENSOR, .weak = true, .tensor = tensor };
}

static inline bool expr_is_sequence(struct expr_value value)
{
    return value.kind == VALUE_TUPLE || value.kind == VALUE_LIST;
}

typedef uint64_t expr_axes; /* bit i stands for axis i */
_Static_assert(TD_MAX_RANK <= 64, "a set of axes is one word");

static inline bool expr_has_axis(expr_axes axes, size_t axis)
{
    return axes >> axis & 1;
}

static inline expr_axes expr_first_axes(size_t count)
{
    return count ? UINT64_MAX >> (64 - count) : 0;
}

/* memory.c: ownership, and the memory limit. */
void expr_begin(struct expr_eval *ev, const struct td_eval_env *env, struct td_error *err);
void expr_end(struct expr_eval *ev);
/* Takes over the reference. */
struct td_tensor *expr_keep(struct expr_eval *ev, struct td_tensor *tensor);
/* Drops the tensors kept since there were `mark` of them, except `survivor`. */
void expr_drop_since(struct expr_eval *ev, size_t mark, struct td_tensor *survivor);
struct expr_value expr_new_sequence(struct expr_eval *ev, enum expr_kind kind, size_t count);
/* A zeroed tensor in memory, which counts against the limit while it lives. */
struct td_tensor *expr_hold(struct expr_eval *ev, const struct td_dtype *dtype, const struct td_shape *shape);
/* The elements of a tensor from expr_hold() or expr_copy(). */
void *expr_elements(const struct td_tensor *held);
struct td_tensor *expr_copy(struct expr_eval *ev, struct td_tensor *tensor);
bool expr_read_all(struct expr_eval *ev, const struct td_tensor *tensor, void *out);
/* td_parallel(), but one by one if `input` is best read in order. */
bool expr_run_tasks(struct expr_eval *ev, const struct td_tensor *input, size_t count, td_task *task, void *context);
TD_NEVER_NULL struct td_tensor *expr_scalar(struct expr_eval *ev, const struct td_dtype *dtype, struct td_value value);
TD_NEVER_NULL struct td_tensor *expr_integer(struct expr_eval *ev, int64_t value);
TD_NEVER_NULL struct td_tensor *expr_real(struct expr_eval *ev, double value);
TD_NEVER_NULL struct td_tensor *expr_bool(struct expr_eval *ev, bool value);

/* values.c: reading a value as what its place needs. `what` names the place in an error. */
struct td_tensor *expr_as_tensor(struct expr_eval *ev, struct expr_value value);
struct td_tensor *expr_numeric(struct expr_eval *ev, struct td_tensor *tensor);
/* Refuses complex numbers too. */
struct td_tensor *expr_ordered(struct expr_eval *ev, struct td_tensor *tensor);
bool expr_as_integer(struct expr_eval *ev, struct expr_value value, const char *what, int64_t *out);
/* One integer or a sequence of at most TD_MAX_RANK. */
bool expr_as_integers(struct expr_eval *ev, struct expr_value value, const char *what, int64_t *out, size_t *count);
bool expr_as_real(struct expr_eval *ev, struct expr_value value, const char *what, double *out);
bool expr_as_truth(struct expr_eval *ev, struct expr_value value, bool *out);
const struct td_dtype *expr_as_dtype(struct expr_eval *ev, struct expr_value value);
bool expr_as_axis(struct expr_eval *ev, struct expr_value value, size_t rank, size_t *axis);
/* Distinct axes in the order given. */
bool expr_as_axis_list(struct expr_eval *ev, struct expr_value value, size_t rank, size_t *axes, size_t *count);
/* None is all of them. */
bool expr_as_axes(struct expr_eval *ev, struct expr_value value, size_t rank, expr_axes *axes);
/* The tuple of a tensor's rows. */
struct expr_value expr_rows(struct expr_eval *ev, struct td_tensor *tensor, bool weak);
/* Fails with "shapes A and B <complaint>". */
struct td_tensor *expr_shapes_clash(struct expr_eval *ev, const struct td_shape *a, const struct td_shape *b,
                                    const char *complaint);

/* views.c */
struct td_tensor *expr_reshape(struct expr_eval *ev, struct td_tensor *tensor, const struct td_shape *shape);
struct td_tensor *expr_flatten(struct expr_eval *ev, struct td_tensor *tensor);
struct td_tensor *expr_transpose(struct expr_eval *ev, struct td_tensor *tensor, const size_t *order);
struct td_tensor *expr_transpose_back(struct expr_eval *ev, struct td_tensor *tensor, const size_t *order);
struct td_tensor *expr_move_axis(struct expr_eval *ev, struct td_tensor *tensor, size_t from, size_t to);
/* Puts `axes` before the others, or after them, and keeps the order within both groups. */
struct td_tensor *expr_group_axes(struct expr_eval *ev, struct td_tensor *tensor, expr_axes axes, bool first);
/* `axes` counts in the result for adding, and in `tensor`, where they must have length 1, for dropping. */
struct td_tensor *expr_add_axes(struct expr_eval *ev, struct td_tensor *tensor, expr_axes axes);
struct td_tensor *expr_drop_axes(struct expr_eval *ev, struct td_tensor *tensor, expr_axes axes);
struct td_tensor *expr_subscript_axis(struct expr_eval *ev, struct td_tensor *tensor, size_t axis,
                                      struct td_subscript subscript);
/* The number of elements along `axes`. */
uint64_t expr_length_along(const struct td_shape *shape, expr_axes axes);

/* lazy.c: elements that are computed when they are read. */
struct expr_mapping {
    expr_loop *loop; /* NULL passes the first operand on */
    enum expr_domain domain;
    const struct td_dtype *dtype; /* of the result */
    size_t count;
    struct td_tensor *operands[EXPR_MOST_OPERANDS]; /* numeric */
};
struct td_tensor *expr_map(struct expr_eval *ev, struct expr_mapping mapping);
struct td_tensor *expr_cast(struct expr_eval *ev, struct td_tensor *tensor, const struct td_dtype *dtype);

/* elementwise.c: `name` is one of expr_operations. */
struct td_tensor *expr_apply(struct expr_eval *ev, const char *name, const struct expr_value *operands);
struct td_tensor *expr_unary(struct expr_eval *ev, const char *name, struct td_tensor *x);
struct td_tensor *expr_binary(struct expr_eval *ev, const char *name, struct td_tensor *x, struct td_tensor *y);
struct td_tensor *expr_where(struct expr_eval *ev, struct td_tensor *condition, struct expr_value x,
                             struct expr_value y);
struct td_tensor *expr_array_equal(struct expr_eval *ev, struct td_tensor *a, struct td_tensor *b, bool equal_nan);

/* fold.c: reductions that stream. */
enum expr_fold_kind {
    FOLD_SUM,
    FOLD_MEAN,
    FOLD_SQUARES,           /* their sum. This and the next take only reals, and skip no NaN */
    FOLD_SQUARED_DISTANCES, /* from the mean */
    FOLD_PRODUCT,
    FOLD_MIN,
    FOLD_MAX,
    FOLD_ARGMIN,
    FOLD_ARGMAX,
};
struct expr_folding {
    enum expr_fold_kind kind;
    expr_axes axes;               /* they stay in the result, with length 1 */
    const struct td_dtype *dtype; /* of the result */
    bool skip_nan;
};
struct td_tensor *expr_fold(struct expr_eval *ev, struct td_tensor *tensor, struct expr_folding how);
/* Over all axes, to a scalar. */
struct td_tensor *expr_fold_whole(struct expr_eval *ev, struct td_tensor *tensor, enum expr_fold_kind kind,
                                  enum td_type type);

/* sorting.c: a held copy in the widest dtype, in which each run of `length` elements is sorted. With `places` it has a
 * last axis of two more, whose second elements say where each value was. */
struct td_tensor *expr_sorted_copy(struct expr_eval *ev, struct td_tensor *tensor, uint64_t length, bool places);

/* index.c, positions.c, join.c, matmul.c and operators.c */
struct td_tensor *expr_index(struct expr_eval *ev, struct td_tensor *tensor, struct expr_value given);
/* The row-major positions of the elements that are not zero, held. */
struct td_tensor *expr_nonzero_positions(struct expr_eval *ev, struct td_tensor *tensor);
/* The items along a new first axis. */
struct td_tensor *expr_stack(struct expr_eval *ev, struct expr_value sequence);
struct td_tensor *expr_matmul(struct expr_eval *ev, struct td_tensor *a, struct td_tensor *b);
/* Any operator but `and` and `or`. A prefix operator has one operand. */
bool expr_operate(struct expr_eval *ev, enum expr_operator op, const struct expr_value *operands,
                  struct expr_value *out);
