/* Finding a chunk's bytes by its number, and decoding them. */
#include "core/readers/arrays/formats/orbax/zarr_chunks.h"

#include "core/base/bisect.h"
#include "core/base/byte_order.h"
#include "core/io/zstd.h"
#include "core/tensor/kernels/kernels.h"
#include "core/tensor/pieces.h"

#include <inttypes.h>

enum { INDEX_ENTRY_BYTES = 16, CHECKSUM_BYTES = 4 };

struct chunks {
    const struct td_zarr_recipe *recipe;
    const struct td_zarr_blob *blobs;
    const td_parts *parts;
    char *path;
    const struct td_dtype *dtype;
    bool big_endian;
    struct td_shape chunk, chunk_grid, blob_grid, chunks_in_blob;
};

static struct td_bytes *open_blob(const struct chunks *self, const struct td_zarr_blob *blob, struct td_error *err)
{
    const char *held = (const char *)(self->blobs + self->recipe->blob_count);
    if (!blob->part)
        return td_bytes_adopt(self->path, td_memdup(held + blob->offset, blob->length), blob->length);
    struct td_bytes *file = td_part_open(self->parts, blob->part, err);
    struct td_bytes *bytes = file ? td_extent_open(file, td_plain_extent(blob->offset, blob->length), err) : NULL;
    td_bytes_unref(file);
    return bytes;
}

static bool verify_index(struct td_bytes *shard, uint64_t at, uint64_t size, struct td_error *err)
{
    char *index = td_bytes_load(shard, at, size + CHECKSUM_BYTES, err);
    bool ok = index && (td_kernels()->crc32c(0, index, size) == td_load_le(index + size, CHECKSUM_BYTES) ||
                        td_fail(err, "%s: the index of a shard fails its checksum", shard->path));
    free(index);
    return ok;
}

/* Reads the offset and the length of a shard's `nth` chunk. A pass verifies each index once, at its first chunk. */
static bool find_in_shard(const struct chunks *self, struct td_bytes *shard, uint64_t nth, uint64_t *range,
                          struct td_error *err)
{
    const struct td_zarr_encoding *encoding = &self->recipe->encoding;
    uint64_t entries = 0;
    td_shape_count(&self->chunks_in_blob, &entries);
    uint64_t size = entries * INDEX_ENTRY_BYTES, whole = size + (encoding->index_has_checksum ? CHECKSUM_BYTES : 0);
    uint64_t at = encoding->index_first ? 0 : shard->size - whole;
    return td_bytes_holds(shard, 0, whole, err) &&
           (nth || !encoding->index_has_checksum || verify_index(shard, at, size, err)) &&
           td_bytes_read(shard, at + nth * INDEX_ENTRY_BYTES, range, INDEX_ENTRY_BYTES, err);
}

static struct td_tensor *decode_chunk(const struct chunks *self, struct td_bytes *blob, const uint64_t *range,
                                      struct td_error *err)
{
    const struct td_zarr_encoding *encoding = &self->recipe->encoding;
    uint64_t count = 0;
    td_shape_count(&self->chunk, &count);
    uint64_t size = count * self->dtype->size;
    if (!td_bytes_holds(blob, range[0], range[1], err))
        return NULL;
    if (!encoding->zstd && range[1] != size)
        return td_fail_null(err, "%s: a chunk has %" PRIu64 " bytes, and should have %" PRIu64, blob->path, range[1],
                            size);
    struct td_bytes *bytes = encoding->zstd ? td_bytes_unzstd(blob, range[0], range[1], size) : td_bytes_ref(blob);
    struct td_packing packing = { encoding->zstd ? 0 : range[0], self->big_endian };
    struct td_tensor *chunk = td_tensor_packed(self->dtype, &self->chunk, bytes, packing);
    for (size_t axis = 0; encoding->column_major && axis < self->chunk.rank; axis++)
        chunk->strides[axis] = axis ? chunk->strides[axis - 1] * (int64_t)self->chunk.dims[axis - 1] : 1;
    return chunk;
}

static struct td_tensor *absent_chunk(const struct chunks *self, struct td_error *err)
{
    const struct td_zarr_encoding *encoding = &self->recipe->encoding;
    return encoding->fills_gaps ? td_tensor_filled(self->dtype, &self->chunk, encoding->fill)
                                : td_fail_null(err, "%s: a chunk of the array is missing", self->path);
}

static struct td_tensor *open_chunk(void *context, uint64_t index, struct td_error *err)
{
    const struct chunks *self = context;
    uint64_t outer[TD_MAX_RANK], inner[TD_MAX_RANK], count = self->recipe->blob_count;
    td_shape_unravel(&self->chunk_grid, index, outer);
    for (size_t axis = 0; axis < self->chunk.rank; axis++) {
        inner[axis] = outer[axis] % self->chunks_in_blob.dims[axis];
        outer[axis] /= self->chunks_in_blob.dims[axis];
    }
    uint64_t number = td_shape_ravel(&self->blob_grid, outer),
             at = TD_BISECT(i, 0, count, self->blobs[i].number < number);
    if (at == count || self->blobs[at].number != number)
        return absent_chunk(self, err);
    struct td_bytes *blob = open_blob(self, &self->blobs[at], err);
    uint64_t range[2] = { 0, self->blobs[at].length };
    struct td_tensor *chunk = NULL;
    if (blob && (!self->recipe->encoding.sharded ||
                 find_in_shard(self, blob, td_shape_ravel(&self->chunks_in_blob, inner), range, err)))
        chunk = (range[0] & range[1]) == UINT64_MAX ? absent_chunk(self, err) : decode_chunk(self, blob, range, err);
    td_bytes_unref(blob);
    return chunk;
}

static void release_chunks(void *context)
{
    free(((struct chunks *)context)->path);
    free(context);
}

struct td_tensor *td_zarr_open(const struct td_array *array, struct td_bytes *file, const td_parts *parts,
                               struct td_error *err)
{
    const struct td_zarr_recipe *recipe = array->recipe;
    size_t rank = array->shape.rank;
    const uint64_t *blob = recipe->lengths, *chunk = blob + rank;
    struct chunks *self =
        TD_NEW(struct chunks, recipe, (const struct td_zarr_blob *)(chunk + rank), parts, td_strdup(file->path),
               array->dtype, array->big_endian, { rank }, { rank }, { rank }, { rank });
    for (size_t axis = 0; axis < rank; axis++) {
        self->chunk.dims[axis] = chunk[axis];
        self->chunk_grid.dims[axis] = TD_CEIL_DIV(array->shape.dims[axis], chunk[axis]);
        self->blob_grid.dims[axis] = TD_CEIL_DIV(array->shape.dims[axis], blob[axis]);
        self->chunks_in_blob.dims[axis] = blob[axis] / chunk[axis];
    }
    struct td_piece_opener opener = { open_chunk, release_chunks, self, .sequential = recipe->encoding.zstd };
    return td_tensor_from_chunks(array->dtype, &array->shape, chunk, opener, err);
}
