/* The table of file formats. A new one is a function that recognises it, one that lists it, and a row. */
#pragma once

#include "core/readers/arrays/file_contents.h"

enum td_file_role { TD_TENSOR_FILE, TD_CLUTTER, TD_SHARD_INDEX, TD_UNREAD_FILE };

/* "npy, npz or ...", for messages. The caller frees it. */
char *td_file_format_names(void);
/* By content. It includes the files that td_list_file() can only explain, such as a Git LFS pointer. */
bool td_file_is_known(struct td_bytes *file);
/* What a file in a folder is. Where its name promises tensors, it is not opened. */
enum td_file_role td_file_role(const char *path);
bool td_name_promises_tensors(const char *path);
/* If `folder`, which ends in a slash, is of a format, the path of the file to list for it. The caller frees it. */
char *td_find_marker(const char *folder, bool *fills_folder);

/* Fails, naming the file and the cause, if none of it can be read. `contents` must be freed either way. */
bool td_list_file(const char *path, struct td_file_contents *contents, struct td_error *err);
