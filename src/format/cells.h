/* How the elements of one printed array are written, so that they line up as in NumPy. */
#pragma once

#include "format/numbers.h"

struct td_float_format {
    bool scientific, plus;
    int before, after;             /* columns on each side of the point */
    int decimals, exponent_digits; /* if scientific */
};

struct td_cell_format {
    enum {
        TD_CELLS_ALIGNED, /* NumPy's own types: one width, found by a pass over the values */
        TD_CELLS_RAGGED,  /* the types that NumPy does not pad */
        TD_CELLS_FIXED,   /* one width, from the dtype alone */
    } kind;
    const struct td_dtype *dtype;
    size_t width; /* unless ragged */
    struct td_float_format real, imaginary;
};

/* `shown` holds the values that will be printed. A lone value is a tensor of rank 0. */
bool td_cell_format_measure(const struct td_tensor *shown, bool lone, struct td_cell_format *format,
                            struct td_error *err);
struct td_cell_format td_cell_format_fixed(const struct td_dtype *dtype);
/* A numeric element, with its padding. */
struct td_word td_cell_text(const struct td_cell_format *format, struct td_value value);
