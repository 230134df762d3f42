#include "core/analysis/diff/compare.h"

#include "core/base/job.h"
#include "core/tensor/chunks.h"
#include "core/tensor/kernels/kernels.h"
#include "core/tensor/layout.h"

#include <math.h>
#include <stdio.h>

static struct td_tolerance tolerance_of(const struct td_dtype *dtype)
{
    dtype = dtype->part ? dtype->part : dtype;
    if (dtype->kind != TD_FLOAT)
        return (struct td_tolerance){ 0, 0 };
    if (dtype->size == 1) /* no figure is customary for these: one step of the format */
        return (struct td_tolerance){ ldexp(1, -dtype->mantissa_bits), 1e-5 };
    if (dtype->size == sizeof(double))
        return (struct td_tolerance){ 1e-7, 1e-7 };
    return (struct td_tolerance){ dtype->size == sizeof(float)    ? 1.3e-6
                                  : dtype == TD_DTYPE(TD_FLOAT16) ? 1e-3
                                                                  : 1.6e-2,
                                  1e-5 };
}

struct td_tolerance td_default_tolerance(const struct td_dtype *a, const struct td_dtype *b)
{
    struct td_tolerance x = tolerance_of(a), y = tolerance_of(b);
    return (struct td_tolerance){ fmax(x.rtol, y.rtol), fmax(x.atol, y.atol) };
}

enum { TILE_BYTES = 2 << 20, MOST_TILE_TASKS = 1024 };

/* Views of the two tensors, in the order in which they are read. */
struct pair {
    const struct td_tensor *a, *b;
    struct td_tolerance tolerance;
    bool thorough; /* else it only asks whether the bits are equal */
    struct td_position_map positions;
};

/* Positions are stored plus one, so that a zeroed tally has none. */
struct tally {
    struct td_likeness likeness;
    uint64_t unlike, absolute_at, relative_at, first_unlike;
};

struct totals {
    struct tally tally;
    struct td_l2_sums sums;
};

/* Of equals the first in row-major order wins, whatever the order of reading. */
static uint64_t earlier(uint64_t a, uint64_t b)
{
    return a && b ? TD_MIN(a, b) : a + b;
}

static uint64_t place_of_greater(double a, uint64_t a_at, double b, uint64_t b_at)
{
    return a > b ? a_at : b > a ? b_at : a > 0 ? earlier(a_at, b_at) : 0;
}

static void merge(struct tally *total, const struct tally *part)
{
    struct td_likeness *sum = &total->likeness;
    total->absolute_at =
        place_of_greater(sum->max_absolute, total->absolute_at, part->likeness.max_absolute, part->absolute_at);
    total->relative_at =
        place_of_greater(sum->max_relative, total->relative_at, part->likeness.max_relative, part->relative_at);
    total->first_unlike = earlier(total->first_unlike, part->first_unlike);
    total->unlike += part->unlike;
    sum->different += part->likeness.different;
    sum->max_absolute = fmax(sum->max_absolute, part->likeness.max_absolute);
    sum->max_relative = fmax(sum->max_relative, part->likeness.max_relative);
    sum->max_excess = fmax(sum->max_excess, part->likeness.max_excess);
    sum->dot += part->likeness.dot;
    sum->square_a += part->likeness.square_a;
    sum->square_b += part->likeness.square_b;
}

static void merge_totals(void *into, const void *from)
{
    struct totals *total = into;
    const struct totals *part = from;
    merge(&total->tally, &part->tally);
    td_l2_merge(&total->sums, &part->sums);
}

static bool alike(double x, double y)
{
    return x == y || (isnan(x) && isnan(y));
}

/* NaN where the two are unlike. Integers are subtracted as integers, since doubles cannot tell large ones apart. */
static double distance(const struct pair *pair, struct td_value x, struct td_value y)
{
    if (!td_is_inexact(pair->a->dtype) && !td_is_inexact(pair->b->dtype)) {
        __int128 left = pair->a->dtype->kind == TD_SIGNED ? (__int128)x.integer : (__int128)(uint64_t)x.integer;
        return fabs(
            (double)(left - (pair->b->dtype->kind == TD_SIGNED ? (__int128)y.integer : (__int128)(uint64_t)y.integer)));
    }
    if (isfinite(x.real) && isfinite(y.real) && isfinite(x.imaginary) && isfinite(y.imaginary))
        return hypot(x.real - y.real, x.imaginary - y.imaginary);
    return alike(x.real, y.real) && alike(x.imaginary, y.imaginary) ? 0 : NAN;
}

