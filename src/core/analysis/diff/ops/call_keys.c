#include "core/analysis/diff/ops/call_keys.h"

#include "core/dump/datum_stats.h"
#include "core/dump/dump.h"
#include "core/dump/provenance.h"

#include <math.h>

static const td_strings *lines_of(struct td_call_keys *cache, struct td_dump *dump, const char *file)
{
    td_strings *lines = td_map_get(&cache->files, file);
    if (!lines) {
        struct td_error ignored;
        td_map_put(&cache->files, file, lines = td_calloc(1, sizeof *lines));
        td_dump_source_lines(dump, file, lines, &ignored);
    }
    return lines;
}

struct stack_hashes {
    uint64_t whole, innermost;
};

static struct stack_hashes hash_stack(struct td_call_keys *cache, struct td_dump *dump, uint32_t stack)
{
    struct td_entry *known = td_map_at(&cache->stacks, &stack, sizeof stack);
    td_frames frames = { 0 };
    if (!known->pointer) {
        known->pointer = td_calloc(1, sizeof(struct stack_hashes));
        td_dump_frames(dump, stack, &frames);
    }
    struct stack_hashes *hashes = known->pointer;
    for (size_t i = 0; i < frames.count; i++) {
        const struct td_frame *frame = &frames.items[i];
        const td_strings *lines = lines_of(cache, dump, td_or(frame->file, ""));
        bool has_text = frame->line && frame->line <= lines->count;
        const char *text = has_text ? td_skip_blanks(lines->items[frame->line - 1]) : frame->function;
        *hashes = (struct stack_hashes){ td_hash_text(text, hashes->whole), td_hash_text(text, 0) };
    }
    free(frames.items);
    return *hashes;
}

void td_call_keys_of(struct td_call_keys *cache, const struct td_timeline *timeline, td_id id,
                     uint64_t keys[TD_CALL_KEYS])
{
    struct td_dump *dump = timeline->dump;
    const struct td_series *series = td_datum(dump, id)->series;
    const char *op = td_op_plain_name(td_dump_format(dump)->ops, series->op);
    size_t length = strlen(op) - td_ends(op, "_"); /* an op pairs with its form that works in place */
    keys[TD_KEY_OP] = td_hash(op, length, (uint64_t)series->slot * TD_PHASES + series->phase);
    keys[TD_KEY_MODULE] = td_hash_text(series->module, keys[TD_KEY_OP]);
    struct stack_hashes stack = hash_stack(cache, dump, td_timeline_stack(timeline, id));
    keys[TD_KEY_LINE] = keys[TD_KEY_MODULE] ^ stack.innermost;
    keys[TD_KEY_STACK] = keys[TD_KEY_MODULE] ^ stack.whole;
}

static void free_lines(void *lines)
{
    td_strings_free(lines);
    free(lines);
}

void td_call_keys_free(struct td_call_keys *cache)
{
    td_map_free(&cache->stacks, free);
    td_map_free(&cache->files, free_lines);
}

bool td_is_copy(struct td_dump *dump, td_id id)
{
    struct td_op op = td_op_describe(td_dump_format(dump)->ops, td_datum(dump, id)->series->op);
    return op.kind == TD_OP_CAST || op.flags & TD_OP_FORWARDS;
}

struct td_glimpse td_glimpse_of(struct td_dump *dump, td_id id)
{
    struct td_stats stats = td_datum_known_stats(dump, id);
    struct td_glimpse glimpse = { stats.size, (float)stats.min, (float)stats.max, (float)stats.mean, (float)stats.std };
    struct td_fingerprint print;
    struct td_error ignored;
    glimpse.known =
        td_dump_format(dump)->has_journal && td_datum_fingerprint(dump, id, &print, &ignored) && print.sketch_size;
    for (size_t i = 0; glimpse.known && i < print.sketch_size; i++)
        glimpse.sketch[i % TD_GLIMPSE_BUCKETS] += print.sketch[i];
    return glimpse;
}

bool td_glimpses_share_figures(const struct td_glimpse *a, const struct td_glimpse *b)
{
    float ends = fmaxf(fabsf(a->min - b->min), fabsf(a->max - b->max));
    return a->known && b->known && a->size == b->size && ends <= 0x1p-8F * fmaxf(-a->min, a->max) &&
           hypotf(a->mean - b->mean, a->std - b->std) <= 5e-4F * a->std;
}

float td_glimpse_distance(const struct td_glimpse *a, const struct td_glimpse *b)
{
    if (a->size != b->size || !a->known || !b->known)
        return INFINITY;
    float distance = 0, norm = 0;
    for (size_t i = 0; i < TD_GLIMPSE_BUCKETS; i++) {
        distance += (a->sketch[i] - b->sketch[i]) * (a->sketch[i] - b->sketch[i]);
        norm += a->sketch[i] * a->sketch[i];
    }
    return distance == 0 ? 0 : isfinite(distance) ? sqrtf(distance / norm) : INFINITY;
}
