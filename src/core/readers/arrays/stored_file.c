/* Opening a listed file again, or a range of it. */
#include "core/readers/arrays/stored_file.h"

#include "core/base/text.h"

#include <inttypes.h>

struct td_bytes *td_stored_file_open(const struct td_stored_file *file, struct td_error *err)
{
    struct td_bytes *bytes = td_bytes_open(file->path, err);
    if (!bytes || bytes->stamp == file->stamp)
        return bytes;
    td_bytes_unref(bytes);
    td_error_set(err, TD_CUT, "%s: the file has changed since it was listed", file->path);
    return NULL;
}

struct td_bytes *td_part_open(const td_parts *parts, uint64_t part, struct td_error *err)
{
    if (!part || part > parts->count)
        return td_fail_null(err, "there is no part %" PRIu64, part);
    return td_stored_file_open(&parts->items[part - 1], err);
}

void td_parts_free(td_parts *parts)
{
    for (size_t i = 0; i < parts->count; i++)
        free(parts->items[i].path);
    free(parts->items);
}

char *td_path_beside(const char *path, const char *name)
{
    while (td_starts(name, "./"))
        name += strlen("./");
    if (!*name || *name == '/' || td_starts(name, "../") || strstr(name, "/../"))
        return NULL;
    return td_sprintf("%.*s%s", (int)(td_base_name(path) - path), path, name);
}

bool td_has_extension(const char *path, const char *extensions)
{
    return td_word_in(strrchr(td_base_name(path), '.'), extensions);
}

size_t td_stem_length(const char *path)
{
    const char *base = td_base_name(path), *dot = strrchr(base, '.');
    return dot && dot > base ? (size_t)(dot - path) : strlen(path);
}

struct file_range {
    struct td_bytes base;
    struct td_bytes *file;
    uint64_t offset;
};

static bool read_range(struct td_bytes *bytes, uint64_t offset, void *out, size_t length, struct td_error *err)
{
    const struct file_range *self = (struct file_range *)bytes;
    return td_bytes_read(self->file, self->offset + offset, out, length, err);
}

static void destroy_range(struct td_bytes *bytes)
{
    td_bytes_unref(((struct file_range *)bytes)->file);
}

struct td_bytes *td_extent_open(struct td_bytes *file, struct td_extent extent, struct td_error *err)
{
    if (!td_bytes_holds(file, extent.offset, extent.packed_size, err))
        return NULL;
    if (extent.deflated)
        return td_bytes_inflate(file, extent.offset, extent.packed_size, extent.size, extent.crc);
    struct file_range *self = TD_NEW(struct file_range, .file = td_bytes_ref(file), .offset = extent.offset);
    self->base =
        (struct td_bytes){ .size = extent.packed_size, .path = td_strdup(file->path), .sequential = file->sequential };
    self->base.read = read_range;
    self->base.destroy = destroy_range;
    return &self->base;
}
