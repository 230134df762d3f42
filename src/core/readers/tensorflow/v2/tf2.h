/* The inside of the reader of TensorFlow 2 dumps.
 *
 * A folder holds sets of six files. The sets with one run id are a program: a client and its workers, which share
 * graphs. Everything here belongs to the scanning thread, unless it is marked as shared. */
#pragma once

#include "core/base/stable_array.h"
#include "core/dump/reader.h"
#include "core/readers/tensorflow/v2/events.h"
#include "core/readers/tensorflow/v2/records.h"

#include <pthread.h>

/* In the order in which a scan reads them, so that a record finds what it refers to. */
enum tf2_file_kind {
    TF2_METADATA_FILE,
    TF2_SOURCES_FILE,
    TF2_FRAMES_FILE,
    TF2_GRAPHS_FILE,
    TF2_EXECUTIONS_FILE,
    TF2_TRACES_FILE,
    TF2_FILE_KINDS,
};

/* A datum's `file` is its set, and its `offset` that of the record. This bit marks an execution, and so puts a call
 * after the traces that bear the same time. */
#define TF2_EAGER (1ULL << 63)

struct tf2_file {
    char *path; /* shared */
    struct td_records_mark mark;
    uint64_t size, records; /* as this scan found it; how many were good */
    uint64_t settled_size;  /* at this size there is nothing more to read or report */
    bool present, cut;
};

/* Where a run of the step graph has got to in one set's traces. */
struct tf2_step_progress {
    uint32_t run, count;
    const struct tf2_tensor *last;
};

struct tf2_eager_tensor {
    uint64_t tensor_id;
    td_id datum;
};

struct tf2_set {
    uint32_t index;
    const char *name, *host;     /* these belong to the dump, as do the other constant strings here */
    struct tf2_program *program; /* NULL until the metadata is read */
    struct tf2_file files[TF2_FILE_KINDS];
    bool live; /* followed, and written to lately */
    struct td_place *eager_place;
    struct tf2_tensor *last_traced;
    struct td_map devices, frames; /* names by id; 1 + an index of the dump's frames by id */
    bool sources_miscounted;       /* records were lost, so later ones have no known position */
    struct {
        uint32_t traced_run, eager_run; /* of the latest trace and eager op, plus one */
        bool eager_may_be_bad;          /* an eager op in that run may be bad, and no call follows it */
        struct tf2_step_progress step, step_before;
    } progress;
    /* Shared, under the lock: */
    TD_LIST(const struct tf2_source *) sources;     /* by position; NULL where one is damaged */
    TD_LIST(struct tf2_eager_tensor) eager_tensors; /* of eager ops, by rising id */
    struct td_map unordered_eager_tensors;          /* 1 + the datum, by an id that did not rise */
};

struct tf2_program {
    const char *host, *run_id, *origin;
    struct td_map graphs; /* by id */
    bool live, start_dropped;
    int64_t first_trace_time;
    const struct tf2_graph *step; /* one call of it is one run; NULL if nothing says what a step is */
    struct tf2_plan *plan;        /* while runs are being assigned */
};

/* How a graph stands to its program's step graph. */
enum tf2_role {
    TF2_UNRELATED, /* another function, or tf.data's, which runs ahead */
    TF2_LOOPED,
    TF2_CALLED,
    TF2_OWN,
};

struct tf2_op {
    uint32_t inputs, stack;
};

struct tf2_graph {
    struct tf2_program *program;
    const char *id, *name; /* the name is NULL until it is known, and empty for the outermost graph */
    const char *path;
    struct tf2_graph *outer;
    struct td_place *place; /* once it has an op or a trace */
    struct td_map op_order; /* by op name: its place in the order of creation from 1, or 0 if only a trace names it */
    TD_LIST(struct tf2_op) ops;
    struct td_buffer op_texts; /* of each op its name, type and inputs, each with a NUL */
    uint64_t last_order;       /* of the ops that compute something */
    const struct td_graph *built;
    size_t ops_built, ops_before_scan;
    TD_LIST(int64_t) calls; /* their times */
    uint64_t traces, traces_within;
    enum tf2_role role;
};

