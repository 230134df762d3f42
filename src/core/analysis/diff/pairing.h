/* The work of pairing two runs: what each side has, what is taken, and pairing by name. */
#pragma once

#include "core/analysis/diff/pairs.h"

/* A series, with its dumps in the run. */
struct td_member {
    const struct td_series *series;
    struct td_span_ids dumps;
    uint32_t paired; /* how many of those have a partner */
    bool taken;
};

/* Two members whose dumps are to be paired in turn. */
struct td_link {
    uint32_t members[2];
    enum td_basis basis;
    const struct td_transform *transform;
};

struct td_pairing {
    const struct td_run *runs[2];
    TD_LIST(struct td_member) members[2]; /* by place and name */
    TD_LIST(struct td_link) links;
    struct td_diff *diff;
};

struct td_pairing td_pairing_start(const struct td_run *a, const struct td_run *b, struct td_diff *diff);
/* Also takes both members. */
void td_pairing_link(struct td_pairing *pairing, struct td_link link);
/* Links the members that are not taken yet. `renames` may be NULL. */
bool td_pair_by_name(struct td_pairing *pairing, const td_strings *renames, struct td_error *err);
/* Adds the links' pairs and the unpaired datums to the diff, and frees the rest. */
void td_pairing_finish(struct td_pairing *pairing);

static inline struct td_dump *td_pairing_dump(const struct td_pairing *pairing, int side)
{
    return pairing->runs[side]->timeline->dump;
}
