/* An .npz file: a ZIP archive whose members are .npy files. */
#include "core/base/text.h"
#include "core/readers/arrays/formats/npy.h"
#include "core/readers/arrays/formats/zip/zip.h"

static const char SUFFIX[] = ".npy";

/* A TorchScript archive starts with its extra files, which may be arrays. */
bool td_npz_recognise(const struct td_file_head *head)
{
    if (td_starts(head->data, "PK\5\6")) /* it has no members */
        return td_ends(head->file->path, ".npz");
    char *first = td_zip_first_name(head);
    bool found = td_ends(first, SUFFIX) && !strstr(first, "/extra/");
    free(first);
    return found;
}

static bool list_member(struct td_bytes *file, const struct td_zip_member *member, struct td_file_contents *contents,
                        struct td_error *err)
{
    struct td_array array = { 0 };
    char *name = td_strndup(member->name, strlen(member->name) - strlen(SUFFIX));
    bool ok = td_zip_store(member, &array) && td_npy_list_extent(file, member->extent, name, contents, err);
    if (!ok && !member->fault)
        td_array_mark_error(&array, file->path, err);
    ok = ok || td_contents_add(contents, file, name, &array, err) || td_fail_in(err, "%s", file->path);
    free(name);
    return ok;
}

bool td_npz_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err)
{
    struct td_zip zip = { 0 };
    bool ok = td_zip_read(file, &zip, contents, err);
    for (size_t i = 0; ok && i < zip.members.count; i++) {
        struct td_zip_member *member = &zip.members.items[i];
        member->is_used = td_ends(member->name, SUFFIX) && !td_starts(td_base_name(member->name), "._");
        ok = !member->is_used || list_member(file, member, contents, err);
    }
    ok = ok && td_zip_list_rest(file, &zip, false, contents, err);
    td_zip_free(&zip);
    return ok;
}
