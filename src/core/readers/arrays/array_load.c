/* Keeping an array's description in few bytes, and making its tensor from them. */
#include "core/base/byte_order.h"
#include "core/readers/arrays/array.h"
#include "core/tensor/kernels/kernels.h"

#include <stdio.h>

enum { FIXED_PART = offsetof(struct td_array, shape.dims) };

static size_t axes_size(const struct td_array *array)
{
    return array->shape.rank * sizeof *array->shape.dims;
}

void td_array_pack(const struct td_array *array, struct td_buffer *out)
{
    td_buffer_truncate(out, 0);
    td_buffer_add(out, array, FIXED_PART + axes_size(array));
    memset(out->data + offsetof(struct td_array, storage.offset), 0, sizeof array->storage.offset);
    memset(out->data + offsetof(struct td_array, storage.crc), 0, sizeof array->storage.crc);
    td_buffer_add(out, array->strides, array->has_strides ? axes_size(array) : 0);
    td_buffer_add(out, array->recipe, array->recipe_size);
    td_buffer_add(out, array->remark, strlen(array->remark) + 1);
}

/* Returns the remark. */
static const char *unpack(struct td_packed_array from, struct td_array *array)
{
    const char *packed = from.layout;
    memcpy(array, packed, FIXED_PART);
    array->storage.offset = from.offset;
    array->storage.crc = from.crc;
    size_t size = axes_size(array), strides_size = array->has_strides ? size : 0;
    memcpy(array->shape.dims, packed + FIXED_PART, size);
    memcpy(array->strides, packed + FIXED_PART + size, strides_size);
    array->recipe = packed + FIXED_PART + size + strides_size;
    return (const char *)array->recipe + array->recipe_size;
}

void td_array_unpack(struct td_packed_array packed, struct td_array *array)
{
    snprintf(array->remark, sizeof array->remark, "%s", unpack(packed, array));
}

struct saved_array {
    uint64_t offset;
    uint32_t crc, layout_size; /* the layout follows, padded to 8 bytes */
};

void td_array_save(const struct td_array *array, struct td_buffer *recipe)
{
    struct td_buffer layout = { 0 };
    td_array_pack(array, &layout);
    td_buffer_fill(&layout, '\0', -layout.length % sizeof(uint64_t));
    struct saved_array saved = { array->storage.offset, array->storage.crc, layout.length };
    td_buffer_add(recipe, &saved, sizeof saved);
    td_buffer_add(recipe, layout.data, layout.length);
    td_buffer_free(&layout);
}

const void *td_array_restore(const void *saved, struct td_array *array)
{
    const struct saved_array *head = saved;
    const char *layout = (const char *)(head + 1);
    td_array_unpack((struct td_packed_array){ layout, head->offset, head->crc }, array);
    return layout + head->layout_size;
}

uint32_t td_array_part(const char *packed)
{
    return td_load_le(packed + offsetof(struct td_array, part), sizeof(uint32_t));
}

const char *td_array_stored_as(const char *packed)
{
    const char *name;
    memcpy(&name, packed + offsetof(struct td_array, stored_as), sizeof name);
    return name;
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
static struct td_bytes *open_payload(struct td_bytes *storage, struct td_payload payload, struct td_error *err)
{
    if (!storage || !payload.length)
        return storage;
    struct td_bytes *bytes = td_extent_open(storage, td_plain_extent(payload.offset, payload.length), err);
    td_bytes_unref(storage);
    if (!bytes || !payload.is_text)
        return bytes;
    struct td_bytes *decoded = td_bytes_latin1(bytes, err);
    td_bytes_unref(bytes);
    return decoded;
}

struct td_bytes *td_array_bytes(const struct td_array *array, struct td_bytes *file, struct td_error *err)
{
    return open_payload(td_extent_open(file, array->storage, err), array->payload, err);
}

/* A checksum covers the whole storage, so the rest of that is read once the array has been. */
static struct td_bytes *open_checked(const struct td_array *array, struct td_bytes *file, struct td_error *err)
{
    struct td_bytes *storage = td_extent_open(file, array->storage, err);
    uint64_t offset = array->payload.length ? array->payload.offset : array->start;
    uint64_t length = array->payload.length ? array->payload.length : td_array_span(array);
    if (storage && td_extent_needs_check(array->storage)) {
        uint32_t crc = array->storage.crc;
        struct td_bytes *checked = array->has_crc32c
                                       ? td_bytes_checked_crc32c(storage, td_kernels()->crc32c, crc, offset, length)
                                       : td_bytes_checked(storage, crc, offset, length);
        td_bytes_unref(storage);
        storage = checked;
    }
    return open_payload(storage, array->payload, err);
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

static struct td_tensor *open_packed(const struct td_array *array, struct td_bytes *file, struct td_error *err)
{
    struct td_bytes *storage = open_checked(array, file, err);
    if (!storage)
        return NULL;
    struct td_packing packing = { .offset = array->start,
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

struct td_tensor *td_array_open(const struct td_array *array, struct td_bytes *file, const td_parts *parts,
                                struct td_error *err)
{
    struct td_bytes *holder = array->part ? td_part_open(parts, array->part, err) : td_bytes_ref(file);
    if (!holder)
        return NULL;
    struct td_tensor *tensor = array->open ? array->open(array, holder, parts, err) : open_packed(array, holder, err);
    td_bytes_unref(holder);
    return tensor;
}

bool td_array_load(struct td_packed_array packed, struct td_bytes *file, const td_parts *parts, const char *name,
                   struct td_record *record, struct td_error *err)
{
    struct td_array array;
    const char *remark = unpack(packed, &array);
    if (array.state >= TD_ARRAY_BROKEN)
        return td_fail_as(err, array.state == TD_ARRAY_CUT ? TD_CUT : TD_FAILED, "%s: %.200s: %s", file->path, name,
                          remark);
    if (array.state == TD_ARRAY_READABLE) {
        record->note = *remark ? remark : NULL;
        record->tensor = td_array_open(&array, file, parts, err);
        return record->tensor;
    }
    record->absent = remark;
    record->refused = array.state == TD_ARRAY_REFUSED;
    td_record_describe(record, array.dtype, array.has_shape ? &array.shape : NULL);
    record->stats.known |= array.holds_no_floats ? TD_KNOW_COUNTS : 0;
    return true;
}
