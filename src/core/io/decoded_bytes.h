/* Bytes that a decoder makes a block at a time, of which the latest few blocks are kept. */
#pragma once

#include "core/base/map.h"
#include "core/io/bytes.h"

#include <pthread.h>

enum { TD_DECODED_BLOCK = 64 << 10, TD_MOST_KEPT_BLOCKS = 32 };

struct td_decoded_bytes;

struct td_decoder {
    /* Fills `out` with that block, which is shorter if it is the last. One thread calls it at a time. */
    bool (*decode)(struct td_decoded_bytes *bytes, uint64_t block, uint8_t *out, struct td_error *err);
    void (*release)(struct td_decoded_bytes *bytes);
    size_t kept_blocks;
};

/* A decoder's own struct starts with this. */
struct td_decoded_bytes {
    struct td_bytes base;
    const struct td_decoder *decoder;
    pthread_mutex_t lock; /* guards what follows and the decoder's state */
    struct {
        uint64_t block;
        uint8_t *data;
        bool valid;
    } slots[TD_MOST_KEPT_BLOCKS];
    /* What the latest short reads gave, by offset and length. A screenful of a transposed matrix touches more blocks
     * than are kept, and must be drawn again without decoding. The first map is the newer. */
    struct td_map short_reads[2];
};

/* `bytes` came from malloc, and is taken over. */
struct td_bytes *td_decoded_bytes_init(struct td_decoded_bytes *bytes, const struct td_decoder *decoder,
                                       const char *path, uint64_t size);

static inline size_t td_decoded_block_size(const struct td_decoded_bytes *bytes, uint64_t block)
{
    return TD_MIN(bytes->base.size - block * TD_DECODED_BLOCK, TD_DECODED_BLOCK);
}
