/* Finding a function by its name, and matching arguments to its parameters. */
#include "core/base/text.h"
#include "core/expr/functions.h"

static const struct expr_function *const tables[] = {
    expr_elementwise_functions, expr_reductions,         expr_sorting_functions, expr_quantile_functions,
    expr_layout_functions,      expr_position_functions, expr_joining_functions, expr_matrix_functions,
};

static const char *const aliases[][2] = {
    { "absolute", "abs" },  { "amax", "max" },           { "amin", "min" },       { "around", "round" },
    { "asarray", "array" }, { "bitwise_not", "invert" }, { "conjugate", "conj" }, { "flatten", "ravel" },
    { "mod", "remainder" }, { "norm", "linalg.norm" },   { "pow", "power" },      { "true_divide", "divide" },

};

static const char *usual_name(const char *name)
{
    for (size_t i = 0; i < TD_COUNT(aliases); i++)
        if (td_equal(name, aliases[i][0]))
            return aliases[i][1];
    return name;
}

static struct td_tensor *run_operation(struct expr_call *call)
{
    if (!call->args[0].weak)
        call->args[0] = expr_strong(call->tensor);
    return expr_apply(call->ev, call->function->name, call->args);
}

static struct td_tensor *run_len(struct expr_call *call)
{
    if (expr_is_sequence(call->args[0]))
        return expr_integer(call->ev, (int64_t)call->args[0].count);
    struct td_tensor *tensor = expr_as_tensor(call->ev, call->args[0]);
    if (tensor && !tensor->shape.rank)
        return td_fail_null(call->ev->err, "a scalar has no length");
    return tensor ? expr_integer(call->ev, (int64_t)tensor->shape.dims[0]) : NULL;
}

static struct td_tensor *run_conversion(struct expr_call *call)
{
    return expr_cast(call->ev, call->tensor, expr_dtype_named(call->function->name));
}

/* Offers every name to `suggestion`, if given, on the way. */
static bool look_up(const char *name, struct expr_function *function, struct td_suggestion *suggestion)
{
    for (size_t i = 0; i < TD_COUNT(tables); i++)
        for (const struct expr_function *row = tables[i]; row->name; row++) {
            *function = *row;
            if (td_equal(row->name, name))
                return true;
            if (suggestion)
                td_suggestion_offer(suggestion, row->name);
        }
    for (const struct expr_operation *row = expr_operations; row->name; row++) {
        *function = (struct expr_function){ row->name, row->operands == 1 ? "x" : "x1 x2", run_operation };
        if (td_equal(row->name, name))
            return true;
        if (suggestion)
            td_suggestion_offer(suggestion, row->name);
    }
    return false;
}

static bool find_builtin(const char *name, struct expr_function *function, struct td_error *err)
{
    struct td_suggestion suggestion = { .typed = name };
    if (td_equal(name, "len")) {
        *function = (struct expr_function){ name, "x", run_len, 0, EXPR_TAKES_SEQUENCE | EXPR_GIVES_WEAK };
        return true;
    }
    bool in_numpy = look_up(name, function, &suggestion);
    if (in_numpy && td_equal(name, "abs"))
        return true;
    td_error_set(err, TD_FAILED, "no function %s", name);
    if (in_numpy || suggestion.best)
        td_error_append(err, "; did you mean \"np.%s\"?", in_numpy ? name : suggestion.best);
    return false;
}

bool expr_find_function(const char *name, enum expr_spelling spelling, struct expr_function *function,
                        struct td_error *err)
{
    struct td_suggestion suggestion = { .typed = name };
    if (spelling != EXPR_AS_METHOD && expr_dtype_named(name)) {
        *function = (struct expr_function){ name, "x", run_conversion };
        return true;
    }
    if (spelling == EXPR_AS_BUILTIN)
        return find_builtin(name, function, err);
    if (look_up(usual_name(name), function, NULL))
        return true;
    look_up(name, function, &suggestion);
    const char *prefix = spelling == EXPR_AS_METHOD ? "." : "np.";
    td_error_set(err, TD_FAILED, "no %s %s%s", spelling == EXPR_AS_METHOD ? "method" : "function", prefix, name);
    if (suggestion.best)
        td_error_append(err, "; did you mean \"%s%s\"?", prefix, suggestion.best);
    return false;
}

