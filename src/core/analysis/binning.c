#include "core/analysis/binning.h"

#include "core/analysis/zero_lines.h"
#include "core/base/job.h"
#include "core/tensor/chunks.h"
#include "core/tensor/kernels/kernels.h"

#include <math.h>

enum { WIDEST_BY_COLUMN = 8192 };

struct cell_grid {
    const struct td_tensor *tensor;
    const struct td_region *region;
    const uint64_t *step;
    uint64_t across;
    struct td_bin *cells;
    pthread_mutex_t lock;
    struct td_zero_lines zeros; /* under the lock */
};

/* One row of cells, which one thread fills. Unless the region is very wide, and so are its cells, the extremes of
 * each column are found first: that is as quick for cells of one element as for large ones. */
struct band {
    const struct cell_grid *grid;
    struct td_bin *cells;
    size_t period; /* the length of `low` and `high`, which is a whole number of rows; or 0 */
    double *low, *high;
    uint64_t seen;
    struct td_zero_lines zeros;
};

/* Of two with the same size the positive one wins, so that the order of reading does not matter. */
static void add_to_cell(struct td_bin *cell, double value)
{
    cell->nan |= isnan(value);
    cell->neg_inf |= value == -INFINITY;
    cell->pos_inf |= value == INFINITY;
    if (isfinite(value) && (!cell->any || fabs(value) > fabs(cell->extreme) || (value == -cell->extreme && value > 0)))
        cell->extreme = value + 0.0;
    cell->any |= isfinite(value);
}

static void add_range(struct td_bin *cell, double low, double high)
{
    if (low <= high) {
        add_to_cell(cell, low);
        add_to_cell(cell, high);
    }
}

static void add_run(struct td_bin *cell, const double *values, size_t count)
{
    struct td_tally tally;
    size_t whole = count / TD_LANES * TD_LANES; /* which the fast kernel takes */
    td_kernels()->tally(values, whole, &tally);
    add_range(cell, tally.min, tally.max);
    cell->nan |= tally.nan > 0;
    cell->neg_inf |= tally.neg_inf > 0;
    cell->pos_inf |= tally.pos_inf > 0;
    for (size_t i = whole; i < count; i++)
        add_to_cell(cell, values[i]);
}

static bool add_chunk_to_band(struct td_chunk *chunk, struct td_error *err)
{
    struct band *band = chunk->context;
    const struct td_dtype *dtype = band->grid->tensor->dtype;
    uint64_t columns = band->grid->region->count[1], step = band->grid->step[1];
    bool finite = td_all_finite(dtype, chunk->elements, chunk->count);
    for (size_t done = 0, part; done < chunk->count; done += part, band->seen += part) {
        double values[TD_BLOCK];
        uint64_t at = band->seen % (band->period ? band->period : columns);
        part = TD_MIN(TD_MIN(chunk->count - done, TD_BLOCK),
                      band->period ? band->period - at : TD_MIN(step - at % step, columns - at));
        td_decode_reals(dtype, (const char *)chunk->elements + done * dtype->size, part, values);
        td_zero_lines_add(&band->zeros, values, part);
        if (!band->period) {
            add_run(&band->cells[at / step], values, part);
            continue;
        }
        for (size_t i = 0; !finite && i < part; i++)
            if (!isfinite(values[i])) {
                add_to_cell(&band->cells[(at + i) % columns / step], values[i]);
                values[i] = NAN;
            }
        td_kernels()->stretch(values, part, band->low + at, band->high + at);
    }
    return true;
}

static bool fill_band(void *context, size_t number, struct td_error *err)
{
    struct cell_grid *grid = context;
    const struct td_region *region = grid->region;
    uint64_t first = number * grid->step[0], rows = TD_MIN(grid->step[0], region->count[0] - first);
    uint64_t columns = region->count[1];
    struct band band = { grid, grid->cells + number * grid->across, .zeros = td_zero_lines_new(columns) };
    band.period = columns > WIDEST_BY_COLUMN ? 0 : TD_MAX(TD_BLOCK / columns, 1) * columns;
    band.low = td_calloc(2 * band.period, sizeof *band.low);
    band.high = band.low + band.period;
    for (size_t i = 0; i < 2 * band.period; i++)
        band.low[i] = i < band.period ? INFINITY : -INFINITY;
    struct td_chunk_pass pass = {
        .tensor = grid->tensor, .in_order = true, .visit = add_chunk_to_band, .context = &band
    };
    uint64_t rows_at_once = columns == region->stride ? rows : 1;
    bool ok = true;
    for (uint64_t row = 0; ok && row < rows; row += rows_at_once) {
        pass.first = (region->first[0] + first + row) * region->stride + region->first[1];
        pass.end = TD_MIN(pass.first + columns * rows_at_once, grid->tensor->count);
        ok = td_for_each_chunk(&pass, err);
    }
    for (size_t i = 0; i < band.period; i++)
        add_range(&band.cells[i % columns / grid->step[1]], band.low[i], band.high[i]);
    for (uint64_t i = 0; i < grid->across; i++)
        band.cells[i].zero_line = band.zeros.zero_rows > 0;
    pthread_mutex_lock(&grid->lock);
    td_zero_lines_merge(&grid->zeros, &band.zeros);
    pthread_mutex_unlock(&grid->lock);
    free(band.zeros.zero_columns);
    free(band.low);
    return ok;
}

