/* The table of file formats. A new one is a function that recognises it, one that lists it, and a row. */
#pragma once

#include "core/readers/arrays/file_contents.h"

enum td_file_role { TD_CLUTTER, TD_TENSOR_FILE, TD_SHARD_INDEX };

/* By content. It includes the files that td_list_file() can only explain, such as a Git LFS pointer. */
bool td_file_is_known(struct td_bytes *file);
/* What a file in a folder is. Where its name promises tensors, it is not opened. */
enum td_file_role td_file_role(const char *path);
bool td_name_promises_tensors(const char *path);

/* Fails, naming the file and the cause, if none of it can be read. `listing` must be freed either way. */
bool td_list_file(const char *path, struct td_listing *listing, struct td_error *err);
