/* A TensorFlow checkpoint's index. The input is read as it is, and again as the entries of a table that is sound. */
#include "core/readers/tensorflow/checksum.h"
#include "core/tensor/kernels/kernels.h"
#include "fuzz.h"

enum { HANDLE_BYTES = 6, FOOTER_PADDING = 40 - 2 - HANDLE_BYTES };

/* Appends a block without restart points, and sets `handle` to its offset and size as varints of three bytes. */
static void add_block(struct td_buffer *table, const void *entries, size_t size, uint8_t *handle)
{
    size_t start = table->length, numbers[] = { start, size + 4 };
    td_buffer_add(table, entries, size);
    td_buffer_fill(table, 0, 5);
    uint32_t crc = td_masked_crc(td_kernels()->crc32c(0, table->data + start, size + 5));
    td_buffer_add(table, &crc, sizeof crc);
    for (int i = 0; i < HANDLE_BYTES; i++)
        handle[i] = (numbers[i / 3] >> i % 3 * 7 & 0x7f) | (i % 3 < 2) << 7;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char values[20000] = "\3\0\5";
    fuzz_file("input.data-00000-of-00001", values, sizeof values);
    exercise_dump(fuzz_file("input.index", data, size));

    struct td_buffer table = { 0 };
    uint8_t entry[3 + HANDLE_BYTES] = { 0, 0, HANDLE_BYTES }, footer[2 + HANDLE_BYTES + FOOTER_PADDING] = { 0 };
    add_block(&table, data, size, entry + 3);
    add_block(&table, entry, sizeof entry, footer + 2);
    td_buffer_add(&table, footer, sizeof footer);
    td_buffer_puts(&table, "\x57\xfb\x80\x8b\x24\x75\x47\xdb");
    exercise_dump(fuzz_file("input.index", table.data, table.length));
    td_buffer_free(&table);
    return 0;
}
