/* Turning the names in a command into datums, tensors, nodes and filters. */
#pragma once

#include "core/analysis/filter.h"
#include "ui/engine/execute.h"

#define TD_SHOWN_TENSOR_PARAM \
    { \
        "TENSOR", NULL, TD_ARG_TENSOR, NULL, "Its name, with an optional slice; by default the one shown", \
            .optional = true \
    }

/* The command's --number, or TD_ANY_NUMBER. */
int64_t td_call_number(const struct td_call *call);
/* The series that `name` means in the answer's run. `*slice` is the "[...]" after it, or NULL. */
const struct td_series *td_call_series(struct td_call *call, const char *name, const char **slice);
/* Sets the answer's subject, tensor and label. Without a name, they are those of the page before or the selection. */
bool td_call_tensor(struct td_call *call, const char *name);
/* The same, and fails unless it holds numbers. */
bool td_call_numbers(struct td_call *call, const char *name);
/* Sets the answer's node, and its subject if the node was dumped. */
bool td_call_node(struct td_call *call, const char *name);
/* Release it with td_filter_free(). */
bool td_call_filter(struct td_call *call, const char *name, struct td_filter *filter);
void td_filter_free(struct td_filter *filter);
/* Makes a copy of the page before, laid out. */
bool td_call_page(struct td_call *call, struct td_page *page);
