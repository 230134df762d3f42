/* Turns a syntax tree into a condition, and finds every mistake that does not depend on the data. */
#include "core/base/text.h"
#include "core/expr/condition.h"
#include "core/expr/promote.h"

struct checker {
    enum td_depth depth;
    const struct expr_node *failed_node;
    struct td_error *err;
};

static bool check(struct checker *c, const struct expr_node *node, struct term *term);

static const char *const type_names[] = { "a number", "true or false", "a string", "a tuple" };

static bool is_numeric(enum term_type type)
{
    return type == TERM_NUMBER || type == TERM_TRUTH;
}

static bool expect(struct checker *c, const struct term *term, enum term_type type)
{
    return term->type == type || (type == TERM_NUMBER && is_numeric(term->type)) ||
           td_fail(c->err, "expected %s, not %s", type_names[type], type_names[term->type]);
}

static void become(struct term *term, enum term_action action, enum term_type type)
{
    term->action = action;
    term->type = type;
}

/* The operands are `first`, unless that is NULL, and the node's children from `from` on. */
static bool check_operands(struct checker *c, const struct expr_node *first, const struct expr_node *node, size_t from,
                           struct term *term)
{
    term->count = node->children.count - from + !!first;
    term->operands = td_calloc(term->count, sizeof *term->operands);
    for (size_t i = 0; i < term->count; i++)
        if (!check(c, first && !i ? first : expr_child(node, from + i - !!first), &term->operands[i]))
            return false;
    return true;
}

static bool check_variable(struct checker *c, const char *name, struct term *term)
{
    struct td_suggestion suggestion = { .typed = name };
    for (const struct variable *variable = expr_variables; variable->name; variable++) {
        if (td_equal(variable->name, name)) {
            become(term, TERM_VARIABLE, variable->type);
            term->variable = variable;
            c->depth = TD_MAX(c->depth, variable->depth);
            return true;
        }
        td_suggestion_offer(&suggestion, variable->name);
    }
    td_error_set(c->err, TD_FAILED, "no variable %s", name);
    td_suggestion_append(&suggestion, c->err);
    if (!suggestion.best)
        td_error_append(c->err, "; a string goes in quotes, as in '%s'", name);
    return false;
}

/* Spells a constant as the dtype table does. */
static bool check_dtype_name(struct checker *c, struct term *constant)
{
    const struct td_dtype *dtype = expr_dtype_named(constant->text);
    if (!dtype) {
        expr_no_such_dtype(constant->text, c->err);
        return false;
    }
    free(constant->text);
    constant->text = td_strdup(dtype->name);
    return true;
}

/* A string that a variable can never equal is a typing mistake. */
static bool check_possible(struct checker *c, const struct term *variable, struct term *constant)
{
    if (!variable->variable || !constant->text)
        return true;
    if (td_equal(variable->variable->name, "dtype"))
        return check_dtype_name(c, constant);
    return !td_equal(variable->variable->name, "health") || td_word_in(constant->text, "ok nan inf bad") ||
           td_fail(c->err, "health is 'ok', 'nan', 'inf' or 'bad', never '%s'", constant->text);
}

static bool check_comparable(struct checker *c, struct term *a, struct term *b);

static bool check_members(struct checker *c, struct term *member, struct term *sequence)
{
    for (size_t i = 0; i < sequence->count; i++)
        if (!check_comparable(c, member, &sequence->operands[i]))
            return false;
    return sequence->action == TERM_ITEMS || expect(c, member, TERM_NUMBER);
}

static bool check_comparable(struct checker *c, struct term *a, struct term *b)
{
    if (a->type != b->type && !(is_numeric(a->type) && is_numeric(b->type)))
        return td_fail(c->err, "cannot compare %s with %s", type_names[a->type], type_names[b->type]);
    if (a->type != TERM_SEQUENCE)
        return check_possible(c, a, b) && check_possible(c, b, a);
    if (a->action != TERM_ITEMS || b->action != TERM_ITEMS) /* one is the shape */
        return check_members(c, &(struct term){ .type = TERM_NUMBER }, a->action == TERM_ITEMS ? a : b);
    for (size_t i = 0; i < TD_MIN(a->count, b->count); i++)
        if (!check_comparable(c, &a->operands[i], &b->operands[i]))
            return false;
    return true;
}

