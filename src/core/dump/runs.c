/* The table of timelines, and finding the one that holds a run of a rank. */
#include "core/dump/dump_private.h"

#include <inttypes.h>

/* The caller holds the lock. */
static td_ids *timelines_of(struct td_dump *dump, uint32_t rank)
{
    while (dump->ranks.count <= rank)
        TD_PUSH(dump->ranks, (td_ids){ 0 });
    return &dump->ranks.items[rank];
}

uint32_t td_dump_add_step(struct td_dump *dump, uint32_t rank, const char *name, int64_t step)
{
    name = td_dump_intern(dump, name);
    pthread_mutex_lock(&dump->lock);
    uint32_t index = dump->slots.count;
    td_ids *timelines = timelines_of(dump, rank);
    TD_PUSH(dump->slots,
            (struct td_timeline_slot){ .name = name, .step = step, .rank = rank, .run = timelines->count });
    TD_PUSH(*timelines, index);
    dump->most_runs = TD_MAX(dump->most_runs, timelines->count);
    dump->version++;
    pthread_mutex_unlock(&dump->lock);
    return index;
}

void td_dump_add_timeline(struct td_dump *dump, const char *name)
{
    td_dump_add_step(dump, 0, name, TD_NO_STEP);
}

struct td_place *td_dump_add_rank(struct td_dump *dump, uint32_t rank)
{
    char *key = td_sprintf("rank %" PRIu32, rank);
    struct td_place *place = td_dump_keep_place(dump, key, (struct td_place){ .rank = rank });
    free(key);
    pthread_mutex_lock(&dump->lock);
    timelines_of(dump, rank);
    dump->rank_count = dump->ranks.count;
    pthread_mutex_unlock(&dump->lock);
    return place;
}

uint32_t td_dump_rank_count(const struct td_dump *dump)
{
    return dump->rank_count;
}

uint32_t td_dump_timeline_count(struct td_dump *dump)
{
    pthread_mutex_lock(&dump->lock);
    uint32_t count = dump->slots.count;
    pthread_mutex_unlock(&dump->lock);
    return count;
}

uint32_t td_dump_find_timeline(struct td_dump *dump, uint32_t rank, uint32_t run)
{
    uint32_t position = td_dump_format(dump)->runs_share_timeline ? 0 : run;
    pthread_mutex_lock(&dump->lock);
    const td_ids *timelines = rank < dump->ranks.count ? &dump->ranks.items[rank] : NULL;
    uint32_t index = timelines && position < timelines->count ? timelines->items[position] : TD_NO_TIMELINE;
    pthread_mutex_unlock(&dump->lock);
    return index;
}

void td_dump_note_change(struct td_dump *dump, uint32_t rank, uint32_t run)
{
    uint32_t index = td_dump_find_timeline(dump, rank, run);
    pthread_mutex_lock(&dump->lock);
    if (index != TD_NO_TIMELINE)
        dump->slots.items[index].settled = false;
    dump->version++;
    pthread_mutex_unlock(&dump->lock);
}

struct td_timeline *td_dump_latest(struct td_dump *dump, uint32_t index)
{
    pthread_mutex_lock(&dump->lock);
    struct td_timeline *timeline = td_timeline_ref(index < dump->slots.count ? dump->slots.items[index].latest : NULL);
    pthread_mutex_unlock(&dump->lock);
    return timeline;
}

struct td_timeline *td_timeline_new(struct td_dump *dump, uint32_t index, const struct td_timeline_slot *slot)
{
    return TD_NEW(struct td_timeline, .dump = dump, .index = index, .rank = slot->rank, .name = slot->name,
                  .first_run = slot->run, .run_count = 1);
}

struct td_timeline *td_timeline_empty(struct td_dump *dump, uint32_t rank, uint32_t run)
{
    struct td_timeline *timeline =
        td_timeline_new(dump, TD_NO_TIMELINE, &(struct td_timeline_slot){ .rank = rank, .run = run });
    timeline->whole = true;
    timeline->run_starts = td_calloc(2, sizeof(uint32_t));
    return timeline;
}

