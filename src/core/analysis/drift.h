/* Where the copies of a replicated tensor stop being equal between the ranks of a trace. */
#pragma once

#include "core/dump/datum.h"

struct td_drift {
    const char *name; /* of the first such tensor in the first such run; NULL if the ranks never drift */
    uint32_t run;
    uint32_t reference; /* the lowest rank, which the others are compared with */
    td_ids ranks;       /* in which that tensor differs from it; the caller frees the list */
};

/* Reads the watch records of all ranks up to that run. */
bool td_find_drift(struct td_dump *dump, struct td_drift *drift, struct td_error *err);
