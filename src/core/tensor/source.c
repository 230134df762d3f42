/* The source for elements that lie end to end, which is nearly all of them. */
#include "core/base/text.h"
#include "core/tensor/tensor.h"

struct packed {
    struct td_source base;
    struct td_bytes *bytes;
    const struct td_dtype *dtype;
    struct td_packing packing;
};

static void swap_bytes(uint8_t *data, size_t length, size_t unit)
{
    for (; length >= unit; data += unit, length -= unit)
        for (size_t low = 0, high = unit - 1; low < high; low++, high--) {
            uint8_t kept = data[low];
            data[low] = data[high];
            data[high] = kept;
        }
}

static bool read_whole_bytes(struct td_source *source, uint64_t first, size_t count, void *out, struct td_error *err)
{
    const struct packed *self = (struct packed *)source;
    size_t size = self->dtype->size;
    if (!td_bytes_read(self->bytes, self->packing.offset + first * size, out, count * size, err))
        return false;
    if (self->packing.big_endian)
        swap_bytes(out, count * size, self->dtype->part ? self->dtype->part->size : size);
    return true;
}

static bool read_bit_packed(struct td_source *source, uint64_t first, size_t count, void *out, struct td_error *err)
{
    const struct packed *self = (struct packed *)source;
    struct td_window window = { .bytes = self->bytes, .err = err };
    unsigned width = self->dtype->bits;
    for (size_t i = 0; i < count; i++) {
        uint64_t bit = (first + i) * width, at = self->packing.offset + bit / 8;
        unsigned bits = td_window_byte(&window, at);
        if (bit % 8 + width > 8)
            bits |= (unsigned)td_window_byte(&window, at + 1) << 8;
        ((uint8_t *)out)[i] = bits >> bit % 8 & ((1U << width) - 1);
    }
    return td_window_close(&window);
}

static bool read_padded_string(struct td_source *source, uint64_t index, size_t limit, struct td_buffer *out,
                               struct td_error *err)
{
    const struct packed *self = (struct packed *)source;
    size_t width = self->packing.string_width, unit = self->dtype == TD_DTYPE(TD_UNICODE) ? 4 : 1;
    size_t length = TD_MIN(width / unit, limit) * unit, start = out->length;
    if (!td_bytes_holds(self->bytes, self->packing.offset + index * width, width, err))
        return false;
    uint8_t *raw = td_malloc(length);
    bool ok = td_bytes_read(self->bytes, self->packing.offset + index * width, raw, length, err);
    if (ok && self->packing.big_endian)
        swap_bytes(raw, length, unit);
    for (size_t at = 0; ok && at < length; at += unit) {
        uint32_t code = 0;
        memcpy(&code, raw + at, unit);
        if (unit == 1)
            td_buffer_putc(out, (char)code);
        else
            td_utf8_encode(out, code);
    }
    while (out->length > start && !out->data[out->length - 1])
        out->length--;
    free(raw);
    return ok;
}

static void destroy_packed(struct td_source *source)
{
    td_bytes_unref(((struct packed *)source)->bytes);
}

struct td_source *td_source_packed(struct td_bytes *bytes, const struct td_dtype *dtype, struct td_packing packing)
{
    struct packed *self = TD_NEW(struct packed, .bytes = td_bytes_ref(bytes), .dtype = dtype, .packing = packing);
    self->base.sequential = bytes->sequential;
    self->base.read = packing.bit_packed ? read_bit_packed : read_whole_bytes;
    self->base.read_string = read_padded_string;
    self->base.destroy = destroy_packed;
    return &self->base;
}

void td_source_unref(struct td_source *source)
{
    if (source && td_refs_drop(&source->refs)) {
        source->destroy(source);
        free(source);
    }
}