static void compare_one(const struct pair *pair, struct td_value x, struct td_value y, uint64_t flat,
                        struct tally *total)
{
    double error = distance(pair, x, y), size = hypot(y.real, y.imaginary), allowed = pair->tolerance.rtol * size;
    uint64_t at = error == 0 ? 0 : td_position_of(&pair->positions, flat) + 1;
    struct tally one = { .absolute_at = at, .relative_at = at };
    if (isnan(error)) {
        one.likeness.different = one.unlike = 1;
        one.first_unlike = at;
    } else if (isfinite(y.real) && isfinite(y.imaginary)) {
        one.likeness = (struct td_likeness){ error > pair->tolerance.atol + allowed,
                                             error,
                                             error > 0 ? error / size : 0,
                                             error - allowed,
                                             x.real * y.real + x.imaginary * y.imaginary,
                                             x.real * x.real + x.imaginary * x.imaginary,
                                             y.real * y.real + y.imaginary * y.imaginary };
    }
    merge(total, &one);
}

static bool fits_a_double(const struct td_dtype *dtype)
{
    return dtype->kind == TD_FLOAT || (dtype->kind != TD_COMPLEX && dtype->size < sizeof(double));
}

/* Whether a block's greatest error may take the place of that so far. */
static bool may_lead(const struct pair *pair, uint64_t first, size_t count, double error, double so_far, uint64_t at)
{
    return error > so_far || (error == so_far && td_position_range_of(&pair->positions, first, count).least + 1 < at);
}

static void compare_block(const struct pair *pair, const char *left, const char *right, size_t count, uint64_t first,
                          struct totals *totals)
{
    const struct td_dtype *a = pair->a->dtype, *b = pair->b->dtype, *dtypes[] = { a, b };
    const void *elements[] = { left, right };
    struct tally *total = &totals->tally;
    if (!fits_a_double(a) || !fits_a_double(b) || !td_all_finite(a, left, count) || !td_all_finite(b, right, count)) {
        for (size_t i = 0; i < count; i++)
            compare_one(pair, td_decode(a, left + i * a->size), td_decode(b, right + i * b->size), first + i, total);
        td_l2_add(&totals->sums, dtypes, elements, first, count);
        return;
    }
    double x[TD_BLOCK], y[TD_BLOCK];
    struct tally block = { 0 };
    td_widen(a, left, count, x);
    td_widen(b, right, count, y);
    td_kernels()->compare(x, y, count, pair->tolerance.rtol, pair->tolerance.atol, &block.likeness);
    const struct td_likeness *own = &block.likeness, *so_far = &total->likeness;
    bool absolute = may_lead(pair, first, count, own->max_absolute, so_far->max_absolute, total->absolute_at);
    bool relative = may_lead(pair, first, count, own->max_relative, so_far->max_relative, total->relative_at);
    for (size_t i = 0; (absolute || relative) && i < count; i++) {
        double error = fabs(x[i] - y[i]);
        if (absolute && error == own->max_absolute)
            block.absolute_at = earlier(block.absolute_at, td_position_of(&pair->positions, first + i) + 1);
        if (relative && error / fabs(y[i]) == own->max_relative)
            block.relative_at = earlier(block.relative_at, td_position_of(&pair->positions, first + i) + 1);
    }
    merge(total, &block);
    if (!td_l2_add_plain(&totals->sums, dtypes, (double *[]){ x, y }, (double[]){ own->square_a, own->square_b }, first,
                         count))
        td_l2_add(&totals->sums, dtypes, elements, first, count);
}

static bool compare_strings(const struct pair *pair, struct td_chunk *chunk, struct td_error *err)
{
    struct td_buffer x = { 0 }, y = { 0 };
    bool ok = true;
    for (uint64_t flat = chunk->first; ok && flat < chunk->first + chunk->count; flat++) {
        ok = td_tensor_string(pair->a, flat, SIZE_MAX, &x, err) && td_tensor_string(pair->b, flat, SIZE_MAX, &y, err);
        if (x.length != y.length || memcmp(td_buffer_text(&x), td_buffer_text(&y), x.length) != 0)
            merge(&((struct totals *)chunk->result)->tally,
                  &(struct tally){ .likeness.different = 1,
                                   .unlike = 1,
                                   .first_unlike = td_position_of(&pair->positions, flat) + 1 });
    }
    td_buffer_free(&x);
    td_buffer_free(&y);
    return ok;
}

