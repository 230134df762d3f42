/* All the records of a file, read and verified on several threads and handed over in order. */
#pragma once

#include "core/readers/tensorflow/v2/records.h"

struct td_records_walk {
    struct td_records *records;
    /* Gets what td_records_next() would return, short of the end: one call at a time, on any thread. `payload` is set
     * for a good record, and valid during the call. False stops the walk. */
    bool (*visit)(void *context, enum td_framing outcome, const struct td_wire *payload);
    /* If set, it may first be offered the records that come next. It steps the batch past those that it takes. */
    bool (*visit_batch)(void *context, struct td_records_batch *batch);
    void *context;
    /* If set, it is told of records that will probably come soon, while others are being visited. */
    void (*expect)(void *context, uint32_t records);
    uint64_t bytes_done, bytes_due; /* the job's progress before this file */
};

/* Returns the outcome that ended it. */
enum td_framing td_records_walk(const struct td_records_walk *walk);
