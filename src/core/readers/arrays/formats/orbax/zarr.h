/* The Zarr arrays in a store. */
#pragma once

#include "core/readers/arrays/file_contents.h"
#include "core/readers/arrays/formats/orbax/store.h"

/* Adds each, named by the key of its metadata. `file` lies in the store's folder, and the store is sorted.
 * `every_chunk_is_stored` says that the writer left out none for being equal to the fill value. */
bool td_zarr_add_arrays(const struct td_store *store, struct td_bytes *file, bool every_chunk_is_stored,
                        struct td_file_contents *contents, struct td_error *err);
