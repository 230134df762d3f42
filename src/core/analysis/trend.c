/* Gathering a series over all runs, and ranking series by their growth. */
#include "core/analysis/trend.h"

#include "core/analysis/dataflow.h"
#include "core/dump/datum_stats.h"
#include "core/dump/dump.h"
#include "core/dump/watch.h"

#include <math.h>

td_ids td_trend_timelines(struct td_dump *dump, uint32_t rank, uint32_t last_run)
{
    td_ids timelines = { 0 };
    uint32_t end = TD_MIN((uint64_t)last_run + 1, TD_MAX(td_rank_run_count(dump, rank), 1));
    for (uint32_t run = 0; run < end; run++) {
        if (run == 1 && end > 3 && td_dump_format(dump)->has_journal)
            run = end - 2;
        uint32_t index = td_dump_find_timeline(dump, rank, run);
        if (index != TD_NO_TIMELINE && (!timelines.count || TD_LAST(timelines) != index))
            TD_PUSH(timelines, index);
    }
    return timelines;
}

bool td_trend_points(struct td_dump *dump, const struct td_series *series, td_ids *points, struct td_error *err)
{
    if (td_dump_format(dump)->has_journal)
        return td_series_history(dump, series, points, err);
    for (uint32_t i = 0; i < td_dump_timeline_count(dump); i++) {
        struct td_timeline *timeline = td_dump_timeline(dump, i, err);
        if (!timeline)
            return false;
        struct td_span_ids dumps = td_timeline_dumps(timeline, series);
        for (uint32_t k = 0; k < dumps.count; k++)
            TD_PUSH(*points, dumps.ids[k]);
        td_timeline_unref(timeline);
    }
    return td_measure_datums(dump, points->items, points->count, TD_DEPTH_FULL, err);
}

static double magnitude_of(struct td_dump *dump, td_id id)
{
    struct td_stats stats = td_datum_known_stats(dump, id);
    return td_datum(dump, id)->health == TD_FINE ? td_stats_magnitude(&stats) : NAN;
}

static int fastest_first(const void *left, const void *right, void *dump)
{
    const struct td_growth *a = left, *b = right;
    return a->factor != b->factor ? TD_ORDER(b->factor, a->factor) : td_time_order(a->last, b->last, dump);
}

/* `out` is indexed by series meanwhile. Returns false at the fault. */
static bool note_dumps(const struct td_timeline *timeline, td_id fault, td_growths *out)
{
    for (uint32_t i = 0; i < timeline->count; i++) {
        td_id id = timeline->by_time[i];
        uint32_t series = td_datum(timeline->dump, id)->series->id;
        if (id == fault)
            return false;
        while (out->count <= series)
            TD_PUSH(*out, (struct td_growth){ TD_NO_ID, TD_NO_ID });
        struct td_growth *growth = &out->items[series];
        if (!(magnitude_of(timeline->dump, id) > 0) || td_dataflow_best(timeline, id) != id)
            continue;
        growth->steps += growth->first != TD_NO_ID;
        growth->first = growth->first == TD_NO_ID ? id : growth->first;
        growth->last = id;
    }
    return true;
}

bool td_rank_growth(struct td_dump *dump, uint32_t rank, td_id fault, td_growths *out, struct td_error *err)
{
    const struct td_datum *end = fault == TD_NO_ID ? NULL : td_datum(dump, fault);
    td_ids timelines = td_trend_timelines(dump, end ? end->series->place->rank : rank, end ? end->run : UINT32_MAX);
    bool ok = true, before_fault = true;
    for (size_t i = 0; ok && before_fault && i < timelines.count; i++) {
        struct td_timeline *timeline = td_dump_timeline(dump, timelines.items[i], err);
        ok = timeline && td_measure_datums(dump, timeline->by_time, timeline->count, TD_DEPTH_FULL, err);
        before_fault = ok && note_dumps(timeline, fault, out);
        td_timeline_unref(timeline);
    }
    free(timelines.items);
    size_t kept = 0;
    for (size_t i = 0; i < out->count; i++) {
        struct td_growth growth = out->items[i];
        if (growth.steps && td_dump_format(dump)->has_journal)
            growth.steps = td_datum(dump, growth.last)->run - td_datum(dump, growth.first)->run;
        if (growth.steps)
            growth.factor =
                exp((log(magnitude_of(dump, growth.last)) - log(magnitude_of(dump, growth.first))) / growth.steps);
        if (growth.factor > 1)
            out->items[kept++] = growth;
    }
    out->count = kept;
    if (kept)
        qsort_r(out->items, kept, sizeof *out->items, fastest_first, dump);
    return ok;
}
