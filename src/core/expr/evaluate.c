/* Walks the tree of an `eval` expression. */
#include "core/base/text.h"
#include "core/expr/functions.h"

static bool evaluate(struct expr_eval *ev, const struct expr_node *node, struct expr_value *out);

static bool blame(struct expr_eval *ev, const struct expr_node *node)
{
    if (!ev->failed_node)
        ev->failed_node = node;
    return false;
}

static bool evaluate_name(struct expr_eval *ev, const struct expr_node *node, struct expr_value *out)
{
    struct expr_function function;
    *out = (struct expr_value){ .kind = VALUE_DTYPE, .dtype = expr_dtype_named(node->text) };
    if (node->form == EXPR_NAME && td_word_in(node->text, "inf nan pi"))
        return td_fail(ev->err, "no name %s; did you mean \"np.%s\"?", node->text, node->text);
    if (node->form == EXPR_NAME)
        return td_word_in(node->text, "bool int float complex") ||
               td_fail(ev->err, "no name %s; a tensor's name goes in backquotes, as in `%s:0`", node->text, node->text);
    if (out->dtype)
        return true;
    if (expr_find_function(node->text, EXPR_AS_NUMPY, &function, ev->err))
        return td_fail(ev->err, "np.%s is a function; call it with (...)", node->text);
    return false;
}

static bool evaluate_sequence(struct expr_eval *ev, const struct expr_node *node, struct expr_value *out)
{
    *out = expr_new_sequence(ev, node->form == EXPR_TUPLE ? VALUE_TUPLE : VALUE_LIST, node->children.count);
    for (size_t i = 0; i < out->count; i++)
        if (!evaluate(ev, expr_child(node, i), &out->items[i]))
            return false;
    return true;
}

static bool evaluate_slice(struct expr_eval *ev, const struct expr_node *node, struct expr_value *out)
{
    struct expr_value parts;
    int64_t numbers[] = { 0, 0, 1 };
    if (!evaluate_sequence(ev, node, &parts))
        return false;
    for (size_t i = 0; i < TD_COUNT(numbers); i++)
        if (parts.items[i].kind != VALUE_NONE && !expr_as_integer(ev, parts.items[i], "a slice's bound", &numbers[i]))
            return blame(ev, expr_child(node, i));
    *out = (struct expr_value){ .kind = VALUE_SUBSCRIPT };
    out->subscript = (struct td_subscript){
        TD_RANGE,  parts.items[0].kind != VALUE_NONE, parts.items[1].kind != VALUE_NONE, numbers[0], numbers[1],
        numbers[2]
    };
    return true;
}

/* Indexes the sequence's positions, and takes the items at those. */
static bool index_sequence(struct expr_eval *ev, struct expr_value sequence, struct expr_value index,
                           struct expr_value *out)
{
    int64_t *numbers = td_calloc(sequence.count, sizeof *numbers);
    for (size_t i = 0; i < sequence.count; i++)
        numbers[i] = (int64_t)i;
    struct td_shape shape = { 1, { sequence.count } };
    struct td_tensor *all = expr_keep(ev, td_tensor_adopt(TD_DTYPE(TD_INT64), &shape, numbers));
    if (index.kind != VALUE_SUBSCRIPT && !expr_as_integer(ev, index, "the index of a tuple or a list", &(int64_t){ 0 }))
        return false;
    struct td_tensor *chosen = expr_index(ev, all, index);
    if (!chosen)
        return false;
    *out = chosen->shape.rank ? expr_new_sequence(ev, sequence.kind, chosen->count) : sequence.items[chosen->offset];
    for (size_t i = 0; chosen->shape.rank && i < chosen->count; i++)
        out->items[i] = sequence.items[chosen->offset + (int64_t)i * chosen->strides[0]];
    return true;
}

