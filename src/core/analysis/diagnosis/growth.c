/* Sampling a series' past: closely just before the fault, and thinly back to the start. */
#include "core/analysis/diagnosis/growth.h"

#include "core/dump/datum_stats.h"
#include "core/dump/dump.h"
#include "core/dump/timeline.h"

/* Looking at another step of a trace indexes it, which is not worth the wait if steps are larger than this. */
enum { LARGEST_STEP = 200000 };

static double magnitude_of(struct td_dump *dump, td_id id)
{
    struct td_stats stats;
    struct td_error ignored;
    return td_datum_stats(dump, id, TD_DEPTH_FULL, &stats, &ignored) && !stats.bad ? td_stats_magnitude(&stats) : 0;
}

/* The dump of the series in that turn of that run, or TD_NO_ID. */
static td_id dump_at(struct td_dump *dump, const struct td_series *series, uint32_t number, uint32_t turn)
{
    struct td_run run;
    struct td_error ignored;
    if (!td_dump_run(dump, series->place->rank, number, &run, &ignored))
        return TD_NO_ID;
    struct td_span_ids dumps = td_timeline_dumps_in_run(run.timeline, series, number);
    td_id id = turn < dumps.count ? dumps.ids[turn] : TD_NO_ID;
    td_timeline_unref(run.timeline);
    return id;
}

double td_growth_of(struct td_dump *dump, td_id input, td_ids *points)
{
    const struct td_datum *datum = td_datum(dump, input);
    struct td_timeline *timeline = td_datum_timeline(dump, input);
    struct td_span_ids dumps = td_timeline_dumps_in_run(timeline, datum->series, datum->run);
    uint32_t turn = dumps.count ? datum->number - td_datum(dump, *dumps.ids)->number : 0;
    bool affordable = !td_dump_format(dump)->has_journal || timeline->count <= LARGEST_STEP, in_loop = turn >= 2;
    td_timeline_unref(timeline);

    int64_t now = in_loop ? turn : datum->run, latest = -1;
    const int64_t samples[] = { 0, now / 2, now - 4, now - 2, now - 1, now };
    points->count = 0;
    for (size_t i = 0; (in_loop || affordable) && i < TD_COUNT(samples); i++) {
        if (samples[i] <= latest)
            continue;
        latest = samples[i];
        td_id id = dump_at(dump, datum->series, in_loop ? datum->run : latest, in_loop ? latest : turn);
        if (id != TD_NO_ID && magnitude_of(dump, id) > 0)
            TD_PUSH(*points, id);
    }
    if (points->count < 2 || TD_LAST(*points) != input)
        return 1;
    return magnitude_of(dump, input) / magnitude_of(dump, *points->items);
}
