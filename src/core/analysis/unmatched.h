/* The collectives at which a job's ranks did not meet: some never entered, or entered with something else. */
#pragma once

#include "core/dump/ranks.h"

/* The ranks that entered a collective in the same way. */
struct td_entrants {
    struct td_collective entry; /* of the lowest */
    td_ids ranks;
};

struct td_unmatched {
    TD_LIST(struct td_entrants) entered; /* never empty */
    td_ids absent;                       /* members that did not enter it */
    td_ids unknown;                      /* members of which the trace cannot tell */
    bool differs;                        /* in the op, the dtype or the shape */
};
typedef TD_LIST(struct td_unmatched) td_unmatched_list;

/* The first such collective of each rank in its last steps, each listed once. One that holds the others up comes before
 * them. Ranks are matched by group and sequence number, never by their clocks. */
bool td_find_unmatched(struct td_dump *dump, td_unmatched_list *out, struct td_error *err);
void td_unmatched_free(td_unmatched_list *list);
