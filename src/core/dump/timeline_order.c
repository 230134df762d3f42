/* Putting a new snapshot in order: by time, by series and by run. An index of millions of datums does not fit the
 * cache, so each pass over them counts. */
#include "core/base/sort.h"
#include "core/dump/dump_private.h"

static uint32_t run_within(const struct td_timeline *timeline, const struct td_datum *datum)
{
    return timeline->run_count > 1 ? atomic_load_explicit(&datum->run, memory_order_relaxed) : 0;
}

/* A zero for each series of the dump. It is reused, so that a snapshot costs only as much as its own series. */
static uint32_t *series_counters(struct td_dump *dump)
{
    while (dump->series_counters.count < td_dump_series_count(dump))
        TD_PUSH(dump->series_counters, 0);
    return dump->series_counters.items;
}

/* Counts the datums of each series and run, numbers them, and notes each one's series in `series_ids`. Returns whether
 * runs interleave, as they do only where several writers share the dump. */
static bool count_groups(struct td_timeline *timeline, uint32_t *counters, uint32_t *series_ids)
{
    bool interleaved = false;
    for (uint32_t i = 0, before = 0; i < timeline->count; i++) {
        struct td_datum *datum = td_timeline_step(timeline, i);
        uint32_t run = run_within(timeline, datum), series = series_ids[i] = datum->series->id;
        if (!counters[series])
            TD_PUSH(timeline->series, series);
        atomic_store_explicit(&datum->number, counters[series]++, memory_order_relaxed);
        timeline->run_starts[run + 1]++;
        interleaved |= run < before;
        before = run;
    }
    return interleaved;
}

static int by_value(uint32_t a, uint32_t b, const void *unused)
{
    return TD_ORDER(a, b);
}

/* Leaves the counters at zero. */
static void group_by_series(struct td_timeline *timeline, uint32_t *counters, const uint32_t *series_ids)
{
    td_ids *series = &timeline->series;
    series->capacity = TD_MAX(series->count, 1);
    series->items = td_realloc(series->items, series->capacity, sizeof *series->items);
    td_sort(series->items, series->count, by_value, NULL, false);
    uint32_t *starts = timeline->series_starts = td_calloc(series->count + 1, sizeof *starts);
    for (size_t i = 0; i < series->count; i++) {
        starts[i + 1] = starts[i] + counters[series->items[i]];
        counters[series->items[i]] = starts[i];
    }
    timeline->by_series = td_calloc(timeline->count, sizeof(td_id));
    for (uint32_t i = 0; i < timeline->count; i++)
        timeline->by_series[counters[series_ids[i]]++] = timeline->by_time[i];
    for (size_t i = 0; i < series->count; i++)
        counters[series->items[i]] = 0;
    if (series->count == timeline->count) {
        free(timeline->series_starts);
        timeline->series_starts = NULL;
    }
}

/* Most runs of a job have the same series, so they share one list, which the dump keeps. */
static void share_series(struct td_timeline *timeline)
{
    struct td_dump *dump = timeline->dump;
    td_ids *series = &timeline->series;
    pthread_mutex_lock(&dump->lock);
    void *shared = td_map_at(&dump->strings, series->items, series->count * sizeof *series->items)->key;
    pthread_mutex_unlock(&dump->lock);
    free(series->items);
    *series = (td_ids){ shared, series->count, 0 };
}

/* `run_starts` comes with the count of run k at k + 1. */
static void group_by_run(struct td_timeline *timeline, bool interleaved)
{
    for (uint32_t run = 0; run < timeline->run_count; run++)
        timeline->run_starts[run + 1] += timeline->run_starts[run];
    uint32_t *next = td_memdup(timeline->run_starts, timeline->run_count * sizeof *next);
    timeline->by_run = interleaved ? td_calloc(timeline->count, sizeof(td_id)) : timeline->by_time;
    for (uint32_t i = 0; interleaved && i < timeline->count; i++)
        timeline->by_run[next[run_within(timeline, td_timeline_step(timeline, i))]++] = timeline->by_time[i];
    free(next);
}

void td_timeline_arrange(struct td_timeline *timeline, const uint32_t *breaks, size_t break_count)
{
    struct td_dump *dump = timeline->dump;
    td_sort_stretches(timeline->by_time, timeline->count, breaks, break_count, td_time_order, dump);
    if (dump->reader->assign_runs)
        dump->reader->assign_runs(dump->reader_state, timeline);
    timeline->run_starts = td_calloc((size_t)timeline->run_count + 1, sizeof(uint32_t));
    uint32_t *counters = series_counters(dump), *series_ids = td_calloc(timeline->count, sizeof *series_ids);
    bool interleaved = count_groups(timeline, counters, series_ids);
    group_by_series(timeline, counters, series_ids);
    free(series_ids);
    if (timeline->finished_runs && timeline->run_count == 1)
        share_series(timeline);
    group_by_run(timeline, interleaved);
}
