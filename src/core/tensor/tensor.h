/* Tensors: a dtype, a shape and strides over a source of elements. Values are read when they are asked for.
 * Tensors and sources are immutable, so any thread may read them. */
#pragma once

#include "core/io/bytes.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

struct td_source {
    td_refs refs;
    bool sequential; /* reading out of order is slow */
    bool computed;   /* elements cost more than their bytes, so never read ahead */
    bool scattered;  /* it is computed from a scattered tensor */
    /* Numeric elements, in this machine's byte order. */
    bool (*read)(struct td_source *source, uint64_t first, size_t count, void *out, struct td_error *err);
    /* Appends at most `limit` bytes of one string. */
    bool (*read_string)(struct td_source *source, uint64_t index, size_t limit, struct td_buffer *out,
                        struct td_error *err);
    void (*destroy)(struct td_source *source);
    /* Optional: all `count` elements in an order that is quicker to read, or NULL if there is none. */
    struct td_source *(*reorder)(struct td_source *source, uint64_t count);
};

/* Elements laid end to end in `bytes`. */
struct td_packing {
    uint64_t offset;
    bool big_endian;
    bool bit_packed;     /* elements narrower than a byte share bytes, lowest bits first */
    size_t string_width; /* bytes in each NUL-padded string; UTF-32 for TD_UNICODE */
};
struct td_source *td_source_packed(struct td_bytes *bytes, const struct td_dtype *dtype, struct td_packing packing);
/* Gives a source the costs of a tensor from which it is computed. */
struct td_tensor;
void td_source_derive(struct td_source *source, const struct td_tensor *operand);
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
/* The same over elements that lie end to end in `bytes`, whose reference it takes over. */
struct td_tensor *td_tensor_packed(const struct td_dtype *dtype, const struct td_shape *shape, struct td_bytes *bytes,
                                   struct td_packing packing);
/* The same over `elements`, which came from malloc and which it takes over. */
struct td_tensor *td_tensor_adopt(const struct td_dtype *dtype, const struct td_shape *shape, void *elements);
/* A second tensor over the same source, whose shape, strides and offset the caller may change before sharing it. */
struct td_tensor *td_tensor_view(const struct td_tensor *tensor);
struct td_tensor *td_tensor_ref(const struct td_tensor *tensor);
void td_tensor_unref(struct td_tensor *tensor);

/* Axis i of the result is axis order[i] of `tensor`. */
struct td_tensor *td_tensor_transpose(const struct td_tensor *tensor, const size_t *order);
/* Undoes td_tensor_transpose() with the same order. */
struct td_tensor *td_tensor_transpose_back(const struct td_tensor *tensor, const size_t *order);
/* `shape` must be what broadcasting makes of the tensor's. */
struct td_tensor *td_tensor_broadcast(const struct td_tensor *tensor, const struct td_shape *shape);
/* `shape` must have as many elements. Never copies. */
struct td_tensor *td_tensor_reshape(const struct td_tensor *tensor, const struct td_shape *shape);
struct td_tensor *td_tensor_crop(const struct td_tensor *tensor, const struct td_index_box *box);

/* Whether the elements lie end to end in the source, in row-major order. */
bool td_tensor_is_row_major(const struct td_tensor *tensor);
/* Whether row-major order jumps about in the source, as in a transposed matrix. */
bool td_tensor_is_scattered(const struct td_tensor *tensor);
/* The axes from the widest stride to the narrowest. */
void td_tensor_storage_order(const struct td_tensor *tensor, size_t *order);
/* The same elements in the order in which they are stored, for work that does not care. */
struct td_tensor *td_tensor_as_stored(const struct td_tensor *tensor);
/* The same, but the order need not be one of axes: a chunked tensor comes chunk by chunk. */
struct td_tensor *td_tensor_in_any_order(const struct td_tensor *tensor);

/* Copies `count` numeric elements from row-major position `first` on. See read_ahead.h for many such reads. */
bool td_tensor_read(const struct td_tensor *tensor, uint64_t first, size_t count, void *out, struct td_error *err);
/* Copies the numeric elements of a box. A step along axis i moves on by out_steps[i] elements of `out`. */
bool td_tensor_read_box(const struct td_tensor *tensor, const struct td_index_box *box, const uint64_t *out_steps,
                        void *out, struct td_error *err);
bool td_tensor_value(const struct td_tensor *tensor, uint64_t flat, struct td_value *value, struct td_error *err);
/* Replaces the text of `out` by at most `limit` bytes of a string element. */
bool td_tensor_string(const struct td_tensor *tensor, uint64_t flat, size_t limit, struct td_buffer *out,
                      struct td_error *err);
