/* The dense form of a sparse tensor: coordinates, or compressed rows or columns of elements or of blocks. */
#pragma once

#include "core/readers/arrays/array.h"

struct td_sparse_layout {
    _Alignas(8) bool compressed;
    bool by_column, blocked;
};

/* Makes `array`, which has its shape, the dense form of the components: the compressed indices if the layout has
 * them, the other indices, and the values. `recipe` must outlive it. False if one is unreadable, or if it is too large.
 */
bool td_sparse_describe(struct td_array *array, struct td_sparse_layout layout, struct td_array *const *components,
                        const struct td_bytes *file, struct td_buffer *recipe);
