/* Random access to a deflate stream in bounded memory: a few recent blocks, and decoder states to restart from. */
#include "core/base/job.h"
#include "core/io/decoded_bytes.h"

#include <zlib.h>

enum { BLOCK = TD_DECODED_BLOCK, MOST_MARKS = 128, LEAST_MARK_SPACING = 32 /* blocks */ };

struct decoder {
    z_stream stream;
    uint64_t consumed, next_block;
    uint32_t crc;
};

struct inflated {
    struct td_decoded_bytes bytes;
    struct td_bytes *packed;
    uint64_t offset, packed_size, mark_spacing;
    uint32_t crc;
    struct decoder *decoder;
    TD_LIST(struct decoder *) marks; /* mark i stands before block i * mark_spacing */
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
    uint64_t left = self->bytes.base.size - decoder->next_block * BLOCK;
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
            return td_fail(err, "%s: the compressed data is corrupt", self->packed->path);
    }
    decoder->crc = crc32(decoder->crc, out, wanted);
    decoder->next_block++;
    return left > BLOCK || decoder->crc == self->crc ||
           td_fail(err, "%s: the compressed data fails its checksum", self->packed->path);
}

static bool decode_up_to(struct td_decoded_bytes *bytes, uint64_t block, uint8_t *out, struct td_error *err)
{
    struct inflated *self = (struct inflated *)bytes;
    size_t mark = TD_MIN(block / self->mark_spacing, self->marks.count - 1);
    if (!self->decoder || self->decoder->next_block > block || self->decoder->next_block < mark * self->mark_spacing) {
        decoder_free(self->decoder);
        self->decoder = decoder_from(self->marks.items[mark]);
    }
    while (self->decoder->next_block <= block) {
        if (self->decoder->next_block == self->marks.count * self->mark_spacing)
            TD_PUSH(self->marks, decoder_from(self->decoder));
        if (!decode_block(self, out, err)) {
            decoder_free(self->decoder);
            self->decoder = NULL;
            return false;
        }
    }
    return true;
}

static void release_inflated(struct td_decoded_bytes *bytes)
{
    struct inflated *self = (struct inflated *)bytes;
    for (size_t i = 0; i < self->marks.count; i++)
        decoder_free(self->marks.items[i]);
    free(self->marks.items);
    decoder_free(self->decoder);
    td_bytes_unref(self->packed);
}

struct td_bytes *td_bytes_inflate(struct td_bytes *packed, uint64_t offset, uint64_t packed_size, uint64_t size,
                                  uint32_t crc)
{
    static const struct td_decoder decoder = { decode_up_to, release_inflated, TD_MOST_KEPT_BLOCKS };
    struct inflated *self = TD_NEW(struct inflated, .packed = td_bytes_ref(packed), .offset = offset,
                                   .packed_size = packed_size, .crc = crc);
    self->mark_spacing = TD_MAX(LEAST_MARK_SPACING, size / BLOCK / MOST_MARKS + 1);
    TD_PUSH(self->marks, NULL); /* the start needs no saved state */
    return td_decoded_bytes_init(&self->bytes, &decoder, packed->path, size);
}
