/* The inside of a dump, shared by the files that implement dump.h, timeline.h, datum_stats.h and reader.h. */
#pragma once

#include "core/base/stable_array.h"
#include "core/dump/reader.h"

#include <pthread.h>

enum { TD_STATS_LOCKS = 16 };

/* Where a timeline's latest snapshot is kept. */
struct td_timeline_slot {
    const char *name;
    struct td_timeline *latest;
    bool settled; /* scanned for the last time: the writer had moved on */
};

/* A datum's statistics but for the low halves of two counts, which it holds itself. */
struct td_kept_stats {
    const struct td_dtype *dtype;
    const uint64_t *dims;
    uint64_t size, nan, neg_inf, pos_inf;
    uint32_t zero_high, negative_high;
    double min, max, mean, std;
    uint8_t rank, known;
    bool bad;
};

struct td_dump {
    struct td_stable_array datums; /* first, for td_datum(); only the scan adds to it */
    _Atomic uint32_t unmeasured;   /* how many of them are short of TD_DEPTH_FULL */
    td_refs refs;
    char *path;
    bool follow;
    atomic_bool in_stages;
    _Atomic uint64_t version;

    pthread_mutex_t scanning;               /* held while the reader opens, discovers or scans */
    const struct td_reader *_Atomic reader; /* NULL while a followed folder is empty */
    void *reader_state;
    td_reader_chooser *choose_reader;

    pthread_mutex_t lock; /* guards what follows, but piles may be read without it */
    struct td_stable_array stats, series, places;
    struct td_map strings, series_by_node, places_by_key;
    TD_LIST(struct td_timeline_slot) shelves;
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
/* Gives a datum that is being added room for its statistics, or `summary` as those. The caller holds the lock. */
void td_datum_place_stats(struct td_dump *dump, struct td_datum *datum, const struct td_stats *summary);
/* Sets the caution of a datum that is being added with another's summary and its own counts of signs. */
void td_datum_review_caution(struct td_dump *dump, struct td_datum *datum);
/* Fills in a snapshot from its `by_time`, which is sorted except at the `breaks` (see td_sort_stretches()). */
void td_timeline_arrange(struct td_timeline *timeline, const uint32_t *breaks, size_t break_count);
void td_dump_free_problems(struct td_dump *dump);
