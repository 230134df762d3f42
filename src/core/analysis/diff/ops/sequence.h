/* Aligning two sequences of calls, as a diff aligns lines: anchors first, and the best score within each gap. */
#pragma once

#include "core/analysis/diff/ops/call_keys.h"

#define TD_NO_CALL UINT32_MAX

struct td_op_call {
    td_id id;
    uint32_t partner; /* a position among the other side's calls, or TD_NO_CALL */
    uint64_t keys[TD_CALL_KEYS];
    bool is_copy;
};
typedef TD_LIST(struct td_op_call) td_op_calls;

/* Sets the partners, which come as TD_NO_CALL. It returns early if the job is cancelled. */
void td_align_calls(struct td_dump *const dumps[2], td_op_calls calls[2]);
