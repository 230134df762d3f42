/* Putting a new snapshot in order: by time, by series and by run. An index of millions of datums does not fit the
 * cache, so each pass over them counts. */
#include "core/base/sort.h"
#include "core/dump/dump_private.h"

/* Turns the count of key k, at k + 1, into where each key starts. Returns a copy, to be used up while placing. */
static uint32_t *accumulate(uint32_t *starts, uint32_t keys)
{
    for (uint32_t k = 0; k < keys; k++)
        starts[k + 1] += starts[k];
    return td_memdup(starts, keys * sizeof *starts);
}

static uint32_t run_within(const struct td_timeline *timeline, const struct td_datum *datum)
{
    return timeline->run_count > 1 ? atomic_load_explicit(&datum->run, memory_order_relaxed) : 0;
}

/* Counts the datums of each series and run, numbers them, and notes each one's series in `series_ids`. Returns whether
 * runs interleave, as they do only where several writers share the dump. */
static bool count_groups(struct td_timeline *timeline, uint32_t *series_ids)
{
    bool interleaved = false;
    for (uint32_t i = 0, before = 0; i < timeline->count; i++) {
        struct td_datum *datum = td_timeline_step(timeline, i);
        uint32_t run = run_within(timeline, datum);
        series_ids[i] = datum->series->id;
        atomic_store_explicit(&datum->number, timeline->series_starts[series_ids[i] + 1]++, memory_order_relaxed);
        timeline->run_starts[run + 1]++;
        interleaved |= run < before;
        before = run;
    }
    return interleaved;
}

static void group_by_series(struct td_timeline *timeline, const uint32_t *series_ids)
{
    uint32_t *next = accumulate(timeline->series_starts, timeline->series_count);
    timeline->by_series = td_calloc(timeline->count, sizeof(td_id));
    for (uint32_t i = 0; i < timeline->count; i++)
        timeline->by_series[next[series_ids[i]]++] = timeline->by_time[i];
    free(next);
}

static void group_by_run(struct td_timeline *timeline, bool interleaved)
{
    uint32_t *next = accumulate(timeline->run_starts, timeline->run_count);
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
    timeline->series_count = td_dump_series_count(dump);
    timeline->series_starts = td_calloc((size_t)timeline->series_count + 1, sizeof(uint32_t));
    timeline->run_starts = td_calloc((size_t)timeline->run_count + 1, sizeof(uint32_t));
    uint32_t *series_ids = td_calloc(timeline->count, sizeof *series_ids);
    bool interleaved = count_groups(timeline, series_ids);
    group_by_series(timeline, series_ids);
    free(series_ids);
    group_by_run(timeline, interleaved);
}
