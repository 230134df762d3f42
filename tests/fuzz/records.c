/* TensorFlow 2's file set. The input is a row of pieces: a byte that picks the file, two of length, and a payload.
 * A piece is framed with true checksums, so that its payload is parsed, unless its first byte has RAW set. */
#include "core/readers/tensorflow/v2/records.h"
#include "core/readers/tensorflow/v2/tf2.h"
#include "fuzz.h"

enum { PIECE_HEAD = 3, RAW = 0x80, HEAD_ONLY = 0x40, FILE_MASK = 0x0f };

static void add_checked(struct td_buffer *file, const void *bytes, size_t length)
{
    uint32_t checksum = td_record_checksum(bytes, length);
    td_buffer_add(file, bytes, length);
    td_buffer_add(file, &checksum, sizeof checksum);
}

static void add_piece(struct td_buffer *file, uint8_t flags, const uint8_t *payload, uint64_t length)
{
    if (flags & RAW) {
        td_buffer_add(file, payload, length);
        return;
    }
    if (!(flags & HEAD_ONLY)) /* else a payload of eight bytes makes a sound head with any length */
        add_checked(file, &length, sizeof length);
    add_checked(file, payload, length);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct td_buffer files[TF2_FILE_KINDS] = { 0 };
    for (size_t at = 0, length; size - at >= PIECE_HEAD; at += PIECE_HEAD + length) {
        length = TD_MIN(td_load_le(data + at + 1, 2), size - at - PIECE_HEAD);
        add_piece(&files[(data[at] & FILE_MASK) % TF2_FILE_KINDS], data[at], data + at + PIECE_HEAD, length);
    }
    for (size_t kind = 0; kind < TF2_FILE_KINDS; kind++) {
        char *name = td_sprintf("tfdbg_events.1.host.%s", td_tf2_file_types[kind].suffix);
        fuzz_file(name, files[kind].data, files[kind].length);
        free(name);
        td_buffer_free(&files[kind]);
    }
    exercise_dump(fuzz_folder());
    return 0;
}
