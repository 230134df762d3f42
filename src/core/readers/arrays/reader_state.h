/* The state of td_arrays_reader. arrays.c loads tensors, discovery.c and ranks.c find the runs, and index.c scans one.
 */
#pragma once

#include "core/base/stable_array.h"
#include "core/dump/reader.h"
#include "core/readers/arrays/file_contents.h"

/* One run of one rank. Its position in the list is the index of its timeline. */
struct td_arrays_run {
    const struct td_place *place;
    uint32_t number;
    char *folder;     /* names are paths below it; it ends in a slash, or is empty */
    char *file;       /* the path of the run's one file, or NULL */
    td_strings files; /* in a dump of ranks, the paths of its files; else a run without `file` has all in the folder */
    int64_t count;    /* of its tensors so far */
    bool is_awaited;  /* its writer is being followed, so it will be scanned again */
    bool has_new_files;
    /* Stamps by path, of what the scans have seen: */
    struct td_map indexed;   /* files and their parts: odd, or 0 once forgotten, since the keys are borrowed */
    struct td_map unindexed; /* indexes, and files that could not be listed */
    struct td_map folders;
};

struct td_arrays_file {
    struct td_stored_file stored; /* its path is a key of its run's `indexed` */
    td_parts parts;
};

/* A datum's `file` is the number of one of these, and its `offset` that of its storage. */
struct td_arrays_entry {
    const struct td_entry *layout;
    uint32_t file, crc;
};

/* Two names for the same stored elements. */
struct td_arrays_tie {
    td_id id, first;
};

struct td_arrays_graph {
    const struct td_graph *graph;
    td_attribute_reader *attributes;
};

struct td_ranks;

/* Loading touches only the stable arrays and what they point to, none of which moves or changes. */
struct td_arrays {
    struct td_dump *dump;
    char *root;             /* the dump's folder with a slash, or NULL if it is a file */
    struct td_map folders;  /* the stamps of those in which the runs were found */
    struct td_ranks *ranks; /* NULL unless the paths tell ranks */
    char *run_pattern;      /* NULL with ranks, and if the dump is one run */
    td_strings run_names;   /* the entries of the root that are runs */
    bool has_other_run;     /* one of all the files that lie beside those */
    TD_LIST(struct td_arrays_run) runs;
    struct td_file_contents *opened; /* of the file that is the dump, kept from open() for the first scan */
    struct td_map layouts;
    struct td_stable_array files, entries, ties, graphs;
    uint32_t scans;
    TD_LIST(uint32_t) taken_in_scan; /* by the id of a series: the last scan that gave it a tensor */
};

static inline struct td_packed_array td_arrays_packed(const struct td_arrays *self, const struct td_datum *datum)
{
    const struct td_arrays_entry *entry = td_stable_array_at(&self->entries, datum->file);
    return (struct td_packed_array){ entry->layout->key, datum->offset, entry->crc };
}

/* Whether the file may still be being written. */
bool td_arrays_awaits(const struct td_arrays *self, const char *path);

/* The reader's functions of these names. */
bool td_arrays_discover(void *self, struct td_error *err);
bool td_arrays_scan(void *self, uint32_t timeline, struct td_scan *scan, struct td_error *err);
bool td_arrays_forget_changed(void *self, uint32_t timeline);
td_id td_arrays_tied_to(void *self, td_id id);
