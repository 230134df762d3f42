/* Walking a file's blocks, and reading those that hold JSON. */
#include "core/readers/trace/blocks.h"

#include "core/base/byte_order.h"
#include "core/base/job.h"
#include "core/tensor/kernels/kernels.h"

#include <inttypes.h>

#define MAGIC "TDTRACE\n"

enum { FRAME = 8, READ_AHEAD = 128 << 10 };

/* The part of the file that was read last. */
struct buffer {
    uint8_t *bytes;
    size_t capacity, length;
    uint64_t start;
};

uint32_t td_trace_file_version(struct td_bytes *file)
{
    uint8_t head[TRACE_FILE_HEAD];
    struct td_error ignored;
    bool known = td_bytes_read(file, 0, head, sizeof head, &ignored) && memcmp(head, MAGIC, strlen(MAGIC)) == 0;
    return known ? td_load_le(head + strlen(MAGIC), 4) : 0;
}

static const uint8_t *view(struct td_bytes *file, uint64_t end, struct buffer *buffer, uint64_t at, size_t length,
                           struct td_error *err)
{
    if (at >= buffer->start && at + length <= buffer->start + buffer->length)
        return buffer->bytes + (at - buffer->start);
    if (at + length > end) {
        td_error_set(err, TD_CUT, "%s: the file is cut short, in the block at byte %" PRIu64, file->path, at);
        return NULL;
    }
    size_t wanted = TD_MIN(TD_MAX(length, READ_AHEAD), end - at);
    buffer->bytes = td_grow(buffer->bytes, wanted, &buffer->capacity, 1);
    buffer->start = at;
    buffer->length = td_bytes_read(file, at, buffer->bytes, wanted, err) ? wanted : 0;
    return buffer->length ? buffer->bytes : NULL;
}

static bool fail_checksum(const struct td_bytes *file, uint64_t start, struct td_error *err)
{
    return td_fail(err, "%s: corrupt: the block at byte %" PRIu64 " fails its checksum", file->path, start);
}

/* After a failure, the block has a payload only if just its checksum was wrong. */
static bool read_block(struct td_bytes *file, uint64_t end, struct buffer *buffer, uint64_t start,
                       struct trace_block *block, struct td_error *err)
{
    *block = (struct trace_block){ .start = start };
    const uint8_t *bytes = view(file, end, buffer, start, TRACE_BLOCK_HEAD, err);
    if (!bytes)
        return false;
    uint32_t length = td_load_le(bytes, 4), checksum = td_load_le(bytes + 4, 4);
    if (!length || length > TD_MAX_HEADER)
        return td_fail(err, "%s: corrupt: the block at byte %" PRIu64 " claims %" PRIu32 " bytes", file->path, start,
                       length);
    if (!(bytes = view(file, end, buffer, start, FRAME + length, err)))
        return false;
    *block = (struct trace_block){ (char)bytes[FRAME], start, bytes + TRACE_BLOCK_HEAD, length - 1 };
    return td_kernels()->crc32c(0, bytes + FRAME, length) == checksum || fail_checksum(file, start, err);
}

static bool check_head(struct td_bytes *file, struct td_error *err)
{
    if (file->size < TRACE_FILE_HEAD)
        return td_fail_as(err, TD_CUT, "%s: the file is cut short, in its header", file->path);
    return td_trace_file_version(file) == TRACE_VERSION ||
           td_fail(err, "%s: corrupt: it does not begin as a file of this trace", file->path);
}

/* A cut is retracted when the file grows. */
static void note_fault(const struct trace_walk *walk, uint64_t at, const struct td_error *err)
{
    if (td_dump_awaits(walk->dump, walk->file->path, err))
        return;
    char *topic =
        err->kind == TD_CUT ? td_strdup(walk->file->path) : td_sprintf("%s at %" PRIu64, walk->file->path, at);
    td_dump_damage(walk->dump, topic, "%s", err->message);
    free(topic);
    if (err->kind == TD_CUT)
        walk->mark->retry_size = walk->file->size + 1;
    else
        walk->mark->damaged = true;
}

static bool visit_block(const struct trace_walk *walk, const struct trace_block *block, struct td_error *err)
{
    return walk->visit(walk->context, block, err) ||
           td_fail_in(err, "%s: corrupt: the block at byte %" PRIu64, walk->file->path, block->start);
}

