/* Reading a process's index: what it is, its segments and steps, and its harms and notes. */
#include "core/base/byte_order.h"
#include "core/base/text.h"
#include "core/readers/trace/trace.h"

#include <inttypes.h>

enum { SEGMENT_SIZE = 40, STEP_SIZE = 8, VALUES_SIZE = 20, STEP_SKIPPED = 1 };

/* The visit to one block. `json` is set for the kinds that hold it. */
struct reading {
    struct trace_process *process;
    struct td_dump *dump;
    const struct trace_block *block;
    const cJSON *json;
    struct td_error *err;
};

static const char *keep_text(const struct reading *reading, const char *key)
{
    return td_dump_intern(reading->dump, td_json_member_text(reading->json, key));
}

trace_words td_trace_words(struct td_dump *dump, const cJSON *array)
{
    trace_words words = { 0 };
    const cJSON *item;
    cJSON_ArrayForEach(item, array) TD_PUSH(words, td_dump_intern(dump, td_or(cJSON_GetStringValue(item), "")));
    return words;
}

/* Each step and segment takes a block, so a number far beyond the blocks before it is no reason to make room. */
static bool check_number(const struct reading *reading, const char *what, uint32_t number)
{
    enum { SLACK = 4096 };
    return number <= reading->block->start / TRACE_BLOCK_HEAD + SLACK ||
           td_fail(reading->err, "it names %s %" PRIu32 " too early", what, number);
}

static bool fail_as_incomplete(const struct reading *reading)
{
    return td_fail(reading->err, "this '%c' block is incomplete", reading->block->kind);
}

static bool read_process(const struct reading *reading)
{
    struct trace_process *process = reading->process;
    if (process->host || process->rank != TRACE_NO_RANK)
        return td_fail(reading->err, "only the first may describe the process");
    const cJSON *item, *started = td_json_member(reading->json, "started");
    char *framework = td_sprintf("%s %s", td_or(td_json_member_text(reading->json, "framework"), "unknown"),
                                 td_or(td_json_member_text(reading->json, "version"), ""));
    process->framework = td_dump_intern(reading->dump, framework);
    free(framework);
    process->host = td_or(keep_text(reading, "host"), "");
    process->started = cJSON_IsNumber(started) ? started->valuedouble : 0;
    process->command = td_trace_words(reading->dump, td_json_member(reading->json, "command"));
    td_trace_number(td_json_member(reading->json, "pid"), &process->pid);
    size_t code = 0;
    cJSON_ArrayForEach(item, td_json_member(reading->json, "dtypes")) if (code < TD_COUNT(process->dtypes))
        process->dtypes[code++] = td_dtype_find(TD_BY_NAME, td_or(cJSON_GetStringValue(item), ""));
    return true;
}

static bool read_rank(const struct reading *reading)
{
    uint32_t rank, world_size;
    td_trace_number(td_json_member(reading->json, "world_size"), &world_size);
    if (!td_trace_number(td_json_member(reading->json, "rank"), &rank))
        return fail_as_incomplete(reading);
    if (rank >= TD_MAX_RANKS || world_size > TD_MAX_RANKS)
        return td_fail(reading->err, "its ranks are past the limit of %d", TD_MAX_RANKS);
    reading->process->claimed_rank = rank;
    reading->process->world_size = world_size;
    return true;
}

static bool read_group(const struct reading *reading)
{
    struct trace *trace = reading->process->trace;
    const cJSON *ranks = td_json_member(reading->json, "ranks");
    const char *name = td_json_member_text(reading->json, "name");
    td_ids members = { .count = cJSON_GetArraySize(ranks) };
    members.items = td_calloc(members.count, sizeof *members.items);
    bool ok = name && td_trace_numbers(ranks, members.items, members.count);
    pthread_mutex_lock(&trace->lock);
    if (ok && !td_map_get(&trace->groups, name))
        td_map_put(&trace->groups, name, td_memdup(&members, sizeof members));
    else
        free(members.items);
    pthread_mutex_unlock(&trace->lock);
    if (ok)
        td_map_at(&trace->group_blocks, reading->block->payload, reading->block->size);
    return ok || fail_as_incomplete(reading);
}

/* The caller of these two holds the lock. */
static struct trace_step *step_at(struct trace_process *process, uint32_t run)
{
    while (process->steps.count <= run)
        TD_PUSH(process->steps, (struct trace_step){ 0 });
    return &process->steps.items[run];
}