static bool check_relation(struct checker *c, struct term *left, struct term *right)
{
    if (right->relation == EXPR_IN || right->relation == EXPR_NOT_IN) {
        if (right->type == TERM_TEXT)
            return expect(c, left, TERM_TEXT);
        return expect(c, right, TERM_SEQUENCE) && check_members(c, left, right);
    }
    if (right->relation > EXPR_NOT_EQUAL && left->type == TERM_SEQUENCE)
        return td_fail(c->err, "tuples can only be compared with == and !=");
    return check_comparable(c, left, right);
}

static bool check_comparison(struct checker *c, const struct expr_node *node, struct term *term)
{
    become(term, TERM_COMPARISON, TERM_TRUTH);
    if (!check_operands(c, NULL, node, 0, term))
        return false;
    for (size_t i = 1; i < term->count; i++) {
        term->operands[i].relation = expr_child(node, i)->op;
        if (!check_relation(c, &term->operands[i - 1], &term->operands[i])) {
            c->failed_node = expr_child(node, i);
            return false;
        }
    }
    return true;
}

static bool check_operation(struct checker *c, const struct expr_node *node, struct term *term)
{
    enum expr_operator op = node->op;
    bool wordy = op == EXPR_AND || op == EXPR_OR || op == EXPR_NOT;
    bool bitwise = op == EXPR_BIT_AND || op == EXPR_BIT_OR || op == EXPR_BIT_XOR || op == EXPR_INVERT;
    if (op == EXPR_MATMUL || op == EXPR_SHIFT_LEFT || op == EXPR_SHIFT_RIGHT)
        return td_fail(c->err, "a condition cannot use %s", expr_operators[op].spelling);
    become(term, TERM_OPERATION, wordy || bitwise ? TERM_TRUTH : TERM_NUMBER);
    term->op = op;
    if (!check_operands(c, NULL, node, 0, term))
        return false;
    for (size_t i = 0; i < term->count; i++) {
        if (bitwise && term->operands[i].type != TERM_TRUTH)
            return td_fail(c->err, "%s binds tighter than a comparison; add parentheses, or use and, or and not",
                           expr_operators[op].spelling);
        if (!expect(c, &term->operands[i], wordy && !is_numeric(term->operands[i].type) ? TERM_TRUTH : TERM_NUMBER))
            return false;
    }
    return true;
}

static bool check_affixes(struct checker *c, const struct term *affixes)
{
    for (size_t i = 0; affixes->action == TERM_ITEMS && i < affixes->count; i++)
        if (!expect(c, &affixes->operands[i], TERM_TEXT))
            return false;
    return affixes->action == TERM_ITEMS || expect(c, affixes, TERM_TEXT);
}

static bool check_arguments(struct checker *c, struct term *term)
{
    const struct term *first = term->operands;
    if (term->action == TERM_ABS)
        return expect(c, first, TERM_NUMBER);
    if (term->action == TERM_LEN)
        return first->type == TERM_TEXT || expect(c, first, TERM_SEQUENCE);
    if (!expect(c, first, TERM_TEXT))
        return false;
    if (term->action != TERM_MATCHES)
        return check_affixes(c, &first[1]);
    if (!first[1].text)
        return td_fail(c->err, "the pattern must be a string in quotes");
    term->pattern = td_pattern_new(first[1].text, TD_ANYWHERE, c->err);
    return term->pattern;
}

static bool check_call(struct checker *c, const struct expr_node *node, struct term *term)
{
    static const struct {
        const char *name, *usage;
        enum term_action action;
        enum term_type type;
        size_t operands;
    } functions[] = {
        { "abs", "abs(min)", TERM_ABS, TERM_NUMBER, 1 },
        { "len", "len(shape)", TERM_LEN, TERM_NUMBER, 1 },
        { "matches", "matches(name, 'regex')", TERM_MATCHES, TERM_TRUTH, 2 },
        { "startswith", "name.startswith('text')", TERM_STARTS, TERM_TRUTH, 2 },
        { "endswith", "name.endswith('text')", TERM_ENDS, TERM_TRUTH, 2 },
    };
    const struct expr_node *callee = expr_child(node, 0);
    bool method = callee->form == EXPR_ATTRIBUTE, named = callee->form == EXPR_NAME || callee->form == EXPR_NUMPY_NAME;
    for (size_t i = 0; (method || named) && i < TD_COUNT(functions); i++) {
        if (!td_equal(callee->text, functions[i].name))
            continue;
        become(term, functions[i].action, functions[i].type);
        if (!check_operands(c, method ? expr_child(callee, 0) : NULL, node, 1, term))
            return false;
        if (term->count != functions[i].operands)
            return td_fail(c->err, "wrong number of arguments; write %s", functions[i].usage);
        return check_arguments(c, term);
    }
    return td_fail(c->err, "a condition can only call abs, len, matches, .startswith and .endswith");
}

