/* The syntax tree that `eval` and conditions share. The grammar is that of Python's expressions. */
#pragma once

#include "core/base/error.h"
#include "core/tensor/dtype.h"

/* The comparisons come first, and the prefix operators last. */
enum expr_operator {
    EXPR_EQUAL,
    EXPR_NOT_EQUAL,
    EXPR_LESS,
    EXPR_LESS_EQUAL,
    EXPR_GREATER,
    EXPR_GREATER_EQUAL,
    EXPR_IN,
    EXPR_NOT_IN,
    EXPR_OR,
    EXPR_AND,
    EXPR_BIT_OR,
    EXPR_BIT_XOR,
    EXPR_BIT_AND,
    EXPR_SHIFT_LEFT,
    EXPR_SHIFT_RIGHT,
    EXPR_ADD,
    EXPR_SUBTRACT,
    EXPR_MULTIPLY,
    EXPR_DIVIDE,
    EXPR_FLOOR_DIVIDE,
    EXPR_REMAINDER,
    EXPR_MATMUL,
    EXPR_POWER,
    EXPR_NOT,
    EXPR_NEGATE,
    EXPR_PLUS,
    EXPR_INVERT,
    EXPR_OPERATOR_COUNT,
};

struct expr_operator_info {
    const char *spelling;
    int precedence;
    const char *function; /* the elementwise function that does its work, if one does */
};
extern const struct expr_operator_info expr_operators[EXPR_OPERATOR_COUNT];

enum expr_form {
    EXPR_NUMBER, /* also True, False and np.pi */
    EXPR_STRING,
    EXPR_NONE, /* also np.newaxis, and a part of a slice that is left out */
    EXPR_ELLIPSIS,
    EXPR_BACKQUOTED,
    EXPR_NAME,
    EXPR_NUMPY_NAME, /* `text` is what follows "np." */
    EXPR_TUPLE,
    EXPR_LIST,
    EXPR_SLICE,      /* start, stop and step */
    EXPR_ATTRIBUTE,  /* child.text */
    EXPR_CALL,       /* what is called, then the arguments */
    EXPR_KEYWORD,    /* text=child */
    EXPR_INDEX,      /* what is indexed, then the index */
    EXPR_OPERATION,  /* one or two operands */
    EXPR_COMPARISON, /* the first operand, then a relation for each of the others */
    EXPR_RELATION,   /* `op` and its right operand */
};

struct expr_node {
    enum expr_form form;
    enum expr_operator op;
    size_t offset; /* of the byte that an error points at */
    int height;    /* at most TD_MAX_NESTING, so recursion over a tree is safe */
    char *text;
    const struct td_dtype *dtype; /* of a number: bool, int64, uint64, float64 or complex128 */
    struct td_value number;
    TD_LIST(struct expr_node *) children;
};

struct expr_tree {
    const char *source; /* borrowed */
    struct expr_node *root;
    TD_LIST(struct expr_node *) nodes; /* owns them */
};

/* Free the tree whether or not this succeeds. */
bool expr_parse(const char *source, struct expr_tree *tree, struct td_error *err);
void expr_tree_free(struct expr_tree *tree);
/* Puts "column N: " before the message. */
void expr_place_error(struct td_error *err, const char *source, size_t offset);

static inline struct expr_node *expr_child(const struct expr_node *node, size_t i)
{
    return node->children.items[i];
}