static struct trace_segment *segment_at(struct trace_process *process, uint32_t number, uint32_t run, bool is_watch)
{
    struct td_stable_array *all = &process->trace->segments;
    while (process->segments.count <= number)
        TD_PUSH(process->segments, NULL);
    if (process->segments.items[number])
        return process->segments.items[number];
    struct trace_segment added = { process, all->count, number, run, is_watch };
    struct trace_segment *segment = td_stable_array_at(all, td_stable_array_add(all, &added));
    struct trace_step *step = step_at(process, run);
    if (step->last)
        step->last->next = segment;
    else
        step->first = segment;
    return process->segments.items[number] = step->last = segment;
}

static void note_change(const struct reading *reading, uint32_t run)
{
    if (reading->process->rank != TRACE_NO_RANK)
        td_dump_note_change(reading->dump, reading->process->rank, run);
}

static bool read_segment(const struct reading *reading)
{
    const uint8_t *bytes = reading->block->payload;
    if (reading->block->size < SEGMENT_SIZE)
        return fail_as_incomplete(reading);
    uint32_t number = td_load_le(bytes, 4), run = td_load_le(bytes + 4, 4);
    struct trace_segment_facts facts = { td_load_le(bytes + 8, 4), td_load_le(bytes + 12, 4), td_load_le(bytes + 16, 4),
                                         td_load_le(bytes + 24, 8), td_load_le(bytes + 32, 8) };
    if (!check_number(reading, "segment", number) || !check_number(reading, "step", run))
        return false;
    if ((facts.offset | facts.length) >> TRACE_OFFSET_BITS)
        return td_fail(reading->err, "its segment lies past the limit of %d GiB", 1 << (TRACE_OFFSET_BITS - 30));
    pthread_mutex_lock(&reading->process->trace->lock);
    struct trace_segment *segment = segment_at(reading->process, number, run, facts.flags & TRACE_WATCH);
    segment->facts = facts;
    pthread_mutex_unlock(&reading->process->trace->lock);
    note_change(reading, segment->run);
    return true;
}

static bool read_step_end(const struct reading *reading)
{
    if (reading->block->size < STEP_SIZE)
        return fail_as_incomplete(reading);
    uint32_t run = td_load_le(reading->block->payload, 4), flags = td_load_le(reading->block->payload + 4, 4);
    if (!check_number(reading, "step", run))
        return false;
    pthread_mutex_lock(&reading->process->trace->lock);
    struct trace_step *step = step_at(reading->process, run);
    step->ended = true;
    step->skipped = flags & STEP_SKIPPED;
    pthread_mutex_unlock(&reading->process->trace->lock);
    note_change(reading, run);
    return true;
}

static bool read_values(const struct reading *reading)
{
    const uint8_t *bytes = reading->block->payload;
    struct trace *trace = reading->process->trace;
    if (reading->block->size < VALUES_SIZE)
        return fail_as_incomplete(reading);
    struct trace_key key = { reading->process->id, { td_load_le(bytes, 4), td_load_le(bytes + 4, 4) } };
    td_trace_locate(trace, &trace->values, key,
                    (struct trace_location){ td_load_le(bytes + 8, 4), td_load_le(bytes + 12, 8) });
    return true;
}

/* One that is unreadable names no segment. */
static struct trace_reference reference_in(const cJSON *pair)
{
    uint32_t numbers[2];
    return td_trace_numbers(pair, numbers, 2) ? (struct trace_reference){ numbers[0], numbers[1] }
                                              : (struct trace_reference){ UINT32_MAX };
}

static trace_references references_in(const cJSON *array)
{
    trace_references references = { 0 };
    const cJSON *item;
    cJSON_ArrayForEach(item, array) TD_PUSH(references, reference_in(item));
    return references;
}

static bool read_harm(const struct reading *reading)
{
    struct trace_process *process = reading->process;
    const cJSON *json = reading->json;
    int kind = td_trace_choice(td_json_member_text(json, "kind"), "loss state result error vanished compiler");
    struct trace_harm harm = { { kind, .name = keep_text(reading, "name"), .error = keep_text(reading, "text") } };
    if (kind < 0)
        return td_fail(reading->err, "it reports a harm of an unknown kind");
    if (!td_trace_number(td_json_member(json, "step"), &harm.harm.run))
        return fail_as_incomplete(reading);
    if (!check_number(reading, "step", harm.harm.run))
        return false;
    if (!td_trace_number(td_json_member(json, "site"), &harm.site))
        harm.site = UINT32_MAX;
    harm.datums = references_in(td_json_member(json, "datums"));
    harm.replayed = references_in(td_json_member(json, "replayed"));
    harm.origin = reference_in(td_json_member(json, "origin"));
    harm.absorber = reference_in(td_json_member(json, "absorber"));
    pthread_mutex_lock(&process->trace->lock);
    harm.harm.key = process->harms.count;
    TD_PUSH(process->harms, harm);
    step_at(process, harm.harm.run);
    pthread_mutex_unlock(&process->trace->lock);
    note_change(reading, harm.harm.run);
    return true;
}

