/* The tensor is read as stored, as a matrix whose columns begin at the later of its two longest axes. The squares are
 * summed by row and by column, and the sums are then gathered by channel. */
#include "core/analysis/audit/value_profile.h"

#include "core/base/job.h"
#include "core/base/map.h"
#include "core/tensor/chunks.h"
#include "core/tensor/kernels/kernels.h"

#include <math.h>

enum {
    BAND_ELEMENTS = 1 << 19,
    MOST_BANDS = 256,
    COLUMN_SUMS_KEPT = 1 << 17, /* by all bands together, unless one needs more */
    FINGERPRINT_BYTES = 4096,
    FEWEST_FOR_DEAD = 3,     /* elements in a channel; two zeros meet by chance */
    FEWEST_FOR_OUTLIERS = 8, /* channels, and elements in each */
    OUTLIER_RATIO = 10,
};

/* Some rows, which one thread reads. */
struct band {
    const struct plan *plan;
    struct td_tally specials;
    struct td_range_counts cast;
    double squares, *columns;
    bool varies;
};

struct plan {
    struct td_tensor *stored;
    uint64_t row_length, band_length;
    double *rows; /* NULL if there are too many */
    bool by_column, casting;
    double flushes_up_to, overflows_above;
    uint8_t first[TD_LARGEST_ELEMENT];
    uint64_t fingerprint;
    struct band *bands;
};

static void set_cast_limits(struct plan *plan, const struct td_dtype *cast)
{
    double highest = td_dtype_highest(cast), halfway = highest + ldexp(0.5, ilogb(highest) - cast->mantissa_bits);
    plan->casting = true;
    plan->overflows_above = td_round_to(cast, halfway) == highest ? halfway : nextafter(halfway, 0);
    plan->flushes_up_to = ldexp(td_dtype_least_normal(cast), -cast->mantissa_bits - 1);
}

/* The square of a tiny float64 would be zero, and its channel would pass for dead. */
static void keep_squares_above_zero(double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = values[i] != 0 && fabs(values[i]) < 1e-150 ? 1e-150 : values[i];
}

static void add_squares(struct band *band, const double *values, size_t count, uint64_t flat)
{
    static const double zeros[TD_BLOCK];
    const struct plan *plan = band->plan;
    const struct td_kernels *kernels = td_kernels();
    uint64_t row = flat / plan->row_length, column = flat % plan->row_length;
    for (size_t done = 0, run; done < count; done += run, row++, column = 0) {
        run = TD_MIN(count - done, plan->row_length - column);
        double sum = kernels->sum(values + done, zeros, run);
        band->squares += sum;
        if (plan->rows)
            plan->rows[row] += sum;
        if (band->columns)
            kernels->add_each(values + done, zeros, run, band->columns + column);
    }
}

static bool add_chunk(struct td_chunk *chunk, struct td_error *err)
{
    struct band *band = chunk->context;
    const struct plan *plan = band->plan;
    const struct td_dtype *dtype = plan->stored->dtype;
    const char *elements = chunk->elements;
    band->varies = band->varies || memcmp(elements, plan->first, dtype->size) != 0 ||
                   memcmp(elements, elements + dtype->size, (chunk->count - 1) * dtype->size) != 0;
    if (!chunk->first)
        ((struct plan *)plan)->fingerprint =
            td_hash(elements, TD_MIN(chunk->count * dtype->size, FINGERPRINT_BYTES), 0);
    for (size_t done = 0; done < chunk->count; done += TD_BLOCK) {
        _Alignas(32) double values[TD_BLOCK];
        size_t count = TD_MIN(TD_BLOCK, chunk->count - done);
        td_decode_reals(dtype, elements + done * dtype->size, count, values);
        if (plan->casting)
            td_kernels()->count_outside(values, count, plan->flushes_up_to, plan->overflows_above, &band->cast);
        if (dtype == TD_DTYPE(TD_FLOAT64))
            keep_squares_above_zero(values, count);
        add_squares(band, values, count, chunk->first + done);
    }
    if (!isfinite(band->squares))
        td_tally_specials(&band->specials, dtype, elements, chunk->count);
    return true;
}

static bool read_band(void *context, size_t number, struct td_error *err)
{
    const struct plan *plan = context;
    struct band *band = &plan->bands[number];
    *band = (struct band){ plan, .columns = plan->by_column ? td_calloc(plan->row_length, sizeof(double)) : NULL };
    struct td_chunk_pass pass = { plan->stored, number * plan->band_length, .in_order = true, .visit = add_chunk,
                                  .context = band };
    pass.end = TD_MIN(pass.first + plan->band_length, plan->stored->count);
    return td_for_each_chunk(&pass, err);
}

/* Hoare's selection. It reorders the values. */
static double median_of(double *values, size_t count)
{
    ptrdiff_t low = 0, high = (ptrdiff_t)count - 1, middle = high / 2;
    while (low < high) {
        double pivot = values[middle];
        ptrdiff_t left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (values[right] > pivot)
                right--;
            if (left <= right) {
                double kept = values[left];
                values[left++] = values[right];
                values[right--] = kept;
            }
        }
        low = right < middle ? left : low;
        high = middle < left ? right : high;
    }
    return values[middle];
}

