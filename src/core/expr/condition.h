/* A condition after it is checked: a tree in which names are looked up and patterns compiled. */
#pragma once

#include "core/base/pattern.h"
#include "core/expr/expr.h"
#include "core/expr/syntax.h"

enum term_type { TERM_NUMBER, TERM_TRUTH, TERM_TEXT, TERM_SEQUENCE };

/* A truth is 0 or 1. A NaN, a NULL text and a sequence with neither member are unknown. */
struct figure {
    double number;
    const char *text;
    const struct td_stats *shape;
    const struct term *items; /* a tuple or a list, whose operands they are */
};

struct variable {
    const char *name;
    enum term_type type;
    enum td_depth depth;
    struct figure (*read)(const struct td_subject *subject);
};
extern const struct variable expr_variables[]; /* ends with a NULL name */

enum term_action {
    TERM_CONSTANT,
    TERM_VARIABLE,
    TERM_ITEMS,
    TERM_OPERATION,
    TERM_COMPARISON, /* each operand but the first has its `relation` to the one before */
    TERM_INDEX,
    TERM_ABS,
    TERM_LEN,
    TERM_STARTS,
    TERM_ENDS,
    TERM_MATCHES,
};

/* Owns its text, its pattern and its operands. */
struct term {
    enum term_action action;
    enum term_type type;
    enum expr_operator op, relation;
    double number;
    char *text;
    const struct variable *variable;
    struct td_pattern *pattern;
    struct term *operands;
    size_t count;
};

struct td_condition {
    struct term root;
    enum td_depth depth;
};
