/* What a process's index tells of it as a whole: its harms, its notes, the health of its steps, and how it ended. */
#include "core/base/job.h"
#include "core/base/text.h"
#include "core/readers/trace/trace.h"

static void count_datum(void *context, const struct trace_visit *visit)
{
    struct trace_segment_facts *facts = context;
    facts->datums++;
    facts->bad += visit->entry.stats.bad;
}

/* The index has counts only for a closed segment. Watch segments share a file, so the last tells whether it is whole.
 */
static struct td_step_health health_of(struct trace_process *process, uint32_t run, struct trace_segment **last_watch)
{
    struct trace_step step = td_trace_step(process, run);
    struct td_step_health health = { .skipped = step.skipped };
    struct td_error stopped;
    for (struct trace_segment *segment = step.first; segment; segment = segment->next) {
        struct trace_segment_facts facts =
            segment->is_watch ? td_trace_facts(segment) : td_trace_check_segment(segment);
        if (segment->is_watch && (!*last_watch || segment->number > (*last_watch)->number))
            *last_watch = segment;
        health.sent_bad |= (facts.flags & TRACE_SENT_BAD) != 0;
        health.dropped |= (facts.flags & TRACE_DROPPED) != 0;
        if (facts.flags & TRACE_DROPPED)
            continue;
        if (!(facts.flags & TRACE_CLOSED)) {
            facts.datums = facts.bad = 0;
            td_trace_walk_segment(segment, &(struct trace_segment_walk){ count_datum, &facts }, &stopped);
        }
        health.has_ops |= !segment->is_watch;
        health.tensors += facts.datums;
        health.bad += facts.bad;
    }
    return health;
}

static struct trace_harm harm_at(struct trace_process *process, uint32_t key)
{
    pthread_mutex_lock(&process->trace->lock);
    struct trace_harm harm = process->harms.items[key];
    pthread_mutex_unlock(&process->trace->lock);
    return harm;
}

static void name_failed_op(struct trace_process *process, struct td_harm *harm)
{
    struct td_error stopped;
    uint32_t id = harm_at(process, harm->key).site;
    const struct trace_site *site = id == UINT32_MAX ? NULL : td_trace_site(process, id, &stopped);
    if (site)
        harm->name = td_or(site->op, site->name);
}

void td_trace_journal(void *self, uint32_t rank, struct td_journal *out)
{
    struct trace *trace = self;
    struct trace_process *process = td_trace_process(trace, rank);
    if (!process)
        return;
    pthread_mutex_lock(&trace->lock);
    const trace_words *command = trace->command.count ? &trace->command : &process->command;
    for (size_t i = 0; i < command->count; i++)
        TD_PUSH(out->command, command->items[i]);
    for (size_t i = 0; i < process->harms.count; i++) {
        TD_PUSH(out->harms, process->harms.items[i].harm);
        TD_LAST(out->harms).rank = rank;
    }
    for (size_t i = 0; i < process->notes.count; i++)
        TD_PUSH(out->notes, process->notes.items[i]);
    out->ended = process->state != TD_PROCESS_UNFINISHED;
    uint32_t runs = TD_MAX(process->steps.count, 1);
    pthread_mutex_unlock(&trace->lock);
    for (size_t i = 0; i < out->harms.count; i++)
        name_failed_op(process, &out->harms.items[i]);
    struct trace_segment *last_watch = NULL;
    for (uint32_t run = 0; run < runs; run++)
        TD_PUSH(out->steps, health_of(process, run, &last_watch));
    if (last_watch)
        td_trace_check_segment(last_watch);
}

