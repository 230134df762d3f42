#include "core/readers/arrays/formats/archives.h"

#include "core/base/text.h"
#include "core/readers/arrays/formats/zip/zip.h"

enum { MOST_MEMBERS = 1000, MOST_INFLATED = 16 << 20 };
enum { TAR_BLOCK = 512, TAR_NAME_LENGTH = 100, TAR_SIZE_AT = 124, TAR_TYPE_AT = 156, TAR_MAGIC_AT = 257 };

bool td_is_named_like_tar(const char *path)
{
    char *stem = td_strndup(path, td_stem_length(path));
    const char *extension = path + strlen(stem);
    bool found = td_word_in(extension, ".tar .tgz .tbz .tbz2 .txz .tzst") ||
                 (td_ends(stem, ".tar") && td_word_in(extension, TD_COMPRESSED_EXTENSIONS));
    free(stem);
    return found;
}

/* Takes over `member`, which is NULL if it could not be opened. */
static bool passes(const struct td_bytes *file, struct td_bytes *member, const char *name, td_member_test *test)
{
    if (!member)
        return true;
    free(member->path);
    member->path = td_sprintf("%s/%s", file->path, name); /* no file on disk has this path */
    bool passed = !td_starts(td_base_name(name), "._") && test(member);
    td_bytes_unref(member);
    return passed;
}

/* NULL unless its start can be read. */
static struct td_bytes *open_zip_member(struct td_bytes *file, const struct td_zip_member *member)
{
    struct td_error ignored;
    struct td_bytes *bytes = td_zip_open(file, member, &ignored);
    if (!bytes || td_bytes_read(bytes, 0, &(char){ 0 }, 1, &ignored))
        return bytes;
    td_bytes_unref(bytes);
    return NULL;
}

bool td_zip_may_hold(const struct td_file_head *head, td_member_test *test)
{
    if (!td_starts(head->data, TD_ZIP_LOCAL_MAGIC))
        return false;
    struct td_zip zip = { 0 };
    struct td_error ignored;
    bool found = !td_zip_read_first(head->file, MOST_MEMBERS, &zip, &ignored) || zip.salvaged;
    for (size_t i = 0; !found && i < zip.members.count; i++) {
        const struct td_zip_member *member = &zip.members.items[i];
        if (member->extent.size)
            found = passes(head->file, open_zip_member(head->file, member), member->name, test);
    }
    td_zip_free(&zip);
    return found;
}

static bool starts_as_tar(struct td_bytes *file)
{
    char magic[sizeof "ustar"] = "";
    return td_bytes_read(file, TAR_MAGIC_AT, magic, sizeof magic - 1, &(struct td_error){ 0 }) &&
           td_equal(magic, "ustar");
}

/* A block of zeros ends the archive. A long name is cut in the header, but the member's content still tells. */
static bool tar_may_hold(struct td_bytes *file, td_member_test *test)
{
    struct td_error ignored;
    char header[TAR_BLOCK + 1] = "";
    for (uint64_t at = 0, members = 0; members < MOST_MEMBERS; members++) {
        if (!td_bytes_read(file, at, header, TAR_BLOCK, &ignored))
            return true;
        if (!td_starts(header + TAR_MAGIC_AT, "ustar"))
            return memcmp(header, header + 1, TAR_BLOCK) != 0;
        if (header[TAR_SIZE_AT] & 0x80) /* GNU's binary size, of 8 GiB or more */
            return true;
        uint64_t size = strtoull(header + TAR_SIZE_AT, NULL, 8);
        bool is_file = !header[TAR_TYPE_AT] || strchr("07S", header[TAR_TYPE_AT]);
        header[TAR_NAME_LENGTH] = '\0';
        at += TAR_BLOCK;
        if (is_file && passes(file, td_extent_open(file, td_plain_extent(at, size), &ignored), header, test))
            return true;
        at += TD_CEIL_DIV(size, TAR_BLOCK) * TAR_BLOCK;
    }
    return false;
}

/* The start of what a gzip file holds, or NULL if it is none. */
static struct td_bytes *open_gzip(const struct td_file_head *head)
{
    enum { FLAGS_AT = 3, FIXED_PART = 10, HAS_CRC = 2, HAS_EXTRA = 4, HAS_NAME = 8, HAS_COMMENT = 16 };
    struct {
        uint32_t crc, size;
    } trailer;
    uint64_t at = FIXED_PART, end = head->file->size - sizeof trailer;
    uint8_t flags = head->data[FLAGS_AT];
    if (!td_starts(head->data, "\x1f\x8b") || head->length < FIXED_PART + sizeof trailer)
        return NULL;
    at += flags & HAS_EXTRA ? 2 + td_load_le(head->data + at, 2) : 0;
    for (int text = HAS_NAME; text <= HAS_COMMENT && at < head->length; text *= 2)
        at += flags & text ? strlen(head->data + at) + 1 : 0;
    at += flags & HAS_CRC ? 2 : 0;
    if (at >= end || !td_bytes_read(head->file, end, &trailer, sizeof trailer, &(struct td_error){ 0 }))
        return NULL;
    return td_bytes_inflate(head->file, at, end - at, TD_MIN(trailer.size, MOST_INFLATED), trailer.crc);
}

bool td_tar_may_hold(const struct td_file_head *head, td_member_test *test)
{
    struct td_bytes *inflated = open_gzip(head), *plain = inflated ? inflated : head->file;
    bool found = (td_is_named_like_tar(head->file->path) || starts_as_tar(plain)) && tar_may_hold(plain, test);
    td_bytes_unref(inflated);
    return found;
}

bool td_gzip_holds(const struct td_file_head *head, td_member_test *test)
{
    struct td_bytes *inflated = open_gzip(head);
    return inflated && passes(head->file, inflated, "bytes", test);
}
