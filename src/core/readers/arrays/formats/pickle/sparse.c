/* Every stored element is loaded and sorted by its dense position, so the sizes have limits. */
#include "core/readers/arrays/formats/pickle/sparse.h"

#include "core/base/bisect.h"

enum { MOST_STORED = 1 << 18, MOST_DENSE = 1 << 28 };

struct entry {
    uint64_t position, stored_at;
};

struct component {
    struct td_shape shape;
    const struct td_dtype *dtype;
    uint64_t count;
    char *elements;
};

struct sparse {
    struct td_source base;
    struct component values;
    TD_LIST(struct entry) entries;
};

static uint64_t index_at(const struct component *indices, uint64_t at)
{
    return (uint64_t)td_decode(indices->dtype, indices->elements + at * indices->dtype->size).integer;
}

/* The next `count` stored elements lie end to end from `position` on. */
static bool place(struct sparse *self, uint64_t position, uint64_t count)
{
    if (count > self->values.count - self->entries.count)
        return false;
    for (uint64_t i = 0; i < count; i++)
        TD_PUSH(self->entries, (struct entry){ position + i, self->entries.count });
    return true;
}

/* `indices` has a row for each sparse axis, and a column for each stored slice. */
static bool place_coordinates(struct sparse *self, const struct td_shape *shape, const struct component *indices)
{
    uint64_t steps[TD_MAX_RANK], axes = indices->shape.dims[0], slices = indices->shape.dims[1];
    td_shape_steps(shape, steps);
    if (indices->shape.rank != 2 || axes > shape->rank || slices > self->values.count)
        return false;
    for (uint64_t slice = 0; slice < slices; slice++) {
        uint64_t position = 0;
        for (size_t axis = 0; axis < axes; axis++) {
            uint64_t index = index_at(indices, axis * slices + slice);
            if (index >= shape->dims[axis])
                return false;
            position += index * steps[axis];
        }
        if (!place(self, position, axes ? steps[axes - 1] : shape->rank ? steps[0] * shape->dims[0] : 1))
            return false;
    }
    return true;
}

/* The axes are any of batches, then rows and columns, then any dense ones. A line is a row of blocks, or a column. */
static bool place_compressed(struct sparse *self, const struct td_shape *shape, struct td_sparse_layout layout,
                             const struct component *starts, const struct component *indices)
{
    size_t rows = indices->shape.rank - 1;
    if (!indices->shape.rank || starts->shape.rank != rows + 1 || shape->rank < rows + 2 || !starts->count ||
        (layout.blocked && self->values.shape.rank < rows + 3))
        return false;
    uint64_t steps[TD_MAX_RANK], lines = starts->shape.dims[rows] - 1, blocks = indices->shape.dims[rows];
    uint64_t height = layout.blocked ? self->values.shape.dims[rows + 1] : 1;
    uint64_t width = layout.blocked ? self->values.shape.dims[rows + 2] : 1;
    uint64_t batches = starts->count / (lines + 1), done = 0;
    td_shape_steps(shape, steps);
    if (indices->count != batches * blocks)
        return false;
    for (uint64_t batch = 0; batch < batches; batch++)
        for (uint64_t line = 0; line < lines; line++)
            for (uint64_t end = index_at(starts, batch * (lines + 1) + line + 1); done - batch * blocks < end; done++) {
                uint64_t index = end <= blocks ? index_at(indices, done) : UINT64_MAX;
                uint64_t row = layout.by_column ? index : line, column = layout.by_column ? line : index;
                if (row >= shape->dims[rows] / height || column >= shape->dims[rows + 1] / width)
                    return false;
                for (uint64_t i = 0; i < height; i++)
                    if (!place(self,
                               (batch * shape->dims[rows] + row * height + i) * steps[rows] +
                                   column * width * steps[rows + 1],
                               width * steps[rows + 1]))
                        return false;
            }
    return true;
}

