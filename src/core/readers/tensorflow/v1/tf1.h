/* The reader of tfdbg's dump folders, which Session.run() writes. Shared by the files of this folder. */
#pragma once

#include "core/base/stable_array.h"
#include "core/dump/reader.h"

/* One device's folder in one run. */
struct td_device_folder {
    uint32_t index; /* the `file` of its datums */
    const char *path;
    const struct td_place *place;
    size_t graph_files; /* how many its graph was last built from */
};

struct td_tf1 {
    struct td_dump *dump;
    enum { TD_ONE_RUN, TD_MANY_RUNS, TD_ONE_DEVICE } layout;
    td_strings runs; /* their folders, by timeline */
    struct td_stable_array devices;
    struct td_map devices_by_path, runs_by_name;
    struct td_map graphs_by_hash; /* so that the runs of one job share a graph */
};

/* Adds the datums under a device's folder, and collects the names of its graph files. */
bool td_tf1_index_device(struct td_tf1 *self, const struct td_device_folder *device, struct td_scan *scan,
                         td_strings *graph_files, struct td_error *err);
/* Gives the scan the device's graph, unless `files` are the ones that it was last built from. */
bool td_tf1_read_graph(struct td_tf1 *self, struct td_device_folder *device, const td_strings *files,
                       struct td_scan *scan, struct td_error *err);
/* Adds what the run was fed and asked for, as facts. */
void td_tf1_read_metadata(struct td_tf1 *self, const char *run_folder, struct td_scan *scan);
/* Reads the Event that is a tensor's file. */
bool td_tf1_load(struct td_bytes *file, const char *debug_op, struct td_record *record, struct td_error *err);
/* Warns of a run whose files do not fit together. */
void td_tf1_review(void *self, const struct td_timeline *timeline);
