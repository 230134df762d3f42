/* NumPy's formats: .npy, and the ZIP archive of such files, .npz. */
#pragma once

#include "core/readers/arrays/file_contents.h"

bool td_npy_recognise(const struct td_file_head *head);
bool td_npy_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err);
/* Lists the .npy file that is `extent` of `file` under `name`. It fails, and lists nothing, if the header is bad. */
bool td_npy_list_extent(struct td_bytes *file, struct td_extent extent, const char *name,
                        struct td_file_contents *contents, struct td_error *err);

bool td_npz_recognise(const struct td_file_head *head);
/* It lists any ZIP archive, with the files of tensors in it. */
bool td_npz_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err);
