/* Where bad values began, and whether they matter. docs/diagnosis.md states the rules. */
#pragma once

#include "core/analysis/diagnosis/origin.h"
#include "core/base/pattern.h"
#include "core/dump/dump.h"
#include "core/dump/timeline.h"

struct td_question {
    td_id about;                      /* a bad datum; TD_NO_ID asks for the first harmful origin */
    const struct td_pattern *exclude; /* names that neither count nor are blamed; may be NULL */
    bool whole;                       /* go on after the answer is known, so that the counts cover all runs */
    bool only_finished;               /* pass over steps that the writer has not completed */
    bool quiet;                       /* the writer is idle: report proven faults in unfinished steps too */
    uint32_t first_timeline;
};

struct td_diagnosis {
    struct td_origin origin;
    td_ids path;         /* from the origin to the datum asked about, or to a result */
    bool path_guessed;   /* a step of it rests on the clock, not on an edge */
    td_origins harmless; /* one for each tensor */
    td_id first_bad;
    uint64_t tensors, bad, unknown, unwritten, healthy_floats;
    uint32_t settled_timelines;   /* those before this are finished, and hold nothing harmful */
    td_ids cautions[TD_CAUTIONS]; /* the first such dump of each name, among those that are measured in full */
};

bool td_diagnose(struct td_dump *dump, const struct td_question *question, struct td_diagnosis *out,
                 struct td_error *err);
void td_diagnosis_free(struct td_diagnosis *diagnosis);
/* Whether the dump has float tensors and tells the health of none. */
bool td_diagnosis_is_blind(const struct td_diagnosis *diagnosis);
