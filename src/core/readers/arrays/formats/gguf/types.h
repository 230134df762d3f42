/* GGUF's tensor types, and the decoding of the quantised ones. */
#pragma once

#include "core/tensor/blocks.h"

struct td_gguf_type {
    const char *name;
    enum td_type dtype; /* of its values, once decoded */
    /* A plain type has blocks of one element. A quantised one that cannot be decoded has no `decode`. */
    struct td_block_format blocks;
};

/* With the fastest decoder for this processor. False if `id` is unknown. */
bool td_gguf_type(uint32_t id, struct td_gguf_type *type);
