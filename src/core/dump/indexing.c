/* Indexing: a reader's scan adds datums, and a new snapshot of the timeline takes the old one's place. */
#include "core/base/bisect.h"
#include "core/base/job.h"
#include "core/dump/dump_private.h"

static const double FIRST_STAGE_SECONDS = 0.02;

struct td_scan {
    struct td_dump *dump;
    uint32_t index;               /* of the timeline */
    struct td_timeline_slot slot; /* as the scan found it; it holds a reference to `latest` */
    pthread_mutex_t publishing;
    double started, next_stage;
    bool finished;
    /* Under the dump's lock: */
    td_id first_fresh; /* the datums from this one on are in no snapshot yet; only one scan runs at a time */
    td_ids breaks;     /* the fresh ones that may belong before their predecessor, and the first */
    const struct td_datum *last_added; /* NULL if none is fresh */
    TD_LIST(const struct td_graph *) graphs;
    td_facts facts;
    bool changed;
};

/* The order is checked here, while both datums are in the cache. */
static inline td_id commit(struct td_scan *scan, const struct td_datum *added)
{
    const struct td_datum *last = scan->last_added;
    td_id id = td_stable_array_commit(&scan->dump->datums);
    if (!last || added->time < last->time || (added->time == last->time && added->offset <= last->offset))
        TD_PUSH(scan->breaks, id);
    scan->last_added = added;
    scan->changed = true;
    return id;
}

td_id td_scan_add_summarised(struct td_scan *scan, const struct td_datum *datum, const struct td_stats *summary)
{
    struct td_dump *dump = scan->dump;
    pthread_mutex_lock(&dump->lock);
    struct td_datum *added = td_stable_array_room(&dump->datums);
    *added = *datum;
    atomic_store_explicit(&added->run, scan->slot.run, memory_order_relaxed);
    td_datum_place_stats(dump, added, summary);
    td_id id = commit(scan, added);
    pthread_mutex_unlock(&dump->lock);
    return id;
}

td_id td_scan_add(struct td_scan *scan, const struct td_datum *datum)
{
    return td_scan_add_summarised(scan, datum, NULL);
}

bool td_dump_add_loose(struct td_dump *dump, const struct td_datum *datum, const struct td_stats *summary, td_id *id,
                       struct td_error *err)
{
    if (!td_job_lock(&dump->scanning, err))
        return false;
    pthread_mutex_lock(&dump->lock);
    struct td_datum *added = td_stable_array_room(&dump->datums);
    *added = *datum;
    td_datum_place_stats(dump, added, summary);
    *id = td_stable_array_commit(&dump->datums);
    pthread_mutex_unlock(&dump->lock);
    pthread_mutex_unlock(&dump->scanning);
    return true;
}

void td_scan_add_copies(struct td_scan *scan, const struct td_datum *copies, size_t count)
{
    for (const struct td_datum *copy = copies; copy < copies + count; copy++) {
        struct td_datum *added = td_stable_array_room(&scan->dump->datums);
        *added = *copy;
        if (copy->caution || (copy->zero && !copy->negative))
            td_datum_review_caution(scan->dump, added);
        commit(scan, added);
    }
}

void td_scan_expect(struct td_scan *scan, uint32_t datums)
{
    td_stable_array_expect(&scan->dump->datums, datums);
}

static int order_in_series(const struct td_datum *a, const struct td_datum *b)
{
    return a->time == b->time ? TD_ORDER(a->offset, b->offset) : TD_ORDER(a->time, b->time);
}

bool td_scan_has(const struct td_scan *scan, const struct td_datum *datum)
{
    if (!scan->slot.latest)
        return false;
    struct td_span_ids dumps = td_timeline_dumps(scan->slot.latest, datum->series);
    uint32_t at = TD_BISECT(i, 0, dumps.count, order_in_series(td_datum(scan->dump, dumps.ids[i]), datum) < 0);
    return at < dumps.count && order_in_series(td_datum(scan->dump, dumps.ids[at]), datum) == 0;
}

void td_scan_set_finished(struct td_scan *scan, bool finished)
{
    scan->finished = finished;
}

