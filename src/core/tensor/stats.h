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
    bool bad;
};

enum td_depth {
    TD_DEPTH_HEALTH = 1, /* the counts of NaN and infinities, which cost little more than the reading */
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

/* Whether min, max, mean and std are numbers. */
bool td_stats_have_range(const struct td_stats *stats);
/* The largest finite magnitude, or NaN. */
double td_stats_magnitude(const struct td_stats *stats);
bool td_stats_all_zero(const struct td_stats *stats);

/* Each element as one double: itself, or for a complex one its magnitude, NaN or infinity as described above. */
void td_decode_reals(const struct td_dtype *dtype, const void *elements, size_t count, double *out);

struct td_interval {
    double low, high; /* both belong to it */
};

/* The interval with its ends rounded as NumPy rounds a Python float that it compares with `dtype`. */
struct td_interval td_interval_for(const struct td_dtype *dtype, struct td_interval interval);
bool td_intervals_hold(const struct td_interval *intervals, size_t count, double value);
bool td_tensor_count_within(const struct td_tensor *tensor, const struct td_interval *intervals, size_t count,
                            uint64_t *within, struct td_error *err);

enum td_find_kind { TD_FIND_NAN, TD_FIND_INF, TD_FIND_BAD, TD_FIND_EQUAL };
#define TD_NOWHERE UINT64_MAX

/* The first element of [first, end) that is as asked, or the last if `backward`; TD_NOWHERE if none is. */
struct td_find_query {
    enum td_find_kind what;
    double value; /* for TD_FIND_EQUAL */
    uint64_t first, end;
    bool backward;
};
bool td_tensor_find(const struct td_tensor *tensor, struct td_find_query seeking, uint64_t *flat, struct td_error *err);
