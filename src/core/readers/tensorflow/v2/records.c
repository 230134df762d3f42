/* Stepping through a TFRecord file, and finding the next record after damage. */
#include "core/readers/tensorflow/v2/records.h"

#include "core/base/job.h"
#include "core/readers/tensorflow/checksum.h"
#include "core/tensor/kernels/kernels.h"

#include <inttypes.h>

enum { CHUNK_SIZE = 128 << 10, FRAME_SIZE = TD_RECORD_HEAD + TD_RECORD_TAIL, BATCH = 48 };

uint32_t td_record_checksum(const void *bytes, size_t length)
{
    return td_masked_crc(td_kernels()->crc32c(0, bytes, length));
}

/* The bytes [at, at + length), which lie before the end and fit a chunk. NULL if they cannot be read. */
static const uint8_t *view(struct td_records *records, uint64_t at, size_t length)
{
    if (at >= records->chunk_start && at + length <= records->chunk_start + records->chunk_length)
        return records->chunk + (at - records->chunk_start);
    struct td_window *window = &records->window;
    size_t filled = TD_MIN(CHUNK_SIZE, records->end - at);
    if (!records->chunk)
        records->chunk = td_malloc(CHUNK_SIZE);
    window->failed =
        !td_job_poll(window->err) || !td_bytes_read(window->bytes, at, records->chunk, filled, window->err);
    records->chunk_start = at;
    records->chunk_length = window->failed ? 0 : filled;
    return window->failed ? NULL : records->chunk;
}

static bool stored_checksum_is(const uint8_t *stored, uint32_t checksum)
{
    return stored && memcmp(stored, &checksum, sizeof checksum) == 0;
}

/* No event is empty, and saying so makes the search through zeros quick. */
bool td_record_starts(const uint8_t *bytes, size_t size, uint64_t longest)
{
    return size >= TD_RECORD_HEAD && td_record_length(bytes) && td_record_length(bytes) <= longest &&
           stored_checksum_is(bytes + sizeof(uint64_t), td_record_checksum(bytes, sizeof(uint64_t)));
}

/* How many of the pieces, from the first on, are followed by their checksums. */
static size_t count_sound(const struct td_piece *pieces, size_t count)
{
    uint32_t crcs[BATCH];
    size_t valid = 0;
    td_kernels()->crc32c_each(pieces, count, crcs);
    while (valid < count && stored_checksum_is(pieces[valid].bytes + pieces[valid].length, td_masked_crc(crcs[valid])))
        valid++;
    return valid;
}

/* The lengths are followed first, as far as they stay inside, and verified afterwards with the payloads. */
size_t td_records_valid_length(const uint8_t *bytes, size_t size, size_t enough, uint32_t *records)
{
    *records = 0;
    for (size_t at = 0;;) {
        struct td_piece heads[BATCH], payloads[BATCH];
        size_t count = 0;
        for (; count < BATCH && at < enough && size - at > FRAME_SIZE; count++) {
            uint64_t length = td_record_length(bytes + at);
            if (!length || length > size - at - FRAME_SIZE)
                break;
            heads[count] = (struct td_piece){ bytes + at, sizeof length };
            payloads[count] = (struct td_piece){ bytes + at + TD_RECORD_HEAD, length };
            at += FRAME_SIZE + length;
        }
        size_t valid = count ? count_sound(payloads, count_sound(heads, count)) : 0;
        *records += valid;
        if (valid < BATCH)
            return valid < count ? (size_t)(heads[valid].bytes - bytes) : at;
    }
}

static bool head_at(struct td_records *records, uint64_t at, uint64_t *length)
{
    const uint8_t *head = records->end - at >= TD_RECORD_HEAD ? view(records, at, TD_RECORD_HEAD) : NULL;
    if (!head)
        return false;
    *length = td_record_length(head);
    return td_record_starts(head, TD_RECORD_HEAD, UINT64_MAX);
}

/* Moves `*at` to the next head, or else to the first place where one may yet be written. */
static bool find_head(struct td_records *records, uint64_t *at)
{
    for (uint64_t length; records->end - *at >= TD_RECORD_HEAD; ++*at) {
        if (head_at(records, *at, &length))
            return true;
        if (records->window.failed)
            break;
    }
    return false;
}

