/* One array as a file's index describes it, and the tensor that follows from that. */
#pragma once

#include "core/dump/datum.h"
#include "core/readers/arrays/stored_file.h"

enum td_array_state {
    TD_ARRAY_READABLE,
    TD_ARRAY_NO_VALUES, /* none were stored, as for a meta tensor */
    TD_ARRAY_REFUSED,   /* it is sound, but of a kind that is not read */
    TD_ARRAY_BROKEN,
    TD_ARRAY_CUT,
};

struct td_array;

/* Makes the tensor of an array whose elements do not simply lie end to end: decoded blocks, chunks, or pieces in
 * several files. `file` holds the array's storage; take a reference to keep it. `array` lasts only for the call, but
 * its recipe and `parts` last as long as the dump. */
typedef struct td_tensor *td_array_opener(const struct td_array *array, struct td_bytes *file, const td_parts *parts,
                                          struct td_error *err);

struct td_array {
    const struct td_dtype *dtype; /* NULL if unknown */
    struct td_extent storage;
    const char *stored_as; /* a literal such as "Q4_K", where `dtype` is only what the values decode to */
    td_array_opener *open; /* NULL for elements that lie end to end in the storage */
    uint64_t stored_bytes; /* with `open`: its size on disk, if that is not the storage's */
    uint32_t recipe_size;
    uint32_t part;             /* the file that holds the storage */
    struct td_payload payload; /* where in the storage its bytes lie */
    uint64_t start;            /* the byte of that at which the first element lies */
    uint64_t string_width;     /* in bytes */
    uint8_t state;
    bool has_shape, has_strides, column_major, big_endian, bit_packed, conjugated, negated;
    bool has_crc32c;      /* its storage's checksum is that, and not ZIP's CRC-32 */
    bool holds_no_floats; /* known even though its dtype is not, so that nothing is missed if it is refused */
    struct td_shape shape;
    uint64_t strides[TD_MAX_RANK]; /* in elements */
    const void *recipe;            /* whatever `open` needs; it is copied, and aligned to 8 bytes when that is called */
    char remark[256];              /* why it is not readable, or else a note on its values */
};

/* Gives the array a state and a remark, unless it is in a worse state already. Returns false. */
TD_PRINTF(3) bool td_array_mark(struct td_array *array, enum td_array_state state, const char *format, ...);
/* Marks it broken or cut by an error that names the file at `path`. */
void td_array_mark_error(struct td_array *array, const char *path, const struct td_error *err);
/* False, and the array is broken, past the limit on rank. */
bool td_array_add_axis(struct td_array *array, uint64_t length);
/* Refuses an array with an opener if nearly all of it is a fill value, over which a pass would never end. */
void td_array_limit_expansion(struct td_array *array);
/* Marks the array unless every element lies in its storage, and that in `file`. Returns the bytes that it takes. */
uint64_t td_array_check(struct td_array *array, const struct td_bytes *file);

/* The bytes from its first element to its last. 0 if its dtype is unknown. */
uint64_t td_array_span(const struct td_array *array);

/* `recipe` must last until the array is listed. */
static inline void td_array_set_opener(struct td_array *array, td_array_opener *open, const struct td_buffer *recipe)
{
    array->open = open;
    array->recipe = recipe->data;
    array->recipe_size = TD_MIN(recipe->length, UINT32_MAX);
}

/* An array in few bytes. Arrays that differ only in their storage's offset and checksum share a layout. */
struct td_packed_array {
    const char *layout;
    uint64_t offset;
    uint32_t crc;
};

/* Replaces the text of `out` by the array's layout. */
void td_array_pack(const struct td_array *array, struct td_buffer *out);
/* The array's recipe points into the layout. */
void td_array_unpack(struct td_packed_array packed, struct td_array *array);
uint32_t td_array_part(const char *layout);
const char *td_array_stored_as(const char *layout);
/* For the recipe of an array that is made of others: appends one, and takes one back and returns the next. */
void td_array_save(const struct td_array *array, struct td_buffer *recipe);
const void *td_array_restore(const void *saved, struct td_array *array);

/* The bytes of its payload, or of its storage. `file` is the one that holds that. */
struct td_bytes *td_array_bytes(const struct td_array *array, struct td_bytes *file, struct td_error *err);
/* The tensor of an array that was checked and found readable. `file` is the one that was listed. */
struct td_tensor *td_array_open(const struct td_array *array, struct td_bytes *file, const td_parts *parts,
                                struct td_error *err);
/* Fills `record`, which borrows from the layout. The array must have been checked. `name` is for messages. */
bool td_array_load(struct td_packed_array packed, struct td_bytes *file, const td_parts *parts, const char *name,
                   struct td_record *record, struct td_error *err);
