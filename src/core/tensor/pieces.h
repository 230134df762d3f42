/* A tensor made of pieces: boxes that are stored apart, as in a sharded checkpoint or a chunked array.
 *
 * A piece is opened when it is first read, and only the latest few stay open. */
#pragma once

#include "core/tensor/tensor.h"

struct td_piece_opener {
    /* A new reference to piece `index`, with the dtype and rank of the whole and any strides. It may be longer than
     * its box on any axis, as a chunk at an edge is. Several threads may call this at once. */
    struct td_tensor *(*open)(void *context, uint64_t index, struct td_error *err);
    void (*release)(void *context); /* optional; called once, also if no tensor can be made */
    void *context;
    bool sequential; /* the pieces are long streams, which one thread should read from their start */
};

/* `boxes` has 2 * rank numbers for each piece: the index of its first element, then its lengths. They must cover the
 * shape and not overlap, except that a box may be empty or repeat an earlier one; such a piece is never opened.
 * The shape must have passed td_shape_count(). The error does not name a file. */
struct td_tensor *td_tensor_from_boxes(const struct td_dtype *dtype, const struct td_shape *shape,
                                       const uint64_t *boxes, size_t count, struct td_piece_opener opener,
                                       struct td_error *err);
/* The pieces all have the lengths `chunk`, and are numbered in row-major order. */
struct td_tensor *td_tensor_from_chunks(const struct td_dtype *dtype, const struct td_shape *shape,
                                        const uint64_t *chunk, struct td_piece_opener opener, struct td_error *err);

/* Every element is `element`, as in a chunk that was never written. */
struct td_tensor *td_tensor_filled(const struct td_dtype *dtype, const struct td_shape *shape, const void *element);
