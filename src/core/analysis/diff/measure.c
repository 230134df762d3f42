#include "core/analysis/diff/measure.h"

#include "core/base/job.h"
#include "core/dump/dump.h"
#include "core/dump/provenance.h"

#include <float.h>
#include <math.h>

enum { ROUND = 1 << 13, BATCHES = 256 }; /* so many pairs are measured at a time, in so many tasks */

/* What is kept of a pair only until its round is over. */
struct measurement {
    struct td_difference difference;
    float direction[TD_DIRECTION_BUCKETS]; /* of its error, with length 1; or zeros */
};

struct round {
    struct td_dump *const *dumps;
    const struct td_diff_options *options;
    struct td_diff *diff;
    size_t first, count;
    struct measurement *measurements;
    pthread_mutex_t lock; /* of the diff's shapes */
};

static void set_distance(struct td_pair *pair, enum td_estimate estimate, double distance, double norm_a, double norm_b)
{
    pair->estimate = estimate;
    pair->distance = distance;
    pair->norm = fmax(norm_a, norm_b);
    pair->error = distance > 0 ? (float)fmin(distance / (norm_b > 0 ? norm_b : norm_a), FLT_MAX) : 0;
}

static void set_unlike(struct td_pair *pair, enum td_verdict verdict)
{
    pair->verdict = verdict;
    pair->error = INFINITY;
}

static bool compare_values(const struct td_tensor *a, const struct td_tensor *b, struct td_pair *pair,
                           struct measurement *out, struct td_error *err)
{
    enum { FEWEST_TO_TELL_A_FORMAT = 4 };
    struct td_comparison *comparison = &out->difference.comparison;
    struct td_l2_sums sums;
    if (!td_compare_with_l2(a, b, out->difference.tolerance, comparison, &sums, err))
        return false;
    pair->verdict = comparison->different ? TD_VALUES_DIFFER : TD_AGREE;
    pair->identical = !comparison->unlike && comparison->max_absolute == 0;
    if (!pair->identical && a->count >= FEWEST_TO_TELL_A_FORMAT)
        pair->roundoff = (float)fmax(td_roundoff_of_values(a->dtype, sums.used_bits[0]),
                                     td_roundoff_of_values(b->dtype, sums.used_bits[1]));
    pair->rounded_copy = comparison->max_relative <= 1.01 * pair->roundoff;
    pair->peak =
        (float)(fmin(comparison->max_absolute, sqrt(sums.squared_distance)) / sqrt(sums.squares[1] / (double)a->count));
    set_distance(pair, TD_FROM_VALUES, sqrt(sums.squared_distance), sqrt(sums.squares[0]), sqrt(sums.squares[1]));
    if (!isfinite(sums.squared_distance + sums.squares[0] + sums.squares[1])) /* the squares of float64 can overflow */
        pair->error = (float)fmin(comparison->max_relative, FLT_MAX);
    else if (pair->roundoff == 0) /* an integer is right or wrong */
        pair->error = fmaxf(pair->error, (float)comparison->different / (float)TD_MAX(a->count, 1));
    if (comparison->unlike)
        pair->error = INFINITY;
    double length = 0;
    for (size_t i = 0; i < TD_DIRECTION_BUCKETS; i++)
        length += sums.direction[i] * sums.direction[i];
    for (size_t i = 0; isnormal(length) && i < TD_DIRECTION_BUCKETS; i++)
        out->direction[i] = (float)(sums.direction[i] / sqrt(length));
    return true;
}

static bool counts_differ(const struct td_stats *a, const struct td_stats *b)
{
    unsigned both = a->known & b->known;
    return (both & TD_KNOW_SIZE && a->size != b->size) || (both & TD_KNOW_HEALTH && a->bad != b->bad) ||
           (both & TD_KNOW_NAN && a->nan != b->nan) ||
           (both & TD_KNOW_INF && (a->neg_inf != b->neg_inf || a->pos_inf != b->pos_inf));
}

/* Were each element within the tolerance, no figure could be further off than the largest element may be. */
static bool moments_differ(const struct td_stats *a, const struct td_stats *b, struct td_tolerance tolerance)
{
    double allowed = tolerance.atol + tolerance.rtol * td_stats_magnitude(b);
    return fabs(a->min - b->min) > tolerance.atol + tolerance.rtol * fabs(b->min) ||
           fabs(a->max - b->max) > tolerance.atol + tolerance.rtol * fabs(b->max) ||
           fabs(a->mean - b->mean) > allowed || fabs(a->std - b->std) > allowed;
}

static double norm_of(const struct td_stats *stats)
{
    return hypot(stats->mean, stats->std) * sqrt((double)td_stats_finite(stats));
}

