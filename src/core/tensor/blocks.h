/* A source whose elements are stored in encoded blocks of one size, as quantised weights are. */
#pragma once

#include "core/tensor/tensor.h"

enum { TD_LARGEST_BLOCK = 4096 }; /* bytes, encoded or decoded */

struct td_block_format {
    size_t elements, bytes; /* of one block */
    /* Decodes `count` blocks that lie end to end. `blocks` may be unaligned; `out` is aligned for the dtype. */
    void (*decode)(const uint8_t *blocks, size_t count, void *out);
};

/* The blocks start at `offset` and decode to `dtype`. Takes its own reference to `bytes`, and copies `format`. */
struct td_source *td_source_blocks(struct td_bytes *bytes, uint64_t offset, const struct td_dtype *dtype,
                                   const struct td_block_format *format);
