/* The page of a tensor's values, which print_tensor, print_feed and eval share. */
#pragma once

#include "core/tensor/find.h"
#include "ui/engine/execute.h"

#define TD_RANGES_PARAM \
    { \
        "--ranges", "-r", TD_ARG_TEXT, "RANGES", "Highlight the values in [LOW, HIGH] or [[LOW, HIGH], ...]" \
    }
#define TD_ALL_PARAM \
    { \
        "--all", "-a", TD_ARG_FLAG, NULL, "Leave no value out" \
    }
#define TD_SUMMARY_PARAM \
    { \
        "--numeric_summary", "-s", TD_ARG_FLAG, NULL, "Show counts, minimum, maximum, mean and spread" \
    }
#define TD_WRITE_PARAM \
    { \
        "--write_path", "-w", TD_ARG_PATH, "FILE", "Save the values as .npy, or as CSV if FILE ends in .csv" \
    }

#define TD_TENSOR_PAGE_PARAMS \
    TD_NUMBER_PARAM, TD_RANGES_PARAM, TD_ALL_PARAM, TD_SUMMARY_PARAM, TD_WRITE_PARAM, TD_RUN_PARAM

struct td_tensor_page {
    char *title;
    struct td_record record; /* what a datum holds; its tensor is the answer's */
    bool whole_datum;        /* the tensor is all of the subject, whose statistics the dump keeps */
    bool summary;
    struct td_stats stats;
    TD_LIST(struct td_interval) marked;
    uint64_t within;
    char *written;
    struct td_span_ids dumps; /* if no one of several dumps was chosen, these are listed instead */
};

/* Does what the four parameters above ask for, on the answer's tensor. */
bool td_tensor_page_finish(struct td_call *call, struct td_tensor_page *values);
/* Loads a datum, or lists the dumps of the series if the call does not say which. Then finishes. */
bool td_tensor_page_of_series(struct td_call *call, const struct td_series *series, const char *slice,
                              struct td_tensor_page *values);

RichTextLines *td_tensor_page_text(const struct td_answer *answer, const struct td_layout *layout,
                                   struct td_error *err);
bool td_tensor_page_json(const struct td_answer *answer, struct td_json *json, struct td_error *err);
void td_tensor_page_release(void *result);

#define TD_TENSOR_PAGE_RESULT \
    .needs_run = true, .result_size = sizeof(struct td_tensor_page), .text = td_tensor_page_text, \
    .json = td_tensor_page_json, .release = td_tensor_page_release
