/* The inside of the reader of the recorder's traces. docs/trace-format.md describes the files.
 *
 * Opening reads only each process's small index. Its call sites are read when first needed, and a step's datums when
 * that step is. Their statistics stay on disk. */
#pragma once

#include "core/readers/trace/blocks.h"
#include "core/readers/trace/entries.h"

#include <pthread.h>

#define TRACE_NO_RANK UINT32_MAX

enum trace_segment_flag {
    TRACE_WATCH = 1,
    TRACE_CLOSED = 2,
    TRACE_DROPPED = 4,
    TRACE_SENT_BAD = 8,
};

/* What the index says of a segment. */
struct trace_segment_facts {
    uint32_t flags, datums, bad;
    uint64_t offset, length;
};

struct trace_segment {
    struct trace_process *process;
    uint32_t id, number, run; /* the first counts over all processes, and is its datums' `file` */
    bool is_watch;
    struct trace_segment *_Atomic next; /* in the same step */
    struct trace_segment_facts facts;   /* under the lock, as is the next */
    td_ids datums;                      /* by position, as far as they are indexed */
    struct trace_mark indexed;          /* by the scan */
    uint32_t indexed_into_block;
    struct trace_mark collectives_read; /* under `loading`, as is the next */
    bool has_all_collectives;
};

struct trace_step {
    struct trace_segment *first, *last;
    bool ended, skipped;
};

typedef TD_LIST(struct trace_reference) trace_references;

struct trace_harm {
    struct td_harm harm; /* but for its rank, and what its site tells */
    trace_references datums, replayed;
    struct trace_reference origin, absorber;
    uint32_t site;
};

/* Processes that ran the same code share these. */
struct trace_site {
    const char *name, *op, *module, *device;
    enum td_role role;
    enum td_phase phase;
    uint32_t stack;
    bool replicated;
};

struct trace_source {
    const char *path;
    bool library, has_text;
    const struct trace_process *process; /* whose sites hold the text, at `offset` */
    uint64_t offset;
};

typedef TD_LIST(const char *) trace_words;

struct trace_process {
    struct trace *trace;
    char *folder;
    uint32_t id;
    /* These are set once, before it has a rank: */
    const char *host, *framework;
    uint32_t pid;
    double started;
    trace_words command;
    const struct td_dtype *dtypes[256]; /* by code */

    atomic_bool index_is_cut, collectives_are_cut;

    /* Of the thread that discovers and scans: */
    struct trace_mark index_read;
    uint32_t claimed_rank, world_size, runs_added;
    TD_LIST(const struct td_series *) series; /* of each site's slot 0 */

    /* Under the lock: */
    uint32_t rank;
    const struct td_place *place;
    TD_LIST(struct trace_segment *) segments; /* by number; NULL where an entry is lost */
    TD_LIST(struct trace_step) steps;
    TD_LIST(struct trace_harm) harms;
    TD_LIST(struct td_note) notes;
    enum td_process_state state;
    const char *error;

    /* Under `loading`, but `sites` may be read without it: */
    struct trace_mark sites_read;
    struct td_stable_array sites; /* pointers, by id; NULL where one is lost */
    TD_LIST(const struct trace_source *) sources;
    uint64_t sources_hash;
    _Atomic uint32_t first_lost_site;
    TD_LIST(struct trace_collective *) collectives; /* those read so far, in no order */
};

/* Where a block lies that belongs to a datum. */
struct trace_location {
    uint32_t file;
    uint64_t offset;
};

struct trace_timeline {
    struct trace_process *process;
    uint32_t run;
};

enum { TRACE_OPEN_FILES = 16 };

struct trace {
    struct td_dump *dump;
    struct td_stable_array segments;

    /* Of the thread that discovers and scans: */
    TD_LIST(struct trace_process *) processes;
    TD_LIST(struct trace_timeline) timelines;
    struct td_map known_paths, group_blocks, later_slots;

