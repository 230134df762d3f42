/* A tensor where bad values began, and what became of them. */
#pragma once

#include "core/dump/datum.h"
#include "core/dump/graph.h"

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
    TD_END_SAW_NAN = 512,  /* not an end but a flag, propagated like one: they hold NaN or +inf */
    TD_END_PROVEN = TD_END_FETCHED | TD_END_STORED | TD_END_ABSORBED,
    TD_END_UNPROVEN = TD_END_UNSEEN | TD_END_NO_GRAPH | TD_END_UNUSED,
};

struct td_ending {
    enum td_end end;
    td_id consumer;             /* the finite datum after the last bad one, or TD_NO_ID */
    const struct td_node *node; /* the op after that bad one, or NULL */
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
typedef TD_LIST(struct td_origin) td_origins;

/* Paths are found from their end, and shown from their origin. */
static inline void td_ids_reverse(td_ids *ids)
{
    for (size_t low = 0, high = ids->count; low + 1 < high; low++, high--) {
        td_id kept = ids->items[low];
        ids->items[low] = ids->items[high - 1];
        ids->items[high - 1] = kept;
    }
}
