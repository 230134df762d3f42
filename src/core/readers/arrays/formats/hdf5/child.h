/* libhdf5 runs only in child processes. It trusts the files that it reads, so a corrupt one can crash it or make it
 * spin; and it lets in one thread at a time. */
#pragma once

#include "core/io/bytes.h"
#include "core/readers/arrays/formats/hdf5/library.h"

#include <sys/types.h>

enum { TD_HDF5_SECONDS = 10 }; /* of CPU time that a child may take for one answer */

/* The HDF5 file is this part of a file on disk. */
struct td_hdf5_image {
    uint64_t offset, size;
};

struct td_hdf5_child {
    pid_t pid; /* 0 unless it is running */
    int socket;
    const char *path; /* borrowed */
};

/* Runs in the child. `file` is negative if the library refused it. */
typedef void td_hdf5_work(td_hid file, const void *context);

/* Opens the file in a new process, with `cache_bytes` for decoded chunks, and runs `work` there. */
bool td_hdf5_child_start(struct td_hdf5_child *child, const char *path, struct td_hdf5_image image, size_t cache_bytes,
                         td_hdf5_work *work, const void *context, struct td_error *err);
/* These fail on a cancel, or if the child has died. It must then be stopped. */
bool td_hdf5_child_send(struct td_hdf5_child *child, const void *bytes, size_t length, struct td_error *err);
bool td_hdf5_child_receive(struct td_hdf5_child *child, void *out, size_t length, struct td_error *err);
void td_hdf5_child_stop(struct td_hdf5_child *child);

/* The child's side. Both end the child once the parent has gone. */
void td_hdf5_answer(const void *bytes, size_t length);
void td_hdf5_await(void *out, size_t length);
