/* Tasks: what the screen has done on a worker thread. The screen starts one and later collects it; in between only
 * the worker touches it. */
#pragma once

#include "core/analysis/diagnosis/diagnosis.h"
#include "core/base/job.h"
#include "ui/engine/execute.h"

/* One of each kind runs at a time. */
enum td_task_kind {
    TD_RUN_COMMAND,
    TD_LAY_OUT_AGAIN, /* the output's page, for another size or with nothing left out */
    TD_PREVIEW,
    TD_RELIST,
    TD_READ_ROWS,    /* of a text, so that drawing them will not wait */
    TD_MEASURE_ROWS, /* the health of the tensors in view */
    TD_GROW_PAGE,    /* make the output's page again, as the dump has grown */
    TD_DIAGNOSE,     /* index and measure everything, and find the fault */
    TD_FOLLOW,
    TD_SAVE_HISTORY,
    TD_TASK_KINDS,
};

struct td_task {
    enum td_task_kind kind;
    struct td_job *job;
    double started;
    uint64_t dump_version;     /* at the start */
    struct td_context context; /* owns its page and its pattern */
    struct td_layout wide_layout, list_layout;
    char *line;
    bool on_list;  /* the command acts on the list's page */
    bool in_place; /* its page replaces the current one */
    bool whole;    /* diagnose the runs after the fault too, to count their damage */
    uint64_t first_row, end_row;
    td_ids ids;
    td_strings lines;

    bool ok;
    struct td_error err;
    struct td_page page;
    struct td_diagnosis diagnosis;
};

/* Takes its own references to what the context holds. Fill in the rest, then start it. */
struct td_task *td_task_new(enum td_task_kind kind, const struct td_context *context);
void td_task_start(struct td_task *task, int wake_fd);
/* Waits for its work to end. */
void td_task_free(struct td_task *task);