/* Lines of zeros are worth a mark only while they are the exception, and longer than one element. */
static void mark_zero_lines(const struct cell_grid *grid, uint64_t bands)
{
    const uint64_t *count = grid->region->count;
    const uint8_t *zero = grid->zeros.zero_columns;
    uint64_t zero_columns = 0;
    for (uint64_t i = 0; zero && i < count[1]; i++)
        zero_columns += zero[i];
    for (uint64_t i = 0; i < bands * grid->across; i++)
        grid->cells[i].zero_line &= count[1] > 1 && 2 * grid->zeros.zero_rows <= count[0];
    for (uint64_t i = 0; zero && count[0] > 1 && 2 * zero_columns <= count[1] && i < count[1]; i++)
        for (uint64_t band = 0; zero[i] && band < bands; band++)
            grid->cells[band * grid->across + i / grid->step[1]].zero_line = true;
}

/* A matrix that is stored column by column is binned that way, and its cells are turned round. */
static struct td_bin *bin_transposed(const struct td_tensor *matrix, const struct td_region *region,
                                     const uint64_t step[2], struct td_error *err)
{
    struct td_tensor *stored = td_tensor_as_stored(matrix);
    struct td_region turned = { matrix->count / region->stride,
                                { region->first[1], region->first[0] },
                                { region->count[1], region->count[0] } };
    struct td_bin *by_column = td_bin_region(stored, &turned, (uint64_t[]){ step[1], step[0] }, err);
    uint64_t down = TD_CEIL_DIV(region->count[0], step[0]), across = TD_CEIL_DIV(region->count[1], step[1]);
    struct td_bin *cells = by_column ? td_calloc(down * across, sizeof *cells) : NULL;
    for (uint64_t i = 0; cells && i < down * across; i++)
        cells[i] = by_column[i % across * down + i / across];
    free(by_column);
    td_tensor_unref(stored);
    return cells;
}

struct td_bin *td_bin_region(const struct td_tensor *tensor, const struct td_region *region, const uint64_t step[2],
                             struct td_error *err)
{
    if (tensor->shape.rank == 2 && region->stride == tensor->shape.dims[1] && td_tensor_is_scattered(tensor))
        return bin_transposed(tensor, region, step, err);
    uint64_t bands = TD_CEIL_DIV(region->count[0], step[0]);
    struct cell_grid grid = { tensor,
                              region,
                              step,
                              TD_CEIL_DIV(region->count[1], step[1]),
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .zeros = td_zero_lines_new(region->count[1]) };
    grid.cells = td_calloc(bands * grid.across, sizeof *grid.cells);
    bool ok = true;
    td_job_label("pooling");
    for (size_t band = 0; ok && tensor->source->sequential && band < bands; band++)
        ok = fill_band(&grid, band, err);
    ok = tensor->source->sequential ? ok : td_parallel(bands, fill_band, &grid, err);
    mark_zero_lines(&grid, bands);
    free(grid.zeros.zero_columns);
    if (ok)
        return grid.cells;
    free(grid.cells);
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

/* Each value stands for `times[i]` elements, or without `times` for one. */
static void count_values(const struct td_histogram *histogram, const double *values, const uint64_t *times,
                         size_t count, struct counts *counts)
{
    bool logarithmic = !histogram || histogram->logarithmic;
    double start = !histogram ? 0 : logarithmic ? log2(*histogram->edges) : *histogram->edges / 2;
    double end = !histogram    ? 1
                 : logarithmic ? log2(histogram->edges[histogram->bins])
                               : histogram->edges[histogram->bins] / 2;
    double scale = histogram ? (double)histogram->bins / (end - start) : 0;
    for (size_t i = 0; i < count; i++) {
        double value = logarithmic ? fabs(values[i]) : values[i];
        if (!isfinite(value) || (logarithmic && value == 0) || (times && !times[i]))
            continue;
        if (histogram)
            counts->bins[bin_of(histogram, value, start, scale)] += times ? times[i] : 1;
        else if (counts->least == 0 || value < counts->least)
            counts->least = value;
    }
}

static bool bin_chunk(struct td_chunk *chunk, struct td_error *err)
{
    const struct binning *how = chunk->context;
    if (how->dtype->size == 1) {
        uint64_t times[256] = { 0 };
        td_count_bytes(chunk->elements, chunk->count, times);
        count_values(how->histogram, td_byte_values(how->dtype), times, TD_COUNT(times), chunk->result);
        return true;
    }
    for (size_t done = 0; done < chunk->count; done += TD_BLOCK) {
        double values[TD_BLOCK];
        size_t count = TD_MIN(TD_BLOCK, chunk->count - done);
        td_decode_reals(how->dtype, (const char *)chunk->elements + done * how->dtype->size, count, values);
        count_values(how->histogram, values, NULL, count, chunk->result);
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
    struct td_tensor *stored = td_tensor_in_any_order(tensor);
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