    pthread_mutex_t lock;
    trace_words command;
    TD_LIST(struct trace_process *) by_rank; /* NULL where one is missing */
    struct td_map groups;                    /* their members as td_ids, by name */
    struct td_map values, evidence;          /* struct trace_location, by struct trace_key */
    struct td_map loose_datums;              /* 1 + the id, by struct trace_key */
    struct td_map names_among_ops;           /* the observed tensors that were met outside a watch segment */
    struct td_map call_graphs;
    TD_LIST(const struct td_entry *) stacks; /* by id less one; each key is an array of struct td_frame */
    struct td_map stack_ids, sources_by_path;
    TD_LIST(struct trace_source *) sources;
    struct td_bytes *open_files[TRACE_OPEN_FILES];

    pthread_mutex_t loading;     /* held while sites or collectives are read; take it before the lock */
    struct td_map parsed_blocks; /* of sites and files, by their hashes */
    struct td_map collectives, shapes;
};

/* A datum among all processes. */
struct trace_key {
    uint32_t process;
    struct trace_reference reference;
};

/* A datum's `offset` packs three things, so that of two with one time the op comes before what watches it. */
enum { TRACE_OFFSET_BITS = 38, TRACE_POSITION_BITS = 25 };

static inline uint64_t trace_pack_offset(bool is_watch, uint32_t position, uint64_t offset)
{
    return ((uint64_t)is_watch << TRACE_POSITION_BITS | position) << TRACE_OFFSET_BITS | offset;
}

static inline struct trace_segment *trace_segment_of(const struct trace *trace, const struct td_datum *datum)
{
    return td_stable_array_at(&trace->segments, datum->file);
}

static inline struct trace_key trace_key_of(const struct trace *trace, const struct td_datum *datum)
{
    const struct trace_segment *segment = trace_segment_of(trace, datum);
    uint32_t position = datum->offset >> TRACE_OFFSET_BITS & ((1U << TRACE_POSITION_BITS) - 1);
    return (struct trace_key){ segment->process->id, { segment->number, position } };
}

/* processes.c: finding the processes, and giving them ranks. */
bool td_trace_recognise(const struct td_probe *probe);
/* A folder whose folders are the parts of a trace, as from several machines. */
bool td_trace_recognise_parts(const struct td_probe *probe);
bool td_trace_discover(void *self, struct td_error *err);
/* NULL if that rank is missing. */
struct trace_process *td_trace_process(struct trace *trace, uint32_t rank);

/* index_file.c */
bool td_trace_read_index(struct trace_process *process, struct td_error *err);
/* The strings of a JSON array. The caller frees the list. */
trace_words td_trace_words(struct td_dump *dump, const cJSON *array);
/* These copy under the lock. A step that does not exist has no segments. */
struct trace_step td_trace_step(struct trace_process *process, uint32_t run);
struct trace_segment_facts td_trace_facts(const struct trace_segment *segment);
/* NULL if the index lacks it. */
struct trace_segment *td_trace_segment(struct trace_process *process, uint32_t number);

/* sites.c */
/* A site that is lost gets a stand-in. NULL only if the work is stopped. */
const struct trace_site *td_trace_site(struct trace_process *process, uint32_t id, struct td_error *err);
void td_trace_frames(void *self, uint32_t stack, td_frames *out);
void td_trace_source_files(void *self, td_frames *out);
bool td_trace_source_lines(void *self, const char *file, td_strings *lines, struct td_error *err);

/* segments.c: the files of datums. */
#define TRACE_UNNUMBERED UINT32_MAX
/* "FOLDER/name-number", or "FOLDER/name". The caller frees it. */
char *td_trace_path(const struct trace_process *process, const char *name, uint32_t number);
char *td_trace_segment_path(const struct trace_segment *segment);
/* Takes over `path`. A few files stay open; one is opened anew unless it is known to hold `size` bytes. */
struct td_bytes *td_trace_open(struct trace *trace, char *path, uint64_t size, struct td_error *err);

