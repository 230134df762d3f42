/* Finding the pickle and the storages in the archive that torch.save writes. */
#include "core/readers/arrays/formats/torch.h"

#include "core/base/text.h"

static const char PICKLE_NAME[] = "/data.pkl", STORAGE_FOLDER[] = "/data/";

bool td_torch_recognise(const struct td_file_head *head)
{
    return td_zip_holds(head, PICKLE_NAME);
}

/* Every member lies in one folder, of any name. */
static const char *below_top(const struct td_zip_member *member)
{
    return td_or(strchr(member->name, '/'), "");
}

static struct td_bytes *open_member(struct td_bytes *file, const struct td_zip_member *member, struct td_error *err)
{
    struct td_array probe = { 0 };
    if (td_zip_store(member, &probe))
        return td_extent_open(file, member->extent, err);
    return td_fail_null(err, "%s: %.200s: %s", file->path, member->name, probe.remark);
}

static bool read_byte_order(struct td_checkpoint *checkpoint, const struct td_zip_member *member, struct td_error *err)
{
    char order[sizeof "little"] = "";
    struct td_bytes *bytes = open_member(checkpoint->file, member, err);
    bool ok = bytes && td_bytes_read(bytes, 0, order, TD_MIN(bytes->size, sizeof order - 1), err);
    td_bytes_unref(bytes);
    checkpoint->big_endian = td_equal(order, "big");
    return ok && (checkpoint->big_endian || td_equal(order, "little") ||
                  td_fail(err, "%s: its byte order is neither little nor big", checkpoint->file->path));
}

static bool read_pickle(struct td_checkpoint *checkpoint, const struct td_zip_member *member, struct td_error *err)
{
    struct td_bytes *bytes = open_member(checkpoint->file, member, err);
    bool ok = bytes && td_pickle_parse(bytes, &checkpoint->pickle, err);
    td_bytes_unref(bytes);
    checkpoint->pickle_extent = member->extent;
    return ok;
}

static bool read_members(struct td_checkpoint *checkpoint, const struct td_zip *zip, struct td_error *err)
{
    const struct td_zip_member *pickle = NULL;
    for (size_t i = 0; i < zip->members.count; i++) {
        struct td_zip_member *member = &zip->members.items[i];
        const char *name = below_top(member);
        if (td_starts(name, STORAGE_FOLDER))
            td_map_put(&checkpoint->storages, name + strlen(STORAGE_FOLDER), member);
        if (td_equal(name, "/byteorder") && member->fault != TD_ZIP_CUT && !read_byte_order(checkpoint, member, err))
            return false;
        if (td_equal(name, PICKLE_NAME) && pickle)
            return td_fail(err, "%s: the archive holds more than one checkpoint", checkpoint->file->path);
        if (td_equal(name, PICKLE_NAME))
            pickle = member;
    }
    return pickle ? read_pickle(checkpoint, pickle, err)
                  : td_fail(err, "%s: the archive has no data.pkl in its top folder", checkpoint->file->path);
}

bool td_torch_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err)
{
    struct td_zip zip = { 0 };
    bool ok = td_zip_read(file, &zip, contents, err);
    struct td_checkpoint checkpoint = { .file = file, .salvaged = zip.salvaged };
    ok = ok && read_members(&checkpoint, &zip, err) &&
         (td_checkpoint_walk(&checkpoint, contents, err) || td_fail_in(err, "%s", file->path));
    td_pickle_free(&checkpoint.pickle);
    td_map_free(&checkpoint.storages, NULL);
    td_zip_free(&zip);
    return ok;
}
