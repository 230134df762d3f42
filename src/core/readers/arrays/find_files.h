/* Finding the tensor files below a folder, in natural order. */
#pragma once

#include "core/base/map.h"
#include "core/dump/dump.h"

/* Set what is wanted of the first five, and zero the rest. */
struct td_file_search {
    struct td_dump *dump;            /* is told of folders that cannot be listed */
    const char *above;               /* a folder that links must not lead back into */
    const td_strings *left_out;      /* sorted entries of the top folder, as td_list_entries() gives them */
    struct td_map *stamps;           /* gets the td_file_stamp() of each folder, by its path */
    bool first_only;                 /* stop at the first tensor file */
    td_strings files, shard_indexes; /* each path starts with that of the folder */
    td_strings unread;               /* of formats that are not read, or parts that cannot be read alone */
    struct td_map files_in_folder;   /* how many of `files` each folder has, by its path with a slash */
    struct td_map seen;
    bool has_blobs;
};

/* `folder` ends in a slash. Fails only on a cancel. */
bool td_find_files(struct td_file_search *search, const char *folder, struct td_error *err);
/* Adds one file to the list for its kind, if it has one. */
void td_file_search_add(struct td_file_search *search, const char *path);
/* Moves the paths of the other kinds into `files`. */
void td_file_search_merge(struct td_file_search *search);
void td_file_search_free(struct td_file_search *search);

bool td_has_tensor_files(const char *folder, const td_strings *left_out);
/* Whether a path among the keys no longer has the td_file_stamp() that is its number. */
bool td_stamps_differ(const struct td_map *stamps);

/* The names in `folder` that may lead to tensors, in natural order. Those of folders end in a slash. */
bool td_list_entries(const char *folder, td_strings *names, struct td_error *err);
/* Whether `name` is among the naturally sorted `names`. */
bool td_sorted_has(const td_strings *names, const char *name);
