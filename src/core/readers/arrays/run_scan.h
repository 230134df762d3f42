/* One scan of one run, shared by index.c and the files that name what it finds. */
#pragma once

#include "core/readers/arrays/find_files.h"
#include "core/readers/arrays/reader_state.h"

/* What an index says of one file. */
struct td_shard {
    uint64_t tensors;
    size_t folder_length; /* of the index's folder, with which the shard's path starts */
    size_t index;         /* tells the indexes of a run apart */
};

struct td_run_scan {
    struct td_arrays *self;
    struct td_arrays_run *run;
    struct td_scan *found;
    struct td_timeline *before;   /* what earlier scans found, or NULL */
    struct td_file_search search; /* the run's files */
    struct td_map shards;         /* a struct td_shard by path */
    td_shard_names owners;        /* of all indexes; each `shard` is a struct td_shard */
    bool owners_sorted;
    struct td_map repetitions; /* of the names that were taken already */
    td_id first_id;
    uint32_t added;              /* datums, whose ids follow the first */
    bool has_sorted_file;        /* one that does not keep the order in which it was written */
    td_optimized_list optimized; /* with the names that the run gives their states */
};

/* tensor_names.c */

/* Whether the file's tensors go by their own names, without the file's. */
bool td_stands_for_folder(const struct td_run_scan *scan, const char *path, const struct td_file_contents *contents);
/* What the run calls the tensor or fact that the file at `path` calls `own`. The caller frees it. */
char *td_name_in_run(const struct td_run_scan *scan, const char *path, bool stands_for_folder, const char *own);
/* A series that the run has no tensor of yet, for that tensor. */
const struct td_series *td_take_series(struct td_run_scan *scan, const char *path, bool stands_for_folder,
                                       const char *own);

/* shard_indexes.c */

/* Notes what the index at `path` says, and adds the shards that the search has not found. */
void td_scan_shard_index(struct td_run_scan *scan, const char *path, const struct td_file_contents *index);
/* The shard in which an index in that folder puts the tensor, or NULL. Of two indexes the first decides. */
const struct td_shard *td_shard_with(struct td_run_scan *scan, const char *folder, size_t folder_length,
                                     const char *name);
void td_count_numbered_shards(struct td_run_scan *scan);

/* optimizer_names.c */

/* Gives each state of an optimizer a second name, after its parameter, where that is certain. */
void td_name_optimizer_states(struct td_run_scan *scan);

/* index.c */

/* A file can have one warning of each kind. */
enum td_file_warning { TD_OF_CONTENT, TD_OF_COUNT, TD_OF_SIBLINGS, TD_OF_STALE_COPY, TD_FILE_WARNINGS };
void td_warn_of_file(struct td_dump *dump, enum td_file_warning kind, const char *path, const char *cause);
