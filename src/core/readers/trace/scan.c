/* Indexing one step of one process, and finding a datum by its reference. */
#include "core/readers/trace/trace.h"

#include <inttypes.h>

struct pass {
    struct trace_segment *segment;
    struct td_scan *scan;
};

static const struct td_series *add_series(struct trace_process *process, const struct trace_site *site, uint32_t slot)
{
    struct td_series wanted = { .slot = slot,
                                .name = site->role == TD_ROLE_OP || slot ? NULL : site->name,
                                .node = site->name,
                                .device = site->device,
                                .op = site->op,
                                .module = site->module,
                                .phase = site->phase,
                                .role = site->role,
                                .place = process->place };
    return td_dump_add_series(process->trace->dump, &wanted);
}

/* Spares a datum the dump's search by name. */
static const struct td_series *series_of(struct trace_process *process, const struct trace_visit *visit)
{
    uint32_t site = visit->entry.site, slot = visit->entry.slot, key[] = { process->id, site, slot };
    if (slot || site >= process->sites.count) {
        struct td_entry *entry = td_map_at(&process->trace->later_slots, key, sizeof key);
        return entry->pointer ? entry->pointer : (entry->pointer = (void *)add_series(process, visit->site, slot));
    }
    while (process->series.count <= site)
        TD_PUSH(process->series, NULL);
    const struct td_series **series = &process->series.items[site];
    return *series ? *series : (*series = add_series(process, visit->site, 0));
}

/* A followed job drops its old steps, so there the statistics are kept while they can be had. */
struct td_datum td_trace_datum(const struct trace_visit *visit, const struct td_series *series)
{
    const struct trace_segment *segment = visit->segment;
    bool may_go = !segment->is_watch && td_dump_follows(segment->process->trace->dump);
    return (struct td_datum){ .series = series,
                              .time = visit->entry.time,
                              .offset = trace_pack_offset(segment->is_watch, visit->position, visit->offset),
                              .bytes = visit->entry.size,
                              .file = segment->id,
                              .stack = visit->site->stack,
                              .run = segment->run,
                              .stats = may_go ? 0 : TD_STATS_ON_DISK };
}

static void add_datum(void *context, const struct trace_visit *visit)
{
    const struct pass *pass = context;
    struct trace_segment *segment = pass->segment;
    struct trace *trace = segment->process->trace;
    struct td_datum datum = td_trace_datum(visit, series_of(segment->process, visit));
    td_id id = td_scan_add_summarised(pass->scan, &datum, &visit->entry.stats);
    pthread_mutex_lock(&trace->lock);
    TD_PUSH(segment->datums, id);
    if (!segment->is_watch && visit->site->role != TD_ROLE_OP)
        td_map_put(&trace->names_among_ops, visit->site->name, NULL);
    pthread_mutex_unlock(&trace->lock);
}

void td_trace_locate(struct trace *trace, struct td_map *map, struct trace_key key, struct trace_location location)
{
    pthread_mutex_lock(&trace->lock);
    struct td_entry *entry = td_map_at(map, &key, sizeof key);
    free(entry->pointer);
    entry->pointer = td_memdup(&location, sizeof location);
    pthread_mutex_unlock(&trace->lock);
}

bool td_trace_location(struct trace *trace, const struct td_map *map, struct trace_key key,
                       struct trace_location *location)
{
    pthread_mutex_lock(&trace->lock);
    const struct td_entry *entry = td_map_find(map, &key, sizeof key);
    if (entry)
        *location = *(const struct trace_location *)entry->pointer;
    pthread_mutex_unlock(&trace->lock);
    return entry;
}

/* Evidence that cannot be read is passed over, as the datums after it are still good. */
static bool note_block(void *context, const struct trace_block *block, struct td_error *err)
{
    const struct pass *pass = context;
    struct trace_process *process = pass->segment->process;
    cJSON *json = block->kind == 'x' ? td_trace_json(block, err) : NULL;
    uint32_t datum[2];
    if (td_trace_numbers(td_json_member(json, "datum"), datum, 2))
        td_trace_locate(process->trace, &process->trace->evidence,
                        (struct trace_key){ process->id, { datum[0], datum[1] } },
                        (struct trace_location){ pass->segment->number, block->start });
    cJSON_Delete(json);
    return td_scan_pause(pass->scan, err);
}

