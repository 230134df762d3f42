#include "core/readers/arrays/array.h"

#include "core/base/text.h"
#include "core/dump/reader.h"

#include <inttypes.h>
#include <stdio.h>

/* A few stored bytes can claim any number of elements by repeating them, and a pass over those would never end. */
enum { FREELY_REPEATED_ELEMENTS = 1 << 28, MOST_REPETITIONS = 1024 };
enum { FIXED_PART = offsetof(struct td_array, shape.dims) };

struct stretch {
    struct td_bytes base;
    struct td_bytes *file;
    uint64_t offset;
};

static bool read_stretch(struct td_bytes *bytes, uint64_t offset, void *out, size_t length, struct td_error *err)
{
    const struct stretch *self = (struct stretch *)bytes;
    return td_bytes_read(self->file, self->offset + offset, out, length, err);
}

static void destroy_stretch(struct td_bytes *bytes)
{
    td_bytes_unref(((struct stretch *)bytes)->file);
}

struct td_bytes *td_extent_open(struct td_bytes *file, struct td_extent extent, struct td_error *err)
{
    if (!td_bytes_holds(file, extent.offset, extent.packed_size, err))
        return NULL;
    if (extent.deflated)
        return td_bytes_inflate(file, extent.offset, extent.packed_size, extent.size, extent.crc);
    struct stretch *self = TD_NEW(struct stretch, .file = td_bytes_ref(file), .offset = extent.offset);
    self->base = (struct td_bytes){ .size = extent.packed_size, .path = td_strdup(file->path) };
    self->base.read = read_stretch;
    self->base.destroy = destroy_stretch;
    return &self->base;
}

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

void td_array_blame(struct td_array *array, const char *path, const struct td_error *err)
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

static uint64_t check_elements(struct td_array *array, uint64_t count, const struct td_bytes *file)
{
    struct td_error err;
    const struct td_extent *storage = &array->storage;
    uint64_t span = bytes_for(array, elements_spanned(array, count)), whole = bytes_for(array, count);
    uint64_t needed = TD_MAX(span, array->latin1_length);
    bool is_whole_file = !storage->offset && storage->size == file->size;
    if (count && is_whole_file && !td_bytes_holds(file, array->start, needed, &err))
        td_array_blame(array, file->path, &err);
    else if (count && (array->start > storage->size || needed > storage->size - array->start))
        td_array_mark(array, TD_ARRAY_BROKEN, "its elements reach outside the %" PRIu64 " bytes stored for it",
                      storage->size);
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
        td_array_blame(array, file->path, &err);
    uint64_t bytes = array->state == TD_ARRAY_READABLE ? check_elements(array, count, file) : 0;
    return array->state == TD_ARRAY_READABLE ? bytes : TD_MIN(array->storage.packed_size, file->size);
}

static size_t axes_size(const struct td_array *array)
{
    return array->shape.rank * sizeof *array->shape.dims;
}

void td_array_pack(const struct td_array *array, struct td_buffer *out)
{
    td_buffer_truncate(out, 0);
    td_buffer_add(out, array, FIXED_PART + axes_size(array));
    memset(out->data + offsetof(struct td_array, storage.offset), 0, sizeof array->storage.offset);
    td_buffer_add(out, array->strides, array->has_strides ? axes_size(array) : 0);
    td_buffer_add(out, array->remark, strlen(array->remark) + 1);
}

/* Returns the remark. */
static const char *unpack(const char *packed, struct td_array *array)
{
    memcpy(array, packed, FIXED_PART);
    size_t size = axes_size(array), strides_size = array->has_strides ? size : 0;
    memcpy(array->shape.dims, packed + FIXED_PART, size);
    memcpy(array->strides, packed + FIXED_PART + size, strides_size);
    return packed + FIXED_PART + size + strides_size;
}

/* PyTorch saves the result of conj(), and a negated view, as the original values and a flag. */
struct flipped {
    struct td_source base;
    struct td_source *stored;
    const struct td_dtype *dtype;
    int real_sign, imaginary_sign;
};