/* sums[i] belongs to channel i / `together` % count. A channel that holds a NaN or an infinity has no scale. */
static struct td_channels judge_channels(const double *sums, uint64_t sum_count, uint64_t together, uint64_t count,
                                         uint64_t elements)
{
    struct td_channels out = { .count = count };
    double *squares = td_calloc(count, sizeof *squares), most = 0;
    for (uint64_t i = 0; i < sum_count;)
        for (uint64_t channel = 0; channel < count; channel++)
            for (uint64_t end = i + together; i < end; i++)
                squares[channel] += sums[i];
    size_t live = 0;
    for (uint64_t i = 0; i < count; i++) {
        if (squares[i] == 0 && elements / count >= FEWEST_FOR_DEAD && !out.dead++)
            out.first_dead = i;
        if (squares[i] == 0 || !isfinite(squares[i]))
            continue;
        out.largest = squares[i] > most ? i : out.largest;
        most = TD_MAX(most, squares[i]);
        squares[live++] = squares[i];
    }
    if (live >= FEWEST_FOR_OUTLIERS && elements / count >= FEWEST_FOR_OUTLIERS) {
        double median = median_of(squares, live);
        out.ratio = sqrt(most / median);
        for (size_t i = 0; i < live; i++)
            out.outliers += squares[i] >= OUTLIER_RATIO * OUTLIER_RATIO * median;
    }
    free(squares);
    return out;
}

/* The two longest axes, in order; of equals the earlier. False if only one is longer than 1. */
static bool find_channel_axes(const struct td_shape *shape, size_t axes[2])
{
    size_t longest = 0, next = SIZE_MAX;
    for (size_t axis = 1; axis < shape->rank; axis++)
        longest = shape->dims[axis] > shape->dims[longest] ? axis : longest;
    for (size_t axis = 0; axis < shape->rank; axis++)
        if (axis != longest && shape->dims[axis] > (next == SIZE_MAX ? 1 : shape->dims[next]))
            next = axis;
    axes[0] = TD_MIN(longest, next);
    axes[1] = TD_MAX(longest, next);
    return next != SIZE_MAX;
}

/* By the tensor alone, so that the sums do not depend on the threads. Returns how many bands there are. */
static size_t cut_into_bands(struct plan *plan)
{
    uint64_t count = plan->stored->count, unit = plan->rows || plan->by_column ? plan->row_length : 1;
    uint64_t most = plan->stored->source->sequential ? 1
                    : plan->by_column                ? TD_MIN(COLUMN_SUMS_KEPT / unit + 1, MOST_BANDS)
                                                     : MOST_BANDS;
    uint64_t length = TD_MAX(BAND_ELEMENTS, TD_CEIL_DIV(count, most));
    plan->band_length = TD_CEIL_DIV(length, unit) * unit;
    return TD_CEIL_DIV(count, plan->band_length);
}

/* Into the first. */
static void merge_bands(const struct plan *plan, size_t count)
{
    struct band *total = plan->bands;
    for (const struct band *band = total + 1; band < total + count; band++) {
        td_tally_merge(&total->specials, &band->specials);
        total->cast.below += band->cast.below;
        total->cast.above += band->cast.above;
        total->squares += band->squares;
        total->varies |= band->varies;
        if (plan->by_column)
            td_kernels()->add_each(band->columns, NULL, plan->row_length, total->columns);
    }
}

static void sum_up(const struct plan *plan, struct td_value_profile *out)
{
    const struct band *total = plan->bands;
    out->nan = total->specials.nan;
    out->neg_inf = total->specials.neg_inf;
    out->pos_inf = total->specials.pos_inf;
    out->overflow = total->cast.above;
    out->flushed = total->cast.below;
    out->scale = sqrt(total->squares / (double)plan->stored->count);
    out->is_constant = !total->varies || total->squares == 0; /* zeros may differ in their signs */
    out->first = td_decode(plan->stored->dtype, plan->first);
    out->fingerprint = td_hash(&out->scale, sizeof out->scale, plan->fingerprint);
}

bool td_profile_values(const struct td_tensor *tensor, const struct td_dtype *cast, struct td_value_profile *out,
                       struct td_error *err)
{
    size_t order[TD_MAX_RANK], axes[2] = { 0 };
    uint64_t steps[TD_MAX_RANK], count = tensor->count;
    td_tensor_storage_order(tensor, order);
    struct plan plan = { td_tensor_transpose(tensor, order), count };
    const struct td_shape *shape = &plan.stored->shape;
    td_shape_steps(shape, steps);
    *out = (struct td_value_profile){ 0 };
    if (tensor->dtype->kind == TD_FLOAT && find_channel_axes(shape, axes)) {
        plan.row_length = steps[axes[1] - 1];
        plan.rows =
            count / plan.row_length <= TD_MOST_CHANNELS ? td_calloc(count / plan.row_length, sizeof(double)) : NULL;
        plan.by_column = plan.row_length <= TD_MOST_CHANNELS;
        out->has_too_many_channels = !plan.rows || !plan.by_column;
    }
    if (cast && tensor->dtype->kind == TD_FLOAT)
        set_cast_limits(&plan, cast);
    size_t bands = cut_into_bands(&plan);
    plan.bands = td_calloc(bands, sizeof *plan.bands);
    bool ok = td_tensor_read(plan.stored, 0, 1, plan.first, err) && td_parallel(bands, read_band, &plan, err);
    if (ok) {
        merge_bands(&plan, bands);
        sum_up(&plan, out);
    }
    for (int side = 0; ok && side < 2; side++) {
        const double *sums = side ? plan.bands->columns : plan.rows;
        if (!sums)
            continue;
        struct td_channels *channels = &out->channels[order[axes[side]] > order[axes[!side]]];
        *channels = judge_channels(sums, side ? plan.row_length : count / plan.row_length,
                                   steps[axes[side]] / (side ? 1 : plan.row_length), shape->dims[axes[side]], count);
        channels->axis = order[axes[side]];
    }
    for (size_t i = 0; i < bands; i++)
        free(plan.bands[i].columns);
    free(plan.bands);
    free(plan.rows);
    td_tensor_unref(plan.stored);
    return ok;
}