static void compare_summaries(const struct td_stats *a, const struct td_stats *b, struct td_tolerance tolerance,
                              struct td_pair *pair)
{
    pair->verdict = TD_NOT_COMPARED;
    if (counts_differ(a, b)) {
        set_unlike(pair, TD_SUMMARIES_DIFFER);
    } else if (td_stats_have_range(a) && td_stats_have_range(b)) {
        double spread = hypot(a->mean - b->mean, a->std - b->std) * sqrt((double)td_stats_finite(b));
        double ends = fmax(fabs(a->min - b->min), fabs(a->max - b->max));
        if (!td_is_mask_value(a->dtype, a->min) || !td_is_mask_value(b->dtype, b->min))
            set_distance(pair, TD_LOWER_BOUND, fmax(spread, ends), norm_of(a), norm_of(b));
        pair->verdict = moments_differ(a, b, tolerance) ? TD_SUMMARIES_DIFFER : TD_NOT_COMPARED;
    }
}

static void compare_sketches(const struct td_fingerprint prints[2], const struct td_record records[2],
                             struct td_pair *pair)
{
    double squares = 0;
    for (size_t i = 0; i < prints[0].sketch_size; i++) {
        double error = (double)prints[0].sketch[i] - prints[1].sketch[i];
        squares += error * error;
    }
    /* The bound comes from statistics of about six digits, so it only helps where the sketch is far too low. */
    if (pair->estimate == TD_LOWER_BOUND && prints[0].sketch_size && isfinite(squares))
        set_distance(pair, TD_FROM_SKETCHES, fmax(sqrt(squares), pair->error > 1e-4 ? pair->distance : 0),
                     norm_of(&records[0].stats), norm_of(&records[1].stats));
}

/* A trace knows whether the bits are equal. Unless a tolerance is given, that decides. */
static void compare_fingerprints(const struct td_fingerprint prints[2], const struct td_record records[2],
                                 const struct td_tolerance *asked, struct td_pair *pair)
{
    bool same_dtype = records[0].stats.dtype == records[1].stats.dtype;
    if (same_dtype && prints[0].hash == prints[1].hash) {
        set_distance(pair, TD_FROM_SKETCHES, 0, norm_of(&records[0].stats), norm_of(&records[1].stats));
        pair->verdict = TD_AGREE;
        pair->identical = true;
    } else if (isfinite(pair->error)) {
        if (prints[0].sketch_size == prints[1].sketch_size)
            compare_sketches(prints, records, pair);
        bool within = asked ? pair->distance <= asked->atol * sqrt((double)pair->count) + asked->rtol * pair->norm
                            : !same_dtype && pair->distance == 0;
        pair->verdict = !within ? TD_BITS_DIFFER : pair->estimate == TD_FROM_SKETCHES ? TD_AGREE : TD_NOT_COMPARED;
    }
}

static bool compare_without_values(const struct round *round, struct td_record records[2], struct td_pair *pair,
                                   struct td_tolerance tolerance, struct td_error *err)
{
    struct td_fingerprint prints[2] = { 0 };
    for (int side = 0; side < 2; side++) {
        struct td_record *record = &records[side];
        bool traced = td_dump_format(round->dumps[side])->has_journal && !pair->transform;
        if (traced ? !td_datum_fingerprint(round->dumps[side], side ? pair->b : pair->a, &prints[side], err)
                   : record->tensor && !td_tensor_stats(record->tensor, TD_DEPTH_FULL, &record->stats, err))
            return false;
    }
    compare_summaries(&records[0].stats, &records[1].stats, tolerance, pair);
    bool asked = round->options->tolerance.rtol >= 0 || round->options->tolerance.atol >= 0;
    if (prints[0].measured && prints[1].measured)
        compare_fingerprints(prints, records, asked ? &tolerance : NULL, pair);
    return true;
}

static bool compare_records(const struct round *round, struct td_record records[2], struct td_pair *pair,
                            struct measurement *out, struct td_error *err)
{
    const struct td_tensor *a = records[0].tensor, *b = records[1].tensor;
    const struct td_dtype *x = records[0].stats.dtype, *y = records[1].stats.dtype, *unknown = TD_DTYPE(TD_FLOAT32);
    struct td_tolerance asked = round->options->tolerance,
                        usual = td_default_tolerance(x ? x : unknown, y ? y : unknown);
    if (td_dump_format(round->dumps[0])->has_journal && td_dump_format(round->dumps[1])->has_journal)
        usual = (struct td_tolerance){ 0, 0 };
    struct td_tolerance tolerance = out->difference.tolerance =
        (struct td_tolerance){ asked.rtol < 0 ? usual.rtol : asked.rtol, asked.atol < 0 ? usual.atol : asked.atol };
    pair->roundoff = (float)fmax(td_roundoff(x ? x : unknown), td_roundoff(y ? y : unknown));
    pair->count = a ? a->count : records[0].stats.size;
    bool reshaped = records[0].stats.known & records[1].stats.known & TD_KNOW_SHAPE &&
                    !td_shape_equal(&records[0].shape, &records[1].shape);
    /* A trace leaves out the views between its ops, so one op's output may be another's, reshaped. */
    if (pair->changes & TD_CHANGED_LAYOUT)
        pair->verdict = TD_NOT_COMPARED;
    else if (reshaped && (pair->basis != TD_BY_CALL_SITE || records[0].stats.size != records[1].stats.size))
        set_unlike(pair, TD_SHAPES_DIFFER);
    else if (!a || !b || reshaped)
        return compare_without_values(round, records, pair, tolerance, err);
    else if (td_is_numeric(a->dtype) != td_is_numeric(b->dtype))
        set_unlike(pair, TD_KINDS_DIFFER);
    else
        return compare_values(a, b, pair, out, err);
    return true;
}

