/* The question that a diagnosis answers, and what it finds. */
#pragma once

#include "core/analysis/diagnosis/origin.h"
#include "core/base/pattern.h"
#include "core/dump/journal.h"
#include "core/dump/provenance.h"

struct td_question {
    td_id about;                      /* a bad datum; TD_NO_ID asks for the first harmful origin */
    const struct td_pattern *exclude; /* names that neither count nor are blamed; may be NULL */
    bool whole;                       /* go on after the answer is known, so that the counts cover all runs */
    bool only_finished;               /* pass over steps that the writer has not completed */
    bool quiet;                       /* the writer is idle: report proven faults in unfinished steps too */
    uint32_t first_run;               /* an earlier answer's `settled_runs` */
};

struct td_census {
    uint64_t tensors, bad, unwritten, healthy_floats;
    uint64_t unknown;             /* of unknown health, the unread ones included */
    td_ids unread;                /* their values are stored, in a form that cannot be read */
    td_ids unrecorded;            /* the first few of the other unknown ones, each of another series */
    td_ids cautions[TD_CAUTIONS]; /* the first such dump of each name, among those that are measured in full */
};

/* What an edge would have led to, had the trace held it. */
struct td_missing {
    enum td_gap gap;
    uint32_t rank, run;
};
typedef TD_LIST(struct td_missing) td_missing_list;

/* How far the origin in a trace is proven. */
enum td_standing {
    TD_PROVEN,      /* its inputs were good, or masks */
    TD_CUT_SHORT,   /* the edges from it lead out of the trace */
    TD_WATCHED,     /* no ops were recorded in its step, so it is only where the harm showed */
    TD_BY_COMPILER, /* it is bad only when compiled */
};

#define TD_NO_RUN UINT32_MAX

/* The harm that a trace's origin did. The datums are TD_NO_ID where they do not apply. */
struct td_blame {
    enum td_standing standing;
    struct td_missing lack; /* for TD_CUT_SHORT */
    td_missing_list lacks;  /* all that the answer needed, and the trace lacks */

    bool untraced;         /* there is harm but no origin, as its own tensors cannot be read */
    struct td_harm harm;   /* set if that is so, or the origin is harmful */
    td_id harmed;          /* the loss, state or result */
    td_id became_nan;      /* where the origin's infinities first gave NaN */
    td_id absorber;        /* where they vanished */
    td_id replayed;        /* the harmed result, as computed op by op */
    uint32_t bad_loss_run; /* in which a loss is first bad, if that is after the harm; else TD_NO_RUN */
    td_ids witnesses;      /* for TD_WATCHED, the bad tensors of that step */

    /* Ranks, rising. The last met harm too, and were not examined. */
    td_ids began, received, also_harmed;
};

/* What the journals of all ranks say of the job. */
struct td_job_summary {
    uint32_t steps;              /* of the rank that has most */
    uint32_t steps_without_ops;  /* likewise: those that were only watched */
    uint32_t skipped_steps;      /* likewise: by a gradient scaler */
    uint32_t first_harm_run;     /* or TD_NO_RUN */
    td_ids missing, unended;     /* ranks */
    TD_LIST(const char *) notes; /* on how it was run, once each; the recorder's warnings are problems of the dump */
    TD_LIST(const char *) command;
};

struct td_diagnosis {
    struct td_origin origin;
    td_ids path;         /* from the origin to the datum asked about, or to a result */
    bool path_guessed;   /* a step of it rests on the clock, not on an edge */
    td_origins harmless; /* one for each tensor */
    td_id first_bad;
    struct td_census census;
    uint32_t settled_runs; /* so many are finished, and hold nothing harmful */

    /* Only in a format with a journal: */
    struct td_blame blame;
    struct td_job_summary job;
};
