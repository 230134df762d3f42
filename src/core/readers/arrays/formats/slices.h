/* An array that is stored as several row-major boxes, each at its own place. */
#pragma once

#include "core/readers/arrays/array.h"

/* Set `rank`, and zero the rest. A rank of 1 under an array of another rank cuts up its flat elements. */
struct td_slices {
    size_t rank;
    TD_LIST(uint64_t) recipe;
};

/* `box` is `rank` indices and then as many lengths. The array needs its dtype, and is marked unless the box's elements
 * fill `extent`, whose checksum, if it has one, is a CRC-32C. */
void td_slices_add(struct td_slices *slices, struct td_array *array, const uint64_t *box, uint32_t part,
                   struct td_extent extent);
/* The array borrows the recipe, so free `recipe.items` after it has been added. */
void td_slices_finish(struct td_slices *slices, struct td_array *array);
