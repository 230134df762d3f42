/* A file may hold several pickles end to end, as a loop of pickle.dump leaves it. */
#include "core/readers/arrays/formats/pickle/plain_pickle.h"

#include "core/base/text.h"
#include "core/readers/arrays/formats/pickle/legacy_layout.h"

enum { PROTO = 0x80, FRAME = 0x95, FIRST_FRAMED_PROTOCOL = 4 };

static bool starts_pickle(const char *data)
{
    return (uint8_t)data[0] == PROTO && data[1] >= 2 && data[1] <= 5;
}

/* Two bytes of magic are few, so the opcode after them counts too, and the one at the end or the file's name. */
bool td_pickle_recognise(const struct td_file_head *head)
{
    struct td_error ignored;
    char last = 0;
    if (!starts_pickle(head->data))
        return false;
    if (td_has_extension(head->file->path, ".pkl .pickle .pt .pth"))
        return true;
    td_bytes_read(head->file, head->file->size - 1, &last, 1, &ignored);
    bool framed = head->data[1] >= FIRST_FRAMED_PROTOCOL && (uint8_t)head->data[2] == FRAME;
    return framed ? !td_load_le(head->data + 7, 4) : last == '.' && head->data[2] && strchr("}](cX", head->data[2]);
}

bool td_pickle_may_be_cut(const struct td_file_head *head)
{
    return starts_pickle(head->data) ? head->length == 2 || (head->data[2] && strchr("}](cX\x8a\x95", head->data[2]))
                                     : head->length == 1 && (uint8_t)head->data[0] == PROTO;
}

bool td_pickle_list_at(struct td_bytes *file, struct td_extent extent, struct td_bytes *bytes, uint64_t *at,
                       const char *prefix, struct td_file_contents *contents, struct td_error *err)
{
    struct td_checkpoint checkpoint = { .file = file, .pickle_extent = extent };
    bool ok = td_pickle_parse(bytes, at, &checkpoint.pickle, err) &&
              (td_checkpoint_walk(&checkpoint, prefix, contents, err) || td_fail_in(err, "%s", file->path));
    td_checkpoint_free(&checkpoint);
    return ok;
}

bool td_pickle_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err)
{
    struct td_extent whole = td_plain_extent(0, file->size);
    uint64_t at = 0;
    char next[2];
    if (!td_pickle_list_at(file, whole, file, &at, "", contents, err))
        return false;
    for (uint64_t start = at; td_bytes_read(file, at, next, sizeof next, err) && starts_pickle(next); start = at)
        if (!td_pickle_list_at(file, whole, file, &at, "", contents, err)) {
            contents->cut |= err->kind == TD_CUT;
            at = start;
            break;
        }
    return td_contents_add_unread_bytes(contents, file, "", at, file->size, err);
}

bool td_legacy_torch_recognise(const struct td_file_head *head)
{
    static const char PICKLED_MAGIC[] = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
    enum { AT = 2, AT_IN_FRAME = 11 };
    return starts_pickle(head->data) &&
           td_starts(head->data + ((uint8_t)head->data[AT] == FRAME ? AT_IN_FRAME : AT), PICKLED_MAGIC);
}

bool td_legacy_torch_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err)
{
    struct td_checkpoint checkpoint = { .file = file };
    struct td_zip storages = { 0 };
    uint64_t end;
    bool ok = td_legacy_read(&checkpoint, &storages, &end, err) &&
              (td_checkpoint_walk(&checkpoint, "", contents, err) || td_fail_in(err, "%s", file->path)) &&
              td_contents_add_unread_bytes(contents, file, "", end, file->size, err);
    td_checkpoint_free(&checkpoint);
    td_zip_free(&storages);
    return ok;
}
