#include "ui/commands/shared/operands.h"

#include "core/base/text.h"
#include "core/dump/names.h"
#include "core/tensor/slice.h"

#include <inttypes.h>

int64_t td_call_number(const struct td_call *call)
{
    const struct td_arg *number = td_answer_arg(call->answer, "--number");
    return number && number->text ? number->integer : TD_ANY_NUMBER;
}

const struct td_series *td_call_series(struct td_call *call, const char *name, const char **slice)
{
    *slice = td_find_subscript(call->dump, name);
    char *bare = td_strndup(name, *slice ? (size_t)(*slice - name) : strlen(name));
    const struct td_series *series = td_find_series_and_run(&call->answer->run, bare, &call->choices, call->err);
    free(bare);
    return series;
}

bool td_call_tensor(struct td_call *call, const char *name)
{
    struct td_answer *answer = call->answer;
    const struct td_answer *before = call->context->page.answer;
    if (!name && before && before->tensor) {
        answer->subject = before->subject;
        answer->tensor = td_tensor_ref(before->tensor);
        answer->label = td_strdup(before->label);
        return true;
    }
    const char *slice = NULL;
    const struct td_series *series = name ? td_call_series(call, name, &slice) : NULL;
    answer->subject = call->context->selected;
    if (name ? !series || !td_pick_dump(&answer->run, series, td_call_number(call), &answer->subject, call->err)
             : answer->subject == TD_NO_ID && !td_fail(call->err, "%s needs a tensor, as in \"%s\"",
                                                       answer->command->name, answer->command->example))
        return false;
    struct td_tensor *whole = td_datum_tensor(call->dump, answer->subject, call->err);
    answer->tensor = whole && slice ? td_tensor_slice(whole, slice, call->err) : td_tensor_ref(whole);
    td_tensor_unref(whole);
    const struct td_datum *datum = td_datum(call->dump, answer->subject);
    answer->label = td_sprintf(datum->number ? "%s%s (dump #%" PRIu32 ")" : "%s%s", datum->series->name,
                               td_or(slice, ""), datum->number);
    return answer->tensor;
}

bool td_call_numbers(struct td_call *call, const char *name)
{
    const struct td_answer *answer = call->answer;
    return td_call_tensor(call, name) && ((answer->tensor->count && td_is_numeric(answer->tensor->dtype)) ||
                                          td_fail(call->err, "%s holds no numbers", answer->label));
}

/* A trace's node may name another step, which then becomes the answer's. Returns the rest of the name, to be freed. */
static char *go_to_named_step(struct td_call *call, const char *name)
{
    const char *mark =
        td_dump_format(call->dump)->has_journal && td_ends(name, ")") ? strstr(name, TD_OTHER_STEP) : NULL;
    const char *digits = mark ? mark + strlen(TD_OTHER_STEP) : NULL;
    uint64_t step;
    struct td_run run;
    if (!mark || !td_parse_unsigned(digits, strlen(digits) - 1, &step))
        return td_strdup(name);
    if (!td_dump_run(call->dump, call->answer->run.timeline->rank, TD_MIN(step, UINT32_MAX), &run, call->err))
        return NULL;
    td_timeline_unref(call->answer->run.timeline);
    call->answer->run = run;
    return td_strndup(name, mark - name);
}

static bool is_output_of(const struct td_answer *answer, const struct td_datum *datum)
{
    if (!td_dump_format(answer->dump)->has_journal)
        return td_timeline_node(answer->run.timeline, datum->series) == answer->node;
    return datum->run == answer->run.number && datum->series->place == answer->node->graph->place &&
           td_equal(datum->series->node, answer->node->name);
}

bool td_call_node(struct td_call *call, const char *name)
{
    struct td_answer *answer = call->answer;
    char *bare = go_to_named_step(call, name);
    answer->node = bare ? td_find_node(answer->run.timeline, bare, &call->choices, call->err) : NULL;
    free(bare);
    if (!answer->node)
        return false;
    td_id selected = call->context->selected;
    bool stays = selected != TD_NO_ID && is_output_of(answer, td_datum(call->dump, selected));
    answer->subject = stays ? selected : td_timeline_first_dump(answer->run.timeline, answer->node, answer->run.number);
    return true;
}

bool td_call_filter(struct td_call *call, const char *name, struct td_filter *filter)
{
    *filter = (struct td_filter){ .builtin = td_builtin_filter(name) };
    char *expression = filter->builtin ? NULL : td_settings_filter(call->context->settings, name);
    if (expression) {
        filter->condition = td_condition_parse(expression, call->err);
        free(expression);
        return filter->condition;
    }
    if (filter->builtin)
        return true;
    struct td_suggestion suggestion = { .typed = name };
    for (const struct td_builtin_filter *builtin = td_builtin_filters; builtin->name; builtin++)
        td_suggestion_offer(&suggestion, builtin->name);
    td_error_set(call->err, TD_FAILED, "no filter \"%s\"%s", name, suggestion.best ? "" : "; \"filter\" lists them");
    td_suggestion_append(&suggestion, call->err);
    return false;
}

void td_filter_free(struct td_filter *filter)
{
    if (filter->condition)
        td_condition_free(filter->condition);
}

bool td_call_page(struct td_call *call, struct td_page *page)
{
    if (!call->context->page.answer)
        return td_fail(call->err, "%s acts on the answer before it, and there is none", call->answer->command->name);
    *page = td_page_copy(&call->context->page);
    return td_page_lay_out(page, call->err);
}
