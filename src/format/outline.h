/* The ids of a listing arranged in nested groups: by name scope, or by the turn of a loop. */
#pragma once

#include "core/dump/timeline.h"

enum td_fold { TD_FOLD_NONE, TD_FOLD_SCOPE, TD_FOLD_TURN };
#define TD_FOLDS "none scope turn"

struct td_group {
    char *label;
    uint32_t parent, depth;          /* the root is group 0, at depth 0 */
    uint32_t first, end;             /* of all its ids in `ids`, those of the groups inside too */
    td_ids members;                  /* in order: ids, and groups as TD_GROUP_BIT | index */
    _Atomic uint32_t checked, worst; /* see td_group_worst() */
};

#define TD_GROUP_BIT 0x80000000U

/* Immutable, but for the caches in its groups. */
struct td_outline {
    td_refs refs;
    td_id *ids;
    TD_LIST(struct td_group) groups;
};

/* With a graph, the ids are indices of its nodes. */
struct td_outline *td_outline_new(const struct td_timeline *timeline, const struct td_graph *graph, const td_id *ids,
                                  size_t count, enum td_fold fold);
void td_outline_unref(struct td_outline *outline);
/* The member in the worst health, as far as the group has been measured; TD_NO_ID if that is too little to say. */
td_id td_group_worst(struct td_dump *dump, const struct td_outline *outline, struct td_group *group);
