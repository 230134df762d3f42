/* Random access to a deflate stream in bounded memory: a few recent blocks, and decoder states to restart from. */
#include "core/base/job.h"
#include "core/io/bytes.h"

#include <zlib.h>

enum { BLOCK = 64 << 10, CACHED_BLOCKS = 32, MOST_MARKS = 128, LEAST_MARK_SPACING = 32 /* blocks */ };

struct decoder {
    z_stream stream;
    uint64_t consumed, next_block;
    uint32_t crc;
};

struct inflated {
    struct td_bytes base;
    struct td_bytes *packed;
    uint64_t offset, packed_size, mark_spacing;
    uint32_t crc;
    pthread_mutex_t lock; /* guards the rest */
    struct decoder *decoder;
    TD_LIST(struct decoder *) marks; /* mark i stands before block i * mark_spacing */
    struct {
        uint64_t block;
        uint8_t *data;
        bool valid;
    } cache[CACHED_BLOCKS];
};

static struct decoder *decoder_from(struct decoder *mark)
{
    struct decoder *decoder = mark ? td_memdup(mark, sizeof *mark) : td_calloc(1, sizeof *decoder);
    if ((mark ? inflateCopy(&decoder->stream, &mark->stream) : inflateInit2(&decoder->stream, -MAX_WBITS)) != Z_OK)
        td_out_of_memory();
    return decoder;
}

static void decoder_free(struct decoder *decoder)
{
    if (decoder)
        inflateEnd(&decoder->stream);
    free(decoder);
}

static bool decode_block(struct inflated *self, uint8_t *out, struct td_error *err)
{
    struct decoder *decoder = self->decoder;
    uint64_t left = self->base.size - decoder->next_block * BLOCK;
    uInt wanted = TD_MIN(left, BLOCK);
    decoder->stream.next_out = out;
    decoder->stream.avail_out = wanted;
    while (decoder->stream.avail_out) {
        uint8_t input[BLOCK / 4];
        uInt offered = TD_MIN(sizeof input, self->packed_size - decoder->consumed);
        if (!td_job_poll(err) || !td_bytes_read(self->packed, self->offset + decoder->consumed, input, offered, err))
            return false;
        decoder->stream.next_in = input;
        decoder->stream.avail_in = offered;
        int status = inflate(&decoder->stream, Z_NO_FLUSH);
        decoder->consumed += offered - decoder->stream.avail_in;
        if (status != Z_OK && (status != Z_STREAM_END || decoder->stream.avail_out))
            return td_fail(err, "%s: the compressed data is corrupt", self->base.path);
    }
    decoder->crc = crc32(decoder->crc, out, wanted);
    decoder->next_block++;
    return left > BLOCK || decoder->crc == self->crc ||
           td_fail(err, "%s: the compressed data fails its checksum", self->base.path);
}

static const uint8_t *block_at(struct inflated *self, uint64_t block, struct td_error *err)
{
    __typeof__(*self->cache) *wanted = &self->cache[block % CACHED_BLOCKS];
    if (wanted->valid && wanted->block == block)
        return wanted->data;
    if (td_reads_are_nonblocking()) {
        td_error_set(err, TD_NOT_READY, "not ready");
        return NULL;
    }
    size_t mark = TD_MIN(block / self->mark_spacing, self->marks.count - 1);
    if (!self->decoder || self->decoder->next_block > block || self->decoder->next_block < mark * self->mark_spacing) {
        decoder_free(self->decoder);
        self->decoder = decoder_from(self->marks.items[mark]);
    }
    if (!wanted->data)
        wanted->data = td_malloc(BLOCK);
    wanted->valid = false;
    while (self->decoder->next_block <= block) {
        if (self->decoder->next_block == self->marks.count * self->mark_spacing)
            TD_PUSH(self->marks, decoder_from(self->decoder));
        if (!decode_block(self, wanted->data, err)) {
            decoder_free(self->decoder);
            self->decoder = NULL;
            return NULL;
        }
    }
    wanted->block = block;
    wanted->valid = true;
    return wanted->data;
}

static bool read_inflated(struct td_bytes *bytes, uint64_t offset, void *out, size_t length, struct td_error *err)
{
    struct inflated *self = (struct inflated *)bytes;
    if (!td_job_lock(&self->lock, err))
        return false;
    for (uint8_t *at = out; length;) {
        const uint8_t *block = block_at(self, offset / BLOCK, err);
        if (!block)
            break;
        size_t piece = TD_MIN(length, BLOCK - offset % BLOCK);
        memcpy(at, block + offset % BLOCK, piece);
        at += piece;
        offset += piece;
        length -= piece;
    }
    pthread_mutex_unlock(&self->lock);
    return !length;
}

static void destroy_inflated(struct td_bytes *bytes)
{
    struct inflated *self = (struct inflated *)bytes;
    for (size_t i = 0; i < self->marks.count; i++)
        decoder_free(self->marks.items[i]);
    for (size_t i = 0; i < CACHED_BLOCKS; i++)
        free(self->cache[i].data);
    free(self->marks.items);
    decoder_free(self->decoder);
    td_bytes_unref(self->packed);
}

struct td_bytes *td_bytes_inflate(struct td_bytes *packed, uint64_t offset, uint64_t packed_size, uint64_t size,
                                  uint32_t crc)
{
    struct inflated *self = TD_NEW(struct inflated, .packed = td_bytes_ref(packed), .offset = offset,
                                   .packed_size = packed_size, .crc = crc, .lock = PTHREAD_MUTEX_INITIALIZER);
    self->base = (struct td_bytes){ .size = size, .path = td_strdup(packed->path), .sequential = true };
    self->base.read = read_inflated;
    self->base.destroy = destroy_inflated;
    self->mark_spacing = TD_MAX(LEAST_MARK_SPACING, size / BLOCK / MOST_MARKS + 1);
    TD_PUSH(self->marks, NULL); /* the start needs no saved state */
    return &self->base;
}
