#include "core/readers/arrays/unfinished_files.h"

#include "core/base/text.h"
#include "core/readers/arrays/formats/archives.h"
#include "core/readers/arrays/formats/flax.h"
#include "core/readers/arrays/formats/pickle/plain_pickle.h"
#include "core/readers/arrays/formats/zip/zip.h"

static bool is_named_like_checkpoint(const char *path)
{
    const char *name = td_base_name(path), *flax_prefix = "checkpoint_";
    uint64_t step;
    return td_has_extension(path, ".ckpt .msgpack") ||
           (td_starts(name, flax_prefix) &&
            td_parse_unsigned(name + strlen(flax_prefix), strlen(name) - strlen(flax_prefix), &step));
}

static bool is_blank(const struct td_file_head *head)
{
    return memcmp(head->data, head->data + 1, head->length) == 0; /* a NUL follows */
}

static bool ends_in_zip_magic(const struct td_file_head *head)
{
    return head->length < strlen(TD_ZIP_LOCAL_MAGIC) && memcmp(head->data, TD_ZIP_LOCAL_MAGIC, head->length) == 0;
}

bool td_is_unfinished(const struct td_file_head *head)
{
    const char *path = head->file->path;
    if (is_named_like_checkpoint(path))
        return is_blank(head) || ends_in_zip_magic(head) || td_pickle_may_be_cut(head) || td_flax_may_be_cut(head);
    if (td_has_extension(path, ".bin")) /* raw values may well be zeros */
        return ends_in_zip_magic(head) || td_pickle_may_be_cut(head);
    if (td_has_extension(path, ".zip"))
        return is_blank(head) || ends_in_zip_magic(head);
    return td_is_named_like_tar(path) && !head->length;
}
