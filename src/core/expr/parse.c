/* Precedence climbing. Each function gives NULL after an error, and passes on a NULL that it is given. */
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/expr/tokens.h"

#include <math.h>

enum { LOOSEST = 1, COMPARING = 4, SIGNING = 11 };

const struct expr_operator_info expr_operators[] = {
    [EXPR_OR] = { "or", LOOSEST },
    [EXPR_AND] = { "and", 2 },
    [EXPR_NOT] = { "not", 3 },
    [EXPR_EQUAL] = { "==", COMPARING, "equal" },
    [EXPR_NOT_EQUAL] = { "!=", COMPARING, "not_equal" },
    [EXPR_LESS] = { "<", COMPARING, "less" },
    [EXPR_LESS_EQUAL] = { "<=", COMPARING, "less_equal" },
    [EXPR_GREATER] = { ">", COMPARING, "greater" },
    [EXPR_GREATER_EQUAL] = { ">=", COMPARING, "greater_equal" },
    [EXPR_IN] = { "in", COMPARING },
    [EXPR_NOT_IN] = { "not in", COMPARING },
    [EXPR_BIT_OR] = { "|", 5, "bitwise_or" },
    [EXPR_BIT_XOR] = { "^", 6, "bitwise_xor" },
    [EXPR_BIT_AND] = { "&", 7, "bitwise_and" },
    [EXPR_SHIFT_LEFT] = { "<<", 8, "left_shift" },
    [EXPR_SHIFT_RIGHT] = { ">>", 8, "right_shift" },
    [EXPR_ADD] = { "+", 9, "add" },
    [EXPR_SUBTRACT] = { "-", 9, "subtract" },
    [EXPR_MULTIPLY] = { "*", 10, "multiply" },
    [EXPR_DIVIDE] = { "/", 10, "divide" },
    [EXPR_FLOOR_DIVIDE] = { "//", 10, "floor_divide" },
    [EXPR_REMAINDER] = { "%", 10, "remainder" },
    [EXPR_MATMUL] = { "@", 10 },
    [EXPR_NEGATE] = { "-", SIGNING, "negative" },
    [EXPR_PLUS] = { "+", SIGNING, "positive" },
    [EXPR_INVERT] = { "~", SIGNING, "invert" },
    [EXPR_POWER] = { "**", 12, "power" },
};

struct parser {
    struct expr_tree *tree;
    struct expr_token token; /* the next one; an error is placed at it */
    int depth;
    struct td_error *err;
};

typedef struct expr_node *item_parser(struct parser *p);
static struct expr_node *parse_above(struct parser *p, int precedence);

static bool advance(struct parser *p)
{
    return expr_scan(p->token.start + p->token.length, &p->token, p->err);
}

static bool at(const struct parser *p, const char *spelling)
{
    return expr_token_is(p->token, spelling);
}

static bool followed_by(const struct parser *p, const char *spelling)
{
    struct expr_token next;
    return expr_scan(p->token.start + p->token.length, &next, p->err) && expr_token_is(next, spelling);
}

static struct expr_node *unexpected(struct parser *p, const char *wanted)
{
    if (p->token.kind == TOKEN_END)
        return td_fail_null(p->err, "expected %s, but the expression ends", wanted);
    return td_fail_null(p->err, "expected %s, not %.*s%s", wanted, (int)p->token.length, p->token.start,
                        at(p, "=") ? "; compare with ==" : "");
}

static struct expr_node *too_deep(struct parser *p)
{
    return td_fail_null(p->err, "the expression nests more than %d levels deep", TD_MAX_NESTING);
}

static struct expr_node *new_node(struct parser *p, enum expr_form form)
{
    struct expr_node *node = TD_NEW(struct expr_node, .form = form, .offset = p->token.start - p->tree->source);
    TD_PUSH(p->tree->nodes, node);
    return node;
}

static struct expr_node *attach(struct parser *p, struct expr_node *parent, struct expr_node *child)
{
    if (!parent || !child)
        return NULL;
    TD_PUSH(parent->children, child);
    parent->height = TD_MAX(parent->height, child->height + 1);
    return parent->height > TD_MAX_NESTING ? too_deep(p) : parent;
}

/* Steps over the token that `node` was made from. */
static struct expr_node *consume(struct parser *p, struct expr_node *node)
{
    return node && advance(p) ? node : NULL;
}

static struct expr_node *parse_expression(struct parser *p)
{
    return parse_above(p, LOOSEST);
}

/* Adds items to `parent` up to `closer`, which is "" for the end. Notes whether there was a comma. */
static struct expr_node *parse_items(struct parser *p, struct expr_node *parent, item_parser *parse_item,
                                     const char *closer, bool *comma)
{
    while (parent && !at(p, closer)) {
        if (!attach(p, parent, parse_item(p)))
            return NULL;
        if (at(p, closer))
            break;
        if (!at(p, ","))
            return unexpected(p, *closer ? closer : "an operator");
        *comma = true;
        parent = consume(p, parent);
    }
    return consume(p, parent);
}

