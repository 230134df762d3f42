/* Choosing the folder's store, and checking its arrays against the tree that Orbax says it saved. */
#include "core/readers/arrays/formats/orbax/orbax.h"

#include "core/base/text.h"
#include "core/readers/arrays/formats/flax.h"
#include "core/readers/arrays/formats/json_members.h"
#include "core/readers/arrays/formats/orbax/ocdbt.h"
#include "core/readers/arrays/formats/orbax/zarr.h"

#define TREE_FILE "_METADATA"
#define AGGREGATE_FILE "checkpoint" /* older versions keep small arrays in it, as flax writes them */

struct tree {
    td_strings arrays; /* the names of those that the store must hold */
    bool uses_ocdbt, every_chunk_is_stored;
};

static bool is_named(const struct td_file_head *head, const char *name)
{
    return td_equal(td_base_name(head->file->path), name);
}

bool td_orbax_recognise(const struct td_file_head *head)
{
    return is_named(head, TREE_FILE) && strstr(head->data, "\"tree_metadata\"");
}

bool td_ocdbt_recognise(const struct td_file_head *head)
{
    return is_named(head, TD_OCDBT_MANIFEST);
}

bool td_zarr2_recognise(const struct td_file_head *head)
{
    return is_named(head, ".zarray");
}

bool td_zarr3_recognise(const struct td_file_head *head)
{
    return is_named(head, "zarr.json");
}

static bool add_leaf(void *context, const char *path, struct td_json_span value, struct td_error *err)
{
    struct tree *tree = context;
    cJSON *leaf = td_json_parse_small(value);
    const cJSON *about = td_json_member(leaf, "value_metadata"), *keys = td_json_member(leaf, "key_metadata");
    struct td_buffer name = { 0 };
    for (const cJSON *key = keys ? keys->child : NULL; key; key = key->next)
        td_buffer_printf(&name, "%s%s", key == keys->child ? "" : ".", td_or(td_json_member_text(key, "key"), ""));
    if (cJSON_IsFalse(td_json_member(about, "skip_deserialize")) &&
        !td_equal(td_json_member_text(about, "value_type"), "string"))
        TD_PUSH(tree->arrays, td_buffer_take(&name));
    td_buffer_free(&name);
    cJSON_Delete(leaf);
    return true;
}

static bool read_setting(void *context, const char *key, struct td_json_span value, struct td_error *err)
{
    struct tree *tree = context;
    bool is_on = td_starts(td_skip_blanks(value.at), "true");
    tree->uses_ocdbt |= is_on && td_equal(key, "use_ocdbt");
    tree->every_chunk_is_stored |= is_on && td_equal(key, "store_array_data_equal_to_fill_value");
    return !td_equal(key, "tree_metadata") || td_json_each_member(value, add_leaf, tree, err);
}

/* NULL if the folder has no such file. */
static struct td_bytes *open_beside(struct td_bytes *marker, const char *name, struct td_file_contents *contents,
                                    uint32_t *part)
{
    struct td_error ignored;
    bool is_marker = td_equal(td_base_name(marker->path), name);
    *part = is_marker ? 0 : td_contents_add_part(contents, marker, name, &ignored);
    return is_marker ? td_bytes_ref(marker) : *part ? td_part_open(&contents->parts, *part, &ignored) : NULL;
}

static void read_tree(struct td_bytes *marker, struct td_file_contents *contents, struct tree *tree)
{
    struct td_error err;
    struct td_bytes *file = open_beside(marker, TREE_FILE, contents, &(uint32_t){ 0 });
    char *text = file ? td_bytes_load(file, 0, file->size, &err) : NULL;
    if (file &&
        !(text && td_json_each_member((struct td_json_span){ text, text + file->size }, read_setting, tree, &err)))
        td_contents_note(&contents->damage, TREE_FILE " cannot be read: %s", err.message);
    free(text);
    td_bytes_unref(file);
}

static bool read_store(struct td_bytes *marker, const struct tree *tree, struct td_file_contents *contents,
                       struct td_store *store, struct td_error *err)
{
    struct td_bytes *manifest = open_beside(marker, TD_OCDBT_MANIFEST, contents, &(uint32_t){ 0 });
    bool ok = manifest || tree->uses_ocdbt ? td_ocdbt_read(store, err) : td_store_add_files(store, err);
    td_bytes_unref(manifest);
    td_store_sort(store);
    if (!ok && store->values.count && !td_error_is_stop(err))
        td_contents_note(&contents->damage, "%s", err->message);
    return ok || (store->values.count && !td_error_is_stop(err));
}

static bool add_aggregate(struct td_bytes *marker, struct td_file_contents *contents, struct td_error *err)
{
    uint32_t part;
    struct td_bytes *file = open_beside(marker, AGGREGATE_FILE, contents, &part);
    bool ok = !file || td_flax_list_part(file, part, contents, err);
    td_bytes_unref(file);
    return ok;
}

static bool add_missing(struct td_bytes *marker, const struct tree *tree, struct td_file_contents *contents,
                        struct td_error *err)
{
    struct td_map listed = { 0 };
    for (size_t i = 0; i < contents->arrays.count; i++)
        td_map_put(&listed, contents->arrays.items[i].name, contents);
    bool ok = true;
    for (size_t i = 0; ok && i < tree->arrays.count; i++) {
        struct td_array array = { 0 };
        td_array_mark(&array, TD_ARRAY_BROKEN, "the checkpoint's tree names it, but it is not stored");
        ok = td_map_get(&listed, tree->arrays.items[i]) ||
             td_contents_add(contents, marker, tree->arrays.items[i], &array, err) ||
             td_fail_in(err, "%s", marker->path);
    }
    td_map_free(&listed, NULL);
    return ok;
}

/* The chunks of the other processes would pass for fill values. */
static bool is_one_process(const char *folder)
{
    char *resolved = realpath(*folder ? folder : ".", NULL);
    bool found = resolved && td_starts(td_base_name(resolved), "ocdbt.process_");
    free(resolved);
    return found;
}

bool td_orbax_list(struct td_bytes *marker, struct td_file_contents *contents, struct td_error *err)
{
    char *folder = td_strndup(marker->path, td_base_name(marker->path) - marker->path);
    struct td_store store = { folder };
    struct tree tree = { 0 };
    read_tree(marker, contents, &tree);
    if (is_one_process(folder))
        td_contents_note(&contents->damage, "this is what one process wrote of an Orbax checkpoint; open the folder "
                                            "above, and if that has no " TD_OCDBT_MANIFEST ", the save did not finish");
    bool ok = read_store(marker, &tree, contents, &store, err) &&
              td_zarr_add_arrays(&store, marker, tree.every_chunk_is_stored, contents, err) &&
              add_aggregate(marker, contents, err) && add_missing(marker, &tree, contents, err);
    td_contents_sort(contents);
    td_strings_free(&tree.arrays);
    td_store_free(&store);
    free(folder);
    return ok;
}
