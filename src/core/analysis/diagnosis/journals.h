/* The journals of all ranks, taken together. */
#pragma once

#include "core/analysis/diagnosis/findings.h"

typedef TD_LIST(struct td_journal) td_journals; /* by rank */
typedef TD_LIST(struct td_harm) td_harms;

/* Also sums them up in the diagnosis's `job` and `census`. */
void td_journals_read(struct td_dump *dump, td_journals *journals, struct td_diagnosis *out);
/* Finds the diagnosis's `first_bad`, which indexes one step. With an `exclude` it indexes all, and counts again. */
bool td_journals_find_first_bad(struct td_dump *dump, const td_journals *journals, const struct td_pattern *exclude,
                                struct td_diagnosis *out, struct td_error *err);
/* All false for a step that the rank lacks. */
struct td_step_health td_journals_step(const td_journals *journals, uint32_t rank, uint32_t run);
/* Replaces `harms` by those of the ranks' next harms that lie in the earliest step, the likeliest to be near the fault
 * first. `next` has a position for each rank, which it moves past them. */
void td_journals_next_harms(const td_journals *journals, size_t *next, td_harms *harms);
void td_journals_free(td_journals *journals);
