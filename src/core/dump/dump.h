/* A dump: what was recorded, whatever the format. This is its lifetime and its format; readers/open.h opens one.
 * Every function here may be called from any thread. */
#pragma once

#include "core/dump/datum.h"
#include "core/dump/problems.h"
#include "core/dump/profile.h"
#include "core/dump/stacks.h"

struct td_dump *td_dump_ref(struct td_dump *dump);
void td_dump_unref(struct td_dump *dump);

const char *td_dump_path(const struct td_dump *dump);
/* Adds another machine's folder to a trace that was just opened, before any other thread sees it. */
bool td_dump_join(struct td_dump *dump, const char *path, struct td_error *err);
/* The paths that were joined. */
const td_strings *td_dump_joined(const struct td_dump *dump);
bool td_dump_follows(const struct td_dump *dump);
/* Whether a file at `path` would lie in the dump, or replace a part of it. */
bool td_dump_contains(const struct td_dump *dump, const char *path);
/* Whether td_dump_refresh() can find anything: the dump is followed, or is of files that may be saved again. */
bool td_dump_may_change(const struct td_dump *dump);
/* Reads what has been written since, and reads again the runs whose files were saved again. */
bool td_dump_refresh(struct td_dump *dump, struct td_error *err);
/* Goes up whenever the index grows. */
uint64_t td_dump_version(const struct td_dump *dump);
/* Goes up whenever a refresh replaces a run, or adds one to a dump that is not followed. */
uint64_t td_dump_reloads(const struct td_dump *dump);

/* A running program's own copy of a datum's values, or an error that says why it has none. `record` is the dump's. */
typedef struct td_tensor *td_live_finder(void *context, struct td_dump *dump, td_id id, const struct td_record *record,
                                         struct td_error *err);
/* Values that are not stored whole are then sought there, and a name alone means its latest dump in the run. Call it
 * before the dump is shared. */
void td_dump_set_live(struct td_dump *dump, td_live_finder *find, void *context);
bool td_dump_is_live(const struct td_dump *dump);

/* How a format differs from the others. */
struct td_format {
    const char *name;
    bool has_clock;                /* datums have times */
    bool has_graph;                /* the format can hold one, so a missing one is worth a word */
    bool has_journal;              /* a recorder wrote it: see journal.h, provenance.h and watch.h */
    bool graph_only;               /* it holds nodes and no tensors */
    bool runs_share_timeline;      /* so dump numbers count over the whole dump */
    const struct td_op_table *ops; /* NULL in a format without ops */
    const char *health_advice;     /* how to record health, for a dump that has none; or NULL */
};
const struct td_format *td_dump_format(const struct td_dump *dump);