/* A datum as a walk meets it. */
struct trace_visit {
    struct trace_segment *segment;
    const struct trace_site *site;
    uint32_t position;
    uint64_t offset;
    struct trace_entry entry; /* with its dtype */
};

/* Set the first few fields, and zero the rest to start at the segment's beginning. */
struct trace_segment_walk {
    void (*visit)(void *context, const struct trace_visit *datum);
    void *context;
    trace_block_visit *visit_other; /* optional: first gets each block, of datums or not */
    struct trace_mark mark;
    uint32_t position, into_block; /* of the next datum */
};
/* A dropped segment is empty. Damage is noted in the dump. It fails only if the work is stopped. */
bool td_trace_walk_segment(struct trace_segment *segment, struct trace_segment_walk *walk, struct td_error *err);
/* The index's facts, checked against the size of the segment's file. */
struct trace_segment_facts td_trace_check_segment(struct trace_segment *segment);
/* Reads a datum's entry again. It points into `*bytes`, which the caller frees. */
bool td_trace_read_entry(struct trace *trace, const struct td_datum *datum, struct trace_entry *entry, char **bytes,
                         struct td_error *err);
/* Whether the recorder has deleted its segment since it was indexed. */
bool td_trace_was_dropped(struct trace *trace, const struct td_datum *datum);

/* scan.c */
bool td_trace_scan(void *self, uint32_t timeline, struct td_scan *scan, struct td_error *err);
struct td_datum td_trace_datum(const struct trace_visit *visit, const struct td_series *series);
/* The datum referred to, whose step is indexed if need be; or the gap. */
struct td_source_edge td_trace_resolve(struct trace_process *process, struct trace_reference reference);
void td_trace_locate(struct trace *trace, struct td_map *map, struct trace_key key, struct trace_location location);
bool td_trace_location(struct trace *trace, const struct td_map *map, struct trace_key key,
                       struct trace_location *location);

/* values.c */
bool td_trace_load(void *self, const struct td_datum *datum, struct td_record *record, struct td_error *err);
bool td_trace_stats(void *self, const struct td_datum *datum, struct td_stats *stats, struct td_error *err);
bool td_trace_fingerprint(void *self, const struct td_datum *datum, struct td_fingerprint *out, struct td_error *err);

/* provenance.c */
bool td_trace_provenance(void *self, const struct td_datum *datum, bool whole, struct td_provenance *out);
bool td_trace_inputs(void *self, const struct td_datum *datum, td_inputs *inputs);

/* collectives.c */
/* Adds an edge for what the members sent towards that input of a datum in `segment`. */
void td_trace_add_senders(struct trace_segment *segment, const struct trace_input *input, bool whole,
                          struct td_provenance *out);
bool td_trace_collectives(void *self, uint32_t rank, uint32_t first_run, td_collectives *out, struct td_error *err);
void td_trace_free_collectives(struct trace_process *process);

/* journal.c */
void td_trace_journal(void *self, uint32_t rank, struct td_journal *out);
bool td_trace_harm_datums(void *self, const struct td_harm *harm, struct td_harm_datums *out, struct td_error *err);
bool td_trace_rank_status(void *self, uint32_t rank, struct td_rank_status *out, struct td_error *err);
bool td_trace_verify(void *self, struct td_error *err);
struct td_datum_address td_trace_address(void *self, const struct td_datum *datum);
td_id td_trace_datum_at(void *self, struct td_datum_address address);

/* watch.c */
bool td_trace_watch_record(void *self, uint32_t rank, uint32_t run, td_watch_record *out, struct td_error *err);
bool td_trace_history(void *self, const struct td_series *series, td_ids *out, struct td_error *err);

/* call_graph.c */
const struct td_graph *td_trace_call_graph(void *self, const struct td_timeline *timeline, struct td_error *err);