void td_scan_set_graph(struct td_scan *scan, const struct td_graph *graph)
{
    pthread_mutex_lock(&scan->dump->lock);
    while (scan->graphs.count <= graph->place->id)
        TD_PUSH(scan->graphs, NULL);
    scan->graphs.items[graph->place->id] = graph;
    scan->changed = true;
    pthread_mutex_unlock(&scan->dump->lock);
}

bool td_scan_has_graph(struct td_scan *scan, const struct td_place *place)
{
    pthread_mutex_lock(&scan->dump->lock);
    bool has = place->id < scan->graphs.count && scan->graphs.items[place->id];
    pthread_mutex_unlock(&scan->dump->lock);
    return has;
}

void td_scan_add_fact(struct td_scan *scan, struct td_fact fact)
{
    enum { MOST_FACTS = 10000 };
    fact.key = td_dump_intern(scan->dump, fact.key);
    fact.value = td_dump_intern(scan->dump, fact.value);
    pthread_mutex_lock(&scan->dump->lock);
    bool known = scan->facts.count == MOST_FACTS;
    for (const struct td_fact *old = scan->facts.items; !known && old && old < &TD_LAST(scan->facts) + 1; old++)
        known = old->kind == fact.kind && old->key == fact.key && old->value == fact.value;
    if (!known)
        TD_PUSH(scan->facts, fact);
    scan->changed |= !known;
    pthread_mutex_unlock(&scan->dump->lock);
}

#define COPY_LIST(to, from) \
    for (size_t i = 0; i < (from).count; i++) \
    TD_PUSH(to, (from).items[i])

/* Lists the old snapshot's datums and then the fresh ones. Returns the positions where that may be out of order. */
static td_ids take_fresh(struct td_scan *scan, const struct td_timeline *old, struct td_timeline *new)
{
    uint32_t kept = old ? old->count : 0, shift = scan->first_fresh - kept;
    td_ids breaks = scan->breaks;
    new->count = scan->dump->datums.count - shift;
    new->by_time = td_calloc(new->count, sizeof(td_id));
    for (uint32_t i = 0; i < new->count; i++)
        new->by_time[i] = i < kept ? old->by_time[i] : i + shift;
    breaks.count = 0;
    for (size_t i = !kept; i < scan->breaks.count; i++)
        breaks.items[breaks.count++] = breaks.items[i] - shift;
    scan->first_fresh = scan->dump->datums.count;
    scan->breaks = (td_ids){ 0 };
    scan->last_added = NULL;
    return breaks;
}

static void publish(struct td_scan *scan, bool whole, bool finished)
{
    struct td_dump *dump = scan->dump;
    struct td_timeline *old = td_dump_latest(dump, scan->index);
    struct td_timeline *new = td_timeline_new(dump, scan->index, &scan->slot);
    new->whole = whole || (old && old->whole);
    new->finished_runs = finished;
    pthread_mutex_lock(&dump->lock);
    td_ids breaks = take_fresh(scan, old, new);
    COPY_LIST(new->graphs, scan->graphs);
    COPY_LIST(new->facts, scan->facts);
    pthread_mutex_unlock(&dump->lock);
    td_timeline_arrange(new, breaks.items, breaks.count);
    free(breaks.items);
    if (whole && dump->reader->review)
        dump->reader->review(dump->reader_state, new);
    pthread_mutex_lock(&dump->lock);
    dump->slots.items[scan->index].latest = new;
    dump->version++;
    pthread_mutex_unlock(&dump->lock);
    if (old)
        td_refs_drop(&old->refs); /* the slot's reference */
    td_timeline_unref(old);
}

bool td_scan_pause(struct td_scan *scan, struct td_error *err)
{
    bool is_first = !scan->slot.latest || !scan->slot.latest->whole; /* a later look may find nothing new */
    if (is_first && scan->dump->in_stages && pthread_mutex_trylock(&scan->publishing) == 0) {
        /* Each stage takes three times as long as all before it, so the snapshots cost a constant share. */
        if (td_now() >= scan->next_stage) {
            publish(scan, false, false);
            scan->next_stage = scan->started + 4 * (td_now() - scan->started);
        }
        pthread_mutex_unlock(&scan->publishing);
    }
    return td_job_poll(err);
}

