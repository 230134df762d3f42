/* Measuring datums, and keeping what was found. */
#include "core/dump/datum_stats.h"

#include "core/base/job.h"
#include "core/dump/dump_private.h"
#include "core/tensor/kernels/kernels.h"

static enum td_health health_of(const struct td_stats *stats)
{
    if (stats->bad)
        return TD_BAD;
    if (stats->dtype && !td_is_inexact(stats->dtype))
        return TD_NOT_FLOAT;
    return td_stats_know(stats, TD_KNOW_HEALTH) ? TD_FINE : TD_UNKNOWN;
}

static enum td_caution caution_of(const struct td_stats *stats)
{
    if (health_of(stats) != TD_FINE)
        return TD_NO_CAUTION;
    if (stats->dtype == TD_DTYPE(TD_FLOAT16) && td_stats_magnitude(stats) >= td_dtype_highest(stats->dtype) / 2)
        return TD_NEAR_OVERFLOW;
    return td_stats_all_zero(stats) && stats->size > 1 ? TD_ALL_ZERO : TD_NO_CAUTION;
}

/* The caller of these two holds the datum's lock, unless nobody else can change it. */
static void store_stats(struct td_dump *dump, struct td_datum *datum, const struct td_stats *stats,
                        const uint64_t *dims)
{
    struct td_stats kept = *stats;
    kept.dims = dims;
    memcpy(td_stable_array_at(&dump->stats, datum->stats), &kept, TD_KEPT_STATS_SIZE);
    datum->zero = (uint32_t)stats->zero;
    datum->negative = (uint32_t)stats->negative;
}

static struct td_stats whole_stats(struct td_dump *dump, const struct td_datum *datum)
{
    struct td_stats stats;
    memcpy(&stats, td_stable_array_at(&dump->stats, datum->stats), TD_KEPT_STATS_SIZE);
    stats.zero = stats.zero >> 32 << 32 | datum->zero;
    stats.negative = stats.negative >> 32 << 32 | datum->negative;
    return stats;
}

/* A copy of the shape that lives as long as the dump. The caller holds the lock. */
static const uint64_t *keep_dims(struct td_dump *dump, const struct td_stats *stats)
{
    if (!td_stats_know(stats, TD_KNOW_SHAPE))
        return NULL;
    return (const void *)td_map_at(&dump->strings, stats->dims, stats->rank * sizeof *stats->dims)->key;
}

const uint64_t *td_dump_keep_dims(struct td_dump *dump, const struct td_stats *stats)
{
    pthread_mutex_lock(&dump->lock);
    const uint64_t *dims = keep_dims(dump, stats);
    pthread_mutex_unlock(&dump->lock);
    return dims;
}

static void note_findings(struct td_datum *datum, const struct td_stats *stats, enum td_depth depth)
{
    if (datum->health != TD_DAMAGED && datum->health != TD_UNREAD)
        atomic_store_explicit(&datum->health, health_of(stats), memory_order_release);
    atomic_store_explicit(&datum->caution, caution_of(stats), memory_order_release);
    atomic_store_explicit(&datum->depth, depth, memory_order_release);
}

void td_datum_place_stats(struct td_dump *dump, struct td_datum *datum, const struct td_stats *summary)
{
    if (summary && datum->stats == TD_STATS_ON_DISK) {
        note_findings(datum, summary, TD_DEPTH_FULL);
        return;
    }
    datum->stats = td_stable_array_add(&dump->stats, NULL);
    if (!summary) {
        dump->unmeasured++;
        return;
    }
    store_stats(dump, datum, summary, keep_dims(dump, summary));
    note_findings(datum, summary, TD_DEPTH_FULL);
}

void td_datum_review_caution(struct td_dump *dump, struct td_datum *datum)
{
    struct td_stats stats = whole_stats(dump, datum);
    atomic_store_explicit(&datum->caution, caution_of(&stats), memory_order_relaxed);
}

static void remember(struct td_dump *dump, td_id id, const struct td_stats *stats, enum td_depth depth)
{
    struct td_datum *datum = td_datum(dump, id);
    const uint64_t *dims = td_dump_keep_dims(dump, stats);
    pthread_mutex_lock(&dump->stats_locks[id % TD_STATS_LOCKS]);
    if (depth > datum->depth) {
        store_stats(dump, datum, stats, dims);
        note_findings(datum, stats, depth);
        dump->unmeasured -= depth == TD_DEPTH_FULL;
    }
    pthread_mutex_unlock(&dump->stats_locks[id % TD_STATS_LOCKS]);
}

/* After a failure only the health is known. */
static bool read_stats(struct td_dump *dump, const struct td_datum *datum, struct td_stats *stats, struct td_error *err)
{
    if (dump->reader->stats(dump->reader_state, datum, stats, err))
        return true;
    enum td_health health = datum->health;
    *stats = (struct td_stats){ .known = health == TD_BAD || health == TD_FINE ? TD_KNOW_HEALTH : 0,
                                .bad = health == TD_BAD };
    return false;
}

