/* The JSON that describes a Zarr array: .zarray in version 2, and zarr.json in version 3. */
#pragma once

#include "core/readers/arrays/formats/orbax/zarr_chunks.h"

#include <cjson/cJSON.h>

struct td_zarr_metadata {
    struct td_array array;
    struct td_zarr_encoding encoding;
    struct td_shape blob, chunk;
    bool keys_start_with_c; /* as in "c/0/1" */
    char separator;
};

/* Fills a zeroed `out`, and marks its array if that cannot be read. `json` may be NULL. False for a group. */
bool td_zarr_parse(const cJSON *json, struct td_zarr_metadata *out);