struct signature {
    char names[EXPR_MOST_PARAMETERS][16];
    size_t count, required, positional;
};

static struct signature signature_of(const struct expr_function *function)
{
    struct signature signature = { 0 };
    bool by_name = false;
    for (const char *at = function->parameters; *at; at += strspn(at, "? ")) {
        size_t length = strcspn(at, "? ");
        if (*at == '*') {
            by_name = true;
        } else {
            memcpy(signature.names[signature.count++], at, length);
            signature.required += at[length] != '?';
            signature.positional += !by_name;
        }
        at += length;
    }
    return signature;
}

static bool find_parameter(struct expr_call *call, const struct signature *signature, const char *keyword,
                           size_t *parameter)
{
    const char *name = td_word_in(keyword, "a_min a_max") ? keyword + strlen("a_") : keyword; /* clip has both */
    for (*parameter = 0; *parameter < signature->count; ++*parameter)
        if (td_equal(signature->names[*parameter], name))
            return !call->written[*parameter] || td_fail(call->ev->err, "%s is given twice", keyword);
    td_error_set(call->ev->err, TD_FAILED, "%s has no parameter %s; it has", call->function->name, keyword);
    for (size_t i = 0; i < signature->count; i++)
        td_error_append(call->ev->err, "%s %s", i ? "," : "", signature->names[i]);
    return false;
}

static bool match(struct expr_call *call, const struct expr_argument *arguments, size_t count)
{
    struct signature signature = signature_of(call->function);
    struct td_error *err = call->ev->err;
    for (size_t i = 0; i < count; i++) {
        size_t parameter = i;
        if (arguments[i].keyword && !find_parameter(call, &signature, arguments[i].keyword, &parameter))
            return false;
        if (!arguments[i].keyword && i && arguments[i - 1].keyword)
            return td_fail(err, "an argument without a name cannot follow one with a name");
        if (!arguments[i].keyword && i >= signature.positional)
            return td_fail(err, "too many arguments for %s%s", call->function->name,
                           i < signature.count ? "; give the later ones by name" : "");
        call->args[parameter] = arguments[i].value;
        call->written[parameter] = true;
    }
    for (size_t i = 0; i < signature.required; i++)
        if (!expr_given(call, i))
            return td_fail(err, "%s needs the argument %s", call->function->name, signature.names[i]);
    return true;
}

static bool match_spread(struct expr_call *call, const struct expr_argument *arguments, size_t count)
{
    struct expr_argument packed[] = { arguments[0], { .value = expr_new_sequence(call->ev, VALUE_TUPLE, count - 1) } };
    for (size_t i = 1; i < count; i++) {
        if (arguments[i].keyword)
            return match(call, arguments, count);
        packed[1].value.items[i - 1] = arguments[i].value;
    }
    return match(call, packed, TD_COUNT(packed));
}

bool expr_call(struct expr_eval *ev, const struct expr_function *function, enum expr_spelling spelling,
               const struct expr_argument *arguments, size_t count, struct expr_value *out)
{
    struct expr_call call = { .ev = ev, .function = function };
    bool spread = spelling == EXPR_AS_METHOD && function->flags & EXPR_SPREADS && count > 2;
    if (!(spread ? match_spread : match)(&call, arguments, count))
        return false;
    if (!(function->flags & EXPR_TAKES_SEQUENCE)) {
        call.tensor = expr_as_tensor(ev, call.args[0]);
        if (!call.tensor || (!(function->flags & EXPR_ANY_DTYPE) && !expr_numeric(ev, call.tensor)))
            return false;
    }
    struct td_tensor *result = function->run(&call);
    if (!result)
        return false;
    /* Python's own functions keep a bare number bare. */
    bool weak = function->flags & EXPR_GIVES_WEAK || (spelling == EXPR_AS_BUILTIN && call.args[0].weak);
    *out = call.gives_tuple ? expr_rows(ev, result, weak) : weak ? expr_weak(result) : expr_strong(result);
    return true;
}
