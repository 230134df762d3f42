/* Timelines and runs: immutable snapshots of the order of datums.
 *
 * Dump numbers count within one timeline. Most formats have one for each run of each rank, indexed when it is first
 * needed. Where runs cannot be told apart until all is read, one timeline holds them all. */
#pragma once

#include "core/dump/datum.h"

/* A line of run_info, such as a fed tensor or an entry of a file's metadata. The strings belong to the dump. */
struct td_fact {
    enum { TD_FED, TD_FETCHED, TD_TARGET, TD_DETAIL } kind;
    const char *key; /* only for TD_DETAIL */
    const char *value;
};
typedef TD_LIST(struct td_fact) td_facts;

struct td_timeline {
    td_refs refs;
    struct td_dump *dump; /* borrowed */
    uint32_t index;       /* among the dump's timelines */
    uint32_t rank;
    const char *name; /* of its folder or file, or NULL */
    bool whole;       /* false while the first indexing is still under way */
    uint32_t first_run, run_count;
    uint32_t finished_runs; /* how many of them the writer is known to be done with */
    uint32_t count;
    td_id *by_time, *by_series, *by_run; /* the last two are by time within each series or run */
    uint32_t *run_starts;                /* run_count + 1 positions in by_run */
    td_ids series;                       /* the ids of those that have a datum here, rising */
    uint32_t *series_starts;             /* where each starts in by_series, and the end; NULL if each has one datum */
    TD_LIST(const struct td_graph *) graphs; /* by the id of their place; NULL where one is missing */
    td_facts facts;
};

struct td_span_ids {
    const td_id *ids;
    uint32_t count;
};

struct td_run {
    struct td_timeline *timeline; /* owned */
    uint32_t number;
    const td_id *ids; /* in time order */
    uint32_t count;
};

#define TD_NO_TIMELINE UINT32_MAX
#define TD_NO_STEP (-1)

/* What a run calls itself, such as the file step_500.pt. */
struct td_run_label {
    const char *name; /* or NULL */
    int64_t step;     /* or TD_NO_STEP */
};

/* Ranks count from 0, and one that is missing has no runs. In a format that knows no ranks the count is 0, and all
 * belongs to rank 0. */
uint32_t td_dump_rank_count(const struct td_dump *dump);
/* The lowest that has a run. */
uint32_t td_dump_first_rank(struct td_dump *dump);
/* The runs known so far. Exact once any run has been asked for. */
uint32_t td_rank_run_count(struct td_dump *dump, uint32_t rank);
/* The same for the rank that has most; at least 1. */
uint32_t td_dump_run_count(struct td_dump *dump);
/* It indexes nothing. */
struct td_run_label td_dump_run_label(struct td_dump *dump, uint32_t rank, uint32_t run);
/* Release it with td_timeline_unref(run->timeline). */
bool td_dump_run(struct td_dump *dump, uint32_t rank, uint32_t number, struct td_run *run, struct td_error *err);
/* As much of the run as has been indexed, without waiting. False if that is nothing yet. */
bool td_dump_peek_run(struct td_dump *dump, uint32_t rank, uint32_t number, struct td_run *run);

/* Of all ranks together. The timelines of one rank are in the order of their runs. */
uint32_t td_dump_timeline_count(struct td_dump *dump);
/* The index of the timeline that holds the run, or TD_NO_TIMELINE. */
uint32_t td_dump_find_timeline(struct td_dump *dump, uint32_t rank, uint32_t run);
uint32_t td_datum_timeline_index(struct td_dump *dump, td_id id);
/* Indexes it if need be. */
struct td_timeline *td_dump_timeline(struct td_dump *dump, uint32_t index, struct td_error *err);
/* The latest snapshot of the timeline that a datum is in, without waiting; an empty one if there is none yet. */
struct td_timeline *td_datum_timeline(struct td_dump *dump, td_id id);
struct td_timeline *td_timeline_ref(struct td_timeline *timeline);
void td_timeline_unref(struct td_timeline *timeline);
/* Makes long scans publish what they have now and then, for td_dump_peek_run(). */
void td_dump_index_in_stages(struct td_dump *dump);

/* The datum at that position of `by_time`, in a pass over all of them: it prefetches those to come. */
static inline struct td_datum *td_timeline_step(const struct td_timeline *timeline, uint32_t position)
{
    enum { AHEAD = 32 };
    struct td_datum *datum = td_datum(timeline->dump, timeline->by_time[position]);
    __builtin_prefetch((const void *)((uintptr_t)datum + AHEAD * sizeof *datum));
    return datum;
}

/* The ids are borrowed from the timeline, in time order. */
struct td_span_ids td_timeline_run(const struct td_timeline *timeline, uint32_t run);
struct td_span_ids td_timeline_dumps(const struct td_timeline *timeline, const struct td_series *series);
struct td_span_ids td_timeline_dumps_in_run(const struct td_timeline *timeline, const struct td_series *series,
                                            uint32_t run);
/* Negative if datum a comes before b. `dump` is the struct td_dump. */
int td_time_order(td_id a, td_id b, const void *dump);
/* Since the timeline's first datum. */
uint64_t td_timeline_microseconds(const struct td_timeline *timeline, td_id id);
double td_timeline_milliseconds(const struct td_timeline *timeline, td_id id);

const struct td_graph *td_timeline_graph(const struct td_timeline *timeline, const struct td_place *place);
/* For a format with `has_journal`: the graph of the run's call sites, made when it is first asked for. */
const struct td_graph *td_timeline_call_graph(const struct td_timeline *timeline, struct td_error *err);
/* There an input from another step is a node of its own, named "NAME (step N)". */
#define TD_OTHER_STEP " (step "
/* These return NULL, or 0, where the dump does not say. */
const struct td_node *td_timeline_node(const struct td_timeline *timeline, const struct td_series *series);
const char *td_timeline_op(const struct td_timeline *timeline, const struct td_series *series);
uint32_t td_timeline_stack(const struct td_timeline *timeline, td_id id);
/* The other end of a node's channel between devices: its sender (TD_INPUTS), or its receiver. */
const struct td_node *td_timeline_peer(const struct td_timeline *timeline, const struct td_node *node,
                                       enum td_direction direction);
/* Of the series that record this output in the timeline, the one that tells most. */
const struct td_series *td_timeline_output(const struct td_timeline *timeline, const struct td_place *place,
                                           const char *node, uint32_t slot);
/* The first dump in `run` of the node's lowest dumped slot, or TD_NO_ID. */
td_id td_timeline_first_dump(const struct td_timeline *timeline, const struct td_node *node, uint32_t run);
