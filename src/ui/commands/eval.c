/* eval: an expression over tensors. */
#include "core/base/job.h"
#include "core/base/text.h"
#include "core/dump/names.h"
#include "core/expr/expr.h"
#include "ui/commands/shared/tensor_page.h"

/* Between backquotes, "[2]" after the name is the dump's number. */
static struct td_tensor *resolve(void *context, const char *name, struct td_error *err)
{
    struct td_call *call = context;
    const char *bracket = td_find_subscript(call->dump, name);
    uint64_t number = 0;
    if (bracket && (!td_parse_unsigned(bracket + 1, strlen(bracket) - 2, &number) || number > UINT32_MAX))
        return td_fail_null(err, "inside backquotes, %s must be a dump number; put a slice after them", bracket);
    char *bare = td_strndup(name, bracket ? (size_t)(bracket - name) : strlen(name));
    const struct td_series *series = td_find_series(call->answer->run.timeline, bare, NULL, err);
    free(bare);
    td_id id;
    if (!series || !td_pick_dump(&call->answer->run, series, bracket ? (int64_t)number : TD_ANY_NUMBER, &id, err))
        return NULL;
    return td_datum_tensor(call->dump, id, err);
}

static bool run(struct td_call *call, void *result)
{
    struct td_tensor_page *values = result;
    const char *expression = call->args[0].text;
    struct td_eval_env env = { resolve, call, td_setting(call->context->settings, TD_EVAL_MEMORY) };
    td_job_label("evaluating");
    call->answer->tensor = td_eval(expression, &env, call->err);
    call->answer->label = td_strdup(expression);
    values->title = td_sprintf("from eval of expression '%s'", expression);
    return call->answer->tensor && td_tensor_page_finish(call, values);
}

const struct td_command td_cmd_eval = {
    .name = "eval",
    .aliases = "ev",
    .summary = "Compute with tensors as in NumPy",
    .details = "Tensors go between backquotes, where `name:0[2]` is dump number 2. There are arithmetic, comparisons, "
               "slices, masks and NumPy's usual functions, as np.name(x) or x.name(). To redirect the answer, put the "
               "expression in quotes: without them > compares.",
    .example = "eval np.argwhere(np.isnan(`norm/unit:0`))",
    .params = {
        { "EXPRESSION", NULL, TD_ARG_EXPRESSION, NULL, "What to compute" },
        TD_ALL_PARAM,
        TD_WRITE_PARAM,
        TD_SUMMARY_PARAM,
        TD_RANGES_PARAM,
        TD_RUN_PARAM,
    },
    .run = run,
    TD_TENSOR_PAGE_RESULT,
};
