/* Telling whether the numbered entries of a folder are the runs of one program. */
#pragma once

#include "core/base/error.h"

/* Sets `*pattern` to what the names of the runs in `root` have in common, or to NULL if it has none. The caller frees
 * it. While `following`, one numbered entry is enough, since more may come. `root` ends in a slash. */
bool td_runs_detect(const char *root, bool following, char **pattern, struct td_error *err);
/* Whether these paths below `root`, in natural order and with a slash after each folder, are the runs of one program.
 */
bool td_entries_are_runs(const char *root, const td_strings *names);
/* The entries of `root` that fit, as td_list_entries() gives them. */
bool td_runs_list(const char *root, const char *pattern, td_strings *names, struct td_error *err);
