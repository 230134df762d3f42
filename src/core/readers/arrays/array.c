/* Checking an array's description against the file that holds it. */
#include "core/readers/arrays/array.h"

#include "core/base/text.h"

#include <inttypes.h>
#include <stdio.h>

/* A few stored bytes can claim any number of elements by repeating them, and a pass over those would never end. */
enum { FREELY_REPEATED_ELEMENTS = 1 << 28, MOST_REPETITIONS = 1024 };
enum { MOST_COMPRESSION = 1 << 16 }; /* elements a byte; more than zstd makes of zeros */

bool td_array_mark(struct td_array *array, enum td_array_state state, const char *format, ...)
{
    if (array->state != TD_ARRAY_READABLE && array->state >= state)
        return false;
    va_list args;
    va_start(args, format);
    vsnprintf(array->remark, sizeof array->remark, format, args);
    va_end(args);
    array->state = state;
    return false;
}

void td_array_mark_error(struct td_array *array, const char *path, const struct td_error *err)
{
    const char *cause = err->message;
    if (td_starts(cause, path) && td_starts(cause + strlen(path), ": "))
        cause += strlen(path) + strlen(": ");
    td_array_mark(array, err->kind == TD_CUT ? TD_ARRAY_CUT : TD_ARRAY_BROKEN, "%s", cause);
}

bool td_array_add_axis(struct td_array *array, uint64_t length)
{
    if (array->shape.rank == TD_MAX_RANK)
        return td_array_mark(array, TD_ARRAY_BROKEN, "its rank is past the limit of %d", TD_MAX_RANK);
    array->shape.dims[array->shape.rank++] = length;
    return true;
}

void td_array_limit_expansion(struct td_array *array)
{
    uint64_t count;
    if (td_shape_count(&array->shape, &count) && count > UINT32_MAX && count / MOST_COMPRESSION > array->stored_bytes)
        td_array_mark(array, TD_ARRAY_REFUSED, "it has %" PRIu64 " elements, but only %" PRIu64 " stored bytes", count,
                      array->stored_bytes);
}

/* The elements from the first to the last, gaps included. It cannot overflow: the limits are far below 2^64. */
static unsigned __int128 elements_spanned(const struct td_array *array, uint64_t count)
{
    if (!count || !array->has_strides)
        return count;
    unsigned __int128 span = 1;
    for (size_t axis = 0; axis < array->shape.rank; axis++)
        span += (unsigned __int128)(array->shape.dims[axis] - 1) * array->strides[axis];
    return TD_MIN(span, UINT64_MAX);
}

static uint64_t bytes_for(const struct td_array *array, unsigned __int128 elements)
{
    const struct td_dtype *dtype = array->dtype;
    unsigned __int128 bytes = array->bit_packed ? TD_CEIL_DIV(elements * dtype->bits, 8)
                                                : elements * (dtype->size ? dtype->size : array->string_width);
    return TD_MIN(bytes, UINT64_MAX);
}

uint64_t td_array_span(const struct td_array *array)
{
    uint64_t count;
    return array->dtype && td_shape_count(&array->shape, &count) ? bytes_for(array, elements_spanned(array, count)) : 0;
}

static uint64_t check_elements(struct td_array *array, uint64_t count, const struct td_bytes *file)
{
    struct td_error err;
    const struct td_extent *storage = &array->storage;
    uint64_t span = td_array_span(array), whole = bytes_for(array, count);
    uint64_t size = array->payload.length ? array->payload.length : storage->size;
    bool is_whole_file = !array->payload.length && !storage->offset && storage->size == file->size;
    if (count && is_whole_file && !td_bytes_holds(file, array->start, span, &err))
        td_array_mark_error(array, file->path, &err);
    else if (count && (array->start > size || span > size - array->start))
        td_array_mark(array, TD_ARRAY_BROKEN, "its elements reach outside the %" PRIu64 " bytes stored for it", size);
    else if (count > FREELY_REPEATED_ELEMENTS && (!span || whole / span > MOST_REPETITIONS))
        td_array_mark(array, TD_ARRAY_REFUSED, "it repeats %" PRIu64 " stored bytes to make %" PRIu64 " elements", span,
                      count);
    return storage->deflated ? TD_MIN(whole, storage->packed_size) : TD_MIN(span, whole);
}

uint64_t td_array_check(struct td_array *array, const struct td_bytes *file)
{
    struct td_error err;
    uint64_t count = 0;
    if (array->has_shape && !td_shape_count(&array->shape, &count))
        td_array_mark(array, TD_ARRAY_BROKEN, "the size of its shape overflows");
    if (array->state < TD_ARRAY_BROKEN &&
        !td_bytes_holds(file, array->storage.offset, array->storage.packed_size, &err))
        td_array_mark_error(array, file->path, &err);
    if (array->open)
        return array->stored_bytes ? array->stored_bytes : TD_MIN(array->storage.packed_size, file->size);
    uint64_t bytes = array->state == TD_ARRAY_READABLE ? check_elements(array, count, file) : 0;
    return array->state == TD_ARRAY_READABLE ? bytes : TD_MIN(array->storage.packed_size, file->size);
}
