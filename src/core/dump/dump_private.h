/* The inside of a dump, shared by the files that implement dump.h, timeline.h, datum_stats.h and reader.h. */
#pragma once

#include "core/base/stable_array.h"
#include "core/dump/reader.h"

#include <pthread.h>

enum { TD_STATS_LOCKS = 16 };
/* There may be millions, so they are kept without the padding at their end. */
enum { TD_KEPT_STATS_SIZE = offsetof(struct td_stats, bad) + sizeof(bool) };

/* What is known of a timeline before it is indexed, and its latest snapshot. */
struct td_timeline_slot {
    const char *name;
    struct td_timeline *latest;
    int64_t step;
    uint32_t rank, run;
    td_id first_current; /* its datums before this one were of files that have been saved again */
    bool settled;        /* scanned for the last time: the writer had moved on */
};

struct td_dump {
    struct td_stable_array datums; /* first, for td_datum(); only the scan adds to it */
    _Atomic uint32_t unmeasured;   /* how many of them are short of TD_DEPTH_FULL */
    td_refs refs;
    char *path;
    td_strings joined;
    bool follow;
    td_live_finder *find_live; /* or NULL */
    void *live_context;
    atomic_bool in_stages;
    _Atomic uint64_t version, reloads;

    pthread_mutex_t scanning;               /* held while the reader opens, discovers or scans */
    const struct td_reader *_Atomic reader; /* NULL while a followed folder is empty */
    void *reader_state;
    td_reader_chooser *choose_reader;
    td_ids series_counters; /* scratch for td_timeline_arrange() */

    pthread_mutex_t lock; /* guards what follows, but stable arrays and atomics may be read without it */
    struct td_stable_array stats, series, places;
    struct td_map strings, series_by_node, places_by_key;
    TD_LIST(struct td_timeline_slot) slots;
    TD_LIST(td_ids) ranks; /* of each, the indices of its slots by run */
    _Atomic uint32_t rank_count, most_runs;
    TD_LIST(struct td_graph *) graphs;
    struct td_map problems; /* by topic */
    uint64_t problem_serial;
    _Atomic uint64_t problem_counts[2]; /* warnings, damage */

    pthread_mutex_t stats_locks[TD_STATS_LOCKS]; /* by datum id */
};

/* The reader's optional function of that name, or NULL. */
#define TD_OPTIONAL(dump, function) ((dump)->reader ? (dump)->reader->function : NULL)

/* Chooses and opens the reader. */
bool td_dump_attach(struct td_dump *dump, struct td_error *err);
/* Marks the datum as damaged, or as unwritten, unless the work was merely stopped. */
void td_datum_failed(struct td_dump *dump, td_id id, const struct td_error *err);
void td_datum_retract_damage(struct td_dump *dump, td_id id);
/* Gives a datum that is being added room for its statistics, or `summary` as those. The caller holds the lock. */
void td_datum_place_stats(struct td_dump *dump, struct td_datum *datum, const struct td_stats *summary);
/* Sets the caution of a datum that is being added with another's summary and its own counts of signs. */
void td_datum_review_caution(struct td_dump *dump, struct td_datum *datum);
/* Finds the place with this key, or adds `wanted`. */
struct td_place *td_dump_keep_place(struct td_dump *dump, const char *key, struct td_place wanted);
/* A reference to the latest snapshot of that timeline, or NULL. */
struct td_timeline *td_dump_latest(struct td_dump *dump, uint32_t index);
/* A snapshot to be filled in, and one that stands in for a run of which nothing is indexed. */
struct td_timeline *td_timeline_new(struct td_dump *dump, uint32_t index, const struct td_timeline_slot *slot);
struct td_timeline *td_timeline_empty(struct td_dump *dump, uint32_t rank, uint32_t run);
/* Fills in a snapshot from its `by_time`, which is sorted except at the `breaks` (see td_sort_stretches()). */
void td_timeline_arrange(struct td_timeline *timeline, const uint32_t *breaks, size_t break_count);
void td_dump_free_problems(struct td_dump *dump);
