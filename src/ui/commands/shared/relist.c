#include "ui/commands/shared/relist.h"

bool td_relist(struct td_call *call, struct td_context context, const char *line, struct td_tensor_list *list)
{
    context.partial = false;
    struct td_answer *listed = td_execute(&context, line, call->err);
    if (!listed)
        return false;
    struct td_tensor_list old = *list;
    struct td_run old_run = call->answer->run;
    *list = *(struct td_tensor_list *)listed->result;
    call->answer->run = listed->run;
    *(struct td_tensor_list *)listed->result = old;
    listed->run = old_run;
    td_answer_unref(listed);
    return true;
}
