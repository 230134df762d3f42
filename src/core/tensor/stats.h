/* What is known of a tensor's values, measured here or recorded in the dump as a summary. */
#pragma once

#include "core/tensor/tensor.h"

enum td_known {
    TD_KNOW_SHAPE = 1,
    TD_KNOW_SIZE = 2,
    TD_KNOW_HEALTH = 4, /* `bad` */
    TD_KNOW_NAN = 8,
    TD_KNOW_INF = 16,
    TD_KNOW_SIGNS = 32,   /* `zero` and `negative` */
    TD_KNOW_MOMENTS = 64, /* min, max, mean and std; each is NaN if no value is finite */
    TD_KNOW_COUNTS = TD_KNOW_HEALTH | TD_KNOW_NAN | TD_KNOW_INF,
};

/* A complex element counts as NaN if either part is, else as an infinity if either part is. Its signs and moments
 * are those of its magnitude. */
struct td_stats {
    const struct td_dtype *dtype; /* NULL if unknown */
    const uint64_t *dims;         /* borrowed from the tensor or the dump */
    uint64_t size, nan, neg_inf, pos_inf, zero, negative;
    double min, max, mean, std; /* of the finite values */
    uint8_t rank, known;
    bool bad; /* the last: a dump keeps nothing after it */
};

enum td_depth {
    TD_DEPTH_HEALTH = 1, /* the counts of NaN and infinities, which cost little more than the reading */
    TD_DEPTH_CAUTIONS,   /* also whether it is all zeros, or near the limit of float16 */
    TD_DEPTH_FULL,
};

bool td_tensor_stats(const struct td_tensor *tensor, enum td_depth depth, struct td_stats *stats, struct td_error *err);

static inline uint64_t td_stats_finite(const struct td_stats *stats)
{
    return stats->size - stats->nan - stats->neg_inf - stats->pos_inf;
}

static inline bool td_stats_know(const struct td_stats *stats, unsigned known)
{
    return (stats->known & known) == known;
}

/* The statistics that can be named, as in "lt -s max". A magnitude is the largest absolute value. */
#define TD_STATISTICS "min max magnitude mean std nan inf neg_inf pos_inf zero negative"
/* By its place among those. NaN if it is not known. */
double td_statistic(const struct td_stats *stats, size_t which);
/* Whether min, max, mean and std are numbers. */
bool td_stats_have_range(const struct td_stats *stats);
/* The largest finite magnitude, or NaN. */
double td_stats_magnitude(const struct td_stats *stats);
bool td_stats_all_zero(const struct td_stats *stats);
