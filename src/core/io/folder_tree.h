/* Making and removing whole trees of folders. */
#pragma once

#include <sys/types.h>

/* Makes the folders that lead to `path`. A failure shows when the path is used. */
void td_make_parents(const char *path, mode_t mode);
/* Removes as much as it can, and follows no links. */
void td_remove_tree(const char *folder);