static bool payload_is_sound(struct td_records *records, uint64_t at, uint64_t length)
{
    uint32_t crc = 0;
    /* One view of a small record leaves all of it in the chunk for the parser. */
    if (length + TD_RECORD_TAIL <= CHUNK_SIZE && !view(records, at, length + TD_RECORD_TAIL))
        return false;
    for (uint64_t done = 0, piece; done < length; done += piece) {
        piece = TD_MIN(length - done, CHUNK_SIZE);
        const uint8_t *bytes = view(records, at + done, piece);
        if (!bytes)
            return false;
        crc = td_kernels()->crc32c(crc, bytes, piece);
    }
    return stored_checksum_is(view(records, at + length, TD_RECORD_TAIL), td_masked_crc(crc));
}

static enum td_framing report(struct td_records *records, enum td_framing outcome, const char *fault)
{
    if (records->window.failed)
        return TD_RECORDS_STOPPED;
    td_error_set(records->window.err, outcome == TD_RECORDS_CUT ? TD_CUT : TD_FAILED,
                 "%s: the record at byte %" PRIu64 " %s", records->window.bytes->path, records->start, fault);
    return outcome;
}

static enum td_framing resume(struct td_records *records, uint64_t at, enum td_framing outcome, const char *fault)
{
    if (!records->window.failed) {
        records->mark.offset = at;
        records->mark.lost = outcome == TD_RECORDS_LOST;
    }
    return report(records, outcome, fault);
}

static enum td_framing skip_unfinished(struct td_records *records)
{
    uint64_t next = records->start + TD_RECORD_HEAD;
    if (!records->growing && find_head(records, &next))
        return resume(records, next, TD_RECORDS_LOST, "is longer than the rest of the file");
    return report(records, TD_RECORDS_CUT, "is cut short");
}

/* If no record follows where this one should end, bytes are missing, and the next may begin inside it. */
static enum td_framing skip_unsound(struct td_records *records, uint64_t end)
{
    const char *fault = "has a bad checksum";
    uint64_t length;
    if (records->end - end < TD_RECORD_HEAD || head_at(records, end, &length))
        return resume(records, end, TD_RECORD_BAD, fault);
    if (records->window.failed || records->start < records->mark.searched_to)
        return resume(records, end, TD_RECORDS_LOST, fault);
    records->mark.searched_to = end;
    return resume(records, records->start + TD_RECORD_HEAD, TD_RECORDS_LOST, fault);
}

enum td_framing td_records_next(struct td_records *records, struct td_wire *payload)
{
    struct td_records_mark *mark = &records->mark;
    struct td_window *window = &records->window;
    window->failed = false;
    if (mark->offset >= records->end)
        return TD_RECORDS_END;
    if (mark->lost && !find_head(records, &mark->offset))
        return window->failed ? TD_RECORDS_STOPPED : TD_RECORDS_END;
    mark->lost = false;
    uint64_t start = records->start = mark->offset, left = records->end - start, length;
    if (left < TD_RECORD_HEAD)
        return report(records, TD_RECORDS_CUT, "is cut short");
    if (!head_at(records, start, &length))
        return resume(records, start + 1, TD_RECORDS_LOST, "has a corrupt length");
    if (left < FRAME_SIZE || length > left - FRAME_SIZE)
        return skip_unfinished(records);
    if (!payload_is_sound(records, start + TD_RECORD_HEAD, length))
        return window->failed ? TD_RECORDS_STOPPED : skip_unsound(records, start + FRAME_SIZE + length);
    mark->offset = start + FRAME_SIZE + length;
    window->data = records->chunk;
    window->start = records->chunk_start;
    window->length = records->chunk_length;
    *payload = (struct td_wire){ window, start + TD_RECORD_HEAD, start + TD_RECORD_HEAD + length };
    return TD_RECORD_GOOD;
}

void td_records_close(struct td_records *records)
{
    td_window_close(&records->window);
    free(records->chunk);
}