static bool load_side(const struct round *round, const struct td_pair *pair, int side, struct td_record *record,
                      struct td_error *err)
{
    if (!td_datum_load(round->dumps[side], side ? pair->b : pair->a, record, err))
        return false;
    if (!pair->transform || !record->tensor)
        return true;
    if (!(record->tensor = td_transform_apply(pair->transform, side, record->tensor, err)))
        return false;
    td_record_describe(record, record->tensor->dtype, &record->tensor->shape);
    return true;
}

static bool is_listed(const struct round *round, const struct td_pair *pair)
{
    return td_verdict_differs(pair->verdict) || round->options->only != TD_NO_ID;
}

static bool measure_batch(void *context, size_t batch, struct td_error *err)
{
    struct round *round = context;
    size_t length = TD_CEIL_DIV(round->count, BATCHES);
    for (size_t i = batch * length; i < TD_MIN((batch + 1) * length, round->count); i++) {
        struct td_pair *pair = &round->diff->pairs.items[round->first + i];
        struct measurement *out = &round->measurements[i];
        struct td_record records[2];
        *out = (struct measurement){ .difference.pair = round->first + i };
        bool loaded = load_side(round, pair, 0, &records[0], err);
        loaded &= load_side(round, pair, 1, &records[1], err);
        if (!loaded || !compare_records(round, records, pair, out, err))
            pair->verdict = TD_UNREADABLE;
        for (int side = 0; side < 2; side++) {
            td_tensor_unref(records[side].tensor);
            if (!is_listed(round, pair))
                continue;
            pthread_mutex_lock(&round->lock);
            out->difference.shapes[side] =
                td_map_at(&round->diff->shapes, records[side].shape.dims, records[side].shape.rank * sizeof(uint64_t));
            pthread_mutex_unlock(&round->lock);
        }
        if (!td_job_poll(err))
            return false;
    }
    return true;
}

/* `before` is the direction of the last pair's error. An error that was only handed on, while the values shrank,
 * points the same way. */
static void collect(const struct round *round, float *before)
{
    enum { FEWEST_TO_HAVE_A_DIRECTION = 16 };
    struct td_diff *diff = round->diff;
    for (size_t i = 0; i < round->count; i++) {
        struct td_pair *pair = &diff->pairs.items[round->first + i];
        const struct measurement *measurement = &round->measurements[i];
        float cosine = 0;
        for (size_t k = 0; k < TD_DIRECTION_BUCKETS; k++)
            cosine += before[k] * measurement->direction[k];
        bool comparable = round->first + i && pair[-1].count == pair->count &&
                          pair->count >= FEWEST_TO_HAVE_A_DIRECTION && isfinite(pair->error);
        pair->new_error = pair->error * (comparable ? sqrtf(fmaxf(0, 1 - cosine * cosine)) : 1);
        memcpy(before, measurement->direction, sizeof measurement->direction);
        diff->compared += pair->verdict < TD_NOT_COMPARED;
        diff->different += td_verdict_differs(pair->verdict);
        diff->not_compared += pair->verdict == TD_NOT_COMPARED;
        diff->unreadable += pair->verdict == TD_UNREADABLE;
        if (is_listed(round, pair))
            TD_PUSH(diff->differences, measurement->difference);
    }
}

bool td_measure_pairs(struct td_dump *const dumps[2], const struct td_diff_options *options, struct td_diff *diff,
                      size_t first, struct td_error *err)
{
    struct round round = { dumps, options, diff, first, .lock = PTHREAD_MUTEX_INITIALIZER };
    round.measurements = td_calloc(TD_MIN(diff->pairs.count - first, ROUND), sizeof(struct measurement));
    float direction[TD_DIRECTION_BUCKETS] = { 0 };
    bool ok = true;
    td_job_label("comparing");
    for (; ok && round.first < diff->pairs.count; round.first += round.count) {
        round.count = TD_MIN(diff->pairs.count - round.first, ROUND);
        ok = td_parallel(TD_MIN(round.count, BATCHES), measure_batch, &round, err);
        if (ok)
            collect(&round, direction);
    }
    free(round.measurements);
    return ok;
}
