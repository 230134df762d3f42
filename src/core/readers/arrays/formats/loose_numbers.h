/* Numbers that a file keeps beside its tensors, such as a loss. They are listed only if one is NaN: an infinity there
 * is mostly a bound, as is the best loss before the first step. */
#pragma once

#include "core/readers/arrays/array.h"

/* Makes `values` the elements of an array whose dtype and shape they fit. They must last until it is listed. */
void td_loose_set_values(struct td_array *array, const struct td_buffer *values);
/* These two take an array that was given its values so. */
struct td_tensor *td_loose_tensor(const struct td_array *array);
/* Whether it has a NaN, or is not read and may have one. */
bool td_loose_needs_listing(const struct td_array *array);
