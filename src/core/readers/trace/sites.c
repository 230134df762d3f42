/* Call sites, their stacks, and the source files that those name.
 *
 * The ranks of a job write mostly the same blocks, so each distinct one is parsed once. */
#include "core/base/job.h"
#include "core/base/text.h"
#include "core/readers/trace/trace.h"

#include <inttypes.h>

enum { MOST_LINES = 1 << 20 };

/* The result of parsing a block: a site or a source. */
struct parsed_block {
    uint32_t id;
    struct trace_site site;
    struct trace_source *source;
};

static const struct trace_site lost_site = { .name = "(lost call site)", .role = TD_ROLE_OP };

static struct trace_source *keep_source(struct trace_process *process, const cJSON *json, uint64_t offset)
{
    struct trace *trace = process->trace;
    struct trace_source found = { td_dump_intern(trace->dump, td_json_member_text(json, "path")),
                                  td_json_member_is_true(json, "library"), td_json_member_text(json, "text"), process,
                                  offset };
    pthread_mutex_lock(&trace->lock);
    struct trace_source *source = td_map_get(&trace->sources_by_path, found.path);
    if (!source) {
        source = td_memdup(&found, sizeof found);
        td_map_put(&trace->sources_by_path, found.path, source);
        TD_PUSH(trace->sources, source);
    }
    pthread_mutex_unlock(&trace->lock);
    return source;
}

/* A frame whose file is lost is left out. */
static uint32_t keep_stack(struct trace_process *process, const cJSON *stack)
{
    struct trace *trace = process->trace;
    struct td_frame *frames = td_calloc(cJSON_GetArraySize(stack), sizeof *frames); /* their padding is hashed */
    size_t count = 0;
    const cJSON *item;
    cJSON_ArrayForEach(item, stack)
    {
        uint32_t place[2];
        if (!td_trace_numbers(item, place, 2) || place[0] >= process->sources.count ||
            !process->sources.items[place[0]])
            continue;
        struct td_frame *frame = &frames[count++];
        frame->file = process->sources.items[place[0]]->path;
        frame->library = process->sources.items[place[0]]->library;
        frame->line = place[1];
        frame->function = td_dump_intern(trace->dump, td_or(cJSON_GetStringValue(cJSON_GetArrayItem(item, 2)), "?"));
    }
    pthread_mutex_lock(&trace->lock);
    struct td_entry *entry = count ? td_map_at(&trace->stack_ids, frames, count * sizeof *frames) : NULL;
    if (entry && !entry->number) {
        TD_PUSH(trace->stacks, entry);
        entry->number = trace->stacks.count;
    }
    pthread_mutex_unlock(&trace->lock);
    free(frames);
    return entry ? entry->number : 0;
}

static struct trace_site parse_site(struct trace_process *process, const cJSON *json)
{
    static const char roles[] = "op parameter gradient buffer state loss output argument result tap";
    struct td_dump *dump = process->trace->dump;
    return (struct trace_site){
        .name = td_dump_intern(dump, td_json_member_text(json, "name")),
        .op = td_dump_intern(dump, td_json_member_text(json, "op")),
        .module = td_dump_intern(dump, td_json_member_text(json, "module")),
        .device = td_dump_intern(dump, td_json_member_text(json, "device")),
        .role = TD_ROLE_OP + td_trace_choice(td_json_member_text(json, "role"), roles),
        .phase =
            TD_PHASE_SETUP + td_trace_choice(td_json_member_text(json, "phase"), "setup forward backward optimizer"),
        .stack = keep_stack(process, td_json_member(json, "stack")),
        .replicated = td_json_member_is_true(json, "replicated"),
    };
}

static struct parsed_block *parse_block(struct trace_process *process, const struct trace_block *block,
                                        struct td_error *err)
{
    cJSON *json = td_trace_json(block, err);
    struct parsed_block parsed = { 0 };
    const char *name = td_json_member_text(json, block->kind == 's' ? "name" : "path");
    bool ok = json && ((name && *name && strlen(name) <= TD_MAX_NAME &&
                        td_trace_number(td_json_member(json, "id"), &parsed.id) &&
                        parsed.id <= block->start / TRACE_BLOCK_HEAD) ||
                       td_fail(err, "it lacks a usable id or name"));
    if (ok && block->kind == 's')
        parsed.site = parse_site(process, json);
    else if (ok)
        parsed.source = keep_source(process, json, block->start);
    cJSON_Delete(json);
    return ok ? td_memdup(&parsed, sizeof parsed) : NULL;
}