/* After a wrong checksum the length may be wrong too, so a second fault in a row ends the walk. */
static bool walk_blocks(const struct trace_walk *walk, struct buffer *buffer, struct td_error *err)
{
    struct trace_mark *mark = walk->mark;
    uint64_t end = walk->end ? TD_MIN(walk->end, walk->file->size) : walk->file->size;
    for (bool trusted = true; !mark->broken && mark->offset < TD_MAX(end, walk->end);) {
        struct trace_block block;
        if (!td_job_poll(err))
            return false;
        bool whole = read_block(walk->file, end, buffer, mark->offset, &block, err);
        if (!whole || !visit_block(walk, &block, err)) {
            if (td_error_is_stop(err))
                return false;
            if (whole || trusted)
                note_fault(walk, mark->offset, err);
            if (err->kind == TD_CUT && trusted)
                break;
            mark->broken = walk->positional || !block.payload || (!whole && !trusted);
        }
        trusted = whole;
        mark->offset += mark->broken ? 0 : TRACE_BLOCK_HEAD + block.size;
    }
    return true;
}

bool td_trace_walk(const struct trace_walk *walk, struct td_error *err)
{
    struct buffer buffer = { 0 };
    if (walk->mark->retry_size && walk->file->size >= walk->mark->retry_size) {
        td_dump_retract(walk->dump, walk->file->path);
        walk->mark->retry_size = 0;
    }
    if (!walk->mark->offset && !check_head(walk->file, err)) {
        note_fault(walk, 0, err);
        return true;
    }
    walk->mark->offset = TD_MAX(walk->mark->offset, TRACE_FILE_HEAD);
    bool ok = walk_blocks(walk, &buffer, err);
    free(buffer.bytes);
    return ok;
}

bool td_trace_verify_block(struct td_bytes *file, uint64_t start, struct trace_block *block, struct td_error *err)
{
    uint8_t head[TRACE_BLOCK_HEAD];
    if (!td_bytes_read(file, start, head, sizeof head, err))
        return false;
    uint32_t length = td_load_le(head, 4), checksum = 0;
    uint8_t *chunk = td_malloc(READ_AHEAD);
    bool ok = td_bytes_holds(file, start + FRAME, length, err);
    for (uint64_t done = 0; ok && done < length; done += READ_AHEAD) {
        size_t size = TD_MIN(length - done, READ_AHEAD);
        ok = td_job_poll(err) && td_bytes_read(file, start + FRAME + done, chunk, size, err);
        checksum = ok ? td_kernels()->crc32c(checksum, chunk, size) : 0;
    }
    free(chunk);
    *block = (struct trace_block){ (char)head[FRAME], start, NULL, length - 1 };
    return ok && ((length && checksum == td_load_le(head + 4, 4)) || fail_checksum(file, start, err));
}

cJSON *td_trace_json(const struct trace_block *block, struct td_error *err)
{
    const char *text = (const char *)block->payload, *end = NULL;
    cJSON *json = cJSON_ParseWithLengthOpts(text, block->size, &end, false);
    if (cJSON_IsObject(json) && end == text + block->size)
        return json;
    cJSON_Delete(json);
    return td_fail_null(err, "it is no JSON object");
}

cJSON *td_trace_json_at(struct td_bytes *file, uint64_t start, struct td_error *err)
{
    struct buffer buffer = { 0 };
    struct trace_block block;
    cJSON *json = read_block(file, file->size, &buffer, start, &block, err) ? td_trace_json(&block, err) : NULL;
    free(buffer.bytes);
    return json;
}

bool td_trace_number(const cJSON *item, uint32_t *number)
{
    uint64_t wide;
    bool fits = td_json_count(item, &wide) && wide <= UINT32_MAX;
    *number = fits ? wide : 0;
    return fits;
}

bool td_trace_numbers(const cJSON *array, uint32_t *numbers, size_t count)
{
    const cJSON *item = cJSON_IsArray(array) ? array->child : NULL;
    for (size_t i = 0; i < count; i++, item = item->next)
        if (!item || !td_trace_number(item, &numbers[i]))
            return false;
    return true;
}

int td_trace_choice(const char *word, const char *words)
{
    for (int position = 0; word && *words; position++) {
        size_t length = strcspn(words, " ");
        if (strlen(word) == length && strncmp(word, words, length) == 0)
            return position;
        words += length + (words[length] == ' ');
    }
    return -1;
}