/* One item without a comma is that item. */
static struct expr_node *parse_tuple(struct parser *p, struct expr_node *tuple, item_parser *parse_item,
                                     const char *closer)
{
    bool comma = false;
    if (!parse_items(p, tuple, parse_item, closer, &comma))
        return NULL;
    return tuple->children.count == 1 && !comma ? expr_child(tuple, 0) : tuple;
}

static struct expr_node *parse_argument(struct parser *p)
{
    if (p->token.kind != TOKEN_WORD || !followed_by(p, "="))
        return parse_expression(p);
    struct expr_node *keyword = new_node(p, EXPR_KEYWORD);
    keyword->text = td_strndup(p->token.start, p->token.length);
    return consume(p, consume(p, keyword)) ? attach(p, keyword, parse_expression(p)) : NULL;
}

static struct expr_node *parse_bound(struct parser *p)
{
    return at(p, ":") || at(p, ",") || at(p, "]") ? new_node(p, EXPR_NONE) : parse_expression(p);
}

static struct expr_node *parse_subscript(struct parser *p)
{
    struct expr_node *start = at(p, ":") ? new_node(p, EXPR_NONE) : parse_expression(p);
    if (!start || !at(p, ":"))
        return start;
    struct expr_node *slice = attach(p, new_node(p, EXPR_SLICE), start);
    while (slice && slice->children.count < 3) {
        if (!at(p, ":"))
            slice = attach(p, slice, new_node(p, EXPR_NONE));
        else
            slice = advance(p) ? attach(p, slice, parse_bound(p)) : NULL;
    }
    return slice;
}

/* Reads ".word", and adds the word to the node's text. */
static struct expr_node *parse_member(struct parser *p, struct expr_node *node)
{
    if (!consume(p, node))
        return NULL;
    if (p->token.kind != TOKEN_WORD)
        return unexpected(p, "a name after the dot");
    char *before = node->text;
    node->text = td_sprintf("%s%s%.*s", td_or(before, ""), before ? "." : "", (int)p->token.length, p->token.start);
    free(before);
    return consume(p, node);
}

static struct expr_node *resolve_constant(struct expr_node *node)
{
    static const struct {
        enum expr_form form;
        enum td_type type;
        const char *name;
        struct td_value number;
    } constants[] = {
        { EXPR_NAME, TD_TYPE_BOOL, "True", { .real = 1, .integer = 1 } },
        { EXPR_NAME, TD_TYPE_BOOL, "False" },
        { EXPR_NUMPY_NAME, TD_FLOAT64, "inf", { INFINITY } },
        { EXPR_NUMPY_NAME, TD_FLOAT64, "nan", { NAN } },
        { EXPR_NUMPY_NAME, TD_FLOAT64, "pi", { M_PI } },
        { EXPR_NUMPY_NAME, TD_FLOAT64, "e", { M_E } },
    };
    if (node && td_equal(node->text, node->form == EXPR_NAME ? "None" : "newaxis"))
        node->form = EXPR_NONE;
    for (size_t i = 0; node && i < TD_COUNT(constants); i++)
        if (node->form == constants[i].form && td_equal(node->text, constants[i].name)) {
            node->form = EXPR_NUMBER;
            node->dtype = TD_DTYPE(constants[i].type);
            node->number = constants[i].number;
        }
    return node;
}

static struct expr_node *parse_name(struct parser *p)
{
    if (at(p, "and") || at(p, "or") || at(p, "not") || at(p, "in"))
        return unexpected(p, "a value");
    if ((at(p, "np") || at(p, "numpy")) && followed_by(p, ".")) {
        struct expr_node *name = parse_member(p, consume(p, new_node(p, EXPR_NUMPY_NAME)));
        return resolve_constant(name && td_equal(name->text, "linalg") && at(p, ".") ? parse_member(p, name) : name);
    }
    struct expr_node *name = new_node(p, EXPR_NAME);
    name->text = td_strndup(p->token.start, p->token.length);
    return consume(p, resolve_constant(name));
}

static struct expr_node *parse_atom(struct parser *p)
{
    if (p->token.kind == TOKEN_WORD)
        return parse_name(p);
    if (p->token.kind == TOKEN_NUMBER) {
        struct expr_node *number = new_node(p, EXPR_NUMBER);
        return expr_token_number(p->token, number, p->err) ? consume(p, number) : NULL;
    }
    if (p->token.kind == TOKEN_STRING || p->token.kind == TOKEN_BACKQUOTED) {
        struct expr_node *quoted = new_node(p, p->token.kind == TOKEN_STRING ? EXPR_STRING : EXPR_BACKQUOTED);
        quoted->text = expr_token_text(p->token);
        return consume(p, quoted);
    }
    if (at(p, "..."))
        return consume(p, new_node(p, EXPR_ELLIPSIS));
    if (at(p, "("))
        return parse_tuple(p, consume(p, new_node(p, EXPR_TUPLE)), parse_expression, ")");
    if (at(p, "["))
        return parse_items(p, consume(p, new_node(p, EXPR_LIST)), parse_expression, "]", &(bool){ false });
    return unexpected(p, "a value");
}

