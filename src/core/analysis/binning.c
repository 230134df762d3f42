#include "core/analysis/binning.h"

#include "core/base/job.h"
#include "core/tensor/chunks.h"
#include "core/tensor/kernels/kernels.h"

#include <math.h>

struct pooling {
    const struct td_tensor *tensor;
    const struct td_region *region;
    const uint64_t *step;
    uint64_t across;
    struct td_bin *cells;
};

static void pool_values(struct td_bin *cell, const double *values, size_t count)
{
    struct td_tally tally;
    size_t whole = count / TD_LANES * TD_LANES; /* which the fast kernel takes */
    for (size_t at = 0, part = whole ? whole : count; at < count; at += part, part = count - at) {
        td_kernels()->tally(values + at, part, &tally);
        double extreme = -tally.min > tally.max ? tally.min : tally.max;
        if (tally.finite && (!cell->any || fabs(extreme) > fabs(cell->extreme)))
            cell->extreme = extreme;
        cell->any |= tally.finite > 0;
        cell->nan |= tally.nan > 0;
        cell->neg_inf |= tally.neg_inf > 0;
        cell->pos_inf |= tally.pos_inf > 0;
    }
}

/* Pools `count` elements that start at `flat`, and may run on over several rows of the region. */
static void pool_run(const struct pooling *pooling, const char *elements, uint64_t flat, size_t count)
{
    const struct td_region *region = pooling->region;
    const struct td_dtype *dtype = pooling->tensor->dtype;
    for (size_t done = 0, part; done < count; done += part) {
        double values[TD_BLOCK];
        uint64_t row = (flat + done) / region->stride - region->first[0],
                 column = (flat + done) % region->stride - region->first[1];
        part = TD_MIN(TD_MIN(count - done, TD_BLOCK),
                      TD_MIN(pooling->step[1] - column % pooling->step[1], region->count[1] - column));
        td_decode_reals(dtype, elements + done * dtype->size, part, values);
        pool_values(&pooling->cells[row / pooling->step[0] * pooling->across + column / pooling->step[1]], values,
                    part);
    }
}

/* One row of cells, so that no two threads share a cell. */
static bool pool_band(void *context, size_t band, struct td_error *err)
{
    const struct pooling *pooling = context;
    const struct td_region *region = pooling->region;
    _Alignas(64) char elements[128 << 10];
    uint64_t first = band * pooling->step[0], rows = TD_MIN(pooling->step[0], region->count[0] - first);
    bool whole_rows = region->count[1] == region->stride; /* then the band is one run */
    for (uint64_t row = 0; row < (whole_rows ? 1 : rows); row++) {
        uint64_t flat = (region->first[0] + first + row) * region->stride + region->first[1];
        uint64_t end = TD_MIN(flat + region->count[1] * (whole_rows ? rows : 1), pooling->tensor->count);
        for (size_t count; flat < end; flat += count) {
            count = TD_MIN(end - flat, sizeof elements / pooling->tensor->dtype->size);
            if (!td_job_poll(err) || !td_tensor_read(pooling->tensor, flat, count, elements, err))
                return false;
            pool_run(pooling, elements, flat, count);
        }
    }
    return true;
}

struct td_bin *td_bin_region(const struct td_tensor *tensor, const struct td_region *region, const uint64_t step[2],
                             struct td_error *err)
{
    uint64_t bands = TD_CEIL_DIV(region->count[0], step[0]);
    struct pooling pooling = { tensor, region, step, TD_CEIL_DIV(region->count[1], step[1]) };
    pooling.cells = td_calloc(bands * pooling.across, sizeof *pooling.cells);
    bool ok = true;
    td_job_label("pooling");
    for (size_t band = 0; ok && tensor->source->sequential && band < bands; band++)
        ok = pool_band(&pooling, band, err);
    if (tensor->source->sequential ? ok : td_parallel(bands, pool_band, &pooling, err))
        return pooling.cells;
    free(pooling.cells);
    return NULL;
}

struct binning {
    const struct td_dtype *dtype;
    const struct td_histogram *histogram; /* NULL while the least magnitude is sought */
};

struct counts {
    double least; /* 0 if none has been seen */
    uint64_t bins[TD_MOST_BINS];
};

