/* A writer that was killed leaves an archive without its directory. Each member has a header of its own, though. */
#include "core/base/job.h"
#include "core/readers/arrays/formats/zip/zip.h"

static const char TRAILER_MAGIC[] = "PK\7\10";
enum { MAGIC_SIZE = 4, ENCRYPTED = 1, SIZES_IN_TRAILER = 8, ZIP64_FIELD = 1, SEARCH_CHUNK = 1 << 16 };

/* A trailer is its magic, the checksum, and both sizes in 4 bytes each or in 8. */
enum { TRAILER_CRC_AT = 4, TRAILER_SIZES_AT = 8, SHORT_TRAILER = 16, LONG_TRAILER = 24 };

/* Whether a member or the directory starts at `at`, or the file ends too soon to tell. */
static bool is_boundary(struct td_bytes *file, uint64_t at)
{
    char magic[MAGIC_SIZE];
    struct td_error ignored;
    return !td_bytes_read(file, at, magic, sizeof magic, &ignored) ||
           memcmp(magic, TD_ZIP_LOCAL_MAGIC, sizeof magic) == 0 || memcmp(magic, "PK\1\2", sizeof magic) == 0;
}

/* The magic may occur in the data too, but hardly followed by its own distance from the start. */
static bool read_trailer(struct td_bytes *file, uint64_t at, struct td_extent *extent, uint64_t *end)
{
    char trailer[LONG_TRAILER] = "";
    struct td_error ignored;
    uint64_t distance = at - extent->offset;
    if (!td_bytes_read(file, at, trailer, TD_MIN(sizeof trailer, file->size - at), &ignored) ||
        file->size - at < SHORT_TRAILER || td_load_le(trailer + TRAILER_SIZES_AT, 4) != (uint32_t)distance)
        return false;
    size_t width = is_boundary(file, at + SHORT_TRAILER) ? 4 : 8;
    extent->crc = td_load_le(trailer + TRAILER_CRC_AT, 4);
    extent->packed_size = distance;
    extent->size = td_load_le(trailer + TRAILER_SIZES_AT + width, width);
    *end = at + TRAILER_SIZES_AT + 2 * width;
    return true;
}

/* Leaves `*end` at 0 if there is none. */
static bool find_trailer(struct td_bytes *file, struct td_extent *extent, uint64_t *end, struct td_error *err)
{
    char chunk[SEARCH_CHUNK];
    for (uint64_t at = extent->offset; at < file->size; at += sizeof chunk - (MAGIC_SIZE - 1)) {
        size_t length = TD_MIN(sizeof chunk, file->size - at);
        if (!td_job_poll(err) || !td_bytes_read(file, at, chunk, length, err))
            return false;
        for (char *hit = chunk; (hit = memmem(hit, chunk + length - hit, TRAILER_MAGIC, MAGIC_SIZE)); hit++)
            if (read_trailer(file, at + (hit - chunk), extent, end))
                return true;
    }
    return true;
}

static void read_zip64_sizes(const char *extra, size_t length, struct td_extent *extent)
{
    enum { FIELD_HEADER = 4, SIZE = 8 };
    for (size_t at = 0; at + FIELD_HEADER + 2 * SIZE <= length; at += FIELD_HEADER + td_load_le(extra + at + 2, 2))
        if (td_load_le(extra + at, 2) == ZIP64_FIELD) {
            extent->size = td_load_le(extra + at + FIELD_HEADER, SIZE);
            extent->packed_size = td_load_le(extra + at + FIELD_HEADER + SIZE, SIZE);
        }
}

/* Adds the member at `*at` and moves past it, or sets `*at` to 0 where the trail ends. */
static bool salvage_member(struct td_bytes *file, uint64_t *at, struct td_zip *zip, struct td_error *err)
{
    struct td_zip_local_header header;
    uint64_t start = *at;
    *at = 0;
    if (!td_bytes_read(file, start, &header, sizeof header, err))
        return err->kind == TD_CUT;
    if (memcmp(header.magic, TD_ZIP_LOCAL_MAGIC, MAGIC_SIZE) != 0)
        return true;
    size_t length = header.name_length + header.extra_length;
    char *text = td_bytes_load(file, start + sizeof header, length, err);
    if (!text)
        return err->kind == TD_CUT;
    struct td_extent extent = { start + sizeof header + length, header.packed_size, header.size, header.crc };
    if (header.size == UINT32_MAX)
        read_zip64_sizes(text + header.name_length, header.extra_length, &extent);
    bool ok = true;
    if (header.flags & SIZES_IN_TRAILER)
        ok = find_trailer(file, &extent, at, err);
    else if (extent.packed_size ? extent.packed_size <= file->size - extent.offset : is_boundary(file, extent.offset))
        *at = extent.offset + extent.packed_size; /* Python leaves the size at 0 until the member is complete */
    td_zip_add(zip, td_strndup(text, header.name_length), extent, header.method, header.flags & ENCRYPTED);
    if (!*at)
        TD_LAST(zip->members).fault = TD_ZIP_CUT;
    free(text);
    return ok && td_job_poll(err);
}

bool td_zip_salvage(struct td_bytes *file, struct td_zip *zip, struct td_error *err)
{
    uint64_t at = 0;
    do {
        if (!salvage_member(file, &at, zip, err))
            return false;
    } while (at);
    return true;
}
