/* An .npy file holds one array, or several end to end where a program saved to it again and again. */
#include "core/readers/arrays/formats/npy.h"

#include "core/base/text.h"
#include "core/readers/arrays/formats/npy_header.h"
#include "core/readers/arrays/formats/pickle/plain_pickle.h"

struct npy_file {
    struct td_bytes *file, *bytes;
    struct td_extent extent;
    const char *name;
    struct td_file_contents *contents;
};

bool td_npy_recognise(const struct td_file_head *head)
{
    return td_starts(head->data, TD_NPY_MAGIC);
}

/* Moves `*at` past the array, or to the end if its length is unknown. */
static bool list_array(const struct npy_file *npy, uint64_t *at, struct td_error *err)
{
    struct td_array array = { .storage = npy->extent };
    if (!td_npy_parse(npy->bytes, *at, &array, err))
        return false;
    *at = array.start;
    if (td_npy_holds_objects(&array)) {
        if (td_pickle_list_at(npy->file, npy->extent, npy->bytes, at, npy->name, npy->contents, err))
            return true;
        td_array_mark_error(&array, npy->file->path, err);
    }
    bool ok =
        td_contents_add(npy->contents, npy->file, npy->name, &array, err) || td_fail_in(err, "%s", npy->file->path);
    *at = array.state == TD_ARRAY_READABLE ? array.start + TD_MIN(td_array_span(&array), npy->bytes->size - array.start)
                                           : npy->bytes->size;
    return ok;
}

static bool starts_array(struct td_bytes *bytes, uint64_t at)
{
    char magic[sizeof TD_NPY_MAGIC] = "";
    struct td_error ignored;
    return at < bytes->size && td_bytes_read(bytes, at, magic, sizeof magic - 1, &ignored) &&
           td_equal(magic, TD_NPY_MAGIC);
}

bool td_npy_list_extent(struct td_bytes *file, struct td_extent extent, const char *name,
                        struct td_file_contents *contents, struct td_error *err)
{
    struct npy_file npy = { file, td_extent_open(file, extent, err), extent, name, contents };
    uint64_t at = 0;
    bool ok = npy.bytes && list_array(&npy, &at, err);
    for (uint64_t start = at; ok && starts_array(npy.bytes, at); start = at)
        if (!list_array(&npy, &at, err)) {
            contents->cut |= err->kind == TD_CUT;
            at = start;
            break;
        }
    ok = ok && td_contents_add_unread_bytes(contents, npy.bytes, name, at, npy.bytes->size, err);
    td_bytes_unref(npy.bytes);
    return ok;
}

bool td_npy_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err)
{
    return td_npy_list_extent(file, td_plain_extent(0, file->size), "", contents, err);
}