bool td_trace_harm_datums(void *self, const struct td_harm *harm, struct td_harm_datums *out, struct td_error *err)
{
    struct trace_process *process = td_trace_process(self, harm->rank);
    struct trace_harm stored = harm_at(process, harm->key);
    for (size_t i = 0; i < stored.datums.count; i++) {
        td_id id = td_trace_resolve(process, stored.datums.items[i]).id;
        if (id == TD_NO_ID)
            continue;
        TD_PUSH(out->harmed, id);
        if (harm->kind == TD_HARM_COMPILER)
            TD_PUSH(out->replayed,
                    i < stored.replayed.count ? td_trace_resolve(process, stored.replayed.items[i]).id : TD_NO_ID);
    }
    out->overflow = td_trace_resolve(process, stored.origin).id;
    out->absorber = td_trace_resolve(process, stored.absorber).id;
    return td_job_poll(err);
}

struct last_op {
    struct td_rank_status *status;
    int64_t time;
};

static void note_op(void *context, const struct trace_visit *visit)
{
    struct last_op *last = context;
    if (visit->site->role != TD_ROLE_OP)
        return;
    last->status->last_op = (struct td_call_site){ visit->site->name, visit->site->op, visit->site->stack };
    last->status->last_op_run = visit->segment->run;
    last->time = visit->entry.time;
}

/* A collective that has not returned has left no datum. */
static bool note_last_collective(struct trace *trace, uint32_t rank, const struct last_op *last, struct td_error *err)
{
    td_collectives entered = { 0 };
    bool ok = td_trace_collectives(trace, rank, last->status->last_op_run, &entered, err);
    if (entered.count && TD_LAST(entered).time >= last->time) {
        last->status->last_op = TD_LAST(entered).site;
        last->status->last_op_run = TD_LAST(entered).run;
    }
    free(entered.items);
    return ok;
}

bool td_trace_rank_status(void *self, uint32_t rank, struct td_rank_status *out, struct td_error *err)
{
    struct trace *trace = self;
    struct trace_process *process = td_trace_process(trace, rank);
    if (!process)
        return true;
    pthread_mutex_lock(&trace->lock);
    *out = (struct td_rank_status){ process->state, process->host, process->error, process->pid };
    uint32_t number = process->segments.count;
    pthread_mutex_unlock(&trace->lock);
    struct last_op last = { out };
    while (!out->last_op.name && number--) {
        struct trace_segment *segment = td_trace_segment(process, number);
        if (segment && !segment->is_watch &&
            !td_trace_walk_segment(segment, &(struct trace_segment_walk){ note_op, &last }, err))
            return false;
    }
    bool ok = note_last_collective(trace, rank, &last, err);
    out->is_cut = process->index_is_cut || process->collectives_are_cut;
    return ok;
}

static bool verify_segment(void *context, size_t index, struct td_error *err)
{
    struct trace *trace = context;
    struct trace_segment_facts unused = { 0 };
    return td_trace_walk_segment(td_stable_array_at(&trace->segments, index),
                                 &(struct trace_segment_walk){ count_datum, &unused }, err);
}

bool td_trace_verify(void *self, struct td_error *err)
{
    struct trace *trace = self;
    td_collectives collectives = { 0 };
    bool ok = td_parallel(trace->segments.count, verify_segment, trace, err);
    for (uint32_t rank = 0; ok && rank < td_dump_rank_count(trace->dump); rank++, collectives.count = 0)
        ok = td_trace_collectives(trace, rank, 0, &collectives, err);
    free(collectives.items);
    return ok;
}

struct td_datum_address td_trace_address(void *self, const struct td_datum *datum)
{
    struct trace_reference reference = trace_key_of(self, datum).reference;
    const char *folder = trace_segment_of(self, datum)->process->folder;
    return (struct td_datum_address){ td_base_name(folder), reference.segment, reference.position };
}

td_id td_trace_datum_at(void *self, struct td_datum_address address)
{
    struct trace *trace = self;
    for (uint32_t rank = 0; rank < td_dump_rank_count(trace->dump); rank++) {
        struct trace_process *process = td_trace_process(trace, rank);
        if (process && td_equal(td_base_name(process->folder), address.process))
            return td_trace_resolve(process, (struct trace_reference){ address.segment, address.position }).id;
    }
    return TD_NO_ID;
}
