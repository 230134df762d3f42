/* The small text files that tensordbg keeps for its user, in the XDG folders. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

enum td_user_file { TD_SETTINGS_FILE, TD_HISTORY_FILE };

/* NULL if there is no home to keep it in. The caller frees it. */
char *td_user_file_path(enum td_user_file file);
/* The lines of a file, without line ends or byte-order mark. A missing file has none. */
bool td_user_file_read(const char *path, td_strings *lines, struct td_error *err);

typedef bool td_user_file_edit(td_strings *lines, void *context, struct td_error *err);
/* Reads the file afresh, edits it and replaces it atomically, under a lock that other instances respect.
 * If `edit` fails the file is left as it is. */
bool td_user_file_update(const char *path, td_user_file_edit *edit, void *context, struct td_error *err);
