/* An .npz file: a ZIP archive whose members are .npy files. */
#include "core/base/text.h"
#include "core/readers/arrays/formats/npy.h"
#include "core/readers/arrays/formats/zip.h"

static const char SUFFIX[] = ".npy";

bool td_npz_recognise(const struct td_file_head *head)
{
    bool has_no_members = td_starts(head->data, "PK\5\6");
    return has_no_members ? td_ends(head->file->path, ".npz") : td_zip_holds(head, SUFFIX);
}

static bool list_member(struct td_bytes *file, const struct td_zip_member *member, struct td_file_contents *contents,
                        struct td_error *err)
{
    struct td_array array = { 0 };
    if (td_zip_store(member, &array)) {
        struct td_bytes *bytes = td_extent_open(file, member->extent, err);
        bool ok = bytes && td_npy_parse(bytes, &array, err);
        td_bytes_unref(bytes);
        if (!ok && td_error_is_stop(err))
            return false;
        if (!ok)
            td_array_mark_error(&array, file->path, err);
    }
    char *name = td_strndup(member->name, strlen(member->name) - strlen(SUFFIX));
    bool added = td_contents_add(contents, file, name, &array, err) || td_fail_in(err, "%s", file->path);
    free(name);
    return added;
}

bool td_npz_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err)
{
    struct td_zip zip = { 0 };
    bool ok = td_zip_read(file, &zip, contents, err);
    for (size_t i = 0; ok && i < zip.members.count; i++) {
        const struct td_zip_member *member = &zip.members.items[i];
        if (td_ends(member->name, SUFFIX) && !td_starts(td_base_name(member->name), "._"))
            ok = list_member(file, member, contents, err);
    }
    td_zip_free(&zip);
    return ok;
}
