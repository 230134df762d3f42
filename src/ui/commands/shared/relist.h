/* Answering with the list of another run or rank. */
#pragma once

#include "ui/commands/shared/tensor_list.h"
#include "ui/engine/execute.h"

/* Runs `line`, a list_tensors command, in `context`, and makes its list and its run those of this call. */
bool td_relist(struct td_call *call, struct td_context context, const char *line, struct td_tensor_list *list);
