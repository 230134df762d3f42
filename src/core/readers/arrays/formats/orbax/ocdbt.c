/* The manifest and the nodes are records of one kind: a header, a body that may be compressed, and a checksum.
 * A body stores its entries by column, mostly as varints. */
#include "core/readers/arrays/formats/orbax/ocdbt.h"

#include "core/base/byte_order.h"
#include "core/base/job.h"
#include "core/base/limits.h"
#include "core/io/zstd.h"
#include "core/readers/protobuf/wire.h"
#include "core/tensor/kernels/kernels.h"

#define MANIFEST_MAGIC "\x0c\xdb\x3a\x2a"
#define NODE_MAGIC "\x0c\xdb\x20\xde"

enum { LENGTH_AT = 4, VERSION_AT = 12, COMPRESSION_AT = 13, BODY_AT = 14, CHECKSUM_BYTES = 4, UUID_BYTES = 16 };
enum { UNCOMPRESSED, ZSTD };
enum { MAX_HEIGHT = 32, MAX_NODES = 1 << 20 };

/* Where a record lies, and what it inherits from its parent. */
struct reference {
    const char *file; /* its first `base_length` bytes go before the names of the files that the record gives */
    size_t base_length;
    uint64_t offset, length;
    const char *key_prefix;
    uint64_t height;
};

struct record {
    struct td_window window;
    struct td_wire body; /* what is not read yet */
    td_strings files;
    TD_LIST(size_t) base_lengths;
};

struct database {
    struct td_store *store;
    uint64_t nodes;
};

static bool decode_record(const char *raw, uint64_t length, const char *magic, struct td_buffer *body,
                          struct td_error *err)
{
    if (length < BODY_AT + CHECKSUM_BYTES || memcmp(raw, magic, LENGTH_AT) != 0 ||
        td_load_le(raw + LENGTH_AT, sizeof length) != length)
        return td_fail(err, "cut short or corrupt: no OCDBT record where one should be");
    size_t end = length - CHECKSUM_BYTES;
    if (td_kernels()->crc32c(0, raw, end) != td_load_le(raw + end, CHECKSUM_BYTES))
        return td_fail(err, "an OCDBT record fails its checksum");
    if (raw[VERSION_AT] || (uint8_t)raw[COMPRESSION_AT] > ZSTD)
        return td_fail(err, "this version of OCDBT is not read");
    if (raw[COMPRESSION_AT] == ZSTD)
        return td_unzstd(raw + BODY_AT, end - BODY_AT, body, err);
    td_buffer_add(body, raw + BODY_AT, end - BODY_AT);
    return true;
}

static bool open_record(const struct td_store *store, const struct reference *place, const char *magic,
                        struct record *record, struct td_error *err)
{
    size_t length;
    char *raw = td_store_load(store, &(struct td_stored_value){ NULL, place->file, place->offset, place->length },
                              &length, err);
    char *path = td_sprintf("%s%s", store->folder, place->file);
    struct td_buffer body = { 0 };
    bool ok = raw && (decode_record(raw, length, magic, &body, err) || td_fail_in(err, "%s", path));
    if (ok) {
        record->body = (struct td_wire){ &record->window, 0, body.length };
        record->window = (struct td_window){ td_bytes_adopt(path, td_buffer_take(&body), record->body.end), err };
    }
    td_buffer_free(&body);
    free(raw);
    free(path);
    return ok;
}

static bool close_record(struct record *record)
{
    bool ok = td_window_close(&record->window);
    td_bytes_unref(record->window.bytes);
    td_strings_free(&record->files);
    free(record->base_lengths.items);
    return ok;
}

/* Each entry takes at least a byte, which bounds every loop over them. */
static uint64_t take_count(struct record *record)
{
    uint64_t count = td_wire_varint(&record->body);
    if (count > record->body.end - record->body.at)
        td_window_fail(&record->window, "corrupt: a record has more entries than bytes");
    return record->window.failed ? 0 : count;
}

