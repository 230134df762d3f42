/* Where things lie in what torch.save wrote before PyTorch 1.6: five pickles, and then the storages. */
#pragma once

#include "core/readers/arrays/formats/pickle/checkpoint.h"

/* How a pickle refers to a storage, in the later format too. */
struct td_storage_id {
    struct td_py_word class, key; /* empty if the id is malformed */
    uint64_t length, first;       /* in elements; `first` is 0 but in views of storages, which are long gone */
};
struct td_storage_id td_storage_id(const struct td_pickle *pickle, td_py value);

/* Fills in a checkpoint that has only its file. `storages` comes zeroed, and owns what the checkpoint's point to.
 * `end`, if given, is set to where the last storage ends. */
bool td_legacy_read(struct td_checkpoint *checkpoint, struct td_zip *storages, uint64_t *end, struct td_error *err);