static bool check_index(struct checker *c, const struct expr_node *node, struct term *term)
{
    become(term, TERM_INDEX, TERM_NUMBER);
    if (!check_operands(c, NULL, node, 0, term))
        return false;
    if (term->operands->action != TERM_VARIABLE || term->operands->type != TERM_SEQUENCE)
        return td_fail(c->err, "only shape can be indexed");
    return expect(c, &term->operands[1], TERM_NUMBER);
}

static bool check_form(struct checker *c, const struct expr_node *node, struct term *term)
{
    switch (node->form) {
    case EXPR_NUMBER:
        become(term, TERM_CONSTANT, node->dtype->kind == TD_BOOL ? TERM_TRUTH : TERM_NUMBER);
        term->number = node->number.real;
        return node->dtype->kind != TD_COMPLEX || td_fail(c->err, "a condition cannot use complex numbers");
    case EXPR_STRING:
    case EXPR_NUMPY_NAME:
        become(term, TERM_CONSTANT, TERM_TEXT);
        term->text = td_strdup(node->text);
        return node->form == EXPR_STRING || check_dtype_name(c, term);
    case EXPR_NAME:
        return check_variable(c, node->text, term);
    case EXPR_TUPLE:
    case EXPR_LIST:
        become(term, TERM_ITEMS, TERM_SEQUENCE);
        return check_operands(c, NULL, node, 0, term);
    case EXPR_INDEX:
        return check_index(c, node, term);
    case EXPR_CALL:
        return check_call(c, node, term);
    case EXPR_OPERATION:
        return check_operation(c, node, term);
    case EXPR_COMPARISON:
        return check_comparison(c, node, term);
    case EXPR_RELATION:
        return check(c, expr_child(node, 0), term);
    case EXPR_BACKQUOTED:
        return td_fail(c->err, "a condition cannot read a tensor; compare its name, as in name == '%s'", node->text);
    case EXPR_ATTRIBUTE:
        return td_fail(c->err, "a condition has no attribute .%s", node->text);
    default:
        return td_fail(c->err, "a condition cannot use None, slices or named arguments");
    }
}

static bool check(struct checker *c, const struct expr_node *node, struct term *term)
{
    bool ok = check_form(c, node, term);
    if (!ok && !c->failed_node)
        c->failed_node = node;
    return ok;
}

static void free_term(struct term *term)
{
    for (size_t i = 0; i < term->count; i++)
        free_term(&term->operands[i]);
    free(term->operands);
    free(term->text);
    td_pattern_free(term->pattern);
}

static bool check_tree(const struct expr_tree *tree, struct td_condition *condition, struct td_error *err)
{
    struct checker c = { .err = err };
    struct term *root = &condition->root;
    bool ok = check(&c, tree->root, root) && (is_numeric(root->type) || expect(&c, root, TERM_TRUTH));
    if (!ok)
        expr_place_error(err, tree->source, (c.failed_node ? c.failed_node : tree->root)->offset);
    condition->depth = c.depth;
    return ok;
}

struct td_condition *td_condition_parse(const char *expression, struct td_error *err)
{
    struct td_condition *condition = td_calloc(1, sizeof *condition);
    struct expr_tree tree;
    bool ok = expr_parse(expression, &tree, err) && check_tree(&tree, condition, err);
    expr_tree_free(&tree);
    if (ok)
        return condition;
    td_condition_free(condition);
    return NULL;
}

enum td_depth td_condition_depth(const struct td_condition *condition)
{
    return condition->depth;
}

void td_condition_free(struct td_condition *condition)
{
    if (condition)
        free_term(&condition->root);
    free(condition);
}
