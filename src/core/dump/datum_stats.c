#include "core/dump/datum_stats.h"

#include "core/base/job.h"
#include "core/dump/dump_private.h"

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
static void store_stats(struct td_dump *dump, struct td_datum *datum, const struct td_stats *s, const uint64_t *dims)
{
    struct td_kept_stats *kept = td_stable_array_at(&dump->stats, datum->stats);
    *kept = (struct td_kept_stats){ s->dtype,   dims,          s->size,           s->nan,   s->neg_inf,
                                    s->pos_inf, s->zero >> 32, s->negative >> 32, s->min,   s->max,
                                    s->mean,    s->std,        s->rank,           s->known, s->bad };
    datum->zero = (uint32_t)s->zero;
    datum->negative = (uint32_t)s->negative;
}

static struct td_stats whole_stats(struct td_dump *dump, const struct td_datum *datum)
{
    const struct td_kept_stats *k = td_stable_array_at(&dump->stats, datum->stats);
    uint64_t zero = (uint64_t)k->zero_high << 32 | datum->zero,
             negative = (uint64_t)k->negative_high << 32 | datum->negative;
    return (struct td_stats){ k->dtype, k->dims, k->size, k->nan, k->neg_inf, k->pos_inf, zero,  negative,
                              k->min,   k->max,  k->mean, k->std, k->rank,    k->known,   k->bad };
}

/* A copy of the shape that lives as long as the dump. The caller holds the lock. */
static const uint64_t *keep_dims(struct td_dump *dump, const struct td_stats *stats)
{
    if (!td_stats_know(stats, TD_KNOW_SHAPE))
        return NULL;
    return (const void *)td_map_at(&dump->strings, stats->dims, stats->rank * sizeof *stats->dims)->key;
}

static void note_findings(struct td_datum *datum, const struct td_stats *stats, enum td_depth depth)
{
    if (datum->health != TD_DAMAGED)
        atomic_store_explicit(&datum->health, health_of(stats), memory_order_release);
    atomic_store_explicit(&datum->caution, caution_of(stats), memory_order_release);
    atomic_store_explicit(&datum->depth, depth, memory_order_release);
}

void td_datum_place_stats(struct td_dump *dump, struct td_datum *datum, const struct td_stats *summary)
{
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
    pthread_mutex_lock(&dump->lock);
    const uint64_t *dims = keep_dims(dump, stats);
    pthread_mutex_unlock(&dump->lock);
    pthread_mutex_lock(&dump->stats_locks[id % TD_STATS_LOCKS]);
    if (depth > datum->depth) {
        store_stats(dump, datum, stats, dims);
        note_findings(datum, stats, depth);
        dump->unmeasured -= depth == TD_DEPTH_FULL;
    }
    pthread_mutex_unlock(&dump->stats_locks[id % TD_STATS_LOCKS]);
}

struct td_stats td_datum_known_stats(struct td_dump *dump, td_id id)
{
    const struct td_datum *datum = td_datum(dump, id);
    if (datum->depth == TD_DEPTH_FULL) /* then they never change again */
        return whole_stats(dump, datum);
    pthread_mutex_lock(&dump->stats_locks[id % TD_STATS_LOCKS]);
    struct td_stats stats = whole_stats(dump, datum);
    pthread_mutex_unlock(&dump->stats_locks[id % TD_STATS_LOCKS]);
    return stats;
}

static bool measure(struct td_dump *dump, td_id id, enum td_depth depth, struct td_error *err)
{
    struct td_record record;
    if (td_datum(dump, id)->depth >= depth)
        return true;
    if (!td_datum_load(dump, id, &record, err))
        return false;
    bool ok = !record.tensor || td_tensor_stats(record.tensor, depth, &record.stats, err);
    if (ok)
        remember(dump, id, &record.stats, record.tensor ? depth : TD_DEPTH_FULL);
    else
        td_datum_failed(dump, id, err);
    td_tensor_unref(record.tensor);
    return ok;
}

bool td_datum_stats(struct td_dump *dump, td_id id, enum td_depth depth, struct td_stats *stats, struct td_error *err)
{
    bool ok = measure(dump, id, depth, err);
    *stats = td_datum_known_stats(dump, id);
    return ok;
}

struct survey {
    struct td_dump *dump;
    const td_id *ids;
    size_t count, batch;
    enum td_depth depth; /* 0 asks for the sizes */
};

static bool survey_batch(void *context, size_t index, struct td_error *err)
{
    const struct survey *survey = context;
    for (size_t i = index * survey->batch; i < TD_MIN(survey->count, (index + 1) * survey->batch); i++) {
        td_id id = survey->ids[i];
        if (!survey->depth)
            td_datum_bytes(survey->dump, id);
        else if (td_datum(survey->dump, id)->health != TD_DAMAGED)
            measure(survey->dump, id, survey->depth, err);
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
    struct survey survey = { dump, ids, count, count / 1024 + (depth ? 1 : 64), depth };
    if (count)
        td_job_label("reading");
    return td_parallel(TD_CEIL_DIV(count, survey.batch), survey_batch, &survey, err);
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