static void merge_counts(void *into, const void *from)
{
    struct counts *total = into;
    const struct counts *part = from;
    total->least = total->least > 0 && part->least > 0 ? fmin(total->least, part->least) : total->least + part->least;
    for (size_t i = 0; i < TD_MOST_BINS; i++)
        total->bins[i] += part->bins[i];
}

/* A guess by arithmetic, then corrected against the very edges that are shown. */
static size_t bin_of(const struct td_histogram *histogram, double value, double start, double scale)
{
    double position = ((histogram->logarithmic ? ilogb(value) : value / 2) - start) * scale;
    size_t bin = position > 0 ? (size_t)TD_MIN(position, (double)histogram->bins - 1) : 0;
    while (bin + 1 < histogram->bins && value >= histogram->edges[bin + 1])
        bin++;
    while (bin && value < histogram->edges[bin])
        bin--;
    return bin;
}

static bool bin_chunk(struct td_chunk *chunk, struct td_error *err)
{
    const struct binning *how = chunk->context;
    const struct td_histogram *histogram = how->histogram;
    struct counts *counts = chunk->result;
    bool logarithmic = !histogram || histogram->logarithmic;
    double start = !histogram ? 0 : logarithmic ? log2(*histogram->edges) : *histogram->edges / 2;
    double end = !histogram    ? 1
                 : logarithmic ? log2(histogram->edges[histogram->bins])
                               : histogram->edges[histogram->bins] / 2;
    for (size_t done = 0; done < chunk->count; done += TD_BLOCK) {
        double values[TD_BLOCK], scale = histogram ? (double)histogram->bins / (end - start) : 0;
        size_t count = TD_MIN(TD_BLOCK, chunk->count - done);
        td_decode_reals(how->dtype, (const char *)chunk->elements + done * how->dtype->size, count, values);
        for (size_t i = 0; i < count; i++) {
            double value = logarithmic ? fabs(values[i]) : values[i];
            if (!isfinite(value) || (logarithmic && value == 0))
                continue;
            if (histogram)
                counts->bins[bin_of(histogram, value, start, scale)]++;
            else if (counts->least == 0 || value < counts->least)
                counts->least = value;
        }
    }
    return true;
}

static void place_edges(struct td_histogram *out, double low, double high, bool integers)
{
    if (low == high)
        out->bins = 1;
    if (integers && high - low < 0x1p52) { /* every bin then covers as many integers */
        double width = ceil((high - low + 1) / (double)out->bins);
        out->bins = (size_t)ceil((high - low + 1) / width);
        high = low + width * (double)out->bins;
    }
    for (size_t i = 0; i <= out->bins; i++) {
        double share = (double)i / (double)out->bins;
        out->edges[i] = integers && high - low < 0x1p52 ? low + round((high - low) * share)
                        : out->logarithmic              ? exp2(log2(low) * (1 - share) + log2(high) * share)
                                                        : low * (1 - share) + high * share;
    }
    out->edges[0] = low;
    out->edges[out->bins] = high;
}

bool td_histogram_fill(const struct td_tensor *tensor, const struct td_stats *stats, size_t bins, bool logarithmic,
                       struct td_histogram *out, struct td_error *err)
{
    struct binning how = { tensor->dtype, NULL };
    struct counts counts = { 0 };
    struct td_tensor *stored = td_tensor_as_stored(tensor);
    struct td_chunk_pass pass = { .tensor = stored,
                                  .visit = bin_chunk,
                                  .context = &how,
                                  .result_size = sizeof counts,
                                  .merge = merge_counts,
                                  .total = &counts };
    *out = (struct td_histogram){ .logarithmic = logarithmic };
    td_job_label("counting");
    bool ok = !logarithmic || td_for_each_chunk(&pass, err);
    if (ok && td_stats_have_range(stats) && (!logarithmic || counts.least > 0)) {
        out->bins = bins;
        place_edges(out, logarithmic ? counts.least : stats->min, logarithmic ? td_stats_magnitude(stats) : stats->max,
                    !logarithmic && !td_is_inexact(tensor->dtype));
        how.histogram = out;
        ok = td_for_each_chunk(&pass, err);
        memcpy(out->counts, counts.bins, sizeof out->counts);
    }
    td_tensor_unref(stored);
    return ok;
}
