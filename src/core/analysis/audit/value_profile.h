/* What one pass over a tensor's values finds out for an audit. */
#pragma once

#include "core/tensor/tensor.h"

enum { TD_MOST_CHANNELS = 1 << 20 };

/* The slices along one axis, such as the rows of a matrix. The scale of one is the root of its mean square. */
struct td_channels {
    size_t axis;
    uint64_t count;            /* 0 if they were not measured */
    uint64_t dead, first_dead; /* all zeros */
    uint64_t outliers, largest;
    double ratio; /* of the largest scale to the median */
};

struct td_value_profile {
    uint64_t nan, neg_inf, pos_inf;
    uint64_t overflow, flushed; /* in the cast */
    double scale;               /* the root of the mean square */
    bool is_constant;
    struct td_value first;
    uint64_t fingerprint;           /* the same for equal tensors of one layout */
    struct td_channels channels[2]; /* along the two longest axes of real floats */
    bool has_too_many_channels;
};

/* The tensor is numeric and not empty. `cast` is NULL, or a float dtype that has a zero. */
bool td_profile_values(const struct td_tensor *tensor, const struct td_dtype *cast, struct td_value_profile *out,
                       struct td_error *err);
