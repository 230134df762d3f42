/* The interface between a dump and its file formats. A new format is one reader and one row in readers/open.c. */
#pragma once

#include "core/dump/attributes.h"
#include "core/dump/dump.h"
#include "core/dump/journal.h"
#include "core/dump/ranks.h"
#include "core/dump/timeline.h"
#include "core/dump/watch.h"

/* What is at the path that the user named. */
struct td_probe {
    const char *path;
    struct td_bytes *file; /* NULL for a folder */
};

/* Where a name leads that the current run does not have. */
struct td_elsewhere {
    uint32_t rank, run; /* they start as the current ones */
    struct td_buffer name;
};

struct td_scan; /* collects what one pass finds for one timeline */

/* What a format with `has_journal` answers besides. Each does the work of the function that bears its name. */
struct td_journal_reader {
    void (*journal)(void *self, uint32_t rank, struct td_journal *out);
    bool (*harm_datums)(void *self, const struct td_harm *harm, struct td_harm_datums *out, struct td_error *err);
    bool (*provenance)(void *self, const struct td_datum *datum, bool whole, struct td_provenance *out);
    bool (*fingerprint)(void *self, const struct td_datum *datum, struct td_fingerprint *out, struct td_error *err);
    bool (*watch_record)(void *self, uint32_t rank, uint32_t run, td_watch_record *out, struct td_error *err);
    bool (*history)(void *self, const struct td_series *series, td_ids *out, struct td_error *err);
    const struct td_graph *(*call_graph)(void *self, const struct td_timeline *timeline, struct td_error *err);
    bool (*verify)(void *self, struct td_error *err);
    bool (*rank_status)(void *self, uint32_t rank, struct td_rank_status *out, struct td_error *err);
    bool (*collectives)(void *self, uint32_t rank, uint32_t first_run, td_collectives *out, struct td_error *err);
    struct td_datum_address (*address)(void *self, const struct td_datum *datum);
    td_id (*datum_at)(void *self, struct td_datum_address address);
};

/* `self` is what open() returned. discover() and scan() run on one thread at a time; the others may run on any
 * thread at any time, during a scan too. Those after load() are optional. */
struct td_reader {
    struct td_format format;
    bool (*recognise)(const struct td_probe *probe);
    void *(*open)(struct td_dump *dump, const struct td_probe *probe, struct td_error *err);
    void (*close)(void *self);
    /* Adds the ranks and timelines that are new, and indexes none. */
    bool (*discover)(void *self, struct td_error *err);
    /* Adds what is new in that timeline. It is called again after a cancel and while following, and must not add a
     * datum twice. What it cannot read it reports with td_dump_damage(), and goes on. */
    bool (*scan)(void *self, uint32_t timeline, struct td_scan *scan, struct td_error *err);
    /* Appends the path of the datum's file. */
    void (*path)(void *self, const struct td_datum *datum, struct td_buffer *out);
    /* `record` comes zeroed. Set its tensor; or else `absent`, and what is known with td_record_describe(). */
    bool (*load)(void *self, const struct td_datum *datum, struct td_record *record, struct td_error *err);
    /* For a datum that was added with TD_STATS_ON_DISK. Its `dims` must live as long as the dump. */
    bool (*stats)(void *self, const struct td_datum *datum, struct td_stats *stats, struct td_error *err);
    /* Sets each datum's run, and the timeline's run_count and finished_runs, from its `by_time`. */
    void (*assign_runs)(void *self, struct td_timeline *timeline);
    /* Looks over a timeline that has just been scanned, to give warnings. */
    void (*review)(void *self, const struct td_timeline *timeline);
    /* As td_datum_inputs(); `inputs` comes empty. */
    bool (*inputs)(void *self, const struct td_datum *datum, td_inputs *inputs);
    /* For files that may be saved again. True if those of an indexed timeline have changed; the reader has then
     * forgotten them and taken back their problems, and the timeline is scanned from nothing. Runs as scan() does. */
    bool (*forget_changed)(void *self, uint32_t timeline);
    /* False if the name means nothing in any run. It runs as scan() does. */
    bool (*find_elsewhere)(void *self, const char *name, struct td_elsewhere *found);
    /* As td_datum_tied_to(). */
    td_id (*tied_to)(void *self, td_id id);
    /* As td_datum_stored_as(). */
    const char *(*stored_as)(void *self, const struct td_datum *datum);
    /* Adds the attributes of a node that has a `file`, in any order. */
    bool (*attributes)(void *self, const struct td_node *node, struct td_attributes *out, struct td_error *err);
    void (*frames)(void *self, uint32_t stack, td_frames *out);
    void (*source_files)(void *self, td_frames *out);
    bool (*source_lines)(void *self, const char *file, td_strings *lines, struct td_error *err);
    const struct td_timing *(*profile)(void *self, size_t *count);
    const struct td_journal_reader *journal;
};