static struct expr_node *parse_index(struct parser *p, struct expr_node *indexed)
{
    struct expr_node *index = consume(p, attach(p, new_node(p, EXPR_INDEX), indexed));
    if (index && at(p, "]"))
        return unexpected(p, "an index");
    return index ? attach(p, index, parse_tuple(p, new_node(p, EXPR_TUPLE), parse_subscript, "]")) : NULL;
}

static struct expr_node *parse_postfix(struct parser *p)
{
    struct expr_node *node = parse_atom(p);
    while (node) {
        if (at(p, ".")) {
            node = parse_member(p, attach(p, new_node(p, EXPR_ATTRIBUTE), node));
        } else if (at(p, "[")) {
            node = parse_index(p, node);
        } else if (at(p, "(")) {
            struct expr_node *call = new_node(p, EXPR_CALL);
            call->offset = node->offset;
            node = parse_items(p, consume(p, attach(p, call, node)), parse_argument, ")", &(bool){ false });
        } else {
            break;
        }
    }
    return node;
}

/* The operator of [first, end) that comes next, or `end`. */
static enum expr_operator next_operator(const struct parser *p, enum expr_operator first, enum expr_operator end)
{
    for (; first < end; first++)
        if (first == EXPR_NOT_IN ? at(p, "not") && followed_by(p, "in") : at(p, expr_operators[first].spelling))
            break;
    return first;
}

/* Reads an operator and what is to its right. `left` is NULL if it has nothing there. */
static struct expr_node *parse_operation(struct parser *p, enum expr_operator op, struct expr_node *left)
{
    int precedence = expr_operators[op].precedence;
    struct expr_node *node = new_node(p, precedence == COMPARING ? EXPR_RELATION : EXPR_OPERATION);
    node->op = op;
    if ((left && !attach(p, node, left)) || !advance(p) || (op == EXPR_NOT_IN && !advance(p)))
        return NULL;
    return attach(p, node, parse_above(p, op == EXPR_POWER ? SIGNING : precedence + (op < EXPR_NOT)));
}

static struct expr_node *parse_comparison(struct parser *p, struct expr_node *first)
{
    struct expr_node *chain = attach(p, new_node(p, EXPR_COMPARISON), first);
    for (enum expr_operator op; chain && (op = next_operator(p, EXPR_EQUAL, EXPR_OR)) != EXPR_OR;)
        chain = attach(p, chain, parse_operation(p, op, NULL));
    return chain;
}

static struct expr_node *parse_above(struct parser *p, int precedence)
{
    if (p->depth++ > TD_MAX_NESTING)
        return too_deep(p);
    enum expr_operator op = next_operator(p, EXPR_NOT, EXPR_OPERATOR_COUNT);
    bool prefixed = op != EXPR_OPERATOR_COUNT && expr_operators[op].precedence >= precedence;
    struct expr_node *node = prefixed ? parse_operation(p, op, NULL) : parse_postfix(p);
    while (node && (op = next_operator(p, EXPR_EQUAL, EXPR_NOT)) != EXPR_NOT &&
           expr_operators[op].precedence >= precedence)
        node = expr_operators[op].precedence == COMPARING ? parse_comparison(p, node) : parse_operation(p, op, node);
    p->depth--;
    return node;
}

bool expr_parse(const char *source, struct expr_tree *tree, struct td_error *err)
{
    struct parser p = { .tree = tree, .token.start = source, .err = err };
    *tree = (struct expr_tree){ .source = source };
    if (advance(&p))
        tree->root = p.token.kind == TOKEN_END ? unexpected(&p, "a value")
                                               : parse_tuple(&p, new_node(&p, EXPR_TUPLE), parse_expression, "");
    if (!tree->root)
        expr_place_error(err, source, p.token.start - source);
    return tree->root;
}

void expr_tree_free(struct expr_tree *tree)
{
    for (size_t i = 0; i < tree->nodes.count; i++) {
        free(tree->nodes.items[i]->text);
        free(tree->nodes.items[i]->children.items);
        free(tree->nodes.items[i]);
    }
    free(tree->nodes.items);
}

void expr_place_error(struct td_error *err, const char *source, size_t offset)
{
    size_t column = 1;
    for (size_t i = 0; i < offset; i++)
        column += ((uint8_t)source[i] & 0xc0) != 0x80;
    td_error_prefix(err, "column %zu", column);
}
