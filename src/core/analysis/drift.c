#include "core/analysis/drift.h"

#include "core/base/job.h"
#include "core/dump/timeline.h"
#include "core/dump/watch.h"

#define NO_RUN UINT32_MAX

/* A rank's first difference from the reference. */
struct difference {
    uint32_t run;
    size_t position; /* in the reference's record */
    const char *name;
};

struct search {
    struct td_dump *dump;
    uint32_t reference, runs;
    uint64_t *digests; /* of the reference, by run */
    struct difference *differences;
    _Atomic uint32_t last_run; /* beyond which nobody need look */
};

/* Equal NaNs need not have equal bits, so those of one tensor count as the same. */
static uint64_t bits_of(const struct td_watched *entry)
{
    return entry->holds & TD_HOLDS_NAN ? 0 : entry->hash;
}

static bool is_compared(const struct td_watched *entry)
{
    return entry->replicated && entry->measured;
}

static uint64_t digest_of(const td_watch_record *record)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < record->count; i++) {
        uint64_t words[] = { (uintptr_t)record->items[i].name, bits_of(&record->items[i]) };
        digest = is_compared(&record->items[i]) ? td_hash(words, sizeof words, digest) : digest;
    }
    return digest;
}

static struct td_map by_name(td_watch_record *record)
{
    struct td_map entries = { 0 };
    for (size_t i = 0; i < record->count; i++)
        if (is_compared(&record->items[i]))
            td_map_put(&entries, record->items[i].name, &record->items[i]);
    return entries;
}

/* A tensor that only one of them has is no drift. Of one that is watched twice in a step, the last entry counts. */
static void compare(td_watch_record *reference, td_watch_record *own, uint32_t run, struct difference *found)
{
    struct td_map theirs = by_name(reference), ours = by_name(own);
    for (size_t i = 0; !found->name && i < reference->count; i++) {
        const struct td_watched *entry = &reference->items[i], *other = td_map_get(&ours, entry->name);
        if (other && td_map_get(&theirs, entry->name) == entry && bits_of(entry) != bits_of(other))
            *found = (struct difference){ run, i, entry->name };
    }
    td_map_free(&theirs, NULL);
    td_map_free(&ours, NULL);
}

static bool search_rank(void *context, size_t rank, struct td_error *err)
{
    struct search *search = context;
    struct difference *found = &search->differences[rank];
    td_watch_record own = { 0 }, reference = { 0 };
    uint32_t runs = rank == search->reference ? 0 : TD_MIN(search->runs, td_rank_run_count(search->dump, rank));
    bool ok = true;
    for (uint32_t run = 0; ok && !found->name && run < runs && run <= search->last_run; run++) {
        ok = td_run_watch_record(search->dump, rank, run, &own, err);
        if (ok && digest_of(&own) != search->digests[run] &&
            (ok = td_run_watch_record(search->dump, search->reference, run, &reference, err)))
            compare(&reference, &own, run, found);
    }
    if (found->name && found->run < search->last_run) /* a race can only leave it too high */
        search->last_run = found->run;
    free(own.items);
    free(reference.items);
    return ok;
}

static void choose_first(const struct search *search, uint32_t ranks, struct td_drift *drift)
{
    struct difference first = { NO_RUN };
    for (uint32_t rank = 0; rank < ranks; rank++) {
        const struct difference *each = &search->differences[rank];
        if (each->name && (each->run < first.run || (each->run == first.run && each->position < first.position)))
            first = *each;
    }
    drift->name = first.name;
    drift->run = first.run;
    for (uint32_t rank = 0; first.name && rank < ranks; rank++)
        if (search->differences[rank].name == first.name && search->differences[rank].run == first.run)
            TD_PUSH(drift->ranks, rank);
}

bool td_find_drift(struct td_dump *dump, struct td_drift *drift, struct td_error *err)
{
    uint32_t ranks = td_dump_rank_count(dump);
    *drift = (struct td_drift){ .reference = td_dump_first_rank(dump) };
    if (ranks < 2)
        return true;
    struct search search = { dump, drift->reference, td_rank_run_count(dump, drift->reference), .last_run = NO_RUN };
    search.digests = td_calloc(search.runs, sizeof *search.digests);
    search.differences = td_calloc(ranks, sizeof *search.differences);
    td_watch_record record = { 0 };
    bool ok = true, replicates = false;
    td_job_label("comparing ranks");
    for (uint32_t run = 0; ok && run < search.runs; run++) {
        ok = td_run_watch_record(dump, search.reference, run, &record, err);
        replicates |= (search.digests[run] = digest_of(&record)) != 0;
    }
    ok = ok && (!replicates || td_parallel(ranks, search_rank, &search, err));
    choose_first(&search, ranks, drift);
    free(record.items);
    free(search.digests);
    free(search.differences);
    return ok;
}
