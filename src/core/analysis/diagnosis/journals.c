/* What can be said of a job without reading its ops. */
#include "core/analysis/diagnosis/journals.h"

#include "core/analysis/diagnosis/census.h"
#include "core/base/map.h"
#include "core/base/sort.h"

static void add_steps(const struct td_journal *journal, struct td_diagnosis *out)
{
    uint32_t without_ops = 0, skipped = 0;
    for (size_t run = 0; run < journal->steps.count; run++) {
        const struct td_step_health *step = &journal->steps.items[run];
        out->census.tensors += step->tensors;
        out->census.bad += step->bad;
        without_ops += !step->has_ops && !step->dropped;
        skipped += step->skipped;
    }
    out->job.steps = TD_MAX(out->job.steps, journal->steps.count);
    out->job.steps_without_ops = TD_MAX(out->job.steps_without_ops, without_ops);
    out->job.skipped_steps = TD_MAX(out->job.skipped_steps, skipped);
}

void td_journals_read(struct td_dump *dump, td_journals *journals, struct td_diagnosis *out)
{
    struct td_job_summary *job = &out->job;
    struct td_map noted = { 0 };
    job->first_harm_run = TD_NO_RUN;
    for (uint32_t rank = 0; rank < td_dump_rank_count(dump); rank++) {
        TD_PUSH(*journals, (struct td_journal){ 0 });
        struct td_journal *journal = &TD_LAST(*journals);
        td_dump_journal(dump, rank, journal);
        add_steps(journal, out);
        if (journal->harms.count)
            job->first_harm_run = TD_MIN(job->first_harm_run, journal->harms.items->run);
        if (!journal->ended && !journal->steps.count)
            TD_PUSH(job->missing, rank);
        else if (!journal->ended)
            TD_PUSH(job->unended, rank);
        for (size_t i = 0; i < journal->notes.count; i++) {
            const struct td_note *note = &journal->notes.items[i];
            if (note->kind == TD_NOTE_INFO && !td_map_at(&noted, note->text, strlen(note->text))->number++)
                TD_PUSH(job->notes, note->text);
        }
        for (size_t i = job->command.count ? journal->command.count : 0; i < journal->command.count; i++)
            TD_PUSH(job->command, journal->command.items[i]);
    }
    td_map_free(&noted, NULL);
}

struct td_step_health td_journals_step(const td_journals *journals, uint32_t rank, uint32_t run)
{
    const struct td_journal *journal = rank < journals->count ? &journals->items[rank] : NULL;
    return journal && run < journal->steps.count ? journal->steps.items[run] : (struct td_step_health){ 0 };
}

/* Of the ranks with bad values in the run, the one that is known to have begun them, or else the lowest. */
static uint32_t first_bad_rank(struct td_dump *dump, const td_journals *journals, uint32_t run, td_id origin)
{
    uint32_t rank = origin == TD_NO_ID ? 0 : td_datum(dump, origin)->series->place->rank;
    if (!td_journals_step(journals, rank, run).bad)
        for (rank = 0; rank < journals->count && !td_journals_step(journals, rank, run).bad;)
            rank++;
    return rank;
}

static bool look_at_step(struct td_dump *dump, uint32_t index, const struct td_pattern *exclude,
                         struct td_census *census, td_id *first_bad, struct td_error *err)
{
    struct td_timeline *timeline = td_dump_timeline(dump, index, err);
    if (!timeline)
        return false;
    struct td_map noted = { 0 };
    td_ids bad = { 0 };
    td_census_add(census, timeline, exclude, &noted, &bad);
    for (size_t i = 0; *first_bad == TD_NO_ID && i < bad.count; i++)
        if (!td_is_excluded(dump, exclude, timeline->by_time[bad.items[i]]))
            *first_bad = timeline->by_time[bad.items[i]];
    free(bad.items);
    td_map_free(&noted, NULL);
    td_timeline_unref(timeline);
    return true;
}

bool td_journals_find_first_bad(struct td_dump *dump, const td_journals *journals, const struct td_pattern *exclude,
                                struct td_diagnosis *out, struct td_error *err)
{
    struct td_census census = { 0 };
    bool ok = true;
    for (uint32_t run = 0; ok && run < out->job.steps && (exclude || out->first_bad == TD_NO_ID); run++) {
        uint32_t only = first_bad_rank(dump, journals, run, out->origin.id);
        for (uint32_t rank = 0; ok && rank < journals->count; rank++)
            if (run < journals->items[rank].steps.count && (exclude || rank == only))
                ok = look_at_step(dump, td_dump_find_timeline(dump, rank, run), exclude, &census, &out->first_bad, err);
    }
    if (exclude) {
        out->census.tensors = census.tensors;
        out->census.bad = census.bad;
    }
    td_census_free(&census);
    return ok;
}

/* Within a step, state is harmed last; and a rank that sent bad values may have begun them. */
static int likeliest_first(const void *left, const void *right, void *journals)
{
    const struct td_harm *a = left, *b = right;
    int order = TD_ORDER(a->kind == TD_HARM_STATE, b->kind == TD_HARM_STATE);
    if (!order)
        order =
            td_journals_step(journals, b->rank, b->run).sent_bad - td_journals_step(journals, a->rank, a->run).sent_bad;
    return order ? order : TD_ORDER(a->rank, b->rank);
}

void td_journals_next_harms(const td_journals *journals, size_t *next, td_harms *harms)
{
    harms->count = 0;
    for (uint32_t rank = 0; rank < journals->count; rank++) {
        const struct td_journal *journal = &journals->items[rank];
        const struct td_harm *harm = next[rank] < journal->harms.count ? &journal->harms.items[next[rank]] : NULL;
        if (harm && harms->count && harm->run < harms->items->run)
            harms->count = 0;
        if (harm && (!harms->count || harm->run == harms->items->run))
            TD_PUSH(*harms, *harm);
    }
    for (size_t i = 0; i < harms->count; i++)
        next[harms->items[i].rank]++;
    TD_SORT_LIST_WITH(*harms, likeliest_first, (void *)journals);
}

void td_journals_free(td_journals *journals)
{
    for (size_t i = 0; i < journals->count; i++)
        td_journal_free(&journals->items[i]);
    free(journals->items);
}