/* Ranks often say the same, so a problem is noted once for each text. */
static bool read_note(const struct reading *reading)
{
    struct trace_process *process = reading->process;
    int kind = td_trace_choice(td_json_member_text(reading->json, "kind"), "info warning missing");
    struct td_note note = { kind < 0 ? TD_NOTE_INFO : (unsigned)kind, .text = keep_text(reading, "text") };
    if (!note.text)
        return fail_as_incomplete(reading);
    if (note.kind != TD_NOTE_INFO)
        (note.kind == TD_NOTE_MISSING ? td_dump_damage : td_dump_warn)(reading->dump, note.text, "%s: %s",
                                                                       process->folder, note.text);
    pthread_mutex_lock(&process->trace->lock);
    TD_PUSH(process->notes, note);
    pthread_mutex_unlock(&process->trace->lock);
    return true;
}

static bool read_end(const struct reading *reading)
{
    struct trace_process *process = reading->process;
    const char *reason = td_json_member_text(reading->json, "reason"), *error = keep_text(reading, "text");
    pthread_mutex_lock(&process->trace->lock);
    process->state = td_equal(reason, "harm")    ? TD_PROCESS_STOPPED
                     : td_equal(reason, "error") ? TD_PROCESS_FAILED
                                                 : TD_PROCESS_EXITED;
    process->error = error;
    pthread_mutex_unlock(&process->trace->lock);
    note_change(reading, 0);
    return true;
}

/* Every member of a group lists all the others, so a list that is known is not parsed again. */
static bool read_block(void *context, const struct trace_block *block, struct td_error *err)
{
    static bool (*const readers[256])(const struct reading *) = {
        ['p'] = read_process, ['r'] = read_rank, ['g'] = read_group, ['S'] = read_segment, ['T'] = read_step_end,
        ['V'] = read_values,  ['h'] = read_harm, ['n'] = read_note,  ['e'] = read_end,
    };
    struct trace_process *process = context;
    uint8_t kind = block->kind;
    if (!readers[kind] || (kind == 'g' && td_map_find(&process->trace->group_blocks, block->payload, block->size)))
        return true;
    cJSON *json = kind >= 'a' ? td_trace_json(block, err) : NULL;
    bool ok =
        (json || kind < 'a') && readers[kind](&(struct reading){ process, process->trace->dump, block, json, err });
    cJSON_Delete(json);
    return ok;
}

bool td_trace_read_index(struct trace_process *process, struct td_error *err)
{
    struct td_dump *dump = process->trace->dump;
    if (process->state != TD_PROCESS_UNFINISHED)
        return true;
    char *path = td_trace_path(process, "index", TRACE_UNNUMBERED);
    struct trace_walk walk = { dump, td_bytes_open(path, err), &process->index_read, .visit = read_block,
                               .context = process };
    bool ok = !walk.file || td_trace_walk(&walk, err);
    process->index_is_cut = trace_met_damage(&process->index_read);
    if (!walk.file && !td_dump_follows(dump))
        td_dump_damage(dump, path, "%s", err->message);
    td_bytes_unref(walk.file);
    free(path);
    return ok;
}

struct trace_step td_trace_step(struct trace_process *process, uint32_t run)
{
    pthread_mutex_lock(&process->trace->lock);
    struct trace_step step = run < process->steps.count ? process->steps.items[run] : (struct trace_step){ 0 };
    pthread_mutex_unlock(&process->trace->lock);
    return step;
}

struct trace_segment *td_trace_segment(struct trace_process *process, uint32_t number)
{
    pthread_mutex_lock(&process->trace->lock);
    struct trace_segment *segment = number < process->segments.count ? process->segments.items[number] : NULL;
    pthread_mutex_unlock(&process->trace->lock);
    return segment;
}

struct trace_segment_facts td_trace_facts(const struct trace_segment *segment)
{
    pthread_mutex_lock(&segment->process->trace->lock);
    struct trace_segment_facts facts = segment->facts;
    pthread_mutex_unlock(&segment->process->trace->lock);
    return facts;
}
