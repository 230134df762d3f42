/* The storages carry their lengths in elements, so finding one takes the dtypes of all before it. */
#include "core/readers/arrays/formats/pickle/legacy_layout.h"

#include "core/base/job.h"
#include "core/base/text.h"

enum { PICKLES_BEFORE_OBJECT = 3 }; /* the magic number, the version, and facts about the system */

struct td_storage_id td_storage_id(const struct td_pickle *pickle, td_py value)
{
    enum { CLASS = 1, KEY = 2, LENGTH = 4, VIEW = 5 };
    const struct td_py_value *persistent = td_py_at(pickle, value);
    td_py fields = persistent->kind == TD_PY_PERSISTENT ? persistent->head : 0, view = td_py_item(pickle, fields, VIEW);
    const struct td_py_value *class = td_py_at(pickle, td_py_item(pickle, fields, CLASS));
    struct td_storage_id id = { td_py_word(pickle, class->kind == TD_PY_GLOBAL ? class->tail : 0) };
    if (td_ends(id.class.text, "UntypedStorage"))
        id.class = (struct td_py_word){ "ByteStorage" };
    if (*id.class.text && td_py_count(pickle, td_py_item(pickle, fields, LENGTH), &id.length) &&
        (!view || td_py_count(pickle, td_py_item(pickle, view, 1), &id.first)))
        id.key = td_py_word(pickle, td_py_item(pickle, fields, KEY));
    return id;
}

static void find_element_sizes(const struct td_pickle *pickle, struct td_map *sizes)
{
    for (td_py value = 0; value < pickle->values.count; value++) {
        if (td_py_at(pickle, value)->kind != TD_PY_PERSISTENT)
            continue;
        struct td_storage_id id = td_storage_id(pickle, value);
        const struct td_dtype *dtype = td_dtype_find(TD_BY_TORCH_STORAGE, id.class.text);
        if (dtype)
            td_map_at(sizes, id.key.text, strlen(id.key.text))->number = dtype->size;
    }
}

/* Moves `*at` past each storage. After one that is cut or of an unknown dtype, the rest cannot be found. */
static bool find_storages(struct td_checkpoint *checkpoint, const struct td_pickle *keys, struct td_zip *storages,
                          uint64_t *at, struct td_error *err)
{
    struct td_bytes *file = checkpoint->file;
    struct td_map sizes = { 0 };
    bool ok = true, lost = false;
    find_element_sizes(&checkpoint->pickle, &sizes);
    for (uint32_t cell = td_py_at(keys, keys->root)->first; ok && cell && !checkpoint->is_cut;) {
        struct td_py_word key = td_py_word(keys, td_py_next(keys, &cell));
        const struct td_entry *size = td_map_find(&sizes, key.text, strlen(key.text));
        uint64_t length = 0;
        lost = lost || !size;
        checkpoint->is_cut = !lost && file->size - *at < sizeof length;
        if (!lost && !checkpoint->is_cut) {
            ok = td_job_poll(err) && td_bytes_read(file, *at, &length, sizeof length, err);
            *at += sizeof length;
            checkpoint->is_cut = length > (file->size - *at) / size->number;
            length *= size->number;
        }
        if (checkpoint->is_cut)
            break;
        TD_PUSH(storages->members, (struct td_zip_member){ td_strdup(key.text), td_plain_extent(*at, length),
                                                           lost ? TD_ZIP_LOST : TD_ZIP_SOUND });
        *at += length;
    }
    *at = lost || checkpoint->is_cut ? file->size : *at;
    td_map_free(&sizes, NULL);
    return ok;
}

bool td_legacy_read(struct td_checkpoint *checkpoint, struct td_zip *storages, uint64_t *end, struct td_error *err)
{
    struct td_bytes *file = checkpoint->file;
    struct td_pickle keys = { 0 };
    uint64_t at = 0;
    bool ok = true;
    for (int i = 0; ok && i < PICKLES_BEFORE_OBJECT; i++) {
        struct td_pickle skipped = { 0 };
        ok = td_pickle_parse(file, &at, &skipped, err);
        td_pickle_free(&skipped);
    }
    checkpoint->pickle_extent = td_plain_extent(0, file->size);
    ok = ok && td_pickle_parse(file, &at, &checkpoint->pickle, err) && td_pickle_parse(file, &at, &keys, err) &&
         find_storages(checkpoint, &keys, storages, &at, err);
    for (size_t i = 0; i < storages->members.count; i++)
        td_map_put(&checkpoint->storages, storages->members.items[i].name, &storages->members.items[i]);
    td_pickle_free(&keys);
    if (end)
        *end = at;
    return ok;
}