static bool evaluate_index(struct expr_eval *ev, const struct expr_node *node, struct expr_value *out)
{
    struct expr_value indexed, index;
    if (!evaluate(ev, expr_child(node, 0), &indexed) || !evaluate(ev, expr_child(node, 1), &index))
        return false;
    if (expr_is_sequence(indexed))
        return index_sequence(ev, indexed, index, out);
    *out = expr_strong(expr_index(ev, expr_as_tensor(ev, indexed), index));
    return out->tensor;
}

static bool evaluate_attribute(struct expr_eval *ev, const struct expr_node *node, struct expr_value *out)
{
    struct expr_argument object = { 0 };
    struct expr_function function;
    if (!evaluate(ev, expr_child(node, 0), &object.value))
        return false;
    if (td_equal(node->text, "dtype")) {
        struct td_tensor *tensor = expr_as_tensor(ev, object.value);
        *out = (struct expr_value){ .kind = VALUE_DTYPE, .dtype = tensor ? tensor->dtype : NULL };
        return tensor;
    }
    if (!expr_find_function(td_equal(node->text, "T") ? "transpose" : node->text, EXPR_AS_METHOD, &function, ev->err))
        return td_fail(ev->err, "no attribute .%s; there are .T, .shape, .size, .ndim, .dtype, .real and .imag",
                       node->text);
    if (!td_word_in(node->text, "T shape size ndim real imag"))
        return td_fail(ev->err, ".%s is a method; call it with ()", node->text);
    return expr_call(ev, &function, EXPR_AS_METHOD, &object, 1, out);
}

static bool evaluate_call(struct expr_eval *ev, const struct expr_node *node, struct expr_value *out)
{
    const struct expr_node *callee = expr_child(node, 0);
    bool method = callee->form == EXPR_ATTRIBUTE;
    if (!method && callee->form != EXPR_NAME && callee->form != EXPR_NUMPY_NAME)
        return td_fail(ev->err, "this is not a function");
    enum expr_spelling spelling = method ? EXPR_AS_METHOD : callee->form == EXPR_NAME ? EXPR_AS_BUILTIN : EXPR_AS_NUMPY;
    struct expr_function function;
    if (!expr_find_function(callee->text, spelling, &function, ev->err))
        return false;
    struct expr_argument *arguments = td_calloc(node->children.count, sizeof *arguments);
    size_t count = 0;
    bool ok = !method || evaluate(ev, expr_child(callee, 0), &arguments[count++].value);
    for (size_t i = 1; ok && i < node->children.count; i++) {
        const struct expr_node *argument = expr_child(node, i);
        arguments[count].keyword = argument->form == EXPR_KEYWORD ? argument->text : NULL;
        ok = evaluate(ev, argument, &arguments[count++].value);
    }
    ok = ok && expr_call(ev, &function, spelling, arguments, count, out);
    free(arguments);
    return ok;
}

static bool evaluate_operation(struct expr_eval *ev, const struct expr_node *node, struct expr_value *out)
{
    struct expr_value operands[2] = { 0 };
    bool truth;
    if (!evaluate(ev, expr_child(node, 0), &operands[0]))
        return false;
    if (node->op == EXPR_AND || node->op == EXPR_OR) {
        *out = operands[0];
        return expr_as_truth(ev, *out, &truth) &&
               (truth == (node->op == EXPR_OR) || evaluate(ev, expr_child(node, 1), out));
    }
    return (node->children.count == 1 || evaluate(ev, expr_child(node, 1), &operands[1])) &&
           expr_operate(ev, node->op, operands, out);
}

/* a < b < c is a < b and b < c. */
static bool evaluate_comparison(struct expr_eval *ev, const struct expr_node *node, struct expr_value *out)
{
    struct expr_value operands[2];
    bool holds = true;
    if (!evaluate(ev, expr_child(node, 0), &operands[1]))
        return false;
    for (size_t i = 1; holds && i < node->children.count; i++) {
        const struct expr_node *relation = expr_child(node, i);
        operands[0] = operands[1];
        if (!evaluate(ev, relation, &operands[1]) || !expr_operate(ev, relation->op, operands, out))
            return blame(ev, relation);
        if (i + 1 < node->children.count && !expr_as_truth(ev, *out, &holds))
            return blame(ev, expr_child(node, i + 1));
    }
    return true;
}

