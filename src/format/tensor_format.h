/* A tensor's values as lines made on demand, laid out as NumPy's repr lays them out. */
#pragma once

#include "core/tensor/find.h"
#include "format/rich_text.h"

enum {
    TD_ELIDE_ABOVE = 2000,
    TD_FIXED_CELLS_ABOVE = 65536, /* on the screen, more values than this are not passed over to align them */
};

/* Takes its own reference to `tensor` and copies the intervals, whose values are highlighted.
 * May pass over the values that are shown; NULL if that fails or is cancelled. */
RichTextLines *tensor_format(const struct td_tensor *tensor, const struct td_layout *layout,
                             const struct td_interval *marked, size_t marked_count, struct td_error *err);
/* Whether eliding leaves this element out. */
bool td_element_is_elided(const struct td_shape *shape, uint64_t flat);
