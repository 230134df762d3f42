#include "core/tensor/read_ahead.h"

enum { ALL_BANDS_BYTES = 32 << 20 };

static _Thread_local struct td_read_ahead *current;
static _Atomic uint64_t free_bytes = ALL_BANDS_BYTES;

void td_read_ahead_begin(struct td_read_ahead *ahead)
{
    ahead->outer = current;
    current = ahead;
}

void td_read_ahead_end(struct td_read_ahead *ahead)
{
    current = ahead->outer;
    for (struct td_band *band = ahead->bands; band < ahead->bands + TD_MOST_BANDS && band->tensor; band++) {
        free_bytes += band->capacity * band->tensor->dtype->size;
        free(band->elements);
        td_tensor_unref(band->tensor);
    }
}

/* A new band takes at most half of what is free, so that some is left for every other. */
static struct td_band *band_for(const struct td_tensor *tensor)
{
    struct td_band *band = current->bands, *end = band + TD_MOST_BANDS;
    while (band < end && band->tensor && band->tensor != tensor)
        band++;
    if (band == end || band->tensor)
        return band == end ? NULL : band;
    uint64_t size = tensor->dtype->size, available = free_bytes;
    do
        band->capacity = TD_MIN(current->end - current->first, available / 2 / size);
    while (!atomic_compare_exchange_weak(&free_bytes, &available, available - band->capacity * size));
    band->tensor = td_tensor_ref(tensor);
    band->elements = td_malloc(band->capacity * size);
    return band;
}

static bool read_boxes(const struct td_tensor *tensor, uint64_t first, size_t count, char *out, struct td_error *err)
{
    uint64_t steps[TD_MAX_RANK];
    td_shape_steps(&tensor->shape, steps);
    for (uint64_t done = 0, taken; done < count; done += taken) {
        struct td_index_box box;
        taken = td_shape_first_box(&tensor->shape, first + done, count - done, &box);
        if (!td_tensor_read_box(tensor, &box, steps, out + done * tensor->dtype->size, err))
            return false;
    }
    return true;
}

/* Fills the band from position `at` on, or up to it. It ends with a row if it can: part of one is slow to read. */
static bool fill(struct td_band *band, uint64_t at, struct td_error *err)
{
    struct td_read_ahead *ahead = current;
    const struct td_shape *shape = &band->tensor->shape;
    uint64_t row = 1, first, end;
    for (size_t axis = shape->rank; axis-- && row * shape->dims[axis] <= band->capacity / 2;)
        row *= shape->dims[axis];
    uint64_t length = band->capacity / row * row;
    if (ahead->backward) {
        end = TD_MIN(at / row * row + row, ahead->end);
        first = end - ahead->first <= band->capacity ? ahead->first : at / row * row + row - length;
    } else {
        first = TD_MAX(at / row * row, ahead->first);
        end = ahead->end - first <= band->capacity ? ahead->end : at / row * row + length;
    }
    current = NULL; /* the positions of the tensors below this one are not those of the range */
    bool ok = read_boxes(band->tensor, first, end - first, band->elements, err);
    current = ahead;
    band->first = first;
    band->count = ok ? end - first : 0;
    return ok;
}

bool td_tensor_read(const struct td_tensor *tensor, uint64_t first, size_t count, void *out, struct td_error *err)
{
    if (!count)
        return true;
    if (td_tensor_is_row_major(tensor))
        return tensor->source->read(tensor->source, tensor->offset + first, count, out, err);
    bool announced =
        current && tensor->count == current->total && first >= current->first && first + count <= current->end;
    struct td_band *band = announced && td_tensor_is_scattered(tensor) ? band_for(tensor) : NULL;
    if (!band || band->capacity <= count)
        return read_boxes(tensor, first, count, out, err);
    size_t size = tensor->dtype->size;
    for (uint64_t low = first, high = first + count; low < high;) {
        uint64_t at = current->backward ? high - 1 : low;
        if (at - band->first >= band->count && !fill(band, at, err))
            return false;
        uint64_t from = TD_MAX(low, band->first), to = TD_MIN(high, band->first + band->count);
        memcpy((char *)out + (from - first) * size, band->elements + (from - band->first) * size, (to - from) * size);
        if (current->backward)
            high = from;
        else
            low = to;
    }
    return true;
}
