/* The values of a Zarr array: a grid of chunks, which version 3 may gather into shards. */
#pragma once

#include "core/readers/arrays/array.h"

/* How the chunks are stored. */
struct td_zarr_encoding {
    char fill[TD_LARGEST_ELEMENT];
    bool fills_gaps; /* a chunk that is absent holds `fill`; else it is lost */
    bool zstd, column_major;
    bool sharded, index_first, index_has_checksum;
};

/* A chunk, or a shard of them, that the store holds. */
struct td_zarr_blob {
    uint64_t number; /* row-major in its grid */
    uint64_t part;   /* 0 if its bytes are in the recipe, where `offset` counts from the end of the blobs */
    uint64_t offset, length;
};

/* The start of an array's recipe. After the lengths come the blobs in order of number, and then any bytes. */
struct td_zarr_recipe {
    struct td_zarr_encoding encoding;
    uint64_t blob_count;
    uint64_t lengths[]; /* of a blob on each axis, and then of a chunk; the same, unless it is sharded */
};

td_array_opener td_zarr_open;
