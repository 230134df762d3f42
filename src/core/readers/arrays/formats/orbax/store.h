/* A key-value store, which is what Zarr keeps its arrays in: a folder of files, or an OCDBT database. */
#pragma once

#include "core/base/map.h"
#include "core/io/bytes.h"

#define TD_WHOLE_FILE UINT64_MAX /* as a length */

struct td_stored_value {
    char *key;
    const char *file; /* below the store's folder; NULL if `bytes` holds the value */
    uint64_t offset, length;
    char *bytes;
};

/* Set `folder`, which ends in a slash or is empty, and zero the rest. */
struct td_store {
    const char *folder;
    TD_LIST(struct td_stored_value) values;
    struct td_map files;
    uint64_t memory;
};

/* Copies the strings and `bytes`. Fails on a cancel, and once the store takes too much memory. */
bool td_store_add(struct td_store *store, struct td_stored_value value, struct td_error *err);
/* Adds each file below the folder, with its path as the key. */
bool td_store_add_files(struct td_store *store, struct td_error *err);
void td_store_sort(struct td_store *store);
/* The value in a new block, with a NUL after it. */
char *td_store_load(const struct td_store *store, const struct td_stored_value *value, size_t *length,
                    struct td_error *err);
void td_store_free(struct td_store *store);
