/* A list of datums as the answer of list_tensors and of run. */
#pragma once

#include "format/listing.h"
#include "ui/engine/execute.h"

struct td_tensor_list {
    td_ids ids;
    td_strings notes; /* lines under the count */
    char *filter;     /* the name or the expression that the ids passed */
    bool all_runs, long_form;
    size_t time_width, op_width;
    struct td_listing listing; /* how the screen shows it */
    char *base_line;           /* the command that makes it, without sorting or folding */
};

/* Sizes tfdbg's columns for the ids as they are now, which is before the filters on names. */
void td_tensor_list_measure(const struct td_answer *answer, struct td_tensor_list *list);
RichTextLines *td_tensor_list_text(const struct td_answer *answer, const struct td_layout *layout,
                                   struct td_error *err);
bool td_tensor_list_json(const struct td_answer *answer, struct td_json *json, struct td_error *err);
void td_tensor_list_release(void *result);

#define TD_TENSOR_LIST_RESULT \
    .result_size = sizeof(struct td_tensor_list), .text = td_tensor_list_text, .json = td_tensor_list_json, \
    .release = td_tensor_list_release
