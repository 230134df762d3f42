/* Making tensors and views of them. Reading is in read_ahead.c and strided_read.c. */
#include "core/tensor/tensor.h"

static void make_row_major(struct td_tensor *tensor, const struct td_shape *shape)
{
    uint64_t stride = 1;
    tensor->shape.rank = shape->rank;
    tensor->count = 1;
    for (size_t axis = shape->rank; axis--;) {
        tensor->shape.dims[axis] = shape->dims[axis];
        tensor->strides[axis] = (int64_t)stride;
        tensor->count *= shape->dims[axis];
        stride *= TD_MAX(shape->dims[axis], 1);
    }
}

struct td_tensor *td_tensor_new(const struct td_dtype *dtype, const struct td_shape *shape, struct td_source *source)
{
    struct td_tensor *tensor = TD_NEW(struct td_tensor, .dtype = dtype, .source = source);
    make_row_major(tensor, shape);
    return tensor;
}

struct td_tensor *td_tensor_packed(const struct td_dtype *dtype, const struct td_shape *shape, struct td_bytes *bytes,
                                   struct td_packing packing)
{
    struct td_tensor *tensor = td_tensor_new(dtype, shape, td_source_packed(bytes, dtype, packing));
    td_bytes_unref(bytes);
    return tensor;
}

struct td_tensor *td_tensor_adopt(const struct td_dtype *dtype, const struct td_shape *shape, void *elements)
{
    struct td_tensor *tensor = td_tensor_new(dtype, shape, NULL);
    struct td_bytes *bytes = td_bytes_adopt("memory", elements, tensor->count * dtype->size);
    tensor->source = td_source_packed(bytes, dtype, (struct td_packing){ 0 });
    td_bytes_unref(bytes);
    return tensor;
}

struct td_tensor *td_tensor_view(const struct td_tensor *tensor)
{
    struct td_tensor *view = TD_NEW(struct td_tensor, .dtype = tensor->dtype, .source = tensor->source,
                                    .count = tensor->count, .offset = tensor->offset, .shape = tensor->shape);
    memcpy(view->strides, tensor->strides, sizeof view->strides);
    td_refs_add(&view->source->refs);
    return view;
}

struct td_tensor *td_tensor_ref(const struct td_tensor *tensor)
{
    struct td_tensor *shared = (struct td_tensor *)tensor;
    if (shared)
        td_refs_add(&shared->refs);
    return shared;
}

void td_tensor_unref(struct td_tensor *tensor)
{
    if (tensor && td_refs_drop(&tensor->refs)) {
        td_source_unref(tensor->source);
        free(tensor);
    }
}

struct td_tensor *td_tensor_transpose(const struct td_tensor *tensor, const size_t *order)
{
    struct td_tensor *view = td_tensor_view(tensor);
    for (size_t axis = 0; axis < tensor->shape.rank; axis++) {
        view->shape.dims[axis] = tensor->shape.dims[order[axis]];
        view->strides[axis] = tensor->strides[order[axis]];
    }
    return view;
}

struct td_tensor *td_tensor_transpose_back(const struct td_tensor *tensor, const size_t *order)
{
    size_t inverse[TD_MAX_RANK] = { 0 };
    for (size_t axis = 0; axis < tensor->shape.rank; axis++)
        inverse[order[axis]] = axis;
    return td_tensor_transpose(tensor, inverse);
}

struct td_tensor *td_tensor_broadcast(const struct td_tensor *tensor, const struct td_shape *shape)
{
    struct td_tensor *view = td_tensor_view(tensor);
    size_t added = shape->rank - tensor->shape.rank;
    make_row_major(view, shape);
    for (size_t axis = 0; axis < shape->rank; axis++)
        view->strides[axis] = axis < added || tensor->shape.dims[axis - added] == 1 ? 0 : tensor->strides[axis - added];
    return view;
}

