/* Listing folders without blocking on FIFOs or looping through symbolic links. */
#pragma once

#include "core/base/error.h"
#include "core/base/map.h"

#include <dirent.h>

enum td_file_kind { TD_OTHER_FILE, TD_REGULAR_FILE, TD_FOLDER };

struct td_folder {
    DIR *stream;
    const char *name; /* of the current entry, valid until the next */
    enum td_file_kind kind;
    int failure; /* errno, if the listing ended early */
};

bool td_folder_open(struct td_folder *folder, const char *path, struct td_error *err);
/* Steps to the next entry, following links. Names that start with a dot are clutter, unless `hidden`. */
bool td_folder_next(struct td_folder *folder, bool hidden);
/* False if this folder is in `seen` already; else adds it. */
bool td_folder_first_visit(const struct td_folder *folder, struct td_map *seen);
void td_folder_close(struct td_folder *folder);

/* The names of one kind that start with `prefix`, in natural order. */
bool td_folder_list(const char *path, const char *prefix, enum td_file_kind kind, td_strings *names,
                    struct td_error *err);
/* Whether any entry's name starts with `prefix`. */
bool td_folder_has(const char *path, const char *prefix);
