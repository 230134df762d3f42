/* The reader of the traces that `tensordbg record` writes: its lifetime, and its table of functions. */
#include "core/readers/trace/ops.h"
#include "core/readers/trace/trace.h"

static void *open_trace(struct td_dump *dump, const struct td_probe *probe, struct td_error *err)
{
    struct trace *trace = TD_NEW(struct trace, .dump = dump, .segments.item_size = sizeof(struct trace_segment));
    pthread_mutex_init(&trace->lock, NULL);
    pthread_mutex_init(&trace->loading, NULL);
    return trace;
}

static void free_process(struct trace_process *process)
{
    for (size_t i = 0; i < process->harms.count; i++) {
        free(process->harms.items[i].datums.items);
        free(process->harms.items[i].replayed.items);
    }
    td_trace_free_collectives(process);
    td_stable_array_free(&process->sites);
    free(process->folder);
    free(process->command.items);
    free(process->series.items);
    free(process->segments.items);
    free(process->steps.items);
    free(process->harms.items);
    free(process->notes.items);
    free(process->sources.items);
    free(process);
}

static void free_members(void *members)
{
    free(((td_ids *)members)->items);
    free(members);
}

static void close_trace(void *self)
{
    struct trace *trace = self;
    struct td_map *plain[] = { &trace->known_paths,  &trace->group_blocks,    &trace->later_slots,
                               &trace->loose_datums, &trace->names_among_ops, &trace->call_graphs,
                               &trace->stack_ids,    &trace->collectives,     &trace->shapes };
    struct td_map *owning[] = { &trace->values, &trace->evidence, &trace->sources_by_path, &trace->parsed_blocks };
    for (size_t i = 0; i < TD_COUNT(plain); i++)
        td_map_free(plain[i], NULL);
    for (size_t i = 0; i < TD_COUNT(owning); i++)
        td_map_free(owning[i], free);
    td_map_free(&trace->groups, free_members);
    for (size_t i = 0; i < trace->processes.count; i++)
        free_process(trace->processes.items[i]);
    for (uint32_t i = 0; i < trace->segments.count; i++)
        free(((struct trace_segment *)td_stable_array_at(&trace->segments, i))->datums.items);
    for (size_t i = 0; i < TRACE_OPEN_FILES; i++)
        td_bytes_unref(trace->open_files[i]);
    td_stable_array_free(&trace->segments);
    free(trace->processes.items);
    free(trace->timelines.items);
    free(trace->command.items);
    free(trace->by_rank.items);
    free(trace->stacks.items);
    free(trace->sources.items);
    pthread_mutex_destroy(&trace->lock);
    pthread_mutex_destroy(&trace->loading);
    free(trace);
}

static void append_path(void *self, const struct td_datum *datum, struct td_buffer *out)
{
    char *path = td_trace_segment_path(trace_segment_of(self, datum));
    td_buffer_puts(out, path);
    free(path);
}

static const struct td_journal_reader journal_reader = {
    .journal = td_trace_journal,
    .harm_datums = td_trace_harm_datums,
    .provenance = td_trace_provenance,
    .fingerprint = td_trace_fingerprint,
    .watch_record = td_trace_watch_record,
    .history = td_trace_history,
    .call_graph = td_trace_call_graph,
    .verify = td_trace_verify,
    .rank_status = td_trace_rank_status,
    .collectives = td_trace_collectives,
    .address = td_trace_address,
    .datum_at = td_trace_datum_at,
};

#define READER(recogniser) \
    { \
        .format = { .name = "trace", \
                    .has_clock = true, \
                    .has_graph = true, \
                    .has_journal = true, \
                    .ops = &td_trace_ops }, \
        .recognise = (recogniser), .open = open_trace, .close = close_trace, .discover = td_trace_discover, \
        .scan = td_trace_scan, .path = append_path, .load = td_trace_load, .stats = td_trace_stats, \
        .inputs = td_trace_inputs, .frames = td_trace_frames, .source_files = td_trace_source_files, \
        .source_lines = td_trace_source_lines, .journal = &journal_reader, \
    }

const struct td_reader td_trace_reader = READER(td_trace_recognise);
const struct td_reader td_trace_parts_reader = READER(td_trace_recognise_parts);
