/* Matching each array's metadata with the keys of its chunks, which makes its recipe. */
#include "core/readers/arrays/formats/orbax/zarr.h"

#include "core/base/bisect.h"
#include "core/base/sort.h"
#include "core/base/text.h"
#include "core/readers/arrays/formats/json_members.h"
#include "core/readers/arrays/formats/orbax/zarr_metadata.h"

#include <inttypes.h>
#include <stdio.h>

struct lister {
    const struct td_store *store;
    struct td_bytes *file;
    struct td_file_contents *contents;
    bool every_chunk_is_stored;
    bool *taken; /* for each value of the store, whether it belongs to an array */
};

struct blobs {
    TD_LIST(struct td_zarr_blob) list;
    struct td_buffer held; /* the bytes of those that lie in the database's nodes */
};

/* A key below the array's is an index such as "0.1" or "c/0/1". A scalar's is "0" or "c". */
static bool parse_key(const char *key, const struct td_zarr_metadata *metadata, const struct td_shape *grid,
                      uint64_t *number)
{
    *number = 0;
    if (!grid->rank)
        return td_equal(key, metadata->keys_start_with_c ? "c" : "0");
    if (metadata->keys_start_with_c && *key++ != 'c')
        return false;
    for (size_t axis = 0; axis < grid->rank; axis++) {
        if ((axis || metadata->keys_start_with_c) && *key++ != metadata->separator)
            return false;
        uint64_t index;
        size_t digits = strspn(key, "0123456789");
        if (!td_parse_unsigned(key, digits, &index) || index >= grid->dims[axis] || (*key == '0' && digits > 1))
            return false;
        *number = *number * grid->dims[axis] + index;
        key += digits;
    }
    return !*key;
}

static void add_blob(struct lister *lister, const struct td_stored_value *value, uint64_t number,
                     struct td_array *array, struct blobs *blobs)
{
    struct td_error err;
    struct td_zarr_blob blob = { number, 0, value->file ? value->offset : blobs->held.length, value->length };
    if (!value->file)
        td_buffer_add(&blobs->held, value->bytes, value->length);
    else if (!(blob.part = td_contents_add_part(lister->contents, lister->file, value->file, &err)))
        td_array_mark(array, TD_ARRAY_BROKEN, "%s", err.message);
    else if (blob.length == TD_WHOLE_FILE)
        blob.length = lister->contents->parts.items[blob.part - 1].size;
    array->stored_bytes += blob.length;
    TD_PUSH(blobs->list, blob);
}

static int compare_numbers(const void *a, const void *b)
{
    return TD_ORDER(((const struct td_zarr_blob *)a)->number, ((const struct td_zarr_blob *)b)->number);
}

/* Returns how many the array lacks. */
static uint64_t find_blobs(struct lister *lister, const char *prefix, struct td_zarr_metadata *metadata,
                           struct blobs *blobs)
{
    const struct td_stored_value *values = lister->store->values.items;
    struct td_array *array = &metadata->array;
    struct td_shape grid = { array->shape.rank };
    uint64_t number, all = 0, count = lister->store->values.count;
    bool has_grid = array->state < TD_ARRAY_BROKEN;
    for (size_t axis = 0; has_grid && axis < grid.rank; axis++)
        grid.dims[axis] = TD_CEIL_DIV(array->shape.dims[axis], metadata->blob.dims[axis]);
    for (size_t at = TD_BISECT(i, 0, count, strcmp(values[i].key, prefix) < 0);
         at < count && td_starts(values[at].key, prefix); at++) {
        bool is_blob = has_grid && parse_key(values[at].key + strlen(prefix), metadata, &grid, &number);
        lister->taken[at] |= is_blob || !has_grid;
        if (is_blob)
            add_blob(lister, &values[at], number, array, blobs);
    }
    TD_SORT_LIST(blobs->list, compare_numbers);
    td_shape_count(&grid, &all);
    return all - TD_MIN(all, blobs->list.count);
}

