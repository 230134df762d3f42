#include "core/tensor/blocks.h"

enum { READ_BYTES = 32 << 10 };

struct blocks {
    struct td_source base;
    struct td_bytes *bytes;
    uint64_t offset;
    size_t element_size;
    struct td_block_format format;
};

static bool read_blocks(struct td_source *source, uint64_t first, size_t count, void *out, struct td_error *err)
{
    const struct blocks *self = (struct blocks *)source;
    const struct td_block_format *format = &self->format;
    uint8_t encoded[READ_BYTES];
    _Alignas(TD_LARGEST_ELEMENT) uint8_t decoded[TD_LARGEST_BLOCK];
    for (size_t done = 0, taken; done < count; done += taken) {
        uint64_t block = (first + done) / format->elements, skipped = (first + done) % format->elements;
        uint8_t *to = (uint8_t *)out + done * self->element_size;
        bool aligned = (uintptr_t)to % self->element_size == 0;
        size_t whole = skipped || !aligned ? 0 : TD_MIN((count - done) / format->elements, READ_BYTES / format->bytes);
        size_t blocks = TD_MAX(whole, 1);
        if (!td_bytes_read(self->bytes, self->offset + block * format->bytes, encoded, blocks * format->bytes, err))
            return false;
        format->decode(encoded, blocks, whole ? to : decoded);
        taken = TD_MIN(blocks * format->elements - skipped, count - done);
        if (!whole)
            memcpy(to, decoded + skipped * self->element_size, taken * self->element_size);
    }
    return true;
}

static void destroy_blocks(struct td_source *source)
{
    td_bytes_unref(((struct blocks *)source)->bytes);
}

struct td_source *td_source_blocks(struct td_bytes *bytes, uint64_t offset, const struct td_dtype *dtype,
                                   const struct td_block_format *format)
{
    struct td_source base = { .sequential = bytes->sequential, .read = read_blocks, .destroy = destroy_blocks };
    return &TD_NEW(struct blocks, base, td_bytes_ref(bytes), offset, dtype->size, *format)->base;
}
