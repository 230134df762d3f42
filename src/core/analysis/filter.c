#include "core/analysis/filter.h"

#include "core/base/job.h"
#include "core/base/text.h"
#include "core/dump/datum_stats.h"

static bool has_inf_or_nan(const struct td_stats *stats)
{
    return stats->bad;
}

static bool has_nan(const struct td_stats *stats)
{
    return stats->nan > 0;
}

static bool has_inf(const struct td_stats *stats)
{
    return stats->neg_inf || stats->pos_inf;
}

const struct td_builtin_filter td_builtin_filters[] = {
    { "has_inf_or_nan", "holds a NaN or an infinity", TD_DEPTH_HEALTH, has_inf_or_nan },
    { "has_nan", "holds a NaN", TD_DEPTH_HEALTH, has_nan },
    { "has_inf", "holds an infinity", TD_DEPTH_HEALTH, has_inf },
    { "all_zero", "is not empty, and holds only zeros", TD_DEPTH_FULL, td_stats_all_zero },
    { NULL },
};

const struct td_builtin_filter *td_builtin_filter(const char *name)
{
    for (const struct td_builtin_filter *filter = td_builtin_filters; filter->name; filter++)
        if (td_equal(filter->name, name))
            return filter;
    return NULL;
}

static bool passes(const struct td_filter *filter, const struct td_timeline *timeline, td_id id)
{
    const struct td_datum *datum = td_datum(timeline->dump, id);
    const struct td_series *series = datum->series;
    struct td_stats stats = td_datum_known_stats(timeline->dump, id);
    if (filter->builtin)
        return filter->builtin->holds(&stats);
    struct td_subject subject = {
        .name = series->name,
        .node = series->node,
        .op = td_timeline_op(timeline, series),
        .device = series->device,
        .module = series->module,
        .phase = td_phase_name(series->phase),
        .slot = series->slot,
        .run = datum->run,
        .number = datum->number,
        .process_rank = series->place->rank,
        .stats = stats,
    };
    return td_condition_holds(filter->condition, &subject);
}

bool td_filter_apply(const struct td_filter *filter, const struct td_timeline *timeline, td_ids *ids,
                     struct td_error *err)
{
    enum td_depth depth = filter->builtin ? filter->builtin->depth : td_condition_depth(filter->condition);
    if (depth && !td_measure_datums(timeline->dump, ids->items, ids->count, depth, err))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < ids->count && !td_job_cancelled(); i++)
        if (passes(filter, timeline, ids->items[i]))
            ids->items[kept++] = ids->items[i];
    ids->count = kept;
    return td_job_poll(err);
}
