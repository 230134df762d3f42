/* The recipe is a row of numbers for each slice, and then their rank. */
#include "core/readers/arrays/formats/slices.h"

#include "core/tensor/pieces.h"

enum { PART, OFFSET, CRC, BOX }; /* within a row */

struct sliced {
    const uint64_t *rows;
    size_t rank;
    const struct td_dtype *dtype;
    bool big_endian;
    struct td_bytes *file;
    const td_parts *parts;
};

static struct td_shape shape_of_box(const uint64_t *box, size_t rank)
{
    struct td_shape shape = { rank };
    memcpy(shape.dims, box + rank, rank * sizeof *box);
    return shape;
}

void td_slices_add(struct td_slices *slices, struct td_array *array, const uint64_t *box, uint32_t part,
                   struct td_extent extent)
{
    struct td_shape shape = shape_of_box(box, slices->rank);
    uint64_t count;
    if (!td_shape_count(&shape, &count) || count * array->dtype->size != extent.size)
        td_array_mark(array, TD_ARRAY_BROKEN, "one of its pieces has the wrong size for its shape");
    array->stored_bytes += extent.size;
    TD_PUSH(slices->recipe, part);
    TD_PUSH(slices->recipe, extent.offset);
    TD_PUSH(slices->recipe, extent.crc);
    for (size_t i = 0; i < 2 * slices->rank; i++)
        TD_PUSH(slices->recipe, box[i]);
}

static struct td_tensor *open_slice(void *context, uint64_t index, struct td_error *err)
{
    const struct sliced *self = context;
    const uint64_t *row = self->rows + index * (BOX + 2 * self->rank);
    struct td_bytes *file = row[PART] ? td_part_open(self->parts, row[PART], err) : td_bytes_ref(self->file);
    if (!file)
        return NULL;
    struct td_shape shape = shape_of_box(row + BOX, self->rank);
    struct td_array slice = { self->dtype, .big_endian = self->big_endian, .has_crc32c = true, .has_shape = true,
                              .shape = shape };
    uint64_t count = 0;
    td_shape_count(&shape, &count);
    slice.storage = td_plain_extent(row[OFFSET], count * self->dtype->size);
    slice.storage.crc = row[CRC];
    struct td_tensor *tensor = td_array_open(&slice, file, self->parts, err);
    td_bytes_unref(file);
    return tensor;
}

static void release_sliced(void *context)
{
    td_bytes_unref(((struct sliced *)context)->file);
    free(context);
}

static struct td_tensor *open_sliced(const struct td_array *array, struct td_bytes *file, const td_parts *parts,
                                     struct td_error *err)
{
    const uint64_t *rows = array->recipe;
    size_t numbers = array->recipe_size / sizeof *rows - 1, rank = rows[numbers], count = numbers / (BOX + 2 * rank);
    uint64_t *boxes = td_calloc(count, 2 * rank * sizeof *boxes);
    for (size_t i = 0; i < count; i++)
        memcpy(boxes + i * 2 * rank, rows + i * (BOX + 2 * rank) + BOX, 2 * rank * sizeof *boxes);
    struct td_shape shape = array->shape;
    if (rank != shape.rank) {
        shape.rank = 1;
        td_shape_count(&array->shape, shape.dims);
    }
    struct td_piece_opener opener = { open_slice, release_sliced };
    opener.context = TD_NEW(struct sliced, rows, rank, array->dtype, array->big_endian, td_bytes_ref(file), parts);
    struct td_tensor *joined = td_tensor_from_boxes(array->dtype, &shape, boxes, count, opener, err);
    struct td_tensor *tensor = joined ? td_tensor_reshape(joined, &array->shape) : NULL;
    if (!joined)
        td_error_prefix(err, "%s", file->path);
    td_tensor_unref(joined);
    free(boxes);
    return tensor;
}

void td_slices_finish(struct td_slices *slices, struct td_array *array)
{
    TD_PUSH(slices->recipe, slices->rank);
    array->open = open_sliced;
    array->recipe = slices->recipe.items;
    array->recipe_size = slices->recipe.count * sizeof *slices->recipe.items;
}