/* A site's block names files by their ids, so it means the same only after the same files. */
static bool read_block(void *context, const struct trace_block *block, struct td_error *err)
{
    struct trace_process *process = context;
    if (block->kind != 's' && block->kind != 'f')
        return true;
    uint64_t key[] = { td_hash(block->payload, block->size, block->kind), block->size, process->sources_hash };
    struct td_entry *entry = td_map_at(&process->trace->parsed_blocks, key, sizeof key);
    if (!entry->pointer && !(entry->pointer = parse_block(process, block, err)))
        return false;
    const struct parsed_block *parsed = entry->pointer;
    const struct trace_site *site = &parsed->site;
    if (parsed->id < (parsed->source ? process->sources.count : process->sites.count))
        return td_fail(err, "its id is taken");
    if (parsed->source) {
        while (process->sources.count < parsed->id)
            TD_PUSH(process->sources, NULL);
        TD_PUSH(process->sources, parsed->source);
        process->sources_hash = td_hash(key, sizeof key, 0);
        return true;
    }
    while (process->sites.count < parsed->id)
        td_stable_array_add(&process->sites, NULL);
    td_stable_array_add(&process->sites, &site);
    return true;
}

static bool read_sites(struct trace_process *process, struct td_error *err)
{
    struct trace *trace = process->trace;
    if (!td_job_lock(&trace->loading, err))
        return false;
    char *path = td_trace_path(process, "sites", TRACE_UNNUMBERED);
    struct trace_walk walk = { trace->dump, td_bytes_open(path, err), &process->sites_read, .visit = read_block,
                               .context = process };
    bool ok = walk.file ? td_trace_walk(&walk, err) : !td_error_is_stop(err);
    pthread_mutex_unlock(&trace->loading);
    if (ok && !walk.file)
        td_dump_damage(trace->dump, path, "%s", err->message);
    td_bytes_unref(walk.file);
    free(path);
    return ok;
}

/* Sites are written before the datums that name them, so one that a second look does not find is lost. */
const struct trace_site *td_trace_site(struct trace_process *process, uint32_t id, struct td_error *err)
{
    if (id >= process->sites.count && id < process->first_lost_site) {
        if (!read_sites(process, err))
            return NULL;
        if (id >= process->sites.count) {
            char *path = td_trace_path(process, "sites", TRACE_UNNUMBERED);
            td_dump_damage(process->trace->dump, path, "%s: the file is cut short, before call site %" PRIu32, path,
                           id);
            process->first_lost_site = id;
            free(path);
        }
    }
    const struct trace_site *site =
        id < process->sites.count ? *(const struct trace_site **)td_stable_array_at(&process->sites, id) : NULL;
    return site ? site : &lost_site;
}

void td_trace_frames(void *self, uint32_t stack, td_frames *out)
{
    struct trace *trace = self;
    pthread_mutex_lock(&trace->lock);
    const struct td_entry *entry = trace->stacks.items[stack - 1];
    pthread_mutex_unlock(&trace->lock);
    const struct td_frame *frames = (const void *)entry->key;
    for (size_t i = 0; i < entry->length / sizeof *frames; i++)
        TD_PUSH(*out, frames[i]);
}

void td_trace_source_files(void *self, td_frames *out)
{
    struct trace *trace = self;
    pthread_mutex_lock(&trace->lock);
    for (size_t i = 0; i < trace->sources.count; i++)
        TD_PUSH(*out, (struct td_frame){ .file = trace->sources.items[i]->path,
                                         .library = trace->sources.items[i]->library });
    pthread_mutex_unlock(&trace->lock);
}

static bool split_lines(const char *text, td_strings *lines, struct td_error *err)
{
    while (*text) {
        if (lines->count == MOST_LINES)
            return td_fail(err, "a source file's lines are past the limit of %d", MOST_LINES);
        TD_PUSH(*lines, td_take_line(&text));
    }
    return true;
}

bool td_trace_source_lines(void *self, const char *file, td_strings *lines, struct td_error *err)
{
    struct trace *trace = self;
    pthread_mutex_lock(&trace->lock);
    const struct trace_source *source = td_map_get(&trace->sources_by_path, file);
    pthread_mutex_unlock(&trace->lock);
    if (!source)
        return td_fail(err, "no source file \"%s\" in the trace", file);
    if (!source->has_text)
        return td_fail(err, "%s: the trace names this file, but holds none of its text", file);
    struct td_bytes *sites =
        td_trace_open(trace, td_trace_path(source->process, "sites", TRACE_UNNUMBERED), UINT64_MAX, err);
    cJSON *json = sites ? td_trace_json_at(sites, source->offset, err) : NULL;
    bool ok = json && split_lines(td_or(td_json_member_text(json, "text"), ""), lines, err);
    cJSON_Delete(json);
    td_bytes_unref(sites);
    return ok;
}
