/* eval: an expression over tensors. */
#include "core/base/job.h"
#include "core/base/text.h"
#include "core/dump/names.h"
#include "core/expr/expr.h"
#include "core/readers/open.h"
#include "ui/commands/shared/other_dump.h"
#include "ui/commands/shared/tensor_page.h"
#include "ui/engine/words.h"

struct evaluation {
    struct td_tensor_page page; /* first, as the page's functions take the result for one */
    struct td_map dumps;        /* the others that it reads, by their paths */
};

/* Where a name is looked up. */
struct whereabouts {
    struct td_dump *dump;
    uint64_t run, rank; /* UINT64_MAX unless they are given */
};

static struct td_dump *open_other(struct td_call *call, const char *path, struct td_error *err)
{
    struct td_answer *answer = call->answer;
    struct td_map *dumps = &((struct evaluation *)answer->result)->dumps;
    struct td_dump *dump = td_map_get(dumps, path);
    if (!dump && (dump = td_dump_open(path, false, err)))
        td_map_put(dumps, path, dump);
    /* An answer knows one other dump, into which it refuses to write. */
    const char *written = td_or(td_answer_arg(answer, "--write_path")->text, answer->redirect);
    if (dump && (!answer->other || (written && td_dump_contains(dump, written))))
        answer->other = dump;
    return dump;
}

static bool take_option(struct td_call *call, const char *option, const char *value, struct whereabouts *where,
                        struct td_error *err)
{
    if (!td_word_in(option, "--run --rank --in") || !value)
        return td_fail(err, "inside backquotes, a name may be followed by --run N, --rank N and --in PATH");
    if (td_equal(option, "--in"))
        return (where->dump = open_other(call, value, err));
    uint64_t *number = td_equal(option, "--run") ? &where->run : &where->rank;
    return (td_parse_unsigned(value, strlen(value), number) && *number <= UINT32_MAX) ||
           td_fail(err, "%s takes a whole number from 0 up, not \"%s\"", option, value);
}

static bool parse_options(struct td_call *call, const char *at, struct whereabouts *where, struct td_error *err)
{
    bool ok = true;
    while (ok && *td_skip_blanks(at)) {
        struct td_typed_word option = { 0 }, value = { 0 };
        ok = td_next_word(&at, false, &option, err) && td_next_word(&at, false, &value, err) &&
             take_option(call, option.text, value.text, where, err);
        free(option.text);
        free(value.text);
    }
    return ok;
}

/* By default the current run and rank, if that dump has several. */
static bool load_run(const struct td_call *call, struct whereabouts where, struct td_run *run, struct td_error *err)
{
    const struct td_run *current = &call->answer->run;
    if (!td_dump_run(where.dump, td_dump_first_rank(where.dump), 0, run, err)) /* makes the counts exact */
        return false;
    td_timeline_unref(run->timeline);
    if (where.rank == UINT64_MAX)
        where.rank = td_dump_rank_count(where.dump) > 1 ? current->timeline->rank : td_dump_first_rank(where.dump);
    if (where.run == UINT64_MAX)
        where.run = td_dump_run_count(where.dump) > 1 ? current->number : 0;
    return td_dump_run(where.dump, where.rank, where.run, run, err);
}

/* "[2]" after the name is the dump's number. */
static bool find_datum(const struct td_run *run, const char *name, td_id *id, struct td_error *err)
{
    const char *bracket = td_find_subscript(run->timeline->dump, name);
    uint64_t number = 0;
    if (bracket && (!td_parse_unsigned(bracket + 1, strlen(bracket) - 2, &number) || number > UINT32_MAX))
        return td_fail(err, "inside backquotes, %s must be a dump number; put a slice after them", bracket);
    char *bare = td_strndup(name, bracket ? (size_t)(bracket - name) : strlen(name));
    struct td_run holder = *run;
    td_timeline_ref(holder.timeline);
    const struct td_series *series = td_find_series_and_run(&holder, bare, NULL, err);
    bool found = series && td_pick_dump(&holder, series, bracket ? (int64_t)number : TD_ANY_NUMBER, id, err);
    td_timeline_unref(holder.timeline);
    free(bare);
    return found;
}

static struct td_tensor *resolve(void *context, const char *text, struct td_error *err)
{
    struct td_call *call = context;
    const char *options = strstr(text, " --");
    td_id id;
    if (find_datum(&call->answer->run, text, &id, err))
        return td_datum_tensor(call->dump, id, err);
    struct whereabouts where = { call->dump, UINT64_MAX, UINT64_MAX };
    struct td_run run;
    if (!options || !parse_options(call, options, &where, err) || !load_run(call, where, &run, err))
        return NULL;
    while (options > text && options[-1] == ' ')
        options--;
    char *name = td_strndup(text, options - text);
    bool found = find_datum(&run, name, &id, err) ||
                 (where.dump != call->dump && td_fail_in(err, "%s", td_dump_path(where.dump)));
    free(name);
    td_timeline_unref(run.timeline);
    return found ? td_tensor_of_other_dump(where.dump, id, err) : NULL;
}

static bool run(struct td_call *call, void *result)
{
    struct td_tensor_page *page = &((struct evaluation *)result)->page;
    const char *expression = call->args[0].text;
    struct td_eval_env env = { resolve, call, td_setting(call->context->settings, TD_EVAL_MEMORY) };
    td_job_label("evaluating");
    call->answer->tensor = td_eval(expression, &env, call->err);
    call->answer->label = td_strdup(expression);
    page->title = td_sprintf("from eval of expression '%s'", expression);
    return call->answer->tensor && td_tensor_page_finish(call, page);
}

static void release_dump(void *dump)
{
    td_dump_unref(dump);
}

static void release(void *result)
{
    td_tensor_page_release(result);
    td_map_free(&((struct evaluation *)result)->dumps, release_dump);
}

const struct td_command td_cmd_eval = {
    .name = "eval",
    .aliases = "ev",
    .summary = "Compute with tensors as in NumPy",
    .details = "Tensors go between backquotes, where `name:0[2]` is dump number 2, and `name --run 1`, `name --rank 1` and `name --in PATH` lie in another run, rank or dump. There are arithmetic, comparisons, "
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
    .needs_run = true,
    .result_size = sizeof(struct evaluation),
    .text = td_tensor_page_text,
    .json = td_tensor_page_json,
    .release = release,
};
