/* Finding and counting the elements of a tensor by their value. */
#pragma once

#include "core/tensor/tensor.h"

struct td_interval {
    double low, high; /* both belong to it */
};

/* The interval with its ends rounded as NumPy rounds a Python float that it compares with `dtype`. */
struct td_interval td_interval_for(const struct td_dtype *dtype, struct td_interval interval);
bool td_intervals_hold(const struct td_interval *intervals, size_t count, double value);
bool td_tensor_count_within(const struct td_tensor *tensor, const struct td_interval *intervals, size_t count,
                            uint64_t *within, struct td_error *err);

enum td_find_kind { TD_FIND_NAN, TD_FIND_INF, TD_FIND_BAD, TD_FIND_EQUAL };

/* The first element of [first, end) that is as asked, or the last if `backward`; TD_NOWHERE if none is. */
struct td_find_query {
    enum td_find_kind what;
    double value; /* for TD_FIND_EQUAL */
    uint64_t first, end;
    bool backward;
};
bool td_tensor_find(const struct td_tensor *tensor, struct td_find_query query, uint64_t *flat, struct td_error *err);
