#include "core/readers/arrays/formats/loose_numbers.h"

#include "core/tensor/stats.h"

struct td_tensor *td_loose_tensor(const struct td_array *array)
{
    struct td_buffer copy = { 0 };
    td_buffer_add(&copy, array->recipe, array->recipe_size);
    struct td_bytes *bytes = td_bytes_adopt("", td_buffer_take(&copy), array->recipe_size);
    struct td_packing packing = { .big_endian = array->big_endian, .string_width = array->string_width };
    return td_tensor_packed(array->dtype, &array->shape, bytes, packing);
}

static struct td_tensor *open_values(const struct td_array *array, struct td_bytes *file, const td_parts *parts,
                                     struct td_error *err)
{
    return td_loose_tensor(array);
}

void td_loose_set_values(struct td_array *array, const struct td_buffer *values)
{
    array->has_shape = true;
    array->stored_bytes = values->length;
    td_array_set_opener(array, open_values, values);
}

bool td_loose_needs_listing(const struct td_array *array)
{
    if (array->state != TD_ARRAY_READABLE)
        return array->state != TD_ARRAY_NO_VALUES && !array->holds_no_floats;
    struct td_tensor *tensor = td_loose_tensor(array);
    struct td_stats stats;
    bool is_clean = td_tensor_stats(tensor, TD_DEPTH_HEALTH, &stats, &(struct td_error){ 0 }) && !stats.nan;
    td_tensor_unref(tensor);
    return !is_clean;
}