struct td_tensor *td_tensor_crop(const struct td_tensor *tensor, const struct td_index_box *box)
{
    struct td_tensor *view = td_tensor_view(tensor);
    view->count = 1;
    for (size_t axis = 0; axis < view->shape.rank; axis++) {
        view->offset += (int64_t)box->corner[axis] * view->strides[axis];
        view->shape.dims[axis] = box->lengths[axis];
        view->count *= box->lengths[axis];
    }
    return view;
}

bool td_tensor_is_row_major(const struct td_tensor *tensor)
{
    int64_t expected = 1;
    for (size_t axis = tensor->shape.rank; axis--; expected *= (int64_t)tensor->shape.dims[axis])
        if (tensor->shape.dims[axis] != 1 && tensor->strides[axis] != expected)
            return false;
    return true;
}

bool td_tensor_is_scattered(const struct td_tensor *tensor)
{
    uint64_t narrowest = UINT64_MAX;
    for (size_t axis = 0; axis < tensor->shape.rank; axis++) {
        uint64_t stride = llabs(tensor->strides[axis]);
        if (!stride || tensor->shape.dims[axis] == 1)
            continue;
        if (stride > narrowest)
            return true;
        narrowest = stride;
    }
    return false;
}

void td_source_derive(struct td_source *source, const struct td_tensor *operand)
{
    source->computed = true;
    source->sequential |= operand->source->sequential;
    source->scattered |= operand->source->scattered || td_tensor_is_scattered(operand);
}

/* A strided tensor as a source, so that another shape can be laid over its row-major order. */
struct flattened {
    struct td_source base;
    struct td_tensor *tensor;
};

static bool read_flattened(struct td_source *source, uint64_t first, size_t count, void *out, struct td_error *err)
{
    return td_tensor_read(((struct flattened *)source)->tensor, first, count, out, err);
}

static bool read_flattened_string(struct td_source *source, uint64_t index, size_t limit, struct td_buffer *out,
                                  struct td_error *err)
{
    return td_tensor_string(((struct flattened *)source)->tensor, index, limit, out, err);
}

static void destroy_flattened(struct td_source *source)
{
    td_tensor_unref(((struct flattened *)source)->tensor);
}

struct td_tensor *td_tensor_reshape(const struct td_tensor *tensor, const struct td_shape *shape)
{
    if (td_tensor_is_row_major(tensor)) {
        struct td_tensor *view = td_tensor_view(tensor);
        make_row_major(view, shape);
        return view;
    }
    struct flattened *source = TD_NEW(struct flattened, .tensor = td_tensor_ref(tensor));
    source->base = (struct td_source){ .read = read_flattened,
                                       .read_string = read_flattened_string,
                                       .destroy = destroy_flattened };
    td_source_derive(&source->base, tensor);
    return td_tensor_new(tensor->dtype, shape, &source->base);
}

void td_tensor_storage_order(const struct td_tensor *tensor, size_t *order)
{
    for (size_t axis = 0; axis < tensor->shape.rank; axis++) {
        size_t at = axis;
        for (; at && llabs(tensor->strides[order[at - 1]]) < llabs(tensor->strides[axis]); at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
}

struct td_tensor *td_tensor_as_stored(const struct td_tensor *tensor)
{
    if (td_tensor_is_row_major(tensor))
        return td_tensor_ref(tensor);
    size_t order[TD_MAX_RANK] = { 0 };
    td_tensor_storage_order(tensor, order);
    return td_tensor_transpose(tensor, order);
}

struct td_tensor *td_tensor_in_any_order(const struct td_tensor *tensor)
{
    struct td_tensor *stored = td_tensor_as_stored(tensor);
    struct td_source *source = stored->source;
    source = source->reorder && td_tensor_is_row_major(stored) ? source->reorder(source, stored->count) : NULL;
    if (!source)
        return stored;
    struct td_tensor *reordered = td_tensor_new(tensor->dtype, &tensor->shape, source);
    td_tensor_unref(stored);
    return reordered;
}
