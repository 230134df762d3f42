/* Tensors: a dtype, a shape and strides over a source of elements. Values are read when they are asked for.
 * Tensors and sources are immutable, so any thread may read them. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/limits.h"
#include "core/io/bytes.h"
#include "core/tensor/dtype.h"

struct td_shape {
    size_t rank;
    uint64_t dims[TD_MAX_RANK];
};

/* The number of elements. False if that, or its size in bytes, could overflow. */
bool td_shape_count(const struct td_shape *shape, uint64_t *count);
bool td_shape_equal(const struct td_shape *a, const struct td_shape *b);
/* Appends "(2, 3)". */
void td_shape_print(struct td_buffer *out, const uint64_t *dims, size_t rank);
/* NumPy's broadcasting. False if the shapes do not fit together. `out` may be `a` or `b`. */
bool td_shape_broadcast(const struct td_shape *a, const struct td_shape *b, struct td_shape *out);
/* Between an index and its position in row-major order. */
void td_shape_unravel(const struct td_shape *shape, uint64_t flat, uint64_t *index);
uint64_t td_shape_ravel(const struct td_shape *shape, const uint64_t *index);

struct td_source {
    td_refs refs;
    bool sequential; /* reading out of order is slow */
    bool computed;   /* elements cost more than their bytes, so never read ahead */
    /* Numeric elements, in this machine's byte order. */
    bool (*read)(struct td_source *source, uint64_t first, size_t count, void *out, struct td_error *err);
    /* Appends at most `limit` bytes of one string. */
    bool (*read_string)(struct td_source *source, uint64_t index, size_t limit, struct td_buffer *out,
                        struct td_error *err);
    void (*destroy)(struct td_source *source);
};

/* Elements laid end to end in `bytes`. */
struct td_packing {
    uint64_t offset;
    bool big_endian;
    bool bit_packed;     /* elements narrower than a byte share bytes, lowest bits first */
    size_t string_width; /* bytes in each NUL-padded string; UTF-32 for TD_UNICODE */
};
struct td_source *td_source_packed(struct td_bytes *bytes, const struct td_dtype *dtype, struct td_packing packing);
void td_source_unref(struct td_source *source);

struct td_tensor {
    td_refs refs;
    const struct td_dtype *dtype;
    struct td_source *source;
    uint64_t count;
    int64_t offset; /* these two count elements of the source */
    int64_t strides[TD_MAX_RANK];
    struct td_shape shape;
};

/* Row-major over `source`, whose reference it takes over. The shape must have passed td_shape_count(). */
struct td_tensor *td_tensor_new(const struct td_dtype *dtype, const struct td_shape *shape, struct td_source *source);
/* The same over `elements`, which came from malloc and which it takes over. */
struct td_tensor *td_tensor_adopt(const struct td_dtype *dtype, const struct td_shape *shape, void *elements);
/* A second tensor over the same source, whose shape, strides and offset the caller may change before sharing it. */
struct td_tensor *td_tensor_view(const struct td_tensor *tensor);
struct td_tensor *td_tensor_ref(const struct td_tensor *tensor);
void td_tensor_unref(struct td_tensor *tensor);

/* Axis i of the result is axis order[i] of `tensor`. */
struct td_tensor *td_tensor_transpose(const struct td_tensor *tensor, const size_t *order);
/* `shape` must be what broadcasting makes of the tensor's. */
struct td_tensor *td_tensor_broadcast(const struct td_tensor *tensor, const struct td_shape *shape);
/* `shape` must have as many elements. Never copies. */
struct td_tensor *td_tensor_reshape(const struct td_tensor *tensor, const struct td_shape *shape);
/* The same elements in the order in which they are stored, for work that does not care. */
struct td_tensor *td_tensor_as_stored(const struct td_tensor *tensor);

/* Copies `count` numeric elements from row-major position `first` on. */
bool td_tensor_read(const struct td_tensor *tensor, uint64_t first, size_t count, void *out, struct td_error *err);
bool td_tensor_value(const struct td_tensor *tensor, uint64_t flat, struct td_value *value, struct td_error *err);
/* Replaces the text of `out` by at most `limit` bytes of a string element. */
bool td_tensor_string(const struct td_tensor *tensor, uint64_t flat, size_t limit, struct td_buffer *out,
                      struct td_error *err);
