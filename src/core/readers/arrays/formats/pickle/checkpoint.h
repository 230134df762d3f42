/* A checkpoint: a parsed pickle, and the storages that its tensors view. Every format with a pickle in it is one. */
#pragma once

#include "core/readers/arrays/formats/pickle/pickle.h"
#include "core/readers/arrays/formats/zip/zip.h"

struct td_checkpoint {
    struct td_bytes *file;
    struct td_pickle pickle;
    struct td_extent pickle_extent;
    struct td_map storages; /* a struct td_zip_member for each key */
    bool big_endian;
    bool is_cut; /* a storage that is missing was lost with the end of the file */
};

/* Lists every tensor and array in the pickle, and its facts, with names that start with `prefix`.
 * Errors do not name the file. */
bool td_checkpoint_walk(struct td_checkpoint *checkpoint, const char *prefix, struct td_file_contents *contents,
                        struct td_error *err);

static inline void td_checkpoint_free(struct td_checkpoint *checkpoint)
{
    td_pickle_free(&checkpoint->pickle);
    td_map_free(&checkpoint->storages, NULL);
}
