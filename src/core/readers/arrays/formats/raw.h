/* Files that are nothing but elements, whose dtype and shape the user gives. */
#pragma once

#include "core/readers/arrays/file_contents.h"

/* As td_describe_raw_files() in readers/open.h. */
bool td_raw_configure(const char *path, const char *dtype, const char *shape, struct td_error *err);
/* The file that the user named, whatever its first bytes happen to look like. */
bool td_raw_recognise_named(const struct td_file_head *head);
/* Others like it, in a folder or given to diff, that are of no format. */
bool td_raw_recognise_similar(const struct td_file_head *head);
bool td_raw_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err);