static bool compare_chunk(struct td_chunk *chunk, struct td_error *err)
{
    const struct pair *pair = chunk->context;
    struct totals *totals = chunk->result;
    if (!chunk->elements)
        return compare_strings(pair, chunk, err);
    _Alignas(64) char other[128 << 10];
    size_t size_a = pair->a->dtype->size, size_b = pair->b->dtype->size, most = sizeof other / size_b;
    for (size_t done = 0; done < chunk->count && !chunk->enough; done += most) {
        size_t count = TD_MIN(most, chunk->count - done);
        const char *own = (const char *)chunk->elements + done * size_a;
        if (!td_tensor_read(pair->b, chunk->first + done, count, other, err))
            return false;
        chunk->enough = !pair->thorough && memcmp(own, other, count * size_a) != 0;
        totals->tally.unlike += chunk->enough;
        for (size_t i = 0; pair->thorough && i < count; i += TD_BLOCK)
            compare_block(pair, own + i * size_a, other + i * size_b, TD_MIN(TD_BLOCK, count - i),
                          chunk->first + done + i, totals);
    }
    return true;
}

static bool compare_chunks(const struct pair *pair, bool in_order, struct totals *total, struct td_error *err)
{
    struct td_chunk_pass pass = { .tensor = pair->a,
                                  .in_order = in_order,
                                  .visit = compare_chunk,
                                  .context = (void *)pair,
                                  .result_size = sizeof *total,
                                  .merge = merge_totals,
                                  .total = total };
    return td_for_each_chunk(&pass, err);
}

struct tiled_pair {
    const struct pair *whole;
    struct td_tiling tiling;
    uint64_t tiles_in_task;
    struct totals *totals; /* one for each task */
    atomic_bool bits_differ;
};

static bool compare_tiles(void *context, size_t task, struct td_error *err)
{
    struct tiled_pair *tiled = context;
    uint64_t end = TD_MIN((task + 1) * tiled->tiles_in_task, tiled->tiling.count);
    bool ok = true;
    for (uint64_t number = task * tiled->tiles_in_task; ok && number < end && !tiled->bits_differ; number++) {
        struct td_index_box box;
        td_tiling_box(&tiled->tiling, number, &box);
        struct td_tensor *a = td_tensor_crop(tiled->whole->a, &box), *b = td_tensor_crop(tiled->whole->b, &box);
        struct pair tile = { a, b, tiled->whole->tolerance, tiled->whole->thorough, tiled->whole->positions };
        td_position_map_crop(&tile.positions, &box);
        ok = compare_chunks(&tile, true, &tiled->totals[task], err);
        if (!tile.thorough && tiled->totals[task].tally.unlike)
            tiled->bits_differ = true;
        td_tensor_unref(a);
        td_tensor_unref(b);
    }
    return ok;
}

/* Two layouts meet in tiles, unless a stream sets the order. */
static bool compare_views(const struct pair *pair, struct totals *total, struct td_error *err)
{
    const struct td_tensor *a = pair->a, *b = pair->b;
    *total = (struct totals){ 0 };
    if (a->source->sequential || b->source->sequential || !b->dtype->size || !td_tensor_is_scattered(b))
        return compare_chunks(pair, b->source->sequential, total, err);
    struct tiled_pair tiled = { pair };
    td_tiling_init(&tiled.tiling, a, b, TILE_BYTES / b->dtype->size);
    tiled.tiles_in_task = tiled.tiling.count / MOST_TILE_TASKS + 1;
    size_t tasks = TD_CEIL_DIV(tiled.tiling.count, tiled.tiles_in_task);
    tiled.totals = td_calloc(tasks, sizeof *tiled.totals);
    bool ok = td_parallel(tasks, compare_tiles, &tiled, err);
    for (size_t task = 0; task < tasks; task++)
        merge_totals(total, &tiled.totals[task]);
    free(tiled.totals);
    return ok;
}

/* Both in the order of storage of the one that is slower to read in any other. */
static struct pair pair_as_stored(const struct td_tensor *a, const struct td_tensor *b, size_t *order)
{
    td_tensor_storage_order(b->source->sequential && !a->source->sequential ? b : a, order);
    struct pair pair = { td_tensor_transpose(a, order), td_tensor_transpose(b, order) };
    td_position_map_init(&pair.positions, &a->shape, order);
    return pair;
}

