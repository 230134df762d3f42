/* The state of td_arrays_reader. arrays.c finds the runs and loads tensors; index.c scans one run. */
#pragma once

#include "core/base/stable_array.h"
#include "core/dump/reader.h"
#include "core/readers/arrays/file_contents.h"

struct td_arrays_run {
    char *folder;  /* names are paths below it; it ends in a slash, or is empty */
    char *file;    /* the path of the run's one file, or NULL for all in the folder */
    int64_t count; /* of its tensors so far */
};

struct td_arrays_file {
    struct td_stored_file stored; /* its path is a key of `seen_paths` */
    td_parts parts;
};

/* A datum's `file` is the number of one of these, and its `offset` that of its storage. */
struct td_arrays_entry {
    const struct td_arrays_file *file;
    const struct td_entry *layout;
};

struct td_arrays_graph {
    const struct td_graph *graph;
    td_attribute_reader *attributes;
};

/* Loading touches only `entries` and what they point to, none of which moves or changes. */
struct td_arrays {
    struct td_dump *dump;
    const struct td_place *place;
    char *root;           /* the dump's folder with a slash, or NULL if it is a file */
    char *run_pattern;    /* NULL if the dump is one run */
    td_strings run_names; /* the entries of the root that are runs */
    TD_LIST(struct td_arrays_run) runs;
    struct td_file_contents *opened; /* of the file that is the dump, kept from open() for the first scan */
    struct td_map seen_paths;        /* of the files that have been indexed, and of their parts */
    struct td_map layouts;
    struct td_stable_array files, entries, graphs;
    uint32_t scans;
    TD_LIST(uint32_t) taken_in_scan; /* by the id of a series: the last scan that gave it a tensor */
};

/* Whether the file may still be being written. */
bool td_arrays_awaits(const struct td_arrays *self, const char *path);
bool td_arrays_scan(void *self, uint32_t timeline, struct td_scan *scan, struct td_error *err);
