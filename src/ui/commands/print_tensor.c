/* print_tensor: the values of a dumped tensor. */
#include "ui/commands/shared/operands.h"
#include "ui/commands/shared/tensor_page.h"

static bool run(struct td_call *call, void *result)
{
    const char *slice;
    const struct td_series *series = td_call_series(call, call->args[0].text, &slice);
    return series && td_tensor_page_of_series(call, series, slice, result);
}

const struct td_command td_cmd_print_tensor = {
    .name = "print_tensor",
    .aliases = "pt",
    .summary = "Show a tensor's values",
    .details = "A tensor is NODE:SLOT, or NODE if one slot was dumped. A device or graph may go before it and a debug "
               "op after it, each with a colon. A slice as in NumPy may follow, and reads only what it shows.",
    .example = "pt norm/unit:0[1:3, ::2] -s",
    .params = {
        { "TENSOR", NULL, TD_ARG_TENSOR, NULL, "Its name, with an optional slice" },
        TD_TENSOR_PAGE_PARAMS,
    },
    .run = run,
    TD_TENSOR_PAGE_RESULT,
};
