/* A trace's folder as a launcher sees it: claiming it, and what the recording processes have left there. */
#pragma once

#include "core/base/error.h"

struct td_trace_folder {
    char *name; /* as the user knows it */
    char *path; /* absolute */
    char *job_file;
    int lock; /* on the job file: it tells other launchers that this one still runs */
    bool claimed;
    bool in_use; /* it is to stay, though nothing may have been recorded yet */
    bool made;   /* by this launcher */
    bool joined; /* another launcher of the job was there first */
    bool full;   /* it could not be claimed, for want of room */
};

/* Takes a folder that is new or empty, or in which only running launchers of the same job record. With a NULL `name`
 * it makes one here. Release it whether or not this fails. */
bool td_trace_folder_claim(struct td_trace_folder *folder, const char *name, char *const *command,
                           struct td_error *err);
/* If nothing was recorded, it takes back what the claim made. */
void td_trace_folder_release(struct td_trace_folder *folder);

struct td_trace_progress {
    size_t processes, ended;
    size_t blank; /* processes that made their folder and could write nothing there */
    bool harm;
};
struct td_trace_progress td_trace_folder_progress(const struct td_trace_folder *folder);
/* Whether a process has met harm, and waits to be stopped. */
bool td_trace_folder_wants_stop(const struct td_trace_folder *folder);
