#include "core/tensor/stats.h"

#include "core/tensor/chunks.h"
#include "core/tensor/kernels/kernels.h"

#include <math.h>

struct measuring {
    const struct td_dtype *dtype;
    enum td_depth depth;
    int shrink; /* values are divided by 2 to this power, to keep their squares finite */
};

static void merge_tally(void *total, const void *part)
{
    td_tally_merge(total, part);
}

static bool measure_chunk(struct td_chunk *chunk, struct td_error *err)
{
    const struct measuring *how = chunk->context;
    if (how->depth == TD_DEPTH_HEALTH)
        td_tally_specials(chunk->result, how->dtype, chunk->elements, chunk->count);
    else
        td_tally_elements(chunk->result, how->dtype, chunk->elements, chunk->count, how->shrink);
    return true;
}

static bool measure(const struct td_tensor *tensor, struct measuring how, struct td_tally *tally, struct td_error *err)
{
    struct td_tensor *stored = td_tensor_in_any_order(tensor);
    *tally = (struct td_tally){ 0 };
    bool ok = td_for_each_chunk(&(struct td_chunk_pass){ .tensor = stored,
                                                         .visit = measure_chunk,
                                                         .context = &how,
                                                         .result_size = sizeof *tally,
                                                         .merge = merge_tally,
                                                         .total = tally },
                                err);
    td_tensor_unref(stored);
    return ok;
}

bool td_tensor_stats(const struct td_tensor *tensor, enum td_depth depth, struct td_stats *stats, struct td_error *err)
{
    const struct td_dtype *dtype = tensor->dtype;
    *stats = (struct td_stats){ .dtype = dtype, .dims = tensor->shape.dims, .rank = tensor->shape.rank };
    stats->size = tensor->count;
    stats->known = TD_KNOW_SHAPE | TD_KNOW_SIZE | TD_KNOW_COUNTS;
    if (!td_is_numeric(dtype) || (depth == TD_DEPTH_HEALTH && !td_is_inexact(dtype)))
        return true;
    struct td_tally tally;
    struct measuring how = { dtype, depth, 0 };
    if (!measure(tensor, how, &tally, err))
        return false;
    stats->nan = tally.nan;
    stats->neg_inf = tally.neg_inf;
    stats->pos_inf = tally.pos_inf;
    stats->bad = tally.nan || tally.neg_inf || tally.pos_inf;
    if (depth == TD_DEPTH_HEALTH)
        return true;
    stats->known |= TD_KNOW_SIGNS | TD_KNOW_MOMENTS;
    stats->zero = tally.zero;
    stats->negative = tally.negative;
    stats->min = stats->max = stats->mean = stats->std = NAN;
    if (!tally.finite)
        return true;
    stats->min = tally.min + 0.0; /* -0 and 0 tie, and the winner must not depend on the kernel */
    stats->max = tally.max + 0.0;
    double largest = td_stats_magnitude(stats);
    how.shrink = largest > 1e140 || (largest > 0 && largest < 1e-140) ? ilogb(largest) : 0;
    if (how.shrink && !measure(tensor, how, &tally, err))
        return false;
    stats->mean = stats->min == stats->max ? stats->min : ldexp(tally.mean, how.shrink);
    stats->std = stats->min == stats->max ? 0 : ldexp(sqrt(tally.squares / (double)tally.finite), how.shrink);
    return true;
}

double td_statistic(const struct td_stats *stats, size_t which)
{
    const struct {
        double value;
        enum td_known needs;
    } statistics[] = {
        { stats->min, TD_KNOW_MOMENTS },
        { stats->max, TD_KNOW_MOMENTS },
        { td_stats_magnitude(stats), TD_KNOW_MOMENTS },
        { stats->mean, TD_KNOW_MOMENTS },
        { stats->std, TD_KNOW_MOMENTS },
        { (double)stats->nan, TD_KNOW_NAN },
        { (double)(stats->neg_inf + stats->pos_inf), TD_KNOW_INF },
        { (double)stats->neg_inf, TD_KNOW_INF },
        { (double)stats->pos_inf, TD_KNOW_INF },
        { (double)stats->zero, TD_KNOW_SIGNS },
        { (double)stats->negative, TD_KNOW_SIGNS },
    };
    bool is_healthy = td_stats_know(stats, TD_KNOW_HEALTH) && !stats->bad; /* then its counts of bad values are 0 */
    unsigned known = stats->known | (is_healthy ? TD_KNOW_COUNTS : 0);
    return known & statistics[which].needs ? statistics[which].value : NAN;
}

bool td_stats_have_range(const struct td_stats *stats)
{
    return td_stats_know(stats, TD_KNOW_MOMENTS) && !isnan(stats->min);
}

double td_stats_magnitude(const struct td_stats *stats)
{
    return td_stats_have_range(stats) ? fmax(fabs(stats->min), fabs(stats->max)) : NAN;
}

bool td_stats_all_zero(const struct td_stats *stats)
{
    return td_stats_know(stats, TD_KNOW_SIGNS | TD_KNOW_SIZE) && stats->size && stats->zero == stats->size;
}