/* The caller holds dump->scanning. */
static bool scan_timeline(struct td_dump *dump, uint32_t index, struct td_error *err)
{
    struct td_scan scan = { dump, index, .publishing = PTHREAD_MUTEX_INITIALIZER, .started = td_now() };
    scan.next_stage = scan.started + FIRST_STAGE_SECONDS;
    scan.first_fresh = dump->datums.count;
    pthread_mutex_lock(&dump->lock);
    scan.slot = dump->slots.items[index];
    struct td_timeline *before = td_timeline_ref(scan.slot.latest);
    scan.finished = scan.slot.run + 1 < dump->ranks.items[scan.slot.rank].count;
    pthread_mutex_unlock(&dump->lock);
    if (before) {
        COPY_LIST(scan.graphs, before->graphs);
        COPY_LIST(scan.facts, before->facts);
    }
    td_job_label("indexing");
    bool ok = dump->reader->scan(dump->reader_state, index, &scan, err);
    if (scan.changed || (ok && (!before || !before->whole || scan.finished)))
        publish(&scan, ok, ok && scan.finished);
    pthread_mutex_lock(&dump->lock);
    dump->slots.items[index].settled = ok && scan.finished;
    pthread_mutex_unlock(&dump->lock);
    td_timeline_unref(before);
    free(scan.breaks.items);
    free(scan.graphs.items);
    free(scan.facts.items);
    return ok;
}

static struct td_timeline *if_whole(struct td_timeline *timeline)
{
    if (timeline && timeline->whole)
        return timeline;
    td_timeline_unref(timeline);
    return NULL;
}

struct td_timeline *td_dump_timeline(struct td_dump *dump, uint32_t index, struct td_error *err)
{
    if (index >= td_dump_timeline_count(dump)) /* a followed dump that is still empty */
        return td_timeline_empty(dump, 0, index);
    struct td_timeline *timeline = if_whole(td_dump_latest(dump, index));
    if (timeline || !td_job_lock(&dump->scanning, err))
        return timeline;
    timeline = if_whole(td_dump_latest(dump, index));
    if (!timeline && scan_timeline(dump, index, err))
        timeline = td_dump_latest(dump, index);
    pthread_mutex_unlock(&dump->scanning);
    return timeline;
}

static bool needs_rescan(struct td_dump *dump, uint32_t index)
{
    pthread_mutex_lock(&dump->lock);
    bool grows = dump->follow || !dump->reader->forget_changed;
    bool needed = grows && dump->slots.items[index].latest && !dump->slots.items[index].settled;
    pthread_mutex_unlock(&dump->lock);
    return needed;
}

/* Drops the snapshot of a timeline whose files have changed. Its datums stay, for whoever still holds it. */
static bool discard_if_changed(struct td_dump *dump, uint32_t index)
{
    struct td_timeline *old = dump->reader->forget_changed ? td_dump_latest(dump, index) : NULL;
    bool changed = old && dump->reader->forget_changed(dump->reader_state, index);
    if (changed) {
        pthread_mutex_lock(&dump->lock);
        dump->slots.items[index].latest = NULL;
        dump->slots.items[index].first_current = dump->datums.count;
        dump->reloads++;
        dump->version++;
        pthread_mutex_unlock(&dump->lock);
        td_refs_drop(&old->refs); /* the slot's reference */
    }
    for (uint32_t i = 0; changed && i < old->count; i++)
        if (td_datum(dump, old->by_time[i])->health == TD_DAMAGED)
            td_datum_retract_damage(dump, old->by_time[i]);
    td_timeline_unref(old);
    return changed;
}

bool td_dump_refresh(struct td_dump *dump, struct td_error *err)
{
    if (!td_job_lock(&dump->scanning, err))
        return false;
    uint32_t known = td_dump_timeline_count(dump);
    bool ok = dump->reader ? dump->reader->discover(dump->reader_state, err) : td_dump_attach(dump, err);
    dump->reloads += !dump->follow && td_dump_timeline_count(dump) > known;
    for (uint32_t index = 0; ok && index < td_dump_timeline_count(dump); index++)
        ok = !(discard_if_changed(dump, index) || needs_rescan(dump, index)) || scan_timeline(dump, index, err);
    pthread_mutex_unlock(&dump->scanning);
    return ok;
}

void td_dump_index_in_stages(struct td_dump *dump)
{
    dump->in_stages = true;
}
