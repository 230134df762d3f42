/* NumPy's basic indexing: integers, ranges with steps, `...` and None. The result is a view. */
#pragma once

#include "core/tensor/tensor.h"

struct td_subscript {
    enum { TD_AT, TD_RANGE, TD_ELLIPSIS, TD_NEW_AXIS } kind;
    bool has_start, has_stop;
    int64_t start, stop, step; /* TD_AT uses `start` */
};

struct td_tensor *td_tensor_subscript(const struct td_tensor *tensor, const struct td_subscript *subscripts,
                                      size_t count, struct td_error *err);
/* `text` is the whole of "[1, ::-1]". */
struct td_tensor *td_tensor_slice(const struct td_tensor *tensor, const char *text, struct td_error *err);
/* Parses "[i, j]", or "i, j", into the row-major position of one element of `shape`. */
bool td_parse_index(const char *text, const struct td_shape *shape, uint64_t *flat, struct td_error *err);
/* Fails unless the index has the shape's rank and lies inside it. */
bool td_check_index(const struct td_shape *shape, const int64_t *index, size_t rank, uint64_t *flat,
                    struct td_error *err);