/* Elements with one position add up. */
static bool read_dense(struct td_source *source, uint64_t first, size_t count, void *out, struct td_error *err)
{
    const struct sparse *self = (struct sparse *)source;
    const struct td_dtype *dtype = self->values.dtype;
    const struct entry *entries = self->entries.items;
    memset(out, 0, count * dtype->size);
    for (size_t at = TD_BISECT(i, 0, self->entries.count, entries[i].position < first);
         at < self->entries.count && entries[at].position < first + count; at++) {
        char *element = (char *)out + (entries[at].position - first) * dtype->size;
        struct td_value a = td_decode(dtype, element);
        struct td_value b = td_decode(dtype, self->values.elements + entries[at].stored_at * dtype->size);
        int64_t integer = (int64_t)((uint64_t)a.integer + (uint64_t)b.integer);
        td_encode(dtype, (struct td_value){ a.real + b.real, a.imaginary + b.imaginary, integer }, element);
    }
    return true;
}

static void destroy_sparse(struct td_source *source)
{
    struct sparse *self = (struct sparse *)source;
    free(self->values.elements);
    free(self->entries.items);
}

static bool load_component(const void **recipe, struct td_bytes *file, struct component *out, struct td_error *err)
{
    struct td_array array;
    *recipe = td_array_restore(*recipe, &array);
    struct td_tensor *tensor = td_array_open(&array, file, NULL, err);
    if (!tensor)
        return false;
    *out =
        (struct component){ tensor->shape, tensor->dtype, tensor->count, td_calloc(tensor->count, array.dtype->size) };
    bool ok = td_tensor_read(tensor, 0, tensor->count, out->elements, err);
    td_tensor_unref(tensor);
    return ok;
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return a->position == b->position ? TD_ORDER(a->stored_at, b->stored_at) : TD_ORDER(a->position, b->position);
}

static struct td_tensor *open_sparse(const struct td_array *array, struct td_bytes *file, const td_parts *parts,
                                     struct td_error *err)
{
    const struct td_sparse_layout *layout = array->recipe;
    const void *recipe = layout + 1;
    struct component starts = { 0 }, indices = { 0 };
    struct sparse *self = TD_NEW(struct sparse, .base = { .read = read_dense, .destroy = destroy_sparse });
    struct td_tensor *dense = td_tensor_new(array->dtype, &array->shape, &self->base);
    bool ok = (!layout->compressed || load_component(&recipe, file, &starts, err)) &&
              load_component(&recipe, file, &indices, err) && load_component(&recipe, file, &self->values, err);
    if (ok && self->values.count) {
        ok = layout->compressed ? place_compressed(self, &array->shape, *layout, &starts, &indices)
                                : place_coordinates(self, &array->shape, &indices);
        ok = ok && self->entries.count == self->values.count;
        if (ok)
            qsort(self->entries.items, self->entries.count, sizeof(struct entry), compare_entries);
        ok = (ok && TD_LAST(self->entries).position < dense->count) ||
             td_fail(err, "%s: the indices of a sparse tensor do not fit its shape and its values", file->path);
    }
    free(starts.elements);
    free(indices.elements);
    if (ok)
        return dense;
    td_tensor_unref(dense);
    return NULL;
}

bool td_sparse_describe(struct td_array *array, struct td_sparse_layout layout, struct td_array *const *components,
                        const struct td_bytes *file, struct td_buffer *recipe)
{
    uint64_t count, bytes = 0;
    size_t last = layout.compressed ? 2 : 1;
    if (!td_shape_count(&array->shape, &count) || count > MOST_DENSE)
        return false;
    td_buffer_add(recipe, &layout, sizeof layout);
    for (size_t i = 0; i <= last; i++) {
        struct td_array *part = components[i];
        bytes += td_array_check(part, file);
        if (part->state != TD_ARRAY_READABLE || !td_shape_count(&part->shape, &count) ||
            count > (i == last ? MOST_STORED : 4 * MOST_STORED) ||
            (i == last ? !td_is_numeric(part->dtype) : part->dtype->kind != TD_SIGNED))
            return false;
        td_array_save(part, recipe);
    }
    array->dtype = components[last]->dtype;
    array->storage = components[last]->storage;
    array->stored_bytes = bytes;
    td_array_set_opener(array, open_sparse, recipe);
    return true;
}