static bool scan_segment(struct trace_segment *segment, struct td_scan *scan, struct td_error *err)
{
    struct pass pass = { segment, scan };
    struct trace_segment_walk walk = {
        add_datum, &pass, note_block, segment->indexed, segment->datums.count, segment->indexed_into_block
    };
    bool ok = td_trace_walk_segment(segment, &walk, err);
    segment->indexed = walk.mark;
    segment->indexed_into_block = walk.into_block;
    return ok;
}

static void add_detail(struct td_scan *scan, const char *key, char *value)
{
    td_scan_add_fact(scan, (struct td_fact){ TD_DETAIL, key, value });
    free(value);
}

static void describe_process(const struct trace_process *process, struct td_scan *scan)
{
    struct td_buffer command = { 0 };
    if (!process->host)
        return;
    for (size_t i = 0; i < process->command.count; i++)
        td_buffer_printf(&command, "%s%s", i ? " " : "", process->command.items[i]);
    add_detail(scan, "command", td_buffer_take(&command));
    add_detail(scan, "framework", td_strdup(process->framework));
    add_detail(scan, "process", td_sprintf("%" PRIu32 " on %s", process->pid, process->host));
    for (size_t i = 0; i < process->notes.count; i++)
        if (process->notes.items[i].kind == TD_NOTE_INFO)
            add_detail(scan, "note", td_strdup(process->notes.items[i].text));
}

bool td_trace_scan(void *self, uint32_t timeline, struct td_scan *scan, struct td_error *err)
{
    struct trace *trace = self;
    struct trace_process *process = trace->timelines.items[timeline].process;
    struct trace_step step = td_trace_step(process, trace->timelines.items[timeline].run);
    bool closed = true, has_ops = false, dropped = false;
    describe_process(process, scan);
    for (struct trace_segment *segment = step.first; segment; segment = segment->next) {
        if (!scan_segment(segment, scan, err))
            return false;
        uint32_t flags = td_trace_facts(segment).flags;
        closed &= (flags & (TRACE_CLOSED | TRACE_DROPPED)) != 0;
        has_ops |= !segment->is_watch;
        dropped |= flags & TRACE_DROPPED && !segment->datums.count;
    }
    if (dropped || (!has_ops && step.ended))
        add_detail(scan, "ops", td_strdup(dropped ? "dropped; --keep all keeps them" : "not recorded in this step"));
    if (step.skipped)
        add_detail(scan, "skipped", td_strdup("by the gradient scaler"));
    td_scan_set_finished(scan, (step.ended && closed) || process->state != TD_PROCESS_UNFINISHED);
    return true;
}

static td_id indexed_datum(const struct trace_segment *segment, uint32_t position)
{
    pthread_mutex_lock(&segment->process->trace->lock);
    td_id id = position < segment->datums.count ? segment->datums.items[position] : TD_NO_ID;
    pthread_mutex_unlock(&segment->process->trace->lock);
    return id;
}

struct td_source_edge td_trace_resolve(struct trace_process *process, struct trace_reference reference)
{
    struct td_dump *dump = process->trace->dump;
    struct trace_segment *segment = td_trace_segment(process, reference.segment);
    struct td_source_edge edge = { TD_NO_ID, .gap = TD_GAP_DAMAGED, .rank = process->rank };
    struct td_error stopped;
    if (!segment)
        return edge;
    edge.run = segment->run;
    uint32_t timeline = td_dump_find_timeline(dump, process->rank, segment->run);
    if (!(td_trace_facts(segment).flags & TRACE_DROPPED) && timeline != TD_NO_TIMELINE)
        td_timeline_unref(td_dump_timeline(dump, timeline, &stopped));
    edge.id = indexed_datum(segment, reference.position);
    edge.gap = edge.id != TD_NO_ID                             ? TD_NO_GAP
               : td_trace_facts(segment).flags & TRACE_DROPPED ? TD_GAP_DROPPED_STEP
                                                               : TD_GAP_DAMAGED;
    return edge;
}