static void free_pair(struct pair *pair)
{
    td_tensor_unref((struct td_tensor *)pair->a);
    td_tensor_unref((struct td_tensor *)pair->b);
}

bool td_compare_with_l2(const struct td_tensor *a, const struct td_tensor *b, struct td_tolerance tolerance,
                        struct td_comparison *out, struct td_l2_sums *sums, struct td_error *err)
{
    size_t order[TD_MAX_RANK];
    struct pair pair = pair_as_stored(a, b, order);
    struct totals totals;
    pair.tolerance = tolerance;
    /* Most pairs are equal bit for bit, and that is found at the speed of reading. */
    pair.thorough = a->dtype != b->dtype || !a->dtype->size;
    bool ok = compare_views(&pair, &totals, err);
    if (ok && !pair.thorough && totals.tally.unlike) {
        pair.thorough = true;
        ok = compare_views(&pair, &totals, err);
    }
    free_pair(&pair);
    if (!ok)
        return false;
    *sums = totals.sums;
    struct tally tally = totals.tally;
    const struct td_likeness *l = &tally.likeness;
    double cosine = l->dot / (sqrt(l->square_a) * sqrt(l->square_b));
    *out = (struct td_comparison){ l->different,           tally.unlike,
                                   l->max_absolute,        l->max_relative,
                                   tally.absolute_at - 1,  tally.relative_at - 1,
                                   tally.first_unlike - 1, isnan(cosine) ? NAN : fmax(-1, fmin(1, cosine)),
                                   l->max_excess };
    return true;
}

bool td_compare(const struct td_tensor *a, const struct td_tensor *b, struct td_tolerance tolerance,
                struct td_comparison *out, struct td_error *err)
{
    return td_compare_with_l2(a, b, tolerance, out, &(struct td_l2_sums){ 0 }, err);
}

double td_passing_atol(const struct td_comparison *comparison)
{
    double excess = comparison->max_excess;
    if (!isnormal(excess))
        return excess;
    char digits[32];
    int exponent = (int)floor(log10(excess)) - 2;
    snprintf(digits, sizeof digits, "%.0fe%d", floor(excess / pow(10, exponent) * (1 + 1e-9)) + 1, exponent);
    return strtod(digits, NULL);
}

uint64_t td_comparison_worst(const struct td_comparison *comparison)
{
    return comparison->unlike ? comparison->first_unlike : comparison->absolute_at;
}

struct errors {
    struct td_source base;
    struct pair pair;
};

static bool read_errors(struct td_source *source, uint64_t first, size_t count, void *out, struct td_error *err)
{
    const struct pair *pair = &((struct errors *)source)->pair;
    const struct td_dtype *a = pair->a->dtype, *b = pair->b->dtype;
    char left[TD_BLOCK * TD_LARGEST_ELEMENT], right[sizeof left];
    for (size_t done = 0; done < count; done += TD_BLOCK) {
        size_t block = TD_MIN(TD_BLOCK, count - done);
        if (!td_tensor_read(pair->a, first + done, block, left, err) ||
            !td_tensor_read(pair->b, first + done, block, right, err))
            return false;
        for (size_t i = 0; i < block; i++) {
            double error = distance(pair, td_decode(a, left + i * a->size), td_decode(b, right + i * b->size));
            memcpy((char *)out + (done + i) * sizeof error, &error, sizeof error);
        }
    }
    return true;
}

static void destroy_errors(struct td_source *source)
{
    free_pair(&((struct errors *)source)->pair);
}

struct td_tensor *td_tensor_error(const struct td_tensor *a, const struct td_tensor *b)
{
    size_t order[TD_MAX_RANK];
    struct errors *source =
        TD_NEW(struct errors, { .read = read_errors, .destroy = destroy_errors }, pair_as_stored(a, b, order));
    td_source_derive(&source->base, source->pair.a);
    td_source_derive(&source->base, source->pair.b);
    struct td_tensor *stored = td_tensor_new(TD_DTYPE(TD_FLOAT64), &source->pair.a->shape, &source->base);
    struct td_tensor *errors = td_tensor_transpose_back(stored, order);
    td_tensor_unref(stored);
    return errors;
}
