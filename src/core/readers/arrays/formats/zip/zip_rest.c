/* What a format's own reading leaves of a ZIP archive: other members, and bytes that are in none. */
#include "core/base/sort.h"
#include "core/base/text.h"
#include "core/readers/arrays/formats/zip/zip.h"

enum { LONGEST_TRAILER = 24 };

static uint64_t number_at(struct td_window *window, uint64_t at, size_t width)
{
    uint64_t number = 0;
    if (at + width <= window->bytes->size)
        td_window_read(window, at, &number, width);
    return number;
}

/* The length of the record at `at` if it holds no data: a trailer, the header of an empty member, or a part of the
 * directory. Else 0. */
static uint64_t record_length(struct td_window *window, uint64_t at, bool *is_last)
{
    td_window_byte(window, at);
    uint64_t magic = number_at(window, at, 4);
    *is_last = magic == td_load_le("PK\5\6", 4);
    if (*is_last)
        return 22 + number_at(window, at + 20, 2);
    if (magic == td_load_le("PK\1\2", 4))
        return 46 + number_at(window, at + 28, 2) + number_at(window, at + 30, 2) + number_at(window, at + 32, 2);
    if (magic == td_load_le("PK\6\6", 4))
        return 12 + number_at(window, at + 4, 2);
    if (magic == td_load_le("PK\6\7", 4))
        return 20;
    if (magic == td_load_le("PK\7\10", 4))
        return number_at(window, at + 16, 2) == td_load_le("PK", 2) ? 16 : LONGEST_TRAILER;
    if (magic != td_load_le(TD_ZIP_LOCAL_MAGIC, 4))
        return 0;
    uint64_t length =
        sizeof(struct td_zip_local_header) + number_at(window, at + 26, 2) + number_at(window, at + 28, 2);
    return number_at(window, at + length, 2) == td_load_le("PK", 2) ? length : 0;
}

/* Accounts for [at, end), which lies between members or after the last. */
static bool check_gap(struct td_window *window, uint64_t at, uint64_t end, struct td_file_contents *contents)
{
    if (end <= at + LONGEST_TRAILER)
        return true;
    bool is_last = false;
    for (uint64_t length; !is_last && at < end && (length = record_length(window, at, &is_last));)
        at += length;
    return !window->failed && td_contents_add_unread_bytes(contents, window->bytes, "", at, end, window->err);
}

static int compare_offsets(const void *left, const void *right)
{
    const struct td_zip_member *a = left, *b = right;
    return TD_ORDER(a->extent.offset, b->extent.offset);
}

static bool check_gaps(struct td_bytes *file, struct td_zip *zip, struct td_file_contents *contents,
                       struct td_error *err)
{
    struct td_window window = { .bytes = file, .err = err };
    uint64_t at = 0;
    bool ok = true;
    TD_SORT_LIST(zip->members, compare_offsets);
    for (size_t i = 0; ok && i < zip->members.count; i++) {
        const struct td_zip_member *member = &zip->members.items[i];
        if (!member->extent.packed_size)
            continue;
        ok = check_gap(&window, at, member->extent.offset - member->header_size, contents);
        at = TD_MAX(at, member->extent.offset + TD_MIN(member->extent.packed_size, file->size));
    }
    ok = ok && check_gap(&window, at, file->size, contents);
    return td_window_close(&window) && ok;
}

bool td_zip_list_member(struct td_bytes *file, struct td_zip_member *member, const char *name,
                        struct td_file_contents *contents, struct td_error *err)
{
    struct td_array holder = { 0 };
    member->is_used = true;
    if (td_zip_store(member, &holder))
        return td_contents_add_nested(contents, file, &holder, name, member->name, err);
    return td_contents_add(contents, file, *name ? name : member->name, &holder, err);
}

bool td_zip_list_rest(struct td_bytes *file, struct td_zip *zip, bool has_top_folder, struct td_file_contents *contents,
                      struct td_error *err)
{
    bool ok = true, all_sound = !zip->salvaged;
    for (size_t i = 0; ok && i < zip->members.count; i++) {
        struct td_zip_member *member = &zip->members.items[i];
        const char *path = has_top_folder ? td_zip_below_top(member) : member->name;
        all_sound = all_sound && !member->fault;
        if (member->is_used || !member->extent.size || member->fault == TD_ZIP_CUT ||
            td_starts(td_base_name(path), "._"))
            continue;
        char *name = td_strndup(path, td_stem_length(path));
        ok = td_zip_list_member(file, member, name, contents, err) || td_fail_in(err, "%s", file->path);
        free(name);
    }
    return ok && (!all_sound || check_gaps(file, zip, contents, err));
}
