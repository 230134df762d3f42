#include "core/tensor/stats.h"

#include "core/tensor/chunks.h"
#include "core/tensor/kernels/kernels.h"

#include <math.h>

void td_decode_reals(const struct td_dtype *dtype, const void *elements, size_t count, double *out)
{
    if (dtype->kind != TD_COMPLEX) {
        td_widen(dtype, elements, count, out);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        struct td_value z = td_decode(dtype, (const char *)elements + i * dtype->size);
        if (isnan(z.real) || isnan(z.imaginary))
            out[i] = NAN;
        else if (isinf(z.real) || isinf(z.imaginary))
            out[i] = isinf(z.real) ? z.real : z.imaginary;
        else
            out[i] = fmin(hypot(z.real, z.imaginary), __DBL_MAX__);
    }
}

struct measuring {
    const struct td_dtype *dtype;
    enum td_depth depth;
    int shrink; /* values are divided by 2 to this power, to keep their squares finite */
};

/* Chan's update, which stays accurate when the mean dwarfs the spread. */
static void merge_tally(void *into, const void *from)
{
    struct td_tally *total = into;
    const struct td_tally *part = from;
    total->nan += part->nan;
    total->neg_inf += part->neg_inf;
    total->pos_inf += part->pos_inf;
    total->zero += part->zero;
    total->negative += part->negative;
    if (!part->finite)
        return;
    double before = (double)total->finite, share = (double)part->finite / (before + (double)part->finite);
    double shift = part->mean - total->mean;
    total->min = total->finite ? fmin(total->min, part->min) : part->min;
    total->max = total->finite ? fmax(total->max, part->max) : part->max;
    total->squares += part->squares + (total->finite ? shift * shift * before * share : 0);
    total->mean += shift * share;
    total->finite += part->finite;
}

static bool measure_chunk(struct td_chunk *chunk, struct td_error *err)
{
    const struct measuring *how = chunk->context;
    if (how->depth == TD_DEPTH_HEALTH && td_all_finite(how->dtype, chunk->elements, chunk->count))
        return true;
    for (size_t done = 0; done < chunk->count; done += TD_BLOCK) {
        size_t count = TD_MIN(TD_BLOCK, chunk->count - done);
        const char *elements = (const char *)chunk->elements + done * how->dtype->size;
        if (how->depth == TD_DEPTH_HEALTH && td_all_finite(how->dtype, elements, count))
            continue;
        double values[TD_BLOCK];
        struct td_tally tally;
        td_decode_reals(how->dtype, elements, count, values);
        for (size_t i = 0; how->shrink && i < count; i++)
            values[i] = ldexp(values[i], -how->shrink);
        td_kernels()->tally(values, count, &tally);
        merge_tally(chunk->result, &tally);
    }
    return true;
}

static bool measure(const struct td_tensor *tensor, struct measuring how, struct td_tally *tally, struct td_error *err)
{
    struct td_tensor *stored = td_tensor_as_stored(tensor);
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
