/* Collecting a store's keys, and reading its small values. */
#include "core/readers/arrays/formats/orbax/store.h"

#include "core/base/job.h"
#include "core/base/limits.h"
#include "core/base/sort.h"
#include "core/base/text.h"
#include "core/io/folder.h"
#include "core/readers/arrays/stored_file.h"

enum { MAX_STORE_BYTES = 256 << 20 };

bool td_store_add(struct td_store *store, struct td_stored_value value, struct td_error *err)
{
    size_t files_before = store->files.count;
    value.key = td_strdup(value.key);
    if (value.file)
        value.file = td_map_at(&store->files, value.file, strlen(value.file))->key;
    else
        value.bytes = td_memdup(value.bytes, value.length);
    TD_PUSH(store->values, value);
    store->memory += 2 * sizeof value + strlen(value.key);
    store->memory += !value.file ? value.length : store->files.count > files_before ? strlen(value.file) : 0;
    if (store->memory > MAX_STORE_BYTES)
        return td_fail(err, "%s: its keys are past the limit of %d MiB", store->folder, MAX_STORE_BYTES >> 20);
    return td_job_poll(err);
}

static bool add_folder(struct td_store *store, const char *below, int depth, struct td_map *seen, struct td_error *err)
{
    struct td_folder folder;
    char *path = td_sprintf("%s%s", *store->folder ? store->folder : "./", below);
    bool opened = depth <= TD_MAX_FOLDER_DEPTH
                      ? td_folder_open(&folder, path, err)
                      : td_fail(err, "%s: folders are nested past the limit of %d", path, TD_MAX_FOLDER_DEPTH);
    bool ok = opened;
    for (bool is_new = opened && td_folder_first_visit(&folder, seen); ok && is_new && td_folder_next(&folder, true);) {
        char *key = td_sprintf("%s%s%s", below, folder.name, folder.kind == TD_FOLDER ? "/" : "");
        ok = folder.kind == TD_FOLDER
                 ? add_folder(store, key, depth + 1, seen, err)
                 : td_store_add(store, (struct td_stored_value){ key, key, 0, TD_WHOLE_FILE }, err);
        free(key);
    }
    ok = ok && (!folder.failure || td_fail(err, "%s: %s", path, strerror(folder.failure)));
    if (opened)
        td_folder_close(&folder);
    free(path);
    return ok;
}

bool td_store_add_files(struct td_store *store, struct td_error *err)
{
    struct td_map seen = { 0 };
    bool ok = add_folder(store, "", 0, &seen, err);
    td_map_free(&seen, NULL);
    return ok;
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const struct td_stored_value *)a)->key, ((const struct td_stored_value *)b)->key);
}

void td_store_sort(struct td_store *store)
{
    TD_SORT_LIST(store->values, compare_keys);
}

char *td_store_load(const struct td_store *store, const struct td_stored_value *value, size_t *length,
                    struct td_error *err)
{
    struct td_buffer copy = { 0 };
    *length = value->length;
    if (!value->file) {
        td_buffer_add(&copy, value->bytes, value->length);
        return td_buffer_take(&copy);
    }
    char *path = td_path_beside(store->folder, value->file);
    struct td_bytes *file =
        path ? td_bytes_open(path, err)
             : td_fail_null(err, "%s: \"%.200s\" names no file in this folder", store->folder, value->file);
    if (file && value->length == TD_WHOLE_FILE)
        *length = file->size;
    char *bytes = file ? td_bytes_load(file, value->offset, *length, err) : NULL;
    td_bytes_unref(file);
    free(path);
    return bytes;
}

void td_store_free(struct td_store *store)
{
    for (size_t i = 0; i < store->values.count; i++) {
        free(store->values.items[i].key);
        free(store->values.items[i].bytes);
    }
    free(store->values.items);
    td_map_free(&store->files, NULL);
}
