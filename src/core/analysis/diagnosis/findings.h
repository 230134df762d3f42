/* The question that a diagnosis answers, and what it finds. */
#pragma once

#include "core/analysis/diagnosis/origin.h"
#include "core/base/pattern.h"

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

struct td_diagnosis {
    struct td_origin origin;
    td_ids path;         /* from the origin to the datum asked about, or to a result */
    bool path_guessed;   /* a step of it rests on the clock, not on an edge */
    td_origins harmless; /* one for each tensor */
    td_id first_bad;
    struct td_census census;
    uint32_t settled_runs; /* so many are finished, and hold nothing harmful */
};
