/* Tests a datum against a checked condition. Nothing here allocates or fails. */
#include "core/expr/condition.h"

#include "core/base/text.h"
#include "core/expr/loops.h"

#include <math.h>

static struct figure figure_of(const struct term *term, const struct td_subject *subject);

static double number_of(const struct term *term, const struct td_subject *subject)
{
    return figure_of(term, subject).number;
}

static bool is_known(struct figure figure, enum term_type type)
{
    return type == TERM_TEXT       ? figure.text != NULL
           : type == TERM_SEQUENCE ? figure.shape || figure.items
                                   : !isnan(figure.number);
}

static size_t length_of(struct figure sequence)
{
    return sequence.shape ? sequence.shape->rank : sequence.items ? sequence.items->count : 0;
}

static struct figure item_of(struct figure sequence, size_t i, const struct td_subject *subject)
{
    if (sequence.items)
        return figure_of(&sequence.items->operands[i], subject);
    return (struct figure){ .number = sequence.shape ? (double)sequence.shape->dims[i] : NAN };
}

/* Negative, zero or positive; NaN if either is unknown. Sequences are only equal or not. */
static double order_of(struct figure a, struct figure b, enum term_type type, const struct td_subject *subject)
{
    if (!is_known(a, type) || !is_known(b, type))
        return NAN;
    if (type != TERM_SEQUENCE)
        return type == TERM_TEXT ? TD_ORDER(strcmp(a.text, b.text), 0) : TD_ORDER(a.number, b.number);
    double order = length_of(a) != length_of(b);
    for (size_t i = 0; order == 0 && i < length_of(a); i++)
        order = order_of(item_of(a, i, subject), item_of(b, i, subject),
                         a.items ? a.items->operands[i].type : TERM_NUMBER, subject);
    return order;
}

/* 1, 0, or NaN if that cannot be told. */
static double membership(struct figure member, enum term_type type, struct figure whole,
                         const struct td_subject *subject)
{
    if (!is_known(member, type) || !(whole.text || whole.shape || whole.items))
        return NAN;
    if (whole.text)
        return member.text && strstr(whole.text, member.text);
    double otherwise = 0;
    for (size_t i = 0; i < length_of(whole); i++) {
        double order = order_of(member, item_of(whole, i, subject), type, subject);
        if (order == 0)
            return 1;
        otherwise = isnan(order) ? NAN : otherwise;
    }
    return otherwise;
}

static bool relation_holds(enum expr_operator relation, struct figure left, enum term_type type, struct figure right,
                           const struct td_subject *subject)
{
    if (relation == EXPR_IN || relation == EXPR_NOT_IN)
        return membership(left, type, right, subject) == (relation == EXPR_IN);
    double order = order_of(left, right, type, subject);
    if (order < 0)
        return relation == EXPR_LESS || relation == EXPR_LESS_EQUAL || relation == EXPR_NOT_EQUAL;
    if (order > 0)
        return relation == EXPR_GREATER || relation == EXPR_GREATER_EQUAL || relation == EXPR_NOT_EQUAL;
    return order == 0 && (relation == EXPR_EQUAL || relation == EXPR_LESS_EQUAL || relation == EXPR_GREATER_EQUAL);
}

static bool comparison_holds(const struct term *term, const struct td_subject *subject)
{
    struct figure left = figure_of(term->operands, subject);
    for (size_t i = 1; i < term->count; i++) {
        struct figure right = figure_of(&term->operands[i], subject);
        if (!relation_holds(term->operands[i].relation, left, term->operands[i - 1].type, right, subject))
            return false;
        left = right;
    }
    return true;
}

static double truth_of(double number)
{
    return isnan(number) ? NAN : number != 0;
}

/* One operand that is `deciding` settles it, even if the other is unknown. */
static double join_truths(const struct term *term, double deciding, const struct td_subject *subject)
{
    double left = truth_of(number_of(&term->operands[0], subject));
    if (left == deciding)
        return left;
    double right = truth_of(number_of(&term->operands[1], subject));
    return right == deciding || !isnan(left) ? right : NAN;
}

static double operate(const struct term *term, const struct td_subject *subject)
{
    if (term->op == EXPR_AND || term->op == EXPR_BIT_AND || term->op == EXPR_OR || term->op == EXPR_BIT_OR)
        return join_truths(term, term->op == EXPR_OR || term->op == EXPR_BIT_OR, subject);
    double x = number_of(term->operands, subject), y = term->count > 1 ? number_of(&term->operands[1], subject) : 0;
    if (isnan(x) || isnan(y))
        return NAN;
    switch (term->op) {
    case EXPR_ADD:
    case EXPR_PLUS:
        return x + y;
    case EXPR_SUBTRACT:
        return x - y;
    case EXPR_MULTIPLY:
        return x * y;
    case EXPR_DIVIDE:
        return x / y;
    case EXPR_FLOOR_DIVIDE:
        return expr_real_quotient(x, y);
    case EXPR_REMAINDER:
        return expr_real_remainder(x, y);
    case EXPR_POWER:
        return pow(x, y);
    case EXPR_NEGATE:
        return -x;
    case EXPR_BIT_XOR:
        return x != y;
    default: /* not and ~ */
        return x == 0;
    }
}

static double length_at(const struct term *term, const struct td_subject *subject)
{
    struct figure shape = figure_of(term->operands, subject);
    double axis = number_of(&term->operands[1], subject), rank = (double)length_of(shape);
    axis += axis < 0 ? rank : 0;
    return axis >= 0 && axis < rank && axis == floor(axis) ? item_of(shape, (size_t)axis, subject).number : NAN;
}

static double measure(const struct term *operand, const struct td_subject *subject)
{
    struct figure figure = figure_of(operand, subject);
    return !is_known(figure, operand->type) ? NAN : (double)(figure.text ? strlen(figure.text) : length_of(figure));
}

static bool text_test_holds(const struct term *term, const struct td_subject *subject)
{
    const char *text = figure_of(term->operands, subject).text;
    if (!text || term->action == TERM_MATCHES)
        return text && td_pattern_matches(term->pattern, text);
    struct figure affixes = figure_of(&term->operands[1], subject);
    for (size_t i = 0; i < (affixes.items ? length_of(affixes) : 1); i++) {
        const char *affix = affixes.items ? item_of(affixes, i, subject).text : affixes.text;
        if (affix && (term->action == TERM_STARTS ? td_starts(text, affix) : td_ends(text, affix)))
            return true;
    }
    return false;
}

static struct figure figure_of(const struct term *term, const struct td_subject *subject)
{
    switch (term->action) {
    case TERM_CONSTANT:
        return (struct figure){ .number = term->number, .text = term->text };
    case TERM_VARIABLE:
        return term->variable->read(subject);
    case TERM_ITEMS:
        return (struct figure){ .items = term };
    case TERM_OPERATION:
        return (struct figure){ operate(term, subject) };
    case TERM_COMPARISON:
        return (struct figure){ comparison_holds(term, subject) };
    case TERM_INDEX:
        return (struct figure){ length_at(term, subject) };
    case TERM_ABS:
        return (struct figure){ fabs(number_of(term->operands, subject)) };
    case TERM_LEN:
        return (struct figure){ measure(term->operands, subject) };
    default:
        return (struct figure){ text_test_holds(term, subject) };
    }
}

bool td_condition_holds(const struct td_condition *condition, const struct td_subject *subject)
{
    return truth_of(number_of(&condition->root, subject)) == 1;
}
