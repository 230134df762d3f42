/* Following a job over all its steps, in a format with `has_journal`. Such a dump can be far larger than memory, so
 * nothing here indexes a run. */
#pragma once

#include "core/dump/provenance.h"

/* One entry of a step's watch record. Equal names and modules are equal pointers, also between ranks. */
struct td_watched {
    const char *name, *module;
    enum td_role role;
    const struct td_dtype *dtype; /* NULL if unknown */
    bool measured;
    bool replicated;  /* all ranks should hold the same bits */
    uint8_t holds;    /* enum td_bad_kind */
    double magnitude; /* the largest finite one, or NaN */
    uint64_t hash;    /* equal for equal bits */
};
typedef TD_LIST(struct td_watched) td_watch_record;

/* Replaces `out` by the step's entries, in their order. Many threads may do so at once. Damage is noted in the dump,
 * and only a cancel is a failure. */
bool td_run_watch_record(struct td_dump *dump, uint32_t rank, uint32_t run, td_watch_record *out, struct td_error *err);

/* Appends the datums of a series in all runs of its rank. Those of a run that is not indexed are in no timeline. */
bool td_series_history(struct td_dump *dump, const struct td_series *series, td_ids *out, struct td_error *err);
/* Reads every step's datums, to note their damage in the dump. */
bool td_dump_verify(struct td_dump *dump, struct td_error *err);
