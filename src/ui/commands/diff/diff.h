/* The result of the diff command, shared by diff.c, which makes it, and text.c, which lays it out. */
#pragma once

#include "core/analysis/diff/diff.h"
#include "ui/engine/execute.h"

enum td_diff_param {
    TD_DIFF_OTHER,
    TD_DIFF_RUN,
    TD_DIFF_RENAME,
    TD_DIFF_RTOL,
    TD_DIFF_ATOL,
    TD_DIFF_PAIR,
    TD_DIFF_NUMBER,
    TD_DIFF_FROM
};

struct td_diff_result {
    struct td_dump *dumps[2]; /* the second is owned */
    char *labels[2];
    bool run_by_run; /* every run was compared with its like */
    struct td_diff diff;
    struct td_tensor *pair[2]; /* with --pair, if both have values */
};

RichTextLines *td_diff_text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err);
