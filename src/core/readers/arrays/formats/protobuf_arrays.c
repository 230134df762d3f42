/* Opening arrays of varints and of strings, and telling a graph's weights from its small constants. */
#include "core/readers/arrays/formats/protobuf_arrays.h"

#include "core/tensor/kernels/kernels.h"

#include <inttypes.h>

enum { FEW_INTEGERS = 16 };

/* The bytes that a source of uint8 gives. */
struct source_bytes {
    struct td_bytes base;
    struct td_source *source;
};

static bool read_source(struct td_bytes *bytes, uint64_t offset, void *out, size_t length, struct td_error *err)
{
    struct td_source *source = ((struct source_bytes *)bytes)->source;
    return !length || source->read(source, offset, length, out, err);
}

static void destroy_source_bytes(struct td_bytes *bytes)
{
    td_source_unref(((struct source_bytes *)bytes)->source);
}

/* Takes over `packed`. */
static struct td_source *unpack_bits(struct td_source *packed, uint64_t size, const char *path,
                                     const struct td_dtype *dtype)
{
    struct td_bytes base = {
        .size = size, .path = td_strdup(path), .read = read_source, .destroy = destroy_source_bytes
    };
    struct source_bytes *bytes = TD_NEW(struct source_bytes, base, packed);
    struct td_source *source = td_source_packed(&bytes->base, dtype, (struct td_packing){ .bit_packed = true });
    td_bytes_unref(&bytes->base);
    return source;
}

static uint64_t bytes_needed(const struct td_array *array, uint64_t count)
{
    return array->bit_packed ? TD_CEIL_DIV(count * array->dtype->bits, 8) : count * array->dtype->size;
}

static struct td_tensor *open_repeated(const struct td_array *array, struct td_bytes *file, const td_parts *parts,
                                       struct td_error *err)
{
    struct td_window window = { .bytes = file, .err = err };
    struct td_wire range = { &window, array->storage.offset, array->storage.offset + array->storage.size };
    uint64_t count = 0;
    td_shape_count(&array->shape, &count);
    count = array->bit_packed ? bytes_needed(array, count) : count;
    struct td_source *source =
        td_source_repeated_values(range, *(const enum td_repeated_values *)array->recipe, array->dtype, count);
    td_window_close(&window);
    if (source && array->bit_packed)
        source = unpack_bits(source, count, file->path, array->dtype);
    return source ? td_tensor_new(array->dtype, &array->shape, source) : NULL;
}

void td_array_set_repeated(struct td_array *array, enum td_repeated_values layout)
{
    static const enum td_repeated_values lasting[] = { TD_VARINTS, TD_STRING_FIELDS, TD_LENGTHS_THEN_STRINGS,
                                                       TD_LENGTHS_CHECKSUM_STRINGS };
    array->open = open_repeated;
    array->recipe = &lasting[layout];
    array->recipe_size = sizeof layout;
}

void td_array_require_exact_size(struct td_array *array)
{
    uint64_t count;
    if (td_shape_count(&array->shape, &count) && bytes_needed(array, count) != array->storage.size)
        td_array_mark(array, TD_ARRAY_BROKEN, "its shape needs %" PRIu64 " bytes, but %" PRIu64 " are stored",
                      bytes_needed(array, count), array->storage.size);
}

bool td_constant_deserves_listing(struct td_array *array, struct td_bytes *file)
{
    uint64_t count;
    if (array->part || array->state || !td_shape_count(&array->shape, &count))
        return true;
    if (count != 1 || !td_is_inexact(array->dtype))
        return count > (td_is_inexact(array->dtype) ? 1 : FEW_INTEGERS);
    struct td_error ignored;
    char element[TD_LARGEST_ELEMENT];
    td_array_check(array, file);
    struct td_tensor *tensor = array->state ? NULL : td_array_open(array, file, NULL, &ignored);
    bool finite = tensor && td_tensor_read(tensor, 0, 1, element, &ignored) && td_all_finite(array->dtype, element, 1);
    td_tensor_unref(tensor);
    return !finite;
}
