/* A folder in which several processes saved their own files, in any nesting of ranks and steps. */
#pragma once

#include "core/readers/arrays/reader_state.h"

#define TD_OTHER_FILES "other files" /* the name of the run for what has no step */

/* Sets self->ranks if most paths below the root tell a rank. */
bool td_ranks_detect(struct td_arrays *self, struct td_error *err);
bool td_ranks_discover(struct td_arrays *self, struct td_error *err);
void td_ranks_free(struct td_ranks *ranks);

/* Appends the name of the tensor that the file at `path` calls `own`: what is left of the path without the rank and
 * the step, and then `own`. `stands_for_folder` leaves out the file's own name too. */
void td_ranks_name(const struct td_arrays *self, const char *path, bool stands_for_folder, const char *own,
                   struct td_buffer *out);
/* The reader's function of that name. A tensor also answers to the path of its file, with or without the first part. */
bool td_ranks_find_elsewhere(void *self, const char *typed, struct td_elsewhere *found);
