/* Reading a scattered tensor in row-major order, a band of many rows at a time.
 *
 * One row of a transposed matrix touches every column, so it takes as many reads as a thousand rows do. A thread that
 * says which range it is about to read gets large bands instead, also for the operands under a computed tensor. */
#pragma once

#include "core/tensor/tensor.h"

enum { TD_MOST_BANDS = 4 };

struct td_band {
    struct td_tensor *tensor; /* NULL while the band is unused */
    uint64_t first, count, capacity;
    char *elements;
};

/* The caller sets the first four. It applies to each scattered tensor of `total` elements. */
struct td_read_ahead {
    uint64_t total, first, end;
    bool backward;
    struct td_band bands[TD_MOST_BANDS];
    struct td_read_ahead *outer;
};

/* Both on the same thread. All threads' bands together stay within a fixed size. */
void td_read_ahead_begin(struct td_read_ahead *ahead);
void td_read_ahead_end(struct td_read_ahead *ahead);