/* Moves past `count` varints, and returns a cursor at the first. */
static struct td_wire take_column(struct record *record, uint64_t count)
{
    struct td_wire column = record->body;
    while (count-- && !record->window.failed)
        td_wire_varint(&record->body);
    return column;
}

static const char *take_bytes(struct record *record, struct td_wire *from, uint64_t length)
{
    if (length > from->end - from->at)
        td_window_fail(&record->window, "corrupt: a string runs past its record");
    if (record->window.failed)
        return NULL;
    from->at += length;
    return (const char *)record->window.bytes->memory + from->at - length;
}

/* Strings of which each shares its start with the one before. */
struct string_column {
    struct td_wire shared, lengths, suffixes;
    struct td_buffer current;
};

static struct string_column take_string_lengths(struct record *record, uint64_t count)
{
    struct string_column column = { take_column(record, count - !!count) };
    column.lengths = take_column(record, count);
    return column;
}

static void take_suffixes(struct record *record, uint64_t count, struct string_column *column)
{
    column->suffixes = record->body;
    for (struct td_wire lengths = column->lengths; count-- && !record->window.failed;)
        take_bytes(record, &record->body, td_wire_varint(&lengths));
}

static bool next_string(struct record *record, struct string_column *column)
{
    uint64_t shared = column->current.data ? td_wire_varint(&column->shared) : 0;
    uint64_t length = td_wire_varint(&column->lengths);
    const char *suffix = take_bytes(record, &column->suffixes, length);
    if (!suffix || shared > column->current.length || shared + length > TD_MAX_NAME || memchr(suffix, 0, length))
        return td_window_fail(&record->window, "a key or a path is corrupt, or past the limit of %d bytes",
                              TD_MAX_NAME);
    td_buffer_truncate(&column->current, shared);
    td_buffer_add(&column->current, suffix, length);
    return true;
}

static void take_file_table(struct record *record, const struct reference *place)
{
    uint64_t count = take_count(record), memory = 0;
    struct string_column paths = take_string_lengths(record, count);
    struct td_wire base_lengths = take_column(record, count);
    take_suffixes(record, count, &paths);
    while (count-- && next_string(record, &paths)) {
        uint64_t base_length = td_wire_varint(&base_lengths);
        TD_PUSH(record->files, td_sprintf("%.*s%s", (int)place->base_length, place->file, paths.current.data));
        TD_PUSH(record->base_lengths, place->base_length + TD_MIN(base_length, paths.current.length));
        if ((memory += strlen(TD_LAST(record->files)) + 64) > TD_MAX_HEADER)
            td_window_fail(&record->window, "a table of files is past the limit of %d MiB", TD_MAX_HEADER >> 20);
    }
    td_buffer_free(&paths.current);
}

static bool next_file(struct record *record, struct td_wire *ids, struct reference *place)
{
    uint64_t id = td_wire_varint(ids);
    if (id >= record->files.count)
        return td_window_fail(&record->window, "corrupt: an entry names no data file");
    place->file = record->files.items[id];
    place->base_length = record->base_lengths.items[id];
    return !record->window.failed;
}

static void read_leaf(struct td_store *store, struct record *record, const char *key_prefix)
{
    uint64_t count = take_count(record), in_files = 0;
    struct string_column keys = take_string_lengths(record, count);
    take_suffixes(record, count, &keys);
    struct td_wire lengths = take_column(record, count), kinds = record->body;
    for (uint64_t i = 0; i < count; i++)
        in_files += td_wire_varint(&record->body) != 0;
    struct td_wire ids = take_column(record, in_files), offsets = take_column(record, in_files);
    while (count-- && next_string(record, &keys)) {
        struct td_stored_value value = { td_sprintf("%s%s", key_prefix, keys.current.data) };
        struct reference place = { 0 };
        value.length = td_wire_varint(&lengths);
        if (!td_wire_varint(&kinds)) {
            value.bytes = (char *)take_bytes(record, &record->body, value.length);
        } else if (next_file(record, &ids, &place)) {
            value.file = place.file;
            value.offset = td_wire_varint(&offsets);
        }
        record->window.failed = record->window.failed || !td_store_add(store, value, record->window.err);
        free(value.key);
    }
    td_buffer_free(&keys.current);
}

