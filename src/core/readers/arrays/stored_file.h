/* Files as they were when they were listed, and ranges of bytes in them. */
#pragma once

#include "core/io/bytes.h"

struct td_stored_file {
    char *path;
    uint64_t size, stamp;
};

/* The further files that hold a listed file's values. They are numbered from 1; part 0 is that file itself. */
typedef TD_LIST(struct td_stored_file) td_parts;

/* Fails if the file has changed since. */
struct td_bytes *td_stored_file_open(const struct td_stored_file *file, struct td_error *err);
struct td_bytes *td_part_open(const td_parts *parts, uint64_t part, struct td_error *err);
void td_parts_free(td_parts *parts);

/* The path of a file that the one at `path` calls `name`, which the caller frees. NULL if the name leads out of that
 * file's folder. Symbolic links may, since download caches are made of them. */
char *td_path_beside(const char *path, const char *name);

/* `extensions` have their dots, and blanks between them. */
bool td_has_extension(const char *path, const char *extensions);
/* The length of a path without its extension. */
size_t td_stem_length(const char *path);

/* A range of a file. `size` differs from `packed_size` only if it is deflated. */
struct td_extent {
    uint64_t offset, packed_size, size;
    uint32_t crc, deflated;
};

static inline struct td_extent td_plain_extent(uint64_t offset, uint64_t size)
{
    return (struct td_extent){ .offset = offset, .packed_size = size, .size = size };
}

/* Inflating checks itself. A checksum of 0 is what PyTorch writes when it is told to compute none. */
static inline bool td_extent_needs_check(struct td_extent extent)
{
    return extent.crc && !extent.deflated;
}

/* A string of bytes inside an extent, as in a pickle. With a length of 0 it is the whole extent. */
struct td_payload {
    uint64_t offset, length;
    uint64_t is_text; /* each byte is stored as a character in UTF-8; wide, so that the struct has no padding */
};

/* The extent's own bytes, read in place or inflated on demand. */
struct td_bytes *td_extent_open(struct td_bytes *file, struct td_extent extent, struct td_error *err);
