/* Reading across steps without indexing them: watch records, and the history of one series. */
#include "core/base/job.h"
#include "core/readers/trace/trace.h"

static void add_watched(void *context, const struct trace_visit *visit)
{
    const struct trace_site *site = visit->site;
    const struct trace_entry *entry = &visit->entry;
    TD_PUSH(*(td_watch_record *)context,
            (struct td_watched){ site->name, site->module, site->role, entry->stats.dtype, entry->measured,
                                 site->replicated, entry->holds, td_stats_magnitude(&entry->stats), entry->hash });
}

bool td_trace_watch_record(void *self, uint32_t rank, uint32_t run, td_watch_record *out, struct td_error *err)
{
    struct trace_process *process = td_trace_process(self, rank);
    for (struct trace_segment *segment = process ? td_trace_step(process, run).first : NULL; segment;
         segment = segment->next)
        if (segment->is_watch && !td_trace_walk_segment(segment, &(struct trace_segment_walk){ add_watched, out }, err))
            return false;
    return true;
}

/* A datum of the series, found in a step that is not indexed. */
struct finding {
    struct td_datum datum;
    struct td_stats stats;
};

struct search {
    const struct td_series *series;
    const char *name; /* the pointer that its sites have */
    TD_LIST(struct finding) found;
};

static void note_match(void *context, const struct trace_visit *visit)
{
    struct search *search = context;
    if (visit->site->name != search->name || visit->entry.slot != search->series->slot)
        return;
    struct finding finding = { td_trace_datum(visit, search->series), visit->entry.stats };
    finding.datum.number = search->found.count;
    finding.stats.dims = td_dump_keep_dims(visit->segment->process->trace->dump, &visit->entry.stats);
    TD_PUSH(search->found, finding);
}

/* Each is added to the dump once, however often its history is asked for. */
static bool keep_finding(struct trace *trace, const struct finding *finding, td_ids *out, struct td_error *err)
{
    struct trace_key key = trace_key_of(trace, &finding->datum);
    pthread_mutex_lock(&trace->lock);
    struct td_entry *entry = td_map_at(&trace->loose_datums, &key, sizeof key);
    td_id id = (td_id)(entry->number - 1);
    pthread_mutex_unlock(&trace->lock);
    if (id == TD_NO_ID && !td_dump_add_loose(trace->dump, &finding->datum, &finding->stats, &id, err))
        return false;
    pthread_mutex_lock(&trace->lock);
    entry->number = (uint64_t)id + 1;
    pthread_mutex_unlock(&trace->lock);
    TD_PUSH(*out, id);
    return true;
}

/* False, with nothing added, unless the run is indexed. */
static bool add_indexed(struct td_dump *dump, const struct td_series *series, uint32_t number, td_ids *out)
{
    struct td_run run;
    bool indexed = td_dump_peek_run(dump, series->place->rank, number, &run) && run.timeline->whole;
    struct td_span_ids dumps = indexed ? td_timeline_dumps(run.timeline, series) : (struct td_span_ids){ 0 };
    for (uint32_t i = 0; i < dumps.count; i++)
        TD_PUSH(*out, dumps.ids[i]);
    td_timeline_unref(run.timeline);
    return indexed;
}

bool td_trace_history(void *self, const struct td_series *series, td_ids *out, struct td_error *err)
{
    struct trace *trace = self;
    struct trace_process *process = td_trace_process(trace, series->place->rank);
    struct search search = { series, td_dump_intern(trace->dump, series->node) };
    pthread_mutex_lock(&trace->lock);
    bool is_op = series->role == TD_ROLE_OP;
    bool among_ops = is_op || td_map_find(&trace->names_among_ops, series->node, strlen(series->node));
    pthread_mutex_unlock(&trace->lock);
    bool ok = true;
    for (uint32_t run = 0, runs = td_rank_run_count(trace->dump, process->rank); ok && run < runs; run++) {
        td_job_progress(run, runs);
        if (add_indexed(trace->dump, series, run, out))
            continue;
        search.found.count = 0;
        for (struct trace_segment *segment = td_trace_step(process, run).first; ok && segment; segment = segment->next)
            if (segment->is_watch ? !is_op : among_ops)
                ok = td_trace_walk_segment(segment, &(struct trace_segment_walk){ note_match, &search }, err);
        for (size_t i = 0; ok && i < search.found.count; i++)
            ok = keep_finding(trace, &search.found.items[i], out, err);
    }
    free(search.found.items);
    return ok;
}
