/* One pass over a range of a tensor, in cache-sized chunks and on all threads.
 *
 * The range is cut into parts by its size alone. Each part fills its own result, and the caller merges those in
 * order, so answers are bit-identical for any number of threads. */
#pragma once

#include "core/tensor/tensor.h"

struct td_chunk {
    uint64_t first;
    size_t count;
    const void *elements; /* aligned; NULL for strings, which the visitor reads itself */
    void *result;         /* of the part that this chunk is in; zeroed at first */
    void *context;
    bool enough; /* the visitor sets it to skip everything after this chunk */
};

struct td_chunk_pass {
    const struct td_tensor *tensor;
    uint64_t first, end; /* an `end` of 0 is the tensor's */
    bool backward;       /* visit the last chunk first */
    bool in_order;       /* use one part, and so one thread */
    bool (*visit)(struct td_chunk *chunk, struct td_error *err);
    void *context;
    size_t result_size;
    /* Called in order, on the caller's thread, for each part up to the first that had enough. */
    void (*merge)(void *total, const void *result);
    void *total;
};

/* A `merge` for results that are one uint64_t. */
static inline void td_merge_counts(void *total, const void *result)
{
    *(uint64_t *)total += *(const uint64_t *)result;
}

bool td_for_each_chunk(const struct td_chunk_pass *pass, struct td_error *err);
