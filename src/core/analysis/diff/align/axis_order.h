/* Finding the order of axes in which two tensors of one size are most alike, from a sample of their elements. */
#pragma once

#include "core/analysis/diff/transform.h"

/* A misfit is the distance between the samples over their spread: about 0 for copies, and 1.4 for strangers. */
#define TD_COPY_MISFIT 0.05

struct td_fit {
    struct td_axis_order order;
    float misfit; /* infinite if the tensors cannot be read */
};

/* With `reshaping` it also tries the orders after which the shapes still differ. */
struct td_fit td_best_fit(struct td_tensor *const tensors[2], bool reshaping);
struct td_fit td_fit_in_order(struct td_tensor *const tensors[2], struct td_axis_order order);
/* The first that suits the shapes, or else none. */
struct td_axis_order td_plainest_order(const struct td_shape shapes[2]);
/* Whether the order makes the shapes equal, but for axes that are split or joined. */
bool td_order_suits(const struct td_shape shapes[2], struct td_axis_order order);
