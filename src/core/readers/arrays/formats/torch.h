/* What torch.save writes: a ZIP archive with a pickle, and a member for each storage that its tensors view. */
#pragma once

#include "core/readers/arrays/formats/pickle.h"
#include "core/readers/arrays/formats/zip.h"

bool td_torch_recognise(const struct td_file_head *head);
bool td_torch_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err);

struct td_checkpoint {
    struct td_bytes *file;
    struct td_pickle pickle;
    struct td_extent pickle_extent;
    struct td_map storages; /* a struct td_zip_member for each key */
    bool big_endian, salvaged;
};

/* Lists the tensors and facts that the parsed pickle leads to. Errors do not name the file. */
bool td_checkpoint_walk(struct td_checkpoint *checkpoint, struct td_file_contents *contents, struct td_error *err);
/* Whether the value is a tensor or a NumPy array. If so it is described in a zeroed `array`, sound or not. */
bool td_checkpoint_describe(const struct td_checkpoint *checkpoint, td_py value, struct td_array *array);