/* NULL, with an error that says what the path seems to be, if no reader knows it. */
typedef const struct td_reader *td_reader_chooser(const struct td_probe *probe, struct td_error *err);
/* The dump keeps the chooser, and asks it again while a followed folder is still empty. */
struct td_dump *td_dump_new(const char *path, bool follow, td_reader_chooser *choose_reader, struct td_error *err);

/* Readers may call all that follows from any thread. */

/* A copy that lives as long as the dump. NULL stays NULL. */
const char *td_dump_intern(struct td_dump *dump, const char *text);
/* Adds the next run of rank 0 as a timeline. Timelines are numbered as they are added. `name` is copied, or NULL. */
void td_dump_add_timeline(struct td_dump *dump, const char *name);
/* The same for any rank, and with the run's own step number or TD_NO_STEP. Returns the timeline's index. */
uint32_t td_dump_add_step(struct td_dump *dump, uint32_t rank, const char *name, int64_t step);
/* Finds or adds the place for the series of a rank, which is below TD_MAX_RANKS. Lower ranks then count as missing
 * until they have a run. */
struct td_place *td_dump_add_rank(struct td_dump *dump, uint32_t rank);
enum { TD_MAX_RANKS = 1 << 16 };
/* More has been written of that run, even if it seemed finished. */
void td_dump_note_change(struct td_dump *dump, uint32_t rank, uint32_t run);
/* A copy of the dimensions that lives as long as the dump; NULL if the shape is unknown. */
const uint64_t *td_dump_keep_dims(struct td_dump *dump, const struct td_stats *stats);
/* Adds a datum that is in no timeline, with its own run and number. Not for use during a scan. */
bool td_dump_add_loose(struct td_dump *dump, const struct td_datum *datum, const struct td_stats *summary, td_id *id,
                       struct td_error *err);
/* Finds or adds the place with this key; a new one takes `label`, which may be NULL. */
struct td_place *td_dump_add_place(struct td_dump *dump, const char *key, const char *label, bool is_device);
/* Finds or adds the series with this place, node, slot and debug op. Its name defaults to "node:slot". */
const struct td_series *td_dump_add_series(struct td_dump *dump, const struct td_series *wanted);
/* Gives the series a second name, which is copied. */
void td_series_set_alias(struct td_dump *dump, const struct td_series *series, const char *alias);
/* The dump owns the graph from here on. */
const struct td_graph *td_dump_keep_graph(struct td_dump *dump, struct td_graph *graph);

/* Note a problem, once for each `topic`; a later note on the topic replaces the text, which reads "file: cause". */
TD_PRINTF(3) void td_dump_damage(struct td_dump *dump, const char *topic, const char *format, ...);
TD_PRINTF(3) void td_dump_warn(struct td_dump *dump, const char *topic, const char *format, ...);
void td_dump_retract(struct td_dump *dump, const char *topic);
/* Whether `err` only means that the followed writer has not finished the file at `path`. */
bool td_dump_awaits(const struct td_dump *dump, const char *path, const struct td_error *err);

/* Set series, time, and what else the reader needs. A `bytes` of TD_SIZE_OF_FILE is looked up when asked for. */
#define TD_SIZE_OF_FILE UINT64_MAX
td_id td_scan_add(struct td_scan *scan, const struct td_datum *datum);
/* The same where the record has a `summary`, or NULL, so that it need not be read again. If the datum's `stats` is
 * TD_STATS_ON_DISK, only the health is kept. */
td_id td_scan_add_summarised(struct td_scan *scan, const struct td_datum *datum, const struct td_stats *summary);
/* Adds copies of summarised datums, changed in their time, their place on disk, `zero` and `negative`. They share the
 * originals' statistics. It takes no lock, so it is only for a scan that runs on one thread at a time. */
void td_scan_add_copies(struct td_scan *scan, const struct td_datum *copies, size_t count);
/* Prefaults memory for so many more datums, so that the thread that adds them need not. */
void td_scan_expect(struct td_scan *scan, uint32_t datums);

/* Whether an earlier scan added the datum with this series, time and offset. */
bool td_scan_has(const struct td_scan *scan, const struct td_datum *datum);
/* Whether the writer is done with the run. Unless the reader says so, it is once the rank has a later one. */
void td_scan_set_finished(struct td_scan *scan, bool finished);
void td_scan_set_graph(struct td_scan *scan, const struct td_graph *graph);
bool td_scan_has_graph(struct td_scan *scan, const struct td_place *place);
/* The strings are copied, and a fact that is known already is ignored. */
void td_scan_add_fact(struct td_scan *scan, struct td_fact fact);
/* Call it now and then, with no lock held. It shows progress, and is false once the job is cancelled. */
bool td_scan_pause(struct td_scan *scan, struct td_error *err);