/* What a tensor's next trace is expected to have in common with an earlier one. */
struct tf2_pattern {
    struct td_buffer bytes; /* of the payload, from after the time to `fixed_end`, and from `values_end` on */
    uint32_t values_at, values_end, length; /* in the whole payload */
    uint32_t fixed_end;                     /* the same; a summary is fixed up to its counts of signs */
    uint64_t mode, finite;
    bool repeatable, has_signs;
    struct td_datum model; /* if it is repeatable */
};

/* What the reader adds to a series. */
struct tf2_tensor {
    const struct td_series *series;
    struct tf2_graph *graph;      /* NULL for an eager op */
    const struct td_entry *order; /* in the graph's `op_order` */
    struct tf2_tensor *successor; /* what was traced after it last time */
    struct tf2_pattern pattern;   /* of its last trace */
    uint32_t traces;              /* counted up to 2 */
    enum tf2_role role;           /* these two are set while runs are being assigned */
    uint32_t seen_until;
};

struct tf2_source {
    const char *path;
    uint32_t set;
    uint64_t at, end; /* of its message */
    bool library, has_text;
};

struct tf2_frame {
    uint32_t set, line;
    uint64_t source;
    const char *function; /* NULL until the frame is read */
};

enum { TF2_OPEN_FILES = 32 };

struct tf2 {
    struct td_dump *dump;
    struct td_stable_array sets; /* shared */
    struct td_map sets_by_name, programs_by_id;
    TD_LIST(struct tf2_program *) programs;
    TD_LIST(struct tf2_graph *) graphs;
    struct td_map labels; /* how often each was asked for */
    bool labels_name_programs;
    uint64_t op_count;
    struct td_map tensors_by_key, stack_ids;
    TD_LIST(struct tf2_tensor *) tensors; /* by the id of the series */
    unsigned modes;                       /* a bit for each that was seen */
    bool scanned_to_end;
    bool steps_changed; /* though no datum may have been added */

    pthread_mutex_t lock; /* guards what follows, which is shared */
    TD_LIST(struct tf2_frame) frames;
    TD_LIST(const struct td_entry *) stacks; /* by id less one; each key lists indices of frames */
    TD_LIST(struct tf2_source *) sources;
    struct td_map sources_by_path;
    struct td_bytes *open_files[TF2_OPEN_FILES];
};

/* An output of the execution that is being read. */
struct tf2_output {
    const struct td_series *series;
    bool summarised;
    struct td_stats stats;
    uint64_t dims[TF2_SHAPE_DIMS];
};

/* One scan's visit to one set, and the room that it reuses from record to record. */
struct tf2_pass {
    struct tf2 *tf2;
    struct tf2_set *set;
    struct td_scan *scan;
    uint64_t record_start, record_size;
    uint64_t bytes_done, bytes_due;
    struct td_map known_stacks; /* of this file: their ids, by the bytes of a CodeLocation */
    struct td_buffer scratch;
    struct td_record record;
    tf2_numbers ids;
    TD_LIST(struct tf2_output) outputs;
};

static inline struct tf2_set *tf2_set_at(const struct tf2 *tf2, uint32_t index)
{
    return td_stable_array_at(&tf2->sets, index);
}

/* Takes in one event. After a fault, which is recorded in the window, it has added nothing that a user can see. */
typedef bool tf2_event_reader(struct tf2_pass *pass, const struct tf2_event *event);

/* file_sets.c */
bool td_tf2_recognise(const struct td_probe *probe);
bool td_tf2_discover(void *self, struct td_error *err);
tf2_event_reader td_tf2_read_metadata;
/* For a set whose metadata cannot be read: it is a program of its own. */
void td_tf2_make_own_program(struct tf2 *tf2, struct tf2_set *set);
void td_tf2_free_sets(struct tf2 *tf2);

