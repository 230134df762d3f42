/* Walking a folder for tensor files and shard indexes. */
#include "core/readers/arrays/find_files.h"

#include "core/base/job.h"
#include "core/base/text.h"
#include "core/dump/reader.h"
#include "core/io/folder.h"
#include "core/readers/arrays/file_formats.h"

#include <errno.h>
#include <sys/stat.h>

static bool is_broken_link(const struct td_folder *folder)
{
    struct stat status;
    return fstatat(dirfd(folder->stream), folder->name, &status, 0) != 0;
}

bool td_list_entries(const char *path, td_strings *names, struct td_error *err)
{
    struct td_folder folder;
    if (!td_folder_open(&folder, path, err))
        return false;
    while (td_folder_next(&folder, false))
        if (folder.kind != TD_OTHER_FILE || (td_name_promises_tensors(folder.name) && is_broken_link(&folder)))
            TD_PUSH(*names, td_sprintf("%s%s", folder.name, folder.kind == TD_FOLDER ? "/" : ""));
    td_folder_close(&folder);
    td_strings_sort(names);
    errno = folder.failure;
    return !folder.failure || td_fail_errno(err, "%s", path);
}

static int compare_to_name(const void *name, const void *item)
{
    return td_natural_order(name, *(char *const *)item);
}

bool td_sorted_has(const td_strings *names, const char *name)
{
    return names && names->count && bsearch(name, names->items, names->count, sizeof *names->items, compare_to_name);
}

static bool first_visit(struct td_file_search *search, const char *path)
{
    struct td_folder folder;
    struct td_error ignored;
    if (!td_folder_open(&folder, path, &ignored))
        return true; /* listing it will tell why */
    bool first = td_folder_first_visit(&folder, &search->seen);
    td_folder_close(&folder);
    return first;
}

static void add_tensor_file(struct td_file_search *search, const char *path)
{
    TD_PUSH(search->files, td_strdup(path));
    td_map_at(&search->files_in_folder, path, td_base_name(path) - path)->number++;
}

static bool is_blob(const char *path)
{
    static const char FOLDER[] = "/blobs/";
    size_t length = td_base_name(path) - path;
    return length >= strlen(FOLDER) && td_starts(path + length - strlen(FOLDER), FOLDER);
}

void td_file_search_add(struct td_file_search *search, const char *path)
{
    enum td_file_role role = td_file_role(path);
    search->has_blobs |= is_blob(path);
    if (role == TD_TENSOR_FILE)
        add_tensor_file(search, path);
    else if (role == TD_SHARD_INDEX)
        TD_PUSH(search->shard_indexes, td_strdup(path));
    else if (role == TD_UNREAD_FILE)
        TD_PUSH(search->unread, td_strdup(path));
}

static bool descend(struct td_file_search *search, const char *folder, int depth, struct td_error *err)
{
    td_strings names = { 0 };
    if (!first_visit(search, folder))
        return true;
    if (search->stamps)
        td_map_at(search->stamps, folder, strlen(folder))->number = td_file_stamp(folder);
    bool listed = depth <= TD_MAX_FOLDER_DEPTH
                      ? td_list_entries(folder, &names, err)
                      : td_fail(err, "%s: folders are nested past the limit of %d", folder, TD_MAX_FOLDER_DEPTH);
    if (!listed && search->dump)
        td_dump_damage(search->dump, folder, "%s", err->message);
    bool ok = true, fills_folder = false;
    char *marker = listed ? td_find_marker(folder, &fills_folder) : NULL;
    if (marker)
        add_tensor_file(search, marker);
    for (size_t i = 0; ok && i < names.count && !(search->first_only && search->files.count); i++) {
        if (!depth && td_sorted_has(search->left_out, names.items[i]))
            continue;
        char *path = td_sprintf("%s%s", folder, names.items[i]);
        bool belongs_to_marker = td_equal(path, marker) || (fills_folder && !td_name_promises_tensors(path));
        if (!belongs_to_marker && td_ends(path, "/"))
            ok = descend(search, path, depth + 1, err);
        else if (!belongs_to_marker)
            td_file_search_add(search, path);
        free(path);
        ok = ok && td_job_poll(err);
    }
    free(marker);
    td_strings_free(&names);
    return ok;
}

static struct td_entry *entry_of_inode(struct td_map *map, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    uint64_t identity[] = { status.st_dev, status.st_ino };
    return td_map_at(map, identity, sizeof identity);
}

/* Hugging Face's cache keeps each file under its hash in blobs/, and names it by a link. Only the link is kept. */
static void drop_linked_blobs(struct td_file_search *search)
{
    td_strings *lists[] = { &search->files, &search->shard_indexes, &search->unread };
    struct td_map linked = { 0 };
    for (size_t i = 0; i < TD_COUNT(lists); i++)
        for (size_t k = 0; k < lists[i]->count; k++) {
            struct td_entry *file = is_blob(lists[i]->items[k]) ? NULL : entry_of_inode(&linked, lists[i]->items[k]);
            if (file)
                file->number = 1;
        }
    for (size_t i = 0; i < TD_COUNT(lists); i++) {
        size_t kept = 0;
        for (size_t k = 0; k < lists[i]->count; k++) {
            char *path = lists[i]->items[k];
            const struct td_entry *blob = is_blob(path) ? entry_of_inode(&linked, path) : NULL;
            if (blob && blob->number)
                free(path);
            else
                lists[i]->items[kept++] = path;
        }
        lists[i]->count = kept;
    }
    td_map_free(&linked, NULL);
}

bool td_find_files(struct td_file_search *search, const char *folder, struct td_error *err)
{
    if (search->above)
        first_visit(search, search->above);
    /* A link such as "latest" must not bring back a folder that is left out. */
    for (size_t i = 0; search->left_out && i < search->left_out->count; i++) {
        char *path = td_sprintf("%s%s", folder, search->left_out->items[i]);
        first_visit(search, path);
        free(path);
    }
    bool ok = descend(search, folder, 0, err);
    if (ok && search->has_blobs)
        drop_linked_blobs(search);
    return ok;
}

bool td_has_tensor_files(const char *folder, const td_strings *left_out)
{
    struct td_error ignored;
    struct td_file_search search = { .left_out = left_out, .first_only = true };
    bool found = td_find_files(&search, folder, &ignored) && search.files.count + search.unread.count;
    td_file_search_free(&search);
    return found;
}

bool td_stamps_differ(const struct td_map *stamps)
{
    for (size_t i = 0; i < stamps->capacity; i++)
        if (stamps->slots[i] && stamps->slots[i]->number != td_file_stamp(stamps->slots[i]->key))
            return true;
    return false;
}

void td_file_search_merge(struct td_file_search *search)
{
    while (search->shard_indexes.count)
        TD_PUSH(search->files, TD_POP(search->shard_indexes));
    while (search->unread.count)
        TD_PUSH(search->files, TD_POP(search->unread));
}

void td_file_search_free(struct td_file_search *search)
{
    td_strings_free(&search->unread);
    td_strings_free(&search->files);
    td_strings_free(&search->shard_indexes);
    td_map_free(&search->files_in_folder, NULL);
    td_map_free(&search->seen, NULL);
}