struct td_stats td_datum_known_stats(struct td_dump *dump, td_id id)
{
    const struct td_datum *datum = td_datum(dump, id);
    if (datum->stats == TD_STATS_ON_DISK) {
        struct td_stats stats;
        struct td_error ignored;
        read_stats(dump, datum, &stats, &ignored);
        return stats;
    }
    if (datum->depth == TD_DEPTH_FULL) /* then they never change again */
        return whole_stats(dump, datum);
    pthread_mutex_lock(&dump->stats_locks[id % TD_STATS_LOCKS]);
    struct td_stats stats = whole_stats(dump, datum);
    pthread_mutex_unlock(&dump->stats_locks[id % TD_STATS_LOCKS]);
    return stats;
}

/* For a large tensor that starts with other values than zeros, health is all that the cautions need, at a fraction of
 * the cost. A bad one will be shown with its range, so a stream, which is slow to read twice, is measured in full. */
static bool health_tells_cautions(const struct td_tensor *tensor, struct td_error *err)
{
    enum { LARGE = 1 << 16, SAMPLE = 256 };
    char elements[SAMPLE * TD_LARGEST_ELEMENT];
    struct td_tally sample = { 0 };
    if (tensor->count < LARGE || tensor->source->sequential || !td_is_inexact(tensor->dtype) ||
        tensor->dtype == TD_DTYPE(TD_FLOAT16))
        return false;
    struct td_tensor *stored = td_tensor_as_stored(tensor);
    if (td_tensor_read(stored, 0, SAMPLE, elements, err))
        td_tally_elements(&sample, tensor->dtype, elements, SAMPLE, 0);
    td_tensor_unref(stored);
    return sample.finite == SAMPLE && sample.zero < SAMPLE;
}

/* `*depth` becomes the one that was reached. */
static bool measure_values(struct td_record *record, enum td_depth *depth, struct td_error *err)
{
    if (*depth == TD_DEPTH_CAUTIONS && health_tells_cautions(record->tensor, err)) {
        bool ok = td_tensor_stats(record->tensor, TD_DEPTH_HEALTH, &record->stats, err);
        if (!ok || !record->stats.bad)
            return ok;
    }
    *depth = *depth == TD_DEPTH_HEALTH ? TD_DEPTH_HEALTH : TD_DEPTH_FULL;
    return td_tensor_stats(record->tensor, *depth, &record->stats, err);
}

static bool measure(struct td_dump *dump, td_id id, enum td_depth depth, struct td_error *err)
{
    struct td_record record;
    if (td_datum(dump, id)->depth >= depth)
        return true;
    if (!td_datum_load(dump, id, &record, err))
        return false;
    if (record.refused && health_of(&record.stats) == TD_UNKNOWN)
        td_datum(dump, id)->health = TD_UNREAD;
    bool ok = !record.tensor || measure_values(&record, &depth, err);
    if (ok)
        remember(dump, id, &record.stats, record.tensor ? depth : TD_DEPTH_FULL);
    else
        td_datum_failed(dump, id, err);
    td_tensor_unref(record.tensor);
    return ok;
}

bool td_datum_stats(struct td_dump *dump, td_id id, enum td_depth depth, struct td_stats *stats, struct td_error *err)
{
    if (td_datum(dump, id)->stats == TD_STATS_ON_DISK)
        return read_stats(dump, td_datum(dump, id), stats, err);
    bool ok = measure(dump, id, depth, err);
    *stats = td_datum_known_stats(dump, id);
    return ok;
}

struct measuring {
    struct td_dump *dump;
    const td_id *ids;
    size_t count, batch;
    enum td_depth depth; /* 0 asks for the sizes */
};

static bool measure_batch(void *context, size_t index, struct td_error *err)
{
    const struct measuring *work = context;
    for (size_t i = index * work->batch; i < TD_MIN(work->count, (index + 1) * work->batch); i++) {
        td_id id = work->ids[i];
        if (!work->depth)
            td_datum_bytes(work->dump, id);
        else if (td_datum(work->dump, id)->health != TD_DAMAGED)
            measure(work->dump, id, work->depth, err);
        if (!td_job_poll(err))
            return false;
    }
    return true;
}

bool td_measure_datums(struct td_dump *dump, const td_id *ids, size_t count, enum td_depth depth, struct td_error *err)
{
    if (depth && !dump->unmeasured)
        return true;
    for (; depth && count && td_datum(dump, *ids)->depth >= depth; count--)
        ids++;
    struct measuring work = { dump, ids, count, count / 1024 + (depth ? 1 : 64), depth };
    if (count)
        td_job_label("reading");
    return td_parallel(TD_CEIL_DIV(count, work.batch), measure_batch, &work, err);
}

bool td_measure_datum_sizes(struct td_dump *dump, const td_id *ids, size_t count, struct td_error *err)
{
    return td_measure_datums(dump, ids, count, 0, err);
}

int td_datum_severity(struct td_dump *dump, td_id id)
{
    enum td_health health = td_datum(dump, id)->health;
    if (health != TD_BAD)
        return health == TD_DAMAGED ? 3 : health != TD_FINE && health != TD_NOT_FLOAT;
    struct td_stats stats = td_datum_known_stats(dump, id);
    return stats.nan || !td_stats_know(&stats, TD_KNOW_NAN) ? TD_WORST_SEVERITY : 2;
}
