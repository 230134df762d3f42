/* JSON is read as a Zarr array's metadata. Any other input is the body of an OCDBT manifest, and then of a node, each
 * with a sound header and checksum. */
#include "core/tensor/kernels/kernels.h"
#include "fuzz.h"

#include <stdio.h>

#define MANIFEST_MAGIC "\x0c\xdb\x3a\x2a"
#define NODE_MAGIC "\x0c\xdb\x20\xde"

enum { FRAME_BYTES = 18 };

static const char *write_record(const char *name, const char *magic, const void *body, size_t size)
{
    struct td_buffer record = { 0 };
    td_buffer_puts(&record, magic);
    td_buffer_add(&record, &(uint64_t){ size + FRAME_BYTES }, sizeof(uint64_t));
    td_buffer_fill(&record, 0, 2);
    td_buffer_add(&record, body, size);
    td_buffer_add(&record, &(uint32_t){ td_kernels()->crc32c(0, record.data, record.length) }, sizeof(uint32_t));
    const char *path = fuzz_file(name, record.data, record.length);
    td_buffer_free(&record);
    return path;
}

static void read_as_node(const uint8_t *data, size_t size)
{
    size_t length = size + FRAME_BYTES;
    /* After its settings: one file, "n", and one version whose root is all of that file. */
    const uint8_t manifest[] = {
        [21] = 1, 1, 0, 'n', 1, 1, data[0] & 0x7f, 0, 0, length | 0x80, length >> 7 | 0x80, length >> 14 & 0x7f,
    };
    write_record("n", NODE_MAGIC, data, size);
    exercise_dump(write_record("manifest.ocdbt", MANIFEST_MAGIC, manifest, sizeof manifest));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char chunk[24] = "\x28\xb5\x2f\xfd";
    if (size && *data == '{') {
        remove(fuzz_file("manifest.ocdbt", "", 0));
        fuzz_file("0.0", chunk, sizeof chunk);
        exercise_dump(fuzz_file("zarr.json", data, size));
    } else if (size) {
        exercise_dump(write_record("manifest.ocdbt", MANIFEST_MAGIC, data, size));
        read_as_node(data, size);
    }
    return 0;
}
