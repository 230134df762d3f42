/* The lifetime of an answer. */
#include "core/base/text.h"
#include "ui/engine/command.h"

struct td_answer *td_answer_ref(struct td_answer *answer)
{
    if (answer)
        td_refs_add(&answer->refs);
    return answer;
}

void td_answer_unref(struct td_answer *answer)
{
    if (!answer || !td_refs_drop(&answer->refs))
        return;
    if (answer->result && answer->command->release)
        answer->command->release(answer->result);
    free(answer->result);
    for (size_t i = 0; i < TD_MOST_PARAMS; i++)
        td_strings_free(&answer->args[i].all);
    for (size_t i = 0; i < TD_COUNT(answer->arrows); i++)
        free(answer->arrows[i]);
    td_tensor_unref(answer->tensor);
    td_timeline_unref(answer->run.timeline);
    td_dump_unref(answer->dump);
    free(answer->redirect);
    free(answer->message);
    free(answer->complaint);
    free(answer->label);
    free(answer->pattern);
    free(answer->clipboard);
    free(answer);
}

const struct td_arg *td_answer_arg(const struct td_answer *answer, const char *name)
{
    for (const struct td_param *param = answer->command->params; param->name; param++)
        if (td_equal(param->name, name))
            return &answer->args[param - answer->command->params];
    return NULL;
}
