/* What one file holds, as far as its index tells. No values are read for it. */
#pragma once

#include "core/base/map.h"
#include "core/readers/arrays/array.h"

struct td_listed {
    char *name;                    /* empty for an array that the file does not name */
    const struct td_entry *layout; /* its key is the packed array */
    uint64_t offset, bytes;
    bool damaged;
};

/* A zeroed one is empty. */
struct td_listing {
    bool growing; /* set by the caller: the file may still be written to, so salvaging it is wasted work */
    bool cut;
    uint64_t file_size, memory;
    TD_LIST(struct td_listed) arrays;
    struct td_map layouts;
    struct td_map shards;   /* only in an index: the number of tensors in each file that it names */
    td_strings facts;       /* keys and values in turn */
    char *damage, *warning; /* the first of each that belongs to no one array, without the file's name */
};

/* Checks the array against `file` and adds it, damaged or not. Fails, without naming the file, on a cancel and once
 * the listing is too large: a small file can describe a great many arrays. */
bool td_listing_add(struct td_listing *listing, const struct td_bytes *file, const char *name, struct td_array *array,
                    struct td_error *err);
/* Long values are shortened, and facts past a thousand dropped. */
void td_listing_add_fact(struct td_listing *listing, const char *key, const char *value, size_t length);
/* Sets the listing's `damage` or `warning` unless it is set. */
TD_PRINTF(2) void td_listing_note(char **problem, const char *format, ...);
void td_listing_free(struct td_listing *listing);

/* The first bytes of a file, which tell its format. They are followed by zeros. */
struct td_file_head {
    struct td_bytes *file;
    size_t length;
    char data[4096];
};

/* The little-endian number in `width` bytes, at most 8. */
static inline uint64_t td_little_endian(const void *bytes, size_t width)
{
    uint64_t number = 0;
    memcpy(&number, bytes, width);
    return number;
}