static bool read_flipped(struct td_source *source, uint64_t first, size_t count, void *out, struct td_error *err)
{
    const struct flipped *self = (struct flipped *)source;
    if (!self->stored->read(self->stored, first, count, out, err))
        return false;
    for (char *element = out; count--; element += self->dtype->size) {
        struct td_value value = td_decode(self->dtype, element);
        value.real *= self->real_sign;
        value.imaginary *= self->imaginary_sign;
        value.integer = (int64_t)((uint64_t)value.integer * (uint64_t)self->real_sign);
        td_encode(self->dtype, value, element);
    }
    return true;
}

static void destroy_flipped(struct td_source *source)
{
    td_source_unref(((struct flipped *)source)->stored);
}

static struct td_source *flip(struct td_source *stored, const struct td_array *array)
{
    struct flipped *self = TD_NEW(struct flipped, .stored = stored, .dtype = array->dtype);
    self->real_sign = array->negated ? -1 : 1;
    self->imaginary_sign = array->negated == array->conjugated ? 1 : -1;
    self->base =
        (struct td_source){ .sequential = stored->sequential, .read = read_flipped, .destroy = destroy_flipped };
    return &self->base;
}

/* Releases `storage`. */
static struct td_bytes *decode_latin1(struct td_bytes *storage, const struct td_array *array, struct td_error *err)
{
    char *text = td_bytes_load(storage, array->start, array->latin1_length, err);
    size_t length = 0;
    for (size_t at = 0; text && at < array->latin1_length; at++) {
        uint8_t byte = text[at];
        text[length++] = (char)(byte < 0x80 ? byte : byte << 6 | (text[++at] & 0x3f));
    }
    struct td_bytes *decoded = text ? td_bytes_adopt(storage->path, text, length) : NULL;
    td_bytes_unref(storage);
    return decoded;
}

static void apply_strides(struct td_tensor *tensor, const struct td_array *array)
{
    uint64_t column_stride = 1;
    for (size_t axis = 0; tensor->count && axis < array->shape.rank; column_stride *= array->shape.dims[axis++])
        if (array->column_major)
            tensor->strides[axis] = (int64_t)column_stride;
        else if (array->has_strides && array->shape.dims[axis] > 1) /* the others are never used, nor checked */
            tensor->strides[axis] = (int64_t)array->strides[axis];
}

static struct td_tensor *open_tensor(const struct td_array *array, struct td_bytes *file, struct td_error *err)
{
    struct td_bytes *storage = td_extent_open(file, array->storage, err);
    if (storage && array->latin1_length)
        storage = decode_latin1(storage, array, err);
    if (!storage)
        return NULL;
    struct td_packing packing = { .offset = array->latin1_length ? 0 : array->start,
                                  .big_endian = array->big_endian,
                                  .bit_packed = array->bit_packed,
                                  .string_width = array->string_width };
    struct td_source *source = td_source_packed(storage, array->dtype, packing);
    td_bytes_unref(storage);
    if (array->conjugated || array->negated)
        source = flip(source, array);
    struct td_tensor *tensor = td_tensor_new(array->dtype, &array->shape, source);
    apply_strides(tensor, array);
    return tensor;
}

bool td_array_load(const char *packed, struct td_bytes *file, uint64_t offset, const char *name,
                   struct td_record *record, struct td_error *err)
{
    struct td_array array;
    const char *remark = unpack(packed, &array);
    array.storage.offset = offset;
    if (array.state >= TD_ARRAY_BROKEN)
        return td_fail_as(err, array.state == TD_ARRAY_CUT ? TD_CUT : TD_FAILED, "%s: %.200s: %s", file->path, name,
                          remark);
    if (array.state == TD_ARRAY_READABLE) {
        record->note = *remark ? remark : NULL;
        record->tensor = open_tensor(&array, file, err);
        return record->tensor;
    }
    record->absent = remark;
    record->refused = array.state == TD_ARRAY_REFUSED;
    td_record_describe(record, array.dtype, array.has_shape ? &array.shape : NULL);
    return true;
}
