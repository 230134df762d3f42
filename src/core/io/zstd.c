/* A zstd decoder that moves forward through its stream, and starts again to go back. */
#include "core/io/zstd.h"

#include "core/base/job.h"
#include "core/base/limits.h"
#include "core/io/decoded_bytes.h"

#include <zstd.h>

enum { KEPT_BLOCKS = 4, INPUT_BYTES = 136 << 10, MAX_WINDOW_LOG = 25 };

struct stream {
    struct td_decoded_bytes bytes;
    struct td_bytes *packed;
    uint64_t offset, packed_size;
    ZSTD_DStream *decoder; /* NULL before the start and after the end, as it is large */
    ZSTD_inBuffer input;
    uint64_t consumed, next_block;
};

static ZSTD_DStream *new_decoder(void)
{
    ZSTD_DStream *decoder = ZSTD_createDStream();
    if (!decoder)
        td_out_of_memory();
    ZSTD_DCtx_setParameter(decoder, ZSTD_d_windowLogMax, MAX_WINDOW_LOG);
    return decoder;
}

static void rewind_stream(struct stream *self)
{
    ZSTD_freeDStream(self->decoder);
    free((void *)self->input.src);
    self->decoder = NULL;
    self->input = (ZSTD_inBuffer){ 0 };
    self->consumed = self->next_block = 0;
}

static bool refill(struct stream *self, struct td_error *err)
{
    size_t length = TD_MIN(INPUT_BYTES, self->packed_size - self->consumed);
    self->input = (ZSTD_inBuffer){ self->input.src, length };
    self->consumed += length;
    return td_job_poll(err) &&
           td_bytes_read(self->packed, self->offset + self->consumed - length, (void *)self->input.src, length, err);
}

static bool is_at_end(const struct stream *self)
{
    return self->next_block * TD_DECODED_BLOCK >= self->bytes.base.size;
}

/* The last block is decoded to the end of its frame, which checks the stream's length and any checksum. */
static bool decode_next(struct stream *self, uint8_t *out, struct td_error *err)
{
    ZSTD_outBuffer output = { out, td_decoded_block_size(&self->bytes, self->next_block++) };
    for (size_t pending = 1; output.pos < output.size || (is_at_end(self) && pending);) {
        if (self->input.pos == self->input.size && !refill(self, err))
            return false;
        size_t before = self->input.pos + output.pos;
        pending = ZSTD_decompressStream(self->decoder, &output, &self->input);
        if (ZSTD_isError(pending))
            return td_fail(err, "%s: the compressed data is corrupt: %s", self->packed->path,
                           ZSTD_getErrorName(pending));
        if (self->input.pos + output.pos == before)
            return td_fail(err, "%s: the compressed data does not hold the bytes that it should", self->packed->path);
    }
    return true;
}

static bool decode_up_to(struct td_decoded_bytes *bytes, uint64_t block, uint8_t *out, struct td_error *err)
{
    struct stream *self = (struct stream *)bytes;
    if (block < self->next_block)
        rewind_stream(self);
    if (!self->decoder) {
        self->decoder = new_decoder();
        self->input.src = td_malloc(TD_MIN(INPUT_BYTES, self->packed_size));
    }
    bool ok = true;
    while (ok && self->next_block <= block)
        ok = td_job_poll(err) && decode_next(self, out, err);
    if (!ok || is_at_end(self))
        rewind_stream(self);
    return ok;
}

static void release_stream(struct td_decoded_bytes *bytes)
{
    rewind_stream((struct stream *)bytes);
    td_bytes_unref(((struct stream *)bytes)->packed);
}

struct td_bytes *td_bytes_unzstd(struct td_bytes *packed, uint64_t offset, uint64_t packed_size, uint64_t size)
{
    static const struct td_decoder decoder = { decode_up_to, release_stream, KEPT_BLOCKS };
    struct stream *self =
        TD_NEW(struct stream, .packed = td_bytes_ref(packed), .offset = offset, .packed_size = packed_size);
    return td_decoded_bytes_init(&self->bytes, &decoder, packed->path, size);
}

bool td_unzstd(const void *packed, size_t packed_size, struct td_buffer *out, struct td_error *err)
{
    ZSTD_DStream *decoder = new_decoder();
    ZSTD_inBuffer input = { packed, packed_size };
    size_t pending = 1;
    for (bool more = true; more && out->length <= TD_MAX_HEADER;) {
        ZSTD_outBuffer output = { td_buffer_extend(out, TD_DECODED_BLOCK), TD_DECODED_BLOCK };
        pending = ZSTD_decompressStream(decoder, &output, &input);
        td_buffer_truncate(out, out->length - TD_DECODED_BLOCK + output.pos);
        more = pending && !ZSTD_isError(pending) && (input.pos < input.size || output.pos == TD_DECODED_BLOCK);
    }
    ZSTD_freeDStream(decoder);
    if (out->length > TD_MAX_HEADER)
        return td_fail(err, "a compressed record is past the limit of %d MiB", TD_MAX_HEADER >> 20);
    return !pending || td_fail(err, "the compressed data is corrupt");
}
