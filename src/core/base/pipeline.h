/* Prepare numbered parts in parallel, and finish them in order.
 *
 * One thread prepares and finishes a part, so the data is still in its cache. */
#pragma once

#include "core/base/error.h"

struct td_pipeline {
    size_t parts;
    void *context;
    size_t room_size; /* of the memory that carries a part from `prepare` to `finish`; it is not cleared */
    /* Runs beside other calls of both. */
    void (*prepare)(void *context, size_t part, void *scratch);
    /* Runs for one part at a time, in order, and sees all that earlier calls wrote. False ends the pipeline. */
    bool (*finish)(void *context, size_t part, void *scratch);
};

/* Uses as many threads as are free, and reports no progress. False only if a cancel kept a part from being finished. */
bool td_pipeline_run(const struct td_pipeline *pipeline, struct td_error *err);
