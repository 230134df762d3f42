/* Summing a tensor up for a plot: into the cells of a heatmap, or the bins of a histogram. */
#pragma once

#include "core/tensor/stats.h"

/* A rectangle of a tensor that is seen as rows of `stride` elements. */
struct td_region {
    uint64_t stride;
    uint64_t first[2], count[2]; /* rows, then columns */
};

struct td_bin {
    double extreme; /* the finite value of greatest magnitude */
    bool any, nan, neg_inf, pos_inf;
    bool zero_line; /* a whole row or column of the region that is all zeros crosses it, and most are not such */
};

/* Pools the region into cells of step[0] x step[1] elements, row by row. The caller frees them. */
struct td_bin *td_bin_region(const struct td_tensor *tensor, const struct td_region *region, const uint64_t step[2],
                             struct td_error *err);

enum { TD_MOST_BINS = 200 };

struct td_histogram {
    bool logarithmic; /* of the magnitudes, with zeros left out */
    size_t bins;
    double edges[TD_MOST_BINS + 1];
    uint64_t counts[TD_MOST_BINS];
};

/* `stats` are the tensor's, in full. With no finite value, or on a log scale none but zeros, there are no bins. */
bool td_histogram_fill(const struct td_tensor *tensor, const struct td_stats *stats, size_t bins, bool logarithmic,
                       struct td_histogram *out, struct td_error *err);