/* scan.c */
extern const struct tf2_file_type {
    const char *suffix;
    tf2_event_reader *read;
    uint32_t event; /* the only kind that it holds, or 0 */
    bool required;  /* else its absence is only a warning */
} td_tf2_file_types[TF2_FILE_KINDS];
bool td_tf2_scan(void *self, uint32_t timeline, struct td_scan *scan, struct td_error *err);

/* sources.c */
tf2_event_reader td_tf2_read_source, td_tf2_read_frame;
/* Keeps the positions of later source files right when one record, or an unknown number, is damaged. */
void td_tf2_skip_source(struct tf2_pass *pass, bool exactly_one);
/* The id of the stack in a CodeLocation, or 0 if it is empty. */
bool td_tf2_intern_stack(struct tf2_pass *pass, struct td_wire location, uint32_t *stack);
void td_tf2_frames(void *self, uint32_t stack, td_frames *out);
void td_tf2_source_files(void *self, td_frames *out);
bool td_tf2_source_lines(void *self, const char *file, td_strings *lines, struct td_error *err);
void td_tf2_free_sources(struct tf2 *tf2);

/* graphs.c */
tf2_event_reader td_tf2_read_graph_event;
/* These find or add. */
struct tf2_graph *td_tf2_graph(struct tf2 *tf2, struct tf2_program *program, const char *id);
const struct td_place *td_tf2_graph_place(struct tf2 *tf2, struct tf2_graph *graph);
const struct td_place *td_tf2_eager_place(struct tf2 *tf2, struct tf2_set *set);
/* Puts the program's name into every label, once there are several. */
void td_tf2_label_programs(struct tf2 *tf2);
/* Hands the scan each graph that has gained ops. */
void td_tf2_build_graphs(struct tf2 *tf2, struct td_scan *scan);
/* The same after the traces have been read. */
void td_tf2_finish_graphs(struct tf2 *tf2, struct td_scan *scan);
void td_tf2_free_graphs(struct tf2 *tf2);

/* series_cache.c */
/* Finds or adds the entry for an output of an op in a graph, or of an eager op of that type. NULL after a fault. */
struct td_entry *td_tf2_tensor_entry(struct tf2_pass *pass, bool eager, struct td_wire graph_id, struct td_wire op,
                                     uint32_t slot);
struct tf2_tensor *td_tf2_add_tensor(struct tf2 *tf2, const struct td_series *wanted, struct tf2_graph *graph);
void td_tf2_free_tensors(struct tf2 *tf2);

/* traces.c */
tf2_event_reader td_tf2_read_trace;
/* The same without parsing. False, with no fault, unless the trace is the one that was expected. */
bool td_tf2_read_expected_trace(struct tf2_pass *pass, const struct td_wire *payload);
/* Quicker still, for expected traces that repeat a summary: takes some from the batch's start, and returns how many. */
size_t td_tf2_read_repeats(struct tf2_pass *pass, struct td_records_batch *batch);

/* executions.c */
tf2_event_reader td_tf2_read_execution;
/* The eager output with that tensor id, or TD_NO_ID. The caller holds the lock. */
td_id td_tf2_find_eager_tensor(const struct tf2_set *set, uint64_t tensor_id);

/* steps.c */
/* Sets each program's `step` and each graph's `role`. */
void td_tf2_choose_steps(struct tf2 *tf2);
/* runs.c */
void td_tf2_assign_runs(void *self, struct td_timeline *timeline);

/* warnings.c */
void td_tf2_note_mode(struct tf2 *tf2, uint64_t mode);
/* Adds facts, and gives or retracts warnings, at the end of a scan. */
void td_tf2_review(struct tf2 *tf2, struct td_scan *scan);