static void make_recipe(const struct td_zarr_metadata *metadata, const struct blobs *blobs, struct td_buffer *out)
{
    struct td_zarr_recipe start = { .blob_count = blobs->list.count };
    size_t lengths_size = metadata->array.shape.rank * sizeof *start.lengths;
    start.encoding = metadata->encoding;
    td_buffer_add(out, &start, sizeof start);
    td_buffer_add(out, metadata->blob.dims, lengths_size);
    td_buffer_add(out, metadata->chunk.dims, lengths_size);
    td_buffer_add(out, blobs->list.items, blobs->list.count * sizeof *blobs->list.items);
    td_buffer_add(out, blobs->held.data, blobs->held.length);
}

static bool add_array(struct lister *lister, const char *key, struct td_zarr_metadata *metadata, struct td_error *err)
{
    struct td_array *array = &metadata->array;
    struct blobs blobs = { 0 };
    struct td_buffer recipe = { 0 };
    char *name = td_strndup(key, td_base_name(key) - key);
    uint64_t absent = find_blobs(lister, name, metadata, &blobs);
    metadata->encoding.fills_gaps &= !lister->every_chunk_is_stored;
    if (absent && !array->state && !metadata->encoding.fills_gaps)
        td_array_mark(array, TD_ARRAY_BROKEN, "it lacks %" PRIu64 " of its chunks", absent);
    else if (absent && !array->state)
        snprintf(array->remark, sizeof array->remark, "the fill value stands in for %" PRIu64 " absent chunk%s", absent,
                 td_plural(absent));
    td_array_limit_expansion(array);
    if (!array->state)
        make_recipe(metadata, &blobs, &recipe);
    array->open = td_zarr_open;
    array->recipe = recipe.data;
    array->recipe_size = recipe.length;
    name[*name ? strlen(name) - 1 : 0] = '\0';
    bool ok =
        td_contents_add(lister->contents, lister->file, name, array, err) || td_fail_in(err, "%s", lister->file->path);
    free(name);
    free(blobs.list.items);
    td_buffer_free(&blobs.held);
    td_buffer_free(&recipe);
    return ok;
}

static bool add_described(struct lister *lister, const struct td_stored_value *value, struct td_error *err)
{
    size_t length;
    struct td_zarr_metadata metadata = { 0 };
    char *text = td_store_load(lister->store, value, &length, err);
    cJSON *json = text ? td_json_parse_small((struct td_json_span){ text, text + length }) : NULL;
    if (!text)
        td_array_mark(&metadata.array, TD_ARRAY_BROKEN, "%s", err->message);
    bool ok = !td_zarr_parse(json, &metadata) || add_array(lister, value->key, &metadata, err);
    cJSON_Delete(json);
    free(text);
    return ok;
}

static bool is_named_like_a_chunk(const char *key)
{
    const char *name = td_base_name(key);
    return td_equal(name, "c") || (td_is_digit(*name) && !name[strspn(name, "0123456789.")]);
}

bool td_zarr_add_arrays(const struct td_store *store, struct td_bytes *file, bool every_chunk_is_stored,
                        struct td_file_contents *contents, struct td_error *err)
{
    const struct td_stored_value *values = store->values.items;
    struct lister lister = { store, file, contents, every_chunk_is_stored,
                             td_calloc(store->values.count, sizeof(bool)) };
    bool ok = true;
    for (size_t i = 0; ok && i < store->values.count; i++)
        if (td_word_in(td_base_name(values[i].key), ".zarray zarr.json"))
            ok = add_described(&lister, &values[i], err);
    for (size_t i = 0; ok && i < store->values.count; i++)
        if (!lister.taken[i] && is_named_like_a_chunk(values[i].key))
            td_contents_note(&contents->damage, "the chunk %.200s belongs to no array that it describes",
                             values[i].key);
    free(lister.taken);
    return ok;
}
