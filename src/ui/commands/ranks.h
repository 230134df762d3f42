/* The result of `ranks`, which ranks.c finds and ranks_text.c lays out. */
#pragma once

#include "core/analysis/drift.h"
#include "core/analysis/unmatched.h"
#include "ui/engine/command.h"

enum td_rank_health {
    TD_RANK_UNKNOWN, /* it is missing, or cut */
    TD_RANK_FINE,
    TD_RANK_BAD,    /* it met harm; in a dump that is no trace, it holds a bad tensor */
    TD_RANK_ORIGIN, /* the fault began in it */
};

struct td_rank_row {
    struct td_rank_status status; /* only of a trace */
    uint32_t runs;
    enum td_rank_health health;
    uint32_t bad_run; /* in which that first showed */
};

struct td_ranks_result {
    TD_LIST(struct td_rank_row) rows;
    uint32_t current;
    td_unmatched_list unmatched;
    struct td_drift drift;
};

const char *td_process_state_name(enum td_process_state state);
RichTextLines *td_ranks_text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err);
