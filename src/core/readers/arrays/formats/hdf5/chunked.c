/* A child decodes a slab of the dataset at a time, and serves blocks of it. Slabs are large because even a short range
 * of elements may touch a whole row of chunks. */
#include "core/readers/arrays/formats/hdf5/chunked.h"

#include "core/io/decoded_bytes.h"

enum { SLAB_BYTES = 8 << 20, LEAST_CACHE_BYTES = 8 << 20, KEPT_BLOCKS = 8, SELECT_SET = 0 };

struct dataset_bytes {
    struct td_decoded_bytes bytes;
    const struct td_hdf5_dataset *dataset;
    struct td_shape shape;
    struct td_hdf5_child child;
};

/* In the child: reads `count` elements from row-major position `first` on, as a few boxes. */
static bool read_elements(const struct dataset_bytes *self, td_hid dataset, uint64_t first, uint64_t count, char *out)
{
    td_hid type = td_h5.H5Dget_type(dataset), stored = td_h5.H5Dget_space(dataset);
    bool ok = td_h5.H5Tget_size(type) == self->dataset->element_size;
    for (uint64_t done = 0, taken; ok && done < count; done += taken) {
        struct td_index_box box;
        taken = td_shape_first_box(&self->shape, first + done, count - done, &box);
        td_hid wanted = td_h5.H5Screate_simple((int)self->shape.rank, box.lengths, NULL);
        ok = (!self->shape.rank ||
              td_h5.H5Sselect_hyperslab(stored, SELECT_SET, box.corner, NULL, box.lengths, NULL) >= 0) &&
             td_h5.H5Dread(dataset, type, wanted, stored, TD_H5_DEFAULT, out + done * self->dataset->element_size) >= 0;
        td_h5.H5Idec_ref(wanted);
    }
    td_h5.H5Idec_ref(stored);
    td_h5.H5Idec_ref(type);
    return ok;
}

/* In the child: answers the number of a block with whether it could be read, and then its bytes. */
static void serve_blocks(td_hid file, const void *context)
{
    const struct dataset_bytes *self = context;
    td_hid dataset = td_h5.H5Oopen(file, self->dataset->name, TD_H5_DEFAULT);
    uint64_t width = self->dataset->element_size, size = self->bytes.base.size, held_from = 0, held_to = 0;
    char *slab = td_malloc(TD_MIN(size, SLAB_BYTES + 2 * width));
    for (bool ok = true; ok;) {
        uint64_t block;
        td_hdf5_await(&block, sizeof block);
        uint64_t at = block * TD_DECODED_BLOCK, length = td_decoded_block_size(&self->bytes, block);
        if (at < held_from || at + length > held_to) {
            uint64_t start = at / SLAB_BYTES * SLAB_BYTES, end = TD_MIN(start + SLAB_BYTES, size);
            held_from = start / width * width;
            held_to = TD_CEIL_DIV(end, width) * width;
            ok = read_elements(self, dataset, held_from / width, (held_to - held_from) / width, slab);
        }
        td_hdf5_answer(&ok, sizeof ok);
        td_hdf5_answer(slab + (at - held_from), ok ? length : 0);
    }
    free(slab);
}

static bool fetch_block(struct td_decoded_bytes *bytes, uint64_t block, uint8_t *out, struct td_error *err)
{
    struct dataset_bytes *self = (struct dataset_bytes *)bytes;
    const struct td_hdf5_dataset *dataset = self->dataset;
    struct td_hdf5_child *child = &self->child;
    if (!child->pid && !td_hdf5_child_start(child, bytes->base.path, dataset->image,
                                            TD_MAX(dataset->chunk_bytes, LEAST_CACHE_BYTES), serve_blocks, self, err))
        return false;
    uint8_t decoded = false;
    bool ok = td_hdf5_child_send(child, &block, sizeof block, err) && td_hdf5_child_receive(child, &decoded, 1, err) &&
              (decoded || td_fail(err, "%s: %s: corrupt: a chunk cannot be decoded", child->path, dataset->name)) &&
              td_hdf5_child_receive(child, out, td_decoded_block_size(bytes, block), err);
    /* A pass has no more to ask after the last block, and a page may hold many tensors. */
    if (!ok || (block + 1) * TD_DECODED_BLOCK >= bytes->base.size)
        td_hdf5_child_stop(child);
    return ok;
}

static void release_dataset(struct td_decoded_bytes *bytes)
{
    td_hdf5_child_stop(&((struct dataset_bytes *)bytes)->child);
}

struct td_tensor *td_hdf5_open_chunked(const struct td_array *array, struct td_bytes *file, const td_parts *parts,
                                       struct td_error *err)
{
    static const struct td_decoder decoder = { fetch_block, release_dataset, KEPT_BLOCKS };
    struct dataset_bytes *self = TD_NEW(struct dataset_bytes, .dataset = array->recipe, .shape = array->shape);
    uint64_t count = 0;
    td_shape_count(&array->shape, &count);
    struct td_bytes *bytes =
        td_decoded_bytes_init(&self->bytes, &decoder, file->path, count * self->dataset->element_size);
    struct td_packing packing = { .big_endian = array->big_endian, .string_width = array->string_width };
    return td_tensor_packed(array->dtype, &array->shape, bytes, packing);
}
