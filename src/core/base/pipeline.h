/* Work in numbered parts, of which each has a half that needs no order and a half that does.
 *
 * One thread does both halves of a part, so what the first has read is still in its cache for the second. */
#pragma once

#include "core/base/error.h"

struct td_pipeline {
    size_t parts;
    void *context;
    size_t room_size; /* of the memory that carries a part from `prepare` to `finish`; it is not cleared */
    /* Runs beside other calls of both. */
    void (*prepare)(void *context, size_t part, void *room);
    /* Runs for one part at a time, in order, and sees all that earlier calls wrote. False ends the relay. */
    bool (*finish)(void *context, size_t part, void *room);
};

/* Uses as many threads as are free, and reports no progress. False only if a cancel kept a part from being finished. */
bool td_pipeline_run(const struct td_pipeline *relay, struct td_error *err);
