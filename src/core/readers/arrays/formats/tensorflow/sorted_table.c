/* A footer points to an index block, whose values point to the data blocks. */
#include "core/readers/arrays/formats/tensorflow/sorted_table.h"

#include "core/base/byte_order.h"
#include "core/base/job.h"
#include "core/base/limits.h"
#include "core/readers/tensorflow/checksum.h"
#include "core/tensor/kernels/kernels.h"

#include <inttypes.h>

static const char MAGIC[8] = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
enum { FOOTER_BYTES = 48, TRAILER_BYTES = 5 /* after a block: its compression and checksum */ };
enum { MAX_KEY = 2 * TD_MAX_NAME };

struct table {
    struct td_bytes *file;
    td_table_visit *visit;
    void *context;
    uint64_t read_up_to; /* data blocks must follow one another, so that none is read twice */
};

bool td_is_sorted_table(struct td_bytes *file)
{
    char end[sizeof MAGIC];
    struct td_error ignored;
    return file->size >= FOOTER_BYTES && td_bytes_read(file, file->size - sizeof end, end, sizeof end, &ignored) &&
           memcmp(end, MAGIC, sizeof end) == 0;
}

/* The entries of a block, without the list of restart points that follows them. */
static struct td_bytes *load_block(struct td_bytes *file, uint64_t offset, uint64_t size, struct td_error *err)
{
    char *block = td_bytes_load(file, offset, TD_MIN(size, INT64_MAX) + TRAILER_BYTES, err);
    if (!block)
        return NULL;
    uint64_t restart_bytes = size < 4 ? UINT64_MAX : 4 * (td_load_le(block + size - 4, 4) + 1);
    if (td_masked_crc(td_kernels()->crc32c(0, block, size + 1)) != td_load_le(block + size + 1, 4))
        td_error_set(err, TD_FAILED, "%s: the block at byte %" PRIu64 " fails its checksum", file->path, offset);
    else if (block[size] || restart_bytes > size)
        td_error_set(err, TD_FAILED, "%s: the block at byte %" PRIu64 " is compressed or corrupt", file->path, offset);
    else
        return td_bytes_adopt(file->path, block, size - restart_bytes);
    free(block);
    return NULL;
}

static void walk_entries(struct td_wire block, td_table_visit *visit, void *context)
{
    struct td_buffer key = { 0 };
    while (block.at < block.end && !block.window->failed) {
        uint64_t shared = td_wire_varint(&block), added = td_wire_varint(&block), length = td_wire_varint(&block);
        uint64_t left = block.end - block.at;
        if (shared > key.length || added > left || length > left - added || shared + added > MAX_KEY) {
            td_window_fail(block.window, "an entry is corrupt, or its name is past the limit of %d bytes", TD_MAX_NAME);
            break;
        }
        td_buffer_truncate(&key, shared);
        td_window_read(block.window, block.at, td_buffer_extend(&key, added), added);
        block.at += added + length;
        if (!block.window->failed &&
            !visit(context, &key, (struct td_wire){ block.window, block.at - length, block.at }))
            break;
    }
    td_buffer_free(&key);
}

/* `handle` holds the block's offset and size. A fault is recorded in its window. */
static bool walk_block(struct td_bytes *file, struct td_wire handle, td_table_visit *visit, void *context)
{
    struct td_window window = { .err = handle.window->err };
    uint64_t offset = td_wire_varint(&handle), size = td_wire_varint(&handle);
    if (!handle.window->failed && td_job_poll(window.err))
        window.bytes = load_block(file, offset, size, window.err);
    if (window.bytes)
        walk_entries((struct td_wire){ &window, 0, window.bytes->size }, visit, context);
    handle.window->failed = !td_window_close(&window) || !window.bytes;
    td_bytes_unref(window.bytes);
    return !handle.window->failed;
}

static bool walk_data_block(void *context, const struct td_buffer *key, struct td_wire handle)
{
    struct table *table = context;
    struct td_wire peek = handle;
    uint64_t offset = td_wire_varint(&peek);
    if (offset < table->read_up_to)
        return td_window_fail(handle.window, "corrupt: its blocks overlap");
    table->read_up_to = offset + td_wire_varint(&peek) + TRAILER_BYTES;
    return walk_block(table->file, handle, table->visit, table->context);
}

bool td_sorted_table_walk(struct td_bytes *file, td_table_visit *visit, void *context, struct td_error *err)
{
    if (!td_is_sorted_table(file))
        return td_fail_as(err, TD_CUT, "%s: cut short: it lacks the end of a checkpoint's index", file->path);
    struct td_window window = { .bytes = file, .err = err };
    struct td_wire footer = { &window, file->size - FOOTER_BYTES, file->size };
    td_wire_varint(&footer); /* the handle of a block of filters comes first */
    td_wire_varint(&footer);
    walk_block(file, footer, walk_data_block, &(struct table){ file, visit, context });
    return td_window_close(&window);
}
