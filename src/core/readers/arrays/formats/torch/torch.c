/* The storages of NAME.pkl lie in NAME/. The object is data.pkl; TorchScript adds constants.pkl, and may add more. */
#include "core/readers/arrays/formats/torch/torch.h"

#include "core/base/text.h"
#include "core/readers/arrays/formats/pickle/legacy_layout.h"

enum { MOST_PICKLES = 16 };

struct archive {
    struct td_bytes *file;
    struct td_zip zip;
    struct td_file_contents *contents;
    bool big_endian;
};

bool td_torch_recognise(const struct td_file_head *head)
{
    return td_zip_holds(head, "/data.pkl");
}

static bool read_byte_order(struct archive *archive, const struct td_zip_member *member, struct td_error *err)
{
    char order[sizeof "little"] = "";
    struct td_bytes *bytes = td_zip_open(archive->file, member, err);
    bool ok = bytes && td_bytes_read(bytes, 0, order, TD_MIN(bytes->size, sizeof order - 1), err);
    td_bytes_unref(bytes);
    archive->big_endian = td_equal(order, "big");
    return ok && (archive->big_endian || td_equal(order, "little") ||
                  td_fail(err, "%s: its byte order is neither little nor big", archive->file->path));
}

/* NULL unless the member is a storage in that folder. */
static const char *key_in(const struct td_zip_member *member, const char *folder)
{
    const char *name = td_zip_below_top(member);
    return td_starts(name, folder) && name[strlen(folder)] == '/' ? name + strlen(folder) + 1 : NULL;
}

static void find_storages(const struct archive *archive, const char *folder, struct td_map *storages)
{
    for (size_t i = 0; i < archive->zip.members.count; i++) {
        const char *key = key_in(&archive->zip.members.items[i], folder);
        if (key)
            td_map_put(storages, key, &archive->zip.members.items[i]);
    }
}

static bool has_values(const struct td_map *storages)
{
    for (size_t i = 0; i < storages->capacity; i++)
        if (storages->slots[i] && ((const struct td_zip_member *)storages->slots[i]->pointer)->extent.size)
            return true;
    return false;
}

/* A larger pickle is mostly one array, and is checked when that is read. */
static bool verify(struct archive *archive, const struct td_zip_member *member, struct td_bytes *bytes,
                   struct td_error *err)
{
    if (!td_extent_needs_check(member->extent) || bytes->size > TD_MAX_HEADER ||
        td_bytes_verify(bytes, member->extent.crc, err))
        return true;
    td_contents_note(&archive->contents->damage, "%.200s fails its checksum", member->name);
    return !td_error_is_stop(err);
}

static bool add_unused_storages(struct archive *archive, const struct td_checkpoint *checkpoint, const char *folder,
                                struct td_error *err)
{
    for (td_py value = 0; value < checkpoint->pickle.values.count; value++) {
        bool is_id = td_py_at(&checkpoint->pickle, value)->kind == TD_PY_PERSISTENT;
        struct td_zip_member *storage =
            is_id ? td_map_get(&checkpoint->storages, td_storage_id(&checkpoint->pickle, value).key.text) : NULL;
        if (storage)
            storage->is_used = true;
    }
    for (size_t i = 0; i < archive->zip.members.count; i++) {
        struct td_zip_member *storage = &archive->zip.members.items[i];
        if (storage->is_used || !storage->extent.size || !key_in(storage, folder))
            continue;
        storage->is_used = true;
        if (!archive->contents->has_damaged &&
            !td_contents_add_unread(archive->contents, archive->file, td_zip_below_top(storage),
                                    storage->extent.packed_size, TD_UNUSED_STORAGE, err))
            return td_fail_in(err, "%s", archive->file->path);
    }
    return true;
}

static bool list_pickle(struct archive *archive, struct td_zip_member *member, bool is_main, struct td_error *err)
{
    const char *name = td_zip_below_top(member);
    char *folder = td_strndup(name, td_stem_length(name));
    struct td_checkpoint checkpoint = { .file = archive->file,
                                        .pickle_extent = member->extent,
                                        .big_endian = archive->big_endian,
                                        .is_cut = archive->zip.salvaged };
    struct td_bytes *bytes = NULL;
    uint64_t at = 0;
    bool ok = true;
    find_storages(archive, folder, &checkpoint.storages);
    /* The bytecode for phones repeats the constants, and a trace's inputs are saved without their values. */
    bool is_skipped = td_word_in(folder, "bytecode traced_inputs") && !has_values(&checkpoint.storages);
    member->is_used = is_main || is_skipped || (checkpoint.storages.count && !member->fault);
    if (member->is_used && !is_skipped) {
        bytes = td_zip_open(archive->file, member, err);
        ok = bytes && td_pickle_parse(bytes, &at, &checkpoint.pickle, err) && verify(archive, member, bytes, err) &&
             (td_checkpoint_walk(&checkpoint, is_main ? "" : folder, archive->contents, err) ||
              td_fail_in(err, "%s", archive->file->path)) &&
             td_contents_add_unread_bytes(archive->contents, bytes, folder, at, bytes->size, err);
    }
    ok = ok && add_unused_storages(archive, &checkpoint, folder, err);
    td_bytes_unref(bytes);
    td_checkpoint_free(&checkpoint);
    free(folder);
    return ok;
}

static bool list_archive(struct archive *archive, struct td_error *err)
{
    struct td_zip_member *main = NULL, *others[MOST_PICKLES];
    size_t other_count = 0;
    for (size_t i = 0; i < archive->zip.members.count; i++) {
        struct td_zip_member *member = &archive->zip.members.items[i];
        const char *name = td_zip_below_top(member);
        member->is_used = td_starts(name, "code/");
        if (td_equal(name, "byteorder") && member->fault != TD_ZIP_CUT && !read_byte_order(archive, member, err))
            return false;
        if (td_equal(name, "data.pkl") && main)
            return td_fail(err, "%s: the archive holds more than one checkpoint", archive->file->path);
        if (td_equal(name, "data.pkl"))
            main = member;
        else if (td_ends(name, ".pkl") && !strchr(name, '/') && other_count < MOST_PICKLES)
            others[other_count++] = member;
    }
    bool ok = !main || list_pickle(archive, main, true, err);
    for (size_t i = 0; ok && main && i < other_count; i++)
        ok = list_pickle(archive, others[i], false, err);
    return ok && td_zip_list_rest(archive->file, &archive->zip, main, archive->contents, err);
}

bool td_torch_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err)
{
    struct archive archive = { .file = file, .contents = contents };
    bool ok = td_zip_read(file, &archive.zip, contents, err) && list_archive(&archive, err);
    td_zip_free(&archive.zip);
    return ok;
}