static bool read_node(struct database *database, const struct reference *place, struct td_error *err);

static void read_children(struct database *database, struct record *record, const struct reference *parent)
{
    uint64_t count = take_count(record);
    struct string_column keys = take_string_lengths(record, count);
    struct td_wire prefix_lengths = take_column(record, count);
    take_suffixes(record, count, &keys);
    struct td_wire ids = take_column(record, count), offsets = take_column(record, count);
    struct td_wire lengths = take_column(record, count);
    for (struct reference child = { 0 }; count-- && next_string(record, &keys) && next_file(record, &ids, &child);) {
        uint64_t shared = td_wire_varint(&prefix_lengths);
        char *prefix = td_sprintf("%s%.*s", parent->key_prefix, (int)TD_MIN(shared, TD_MAX_NAME), keys.current.data);
        child.key_prefix = prefix;
        child.offset = td_wire_varint(&offsets);
        child.length = td_wire_varint(&lengths);
        child.height = parent->height - 1;
        record->window.failed = record->window.failed || !read_node(database, &child, record->window.err);
        free(prefix);
    }
    td_buffer_free(&keys.current);
}

static bool read_node(struct database *database, const struct reference *place, struct td_error *err)
{
    struct record record = { 0 };
    if (!td_job_poll(err) || !open_record(database->store, place, NODE_MAGIC, &record, err))
        return false;
    if (place->height > MAX_HEIGHT || ++database->nodes > MAX_NODES)
        td_window_fail(&record.window, "its tree is past the limit of %d levels or %d nodes", MAX_HEIGHT, MAX_NODES);
    if (td_wire_varint(&record.body) != place->height)
        td_window_fail(&record.window, "corrupt: a node is at the wrong level of its tree");
    take_file_table(&record, place);
    if (place->height)
        read_children(database, &record, place);
    else
        read_leaf(database->store, &record, place->key_prefix);
    return close_record(&record);
}

static void skip_configuration(struct record *manifest)
{
    take_bytes(manifest, &manifest->body, UUID_BYTES);
    if (td_wire_varint(&manifest->body))
        td_window_fail(&manifest->window, "a database with numbered manifests is not read");
    take_column(manifest, 3); /* two limits on size, and the arity of the tree of versions */
    if (td_wire_varint(&manifest->body) == ZSTD)
        take_bytes(manifest, &manifest->body, sizeof(int32_t)); /* its level */
}

static struct td_wire take_last_of_column(struct record *record, uint64_t count)
{
    take_column(record, count - !!count);
    return take_column(record, 1);
}

bool td_ocdbt_read(struct td_store *store, struct td_error *err)
{
    struct reference root = { .file = TD_OCDBT_MANIFEST, .length = TD_WHOLE_FILE, .key_prefix = "" };
    struct record manifest = { 0 };
    if (!open_record(store, &root, MANIFEST_MAGIC, &manifest, err))
        return false;
    skip_configuration(&manifest);
    take_file_table(&manifest, &root);
    uint64_t versions = take_count(&manifest);
    take_column(&manifest, versions); /* their numbers */
    struct td_wire height = take_last_of_column(&manifest, versions), id = take_last_of_column(&manifest, versions);
    struct td_wire offset = take_last_of_column(&manifest, versions), length = take_last_of_column(&manifest, versions);
    root.height = td_wire_varint(&height);
    root.offset = td_wire_varint(&offset);
    root.length = td_wire_varint(&length);
    bool is_empty = root.offset == UINT64_MAX;
    bool ok = is_empty || (next_file(&manifest, &id, &root) && read_node(&(struct database){ store }, &root, err));
    return close_record(&manifest) && ok;
}