static bool evaluate_form(struct expr_eval *ev, const struct expr_node *node, struct expr_value *out)
{
    switch (node->form) {
    case EXPR_NONE:
        return true;
    case EXPR_NUMBER:
        *out = expr_weak(expr_scalar(ev, node->dtype, node->number));
        return true;
    case EXPR_STRING:
        *out = (struct expr_value){ .kind = VALUE_STRING, .text = node->text };
        return true;
    case EXPR_ELLIPSIS:
        *out = (struct expr_value){ .kind = VALUE_SUBSCRIPT, .subscript.kind = TD_ELLIPSIS };
        return true;
    case EXPR_BACKQUOTED:
        *out = expr_strong(expr_keep(ev, ev->env->resolve(ev->env->context, node->text, ev->err)));
        return out->tensor;
    case EXPR_NAME:
    case EXPR_NUMPY_NAME:
        return evaluate_name(ev, node, out);
    case EXPR_TUPLE:
    case EXPR_LIST:
        return evaluate_sequence(ev, node, out);
    case EXPR_SLICE:
        return evaluate_slice(ev, node, out);
    case EXPR_ATTRIBUTE:
        return evaluate_attribute(ev, node, out);
    case EXPR_CALL:
        return evaluate_call(ev, node, out);
    case EXPR_INDEX:
        return evaluate_index(ev, node, out);
    case EXPR_OPERATION:
        return evaluate_operation(ev, node, out);
    case EXPR_COMPARISON:
        return evaluate_comparison(ev, node, out);
    default: /* a keyword or a relation, which its parent deals with */
        return evaluate(ev, expr_child(node, 0), out);
    }
}

static bool evaluate(struct expr_eval *ev, const struct expr_node *node, struct expr_value *out)
{
    size_t mark = ev->tensors.count;
    *out = (struct expr_value){ 0 };
    if (!evaluate_form(ev, node, out))
        return blame(ev, node);
    if (!expr_is_sequence(*out))
        expr_drop_since(ev, mark, out->tensor);
    return true;
}

/* So that `x`.dtype can be shown. */
static struct td_tensor *name_of_dtype(struct expr_eval *ev, const struct td_dtype *dtype)
{
    struct td_packing packing = { .string_width = strlen(dtype->name) };
    struct td_bytes *bytes = td_bytes_adopt("memory", td_strdup(dtype->name), packing.string_width);
    return expr_keep(ev, td_tensor_packed(TD_DTYPE(TD_BYTES), &(struct td_shape){ 0 }, bytes, packing));
}

static struct td_tensor *evaluate_tree(const struct expr_tree *tree, const struct td_eval_env *env,
                                       struct td_error *err)
{
    struct expr_eval ev;
    struct expr_value value;
    struct td_tensor *result = NULL;
    expr_begin(&ev, env, err);
    if (evaluate(&ev, tree->root, &value))
        result =
            td_tensor_ref(value.kind == VALUE_DTYPE ? name_of_dtype(&ev, value.dtype) : expr_as_tensor(&ev, value));
    if (!result)
        expr_place_error(err, tree->source, (ev.failed_node ? ev.failed_node : tree->root)->offset);
    expr_end(&ev);
    return result;
}

struct td_tensor *td_eval(const char *expression, const struct td_eval_env *env, struct td_error *err)
{
    struct expr_tree tree;
    struct td_tensor *result = expr_parse(expression, &tree, err) ? evaluate_tree(&tree, env, err) : NULL;
    expr_tree_free(&tree);
    return result;
}