uint32_t td_dump_run_count(struct td_dump *dump)
{
    struct td_timeline *shared = td_dump_format(dump)->runs_share_timeline ? td_dump_latest(dump, 0) : NULL;
    uint32_t count = shared ? shared->run_count : dump->most_runs;
    td_timeline_unref(shared);
    return TD_MAX(count, 1);
}

uint32_t td_rank_run_count(struct td_dump *dump, uint32_t rank)
{
    if (!dump->rank_count)
        return rank ? 0 : td_dump_run_count(dump);
    pthread_mutex_lock(&dump->lock);
    uint32_t count = rank < dump->ranks.count ? dump->ranks.items[rank].count : 0;
    pthread_mutex_unlock(&dump->lock);
    return count;
}

uint32_t td_dump_first_rank(struct td_dump *dump)
{
    for (uint32_t rank = 0; rank < dump->rank_count; rank++)
        if (td_rank_run_count(dump, rank))
            return rank;
    return 0;
}

struct td_run_label td_dump_run_label(struct td_dump *dump, uint32_t rank, uint32_t run)
{
    struct td_run_label label = { NULL, TD_NO_STEP };
    uint32_t index = td_dump_find_timeline(dump, rank, run);
    pthread_mutex_lock(&dump->lock);
    if (index != TD_NO_TIMELINE)
        label = (struct td_run_label){ dump->slots.items[index].name, dump->slots.items[index].step };
    pthread_mutex_unlock(&dump->lock);
    return label;
}

/* Takes over the reference to the timeline, which may be NULL. */
static bool run_from(struct td_timeline *timeline, uint32_t number, struct td_run *run)
{
    *run = (struct td_run){ 0 };
    if (!timeline || number - timeline->first_run >= timeline->run_count) {
        td_timeline_unref(timeline);
        return false;
    }
    struct td_span_ids ids = td_timeline_run(timeline, number);
    *run = (struct td_run){ timeline, number, ids.ids, ids.count };
    return true;
}

static bool explain_missing_run(struct td_dump *dump, uint32_t rank, uint32_t number, struct td_error *err)
{
    uint32_t ranks = TD_MAX(dump->rank_count, 1), runs = td_rank_run_count(dump, rank);
    if (rank >= ranks)
        return td_fail(err, "no rank %" PRIu32 " in %s: the last is %" PRIu32, rank, dump->path, ranks - 1);
    if (!runs)
        return td_fail(err, "%s holds nothing of rank %" PRIu32, dump->path, rank);
    td_error_set(err, TD_FAILED, "no run %" PRIu32, number);
    if (ranks > 1)
        td_error_append(err, " of rank %" PRIu32, rank);
    td_error_append(err, " in %s: the last is %" PRIu32, dump->path, runs - 1);
    return false;
}

bool td_dump_run(struct td_dump *dump, uint32_t rank, uint32_t number, struct td_run *run, struct td_error *err)
{
    uint32_t index = td_dump_find_timeline(dump, rank, number);
    struct td_timeline *timeline = NULL;
    *run = (struct td_run){ 0 };
    if (index != TD_NO_TIMELINE && !(timeline = td_dump_timeline(dump, index, err)))
        return false;
    bool awaited = (dump->follow || !td_dump_timeline_count(dump)) && rank < TD_MAX(dump->rank_count, 1);
    if (!timeline && awaited)
        timeline = td_timeline_empty(dump, rank, 0);
    return run_from(timeline, number, run) || explain_missing_run(dump, rank, number, err);
}

bool td_dump_peek_run(struct td_dump *dump, uint32_t rank, uint32_t number, struct td_run *run)
{
    return run_from(td_dump_latest(dump, td_dump_find_timeline(dump, rank, number)), number, run);
}

uint32_t td_datum_timeline_index(struct td_dump *dump, td_id id)
{
    const struct td_datum *datum = td_datum(dump, id);
    return td_dump_find_timeline(dump, datum->series->place->rank, datum->run);
}

struct td_timeline *td_datum_timeline(struct td_dump *dump, td_id id)
{
    const struct td_datum *datum = td_datum(dump, id);
    struct td_timeline *timeline = td_dump_latest(dump, td_datum_timeline_index(dump, id));
    return timeline ? timeline : td_timeline_empty(dump, datum->series->place->rank, datum->run);
}
