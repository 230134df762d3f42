/* Serving reads from the kept blocks, and asking the decoder for the others. */
#include "core/io/decoded_bytes.h"

#include "core/base/job.h"

enum { SHORT_READ = 256, SHORT_READS_IN_MAP = 4096 };

static const uint8_t *block_at(struct td_decoded_bytes *self, uint64_t block, struct td_error *err)
{
    __typeof__(*self->slots) *slot = &self->slots[block % self->decoder->kept_blocks];
    if (slot->valid && slot->block == block)
        return slot->data;
    if (td_reads_are_nonblocking()) {
        td_error_set(err, TD_NOT_READY, "not ready");
        return NULL;
    }
    if (!slot->data)
        slot->data = td_malloc(td_decoded_block_size(self, 0));
    slot->block = block;
    slot->valid = self->decoder->decode(self, block, slot->data, err);
    return slot->valid ? slot->data : NULL;
}

static bool read_blocks(struct td_decoded_bytes *self, uint64_t offset, void *out, size_t length, struct td_error *err)
{
    for (uint8_t *at = out; length;) {
        const uint8_t *block = block_at(self, offset / TD_DECODED_BLOCK, err);
        if (!block)
            break;
        size_t piece = TD_MIN(length, TD_DECODED_BLOCK - offset % TD_DECODED_BLOCK);
        memcpy(at, block + offset % TD_DECODED_BLOCK, piece);
        at += piece;
        offset += piece;
        length -= piece;
    }
    return !length;
}

static bool read_short(struct td_decoded_bytes *self, uint64_t offset, void *out, size_t length, struct td_error *err)
{
    struct td_map *newer = &self->short_reads[0], *older = &self->short_reads[1];
    uint64_t key[] = { offset, length };
    const struct td_entry *recent = td_map_find(newer, key, sizeof key);
    const struct td_entry *known = recent ? recent : td_map_find(older, key, sizeof key);
    if (known)
        memcpy(out, known->pointer, length);
    else if (!read_blocks(self, offset, out, length, err))
        return false;
    if (!recent)
        td_map_at(newer, key, sizeof key)->pointer = td_memdup(out, length);
    if (newer->count == SHORT_READS_IN_MAP) {
        td_map_free(older, free);
        *older = *newer;
        *newer = (struct td_map){ 0 };
    }
    return true;
}

static bool read_decoded(struct td_bytes *bytes, uint64_t offset, void *out, size_t length, struct td_error *err)
{
    struct td_decoded_bytes *self = (struct td_decoded_bytes *)bytes;
    if (!td_job_lock(&self->lock, err))
        return false;
    bool outgrows_slots = bytes->size > self->decoder->kept_blocks * TD_DECODED_BLOCK;
    bool ok =
        (outgrows_slots && length && length <= SHORT_READ ? read_short : read_blocks)(self, offset, out, length, err);
    pthread_mutex_unlock(&self->lock);
    return ok;
}

static void destroy_decoded(struct td_bytes *bytes)
{
    struct td_decoded_bytes *self = (struct td_decoded_bytes *)bytes;
    self->decoder->release(self);
    for (size_t i = 0; i < TD_COUNT(self->slots); i++)
        free(self->slots[i].data);
    for (size_t i = 0; i < TD_COUNT(self->short_reads); i++)
        td_map_free(&self->short_reads[i], free);
}

struct td_bytes *td_decoded_bytes_init(struct td_decoded_bytes *bytes, const struct td_decoder *decoder,
                                       const char *path, uint64_t size)
{
    *bytes = (struct td_decoded_bytes){ .decoder = decoder, .lock = PTHREAD_MUTEX_INITIALIZER };
    bytes->base = (struct td_bytes){
        .size = size, .path = td_strdup(path), .sequential = true, .read = read_decoded, .destroy = destroy_decoded
    };
    return &bytes->base;
}
