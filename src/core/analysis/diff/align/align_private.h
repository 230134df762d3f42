/* The state that the stages of an alignment share. align.c runs them, from the surest to the least sure. */
#pragma once

#include "core/analysis/diff/align/axis_order.h"
#include "core/analysis/diff/align/value_keys.h"
#include "core/analysis/diff/families.h"
#include "core/analysis/diff/pairing.h"

#include <pthread.h>

/* Beyond this misfit, two tensors have nothing to do with each other. */
#define STRANGER_MISFIT 0.7

/* What is known of a member's first dump. */
struct candidate {
    const struct td_entry *dims; /* NULL unless it holds numbers */
    uint64_t count, covered;     /* its elements, and how many of them have a partner */
    uint32_t axis;               /* along which it is cut, if it is partly covered */
    struct td_value_key key;     /* for the latest rounding, if it was free then */
};

struct match {
    uint32_t members[2];
    struct td_part parts[2];
    enum td_basis basis;
    struct td_fit fit;
    bool has_fit;
};

struct aligner {
    struct td_pairing *pairing;
    struct candidate *candidates[2]; /* by member */
    uint32_t counts[2];
    struct td_families families[2];
    TD_LIST(struct match) matches;

    struct td_map shapes, parts_taken;
    pthread_mutex_t lock; /* of `shapes` */
    struct td_error *err;
};

static inline bool is_free(const struct aligner *aligner, int side, uint32_t member)
{
    return aligner->candidates[side][member].dims && !aligner->pairing->members[side].items[member].taken;
}

/* Whether it is free, or a part of it is. */
static inline bool is_uncovered(const struct aligner *aligner, int side, uint32_t member)
{
    return aligner->candidates[side][member].covered < aligner->candidates[side][member].count;
}

static inline const struct td_kin *kin_of(const struct aligner *aligner, const struct match *match, int side)
{
    return &aligner->families[side].kin[match->members[side]];
}

/* align.c */
/* NULL if it cannot be read, which the comparison reports. */
struct td_tensor *align_load(const struct aligner *aligner, int side, uint32_t member, struct td_part part);
void align_shapes(const struct aligner *aligner, const struct match *match, struct td_shape shapes[2]);
uint64_t align_count(const struct aligner *aligner, const struct match *match, int side);
/* Where the part that starts there ends, or 0 if none that has a partner does. */
uint32_t align_part_end(const struct aligner *aligner, int side, uint32_t member, uint32_t start);
/* Whether both its parts are free, and of one size. */
bool align_can_add(const struct aligner *aligner, const struct match *match);
void align_add(struct aligner *aligner, struct match match);
/* In that order of axes, or with NULL in the best. */
struct td_fit align_fit(const struct aligner *aligner, const struct match *match, const struct td_axis_order *order);
/* Its ids and its transform. */
struct td_pair align_pair(const struct aligner *aligner, const struct match *match);

/* by_values.c: these go by the candidates' keys. */
void align_unique_values(struct aligner *aligner);
void align_common_values(struct aligner *aligner);
bool align_parts(struct aligner *aligner, enum td_rounding rounding);

/* by_order.c */
bool align_in_order(struct aligner *aligner);
void align_gaps(struct aligner *aligner);

/* patterns.c */
void align_as_siblings(struct aligner *aligner);
/* Gives each match the axis order of its siblings where that fits as well, and notes those that break a pattern. */
void align_check_patterns(struct aligner *aligner);
