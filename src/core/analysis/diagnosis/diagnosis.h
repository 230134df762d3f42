/* Where bad values began, and whether they matter. docs/diagnosis.md states the rules. */
#pragma once

#include "core/base/pattern.h"
#include "core/dump/timeline.h"

/* The ways in which bad values stop being seen. */
enum td_end {
    TD_END_DROPPED = 1,    /* an op that is meant to drop them gave finite outputs */
    TD_END_SHAPE = 2,      /* an op read only their shape */
    TD_END_FETCHED = 4,    /* they are a result */
    TD_END_STORED = 8,     /* they were written to a variable */
    TD_END_ABSORBED = 16,  /* they vanished in arithmetic */
    TD_END_UNSEEN = 32,    /* a consumer was not recorded */
    TD_END_NO_GRAPH = 64,  /* their consumers are unknown */
    TD_END_UNUSED = 128,   /* nothing that is recorded takes them */
    TD_END_REPLACED = 256, /* other bad values took over, as where a mask's -inf became NaN */
    TD_END_SAW_NAN = 512,  /* no end, but it spreads like one: there is a NaN or +inf among them */
    TD_END_PROVEN = TD_END_FETCHED | TD_END_STORED | TD_END_ABSORBED,
    TD_END_UNPROVEN = TD_END_UNSEEN | TD_END_NO_GRAPH | TD_END_UNUSED,
};

struct td_ending {
    enum td_end end;
    td_id at;                   /* the last bad datum */
    td_id consumer;             /* the finite one after it, or TD_NO_ID */
    const struct td_node *node; /* the op after it, or NULL */
};

struct td_origin {
    td_id id;       /* TD_NO_ID for none */
    td_id mask;     /* the mask in whose place it stands, or TD_NO_ID */
    unsigned fates; /* enum td_end */
    bool harmful, is_mask;
    bool by_time;            /* with no graph to go by, it is merely the earliest */
    uint32_t count;          /* of a harmless one: how many dumps of its tensor are such */
    struct td_ending ending; /* the one that best explains the verdict */
};

struct td_question {
    td_id about;                      /* a bad datum; TD_NO_ID asks for the first harmful origin */
    const struct td_pattern *exclude; /* names that neither count nor are blamed; may be NULL */
    bool whole;                       /* go on after the answer is known, so that the counts cover all runs */
    bool only_finished;               /* pass over steps that the writer has not completed */
    bool quiet;                       /* ...unless harm is proven and, as here, the writer has gone quiet */
    uint32_t first_timeline;
};

struct td_diagnosis {
    struct td_origin origin;
    td_ids path;                        /* from the origin to the datum asked about, or to a result */
    bool path_guessed;                  /* a step of it rests on the clock, not on an edge */
    TD_LIST(struct td_origin) harmless; /* one for each tensor */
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
