/* Walking a GGUF header. The metadata become facts, and a split names its siblings. */
#include "core/readers/arrays/formats/gguf/gguf.h"

#include "core/base/text.h"
#include "core/readers/arrays/formats/gguf/types.h"

#include <inttypes.h>

enum { DEFAULT_ALIGNMENT = 32, LONGEST_TEXT = 2048 /* more than a fact keeps */ };
enum { VALUE_STRING = 8, VALUE_ARRAY = 9 };

/* By the number of their type; strings and arrays have none. */
static const struct td_dtype *const VALUE_DTYPES[] = {
    TD_DTYPE(TD_UINT8),   TD_DTYPE(TD_INT8),      TD_DTYPE(TD_UINT16),
    TD_DTYPE(TD_INT16),   TD_DTYPE(TD_UINT32),    TD_DTYPE(TD_INT32),
    TD_DTYPE(TD_FLOAT32), TD_DTYPE(TD_TYPE_BOOL), [VALUE_ARRAY + 1] = TD_DTYPE(TD_UINT64),
    TD_DTYPE(TD_INT64),   TD_DTYPE(TD_FLOAT64),
};

struct header {
    struct td_window window;
    uint64_t at;
    bool big_endian;
    uint64_t alignment, split_number, split_count;
    struct td_file_contents *contents;
};

bool td_gguf_recognise(const struct td_file_head *head)
{
    return td_starts(head->data, "GGUF") && !head->data[5] && !head->data[6]; /* a small version, in either order */
}

static void skip(struct header *header, uint64_t length)
{
    struct td_window *window = &header->window;
    window->failed = window->failed || !td_bytes_holds(window->bytes, header->at, length, window->err);
    header->at += window->failed ? 0 : length;
}

static uint64_t take_number(struct header *header, size_t width)
{
    uint64_t number = 0;
    for (size_t i = 0; i < width; i++)
        number |= (uint64_t)td_window_byte(&header->window, header->at++)
                  << 8 * (header->big_endian ? width - 1 - i : i);
    return header->window.failed ? 0 : number;
}

/* Keeps at most `limit` bytes in `out`, and returns the whole length. */
static uint64_t take_string(struct header *header, size_t limit, struct td_buffer *out)
{
    uint64_t length = take_number(header, sizeof length), kept = TD_MIN(length, limit);
    skip(header, length);
    td_buffer_truncate(out, 0);
    if (!header->window.failed)
        td_window_read(&header->window, header->at - length, td_buffer_extend(out, kept), kept);
    return length;
}

static const struct td_dtype *value_dtype(struct header *header, uint64_t type)
{
    if (type < TD_COUNT(VALUE_DTYPES))
        return VALUE_DTYPES[type];
    td_window_fail(&header->window, "corrupt: a value of unknown type before byte %" PRIu64, header->at);
    return NULL;
}

/* Returns its length. A vocabulary is an array of strings, and must be walked to find its end. */
static uint64_t skip_array(struct header *header, int depth)
{
    uint64_t type = take_number(header, 4), count = take_number(header, 8);
    const struct td_dtype *dtype = value_dtype(header, type);
    if (depth > TD_MAX_NESTING)
        td_window_fail(&header->window, "its metadata is nested past the limit of %d", TD_MAX_NESTING);
    if (dtype)
        skip(header, TD_MIN(count, UINT64_MAX / 8) * dtype->size);
    for (uint64_t i = 0; !dtype && i < count && !header->window.failed; i++) {
        if (type == VALUE_STRING)
            skip(header, take_number(header, 8));
        else
            skip_array(header, depth + 1);
    }
    return count;
}

static void take_scalar(struct header *header, const struct td_dtype *dtype, const char *key, struct td_buffer *text)
{
    uint64_t bits = take_number(header, dtype->size);
    struct td_value value = td_decode(dtype, &bits);
    if (dtype->kind == TD_FLOAT)
        td_buffer_printf(text, "%.*g", dtype->size == sizeof(float) ? 7 : 15, value.real);
    else if (dtype->kind == TD_BOOL)
        td_buffer_puts(text, bits ? "true" : "false");
    else
        td_buffer_printf(text, dtype->kind == TD_SIGNED ? "%" PRId64 : "%" PRIu64, value.integer);
    if (td_equal(key, "general.alignment"))
        header->alignment = bits;
    else if (td_equal(key, "split.no"))
        header->split_number = bits;
    else if (td_equal(key, "split.count"))
        header->split_count = bits;
}

static void take_metadata(struct header *header, uint64_t count)
{
    struct td_buffer key = { 0 }, text = { 0 };
    for (; count && !header->window.failed; count--) {
        take_string(header, LONGEST_TEXT, &key);
        uint64_t type = take_number(header, 4);
        const struct td_dtype *dtype = value_dtype(header, type);
        td_buffer_truncate(&text, 0);
        if (dtype)
            take_scalar(header, dtype, td_buffer_text(&key), &text);
        else if (type == VALUE_STRING)
            take_string(header, LONGEST_TEXT, &text);
        else
            td_buffer_printf(&text, "a list of %" PRIu64, skip_array(header, 1));
        if (!header->window.failed && !td_starts(key.data, "split."))
            td_contents_add_fact(header->contents, key.data, td_buffer_text(&text), text.length);
    }
    td_buffer_free(&key);
    td_buffer_free(&text);
}

static struct td_tensor *open_blocks(const struct td_array *array, struct td_bytes *file, const td_parts *parts,
                                     struct td_error *err)
{
    const struct td_block_format *format = array->recipe;
    return td_tensor_new(array->dtype, &array->shape,
                         td_source_blocks(file, array->storage.offset, array->dtype, format));
}

/* Returns the bytes that it takes, or UINT64_MAX if that is unknown. `type` becomes the array's recipe. */
static uint64_t describe_type(uint32_t id, struct td_gguf_type *type, struct td_array *array)
{
    uint64_t count;
    if (!td_gguf_type(id, type) || !td_shape_count(&array->shape, &count)) {
        td_array_mark(array, TD_ARRAY_REFUSED, "its GGUF type %" PRIu32 " is unknown", id);
        return UINT64_MAX;
    }
    array->dtype = TD_DTYPE(type->dtype);
    if (type->blocks.elements == 1)
        return count * type->blocks.bytes;
    array->stored_as = type->name;
    array->open = open_blocks;
    array->recipe = &type->blocks;
    array->recipe_size = sizeof type->blocks;
    if (!array->shape.rank || array->shape.dims[array->shape.rank - 1] % type->blocks.elements)
        td_array_mark(array, TD_ARRAY_BROKEN, "its rows are not whole blocks of %s", type->name);
    else if (array->big_endian)
        td_array_mark(array, TD_ARRAY_REFUSED, "big-endian %s is not decoded; gguf-convert-endian converts the file",
                      type->name);
    else if (!type->blocks.decode)
        td_array_mark(array, TD_ARRAY_REFUSED,
                      "%s is not decoded; convert with llama-quantize --allow-requantize OLD NEW F16", type->name);
    return count / type->blocks.elements * type->blocks.bytes;
}

/* One entry of the list of tensors. */
struct entry {
    struct td_buffer name;
    struct td_array array;
    uint32_t type;
    uint64_t offset;
};

static void take_entry(struct header *header, struct entry *entry)
{
    take_string(header, TD_MAX_NAME + 1, &entry->name);
    uint64_t rank = take_number(header, 4);
    if (rank > TD_MAX_RANK)
        td_window_fail(&header->window, "a tensor's rank is past the limit of %d", TD_MAX_RANK);
    entry->array = (struct td_array){ .has_shape = true, .big_endian = header->big_endian };
    entry->array.shape.rank = TD_MIN(rank, TD_MAX_RANK);
    for (size_t axis = entry->array.shape.rank; axis--;) /* the fastest comes first */
        entry->array.shape.dims[axis] = take_number(header, 8);
    entry->type = take_number(header, 4);
    uint64_t offset = take_number(header, 8);
    entry->offset = TD_MIN(offset, INT64_MAX);
}

/* Offsets count from the end of the list, so it is walked twice. */
static void take_tensors(struct header *header, uint64_t count)
{
    struct td_window *window = &header->window;
    struct entry entry = { 0 };
    uint64_t list_at = header->at;
    for (uint64_t i = 0; i < count && !window->failed; i++)
        take_entry(header, &entry);
    uint64_t data_at = TD_CEIL_DIV(header->at, header->alignment) * header->alignment, end = data_at;
    header->at = list_at;
    for (uint64_t i = 0; i < count && !window->failed; i++) {
        struct td_gguf_type type;
        take_entry(header, &entry);
        uint64_t size = describe_type(entry.type, &type, &entry.array);
        entry.array.storage = td_plain_extent(data_at + entry.offset, size == UINT64_MAX ? 0 : size);
        end = size == UINT64_MAX ? size : TD_MAX(end, data_at + entry.offset + size);
        td_contents_add_parsed(header->contents, window, entry.name.data, &entry.array);
    }
    td_buffer_free(&entry.name);
    if (end < window->bytes->size && window->bytes->size - end >= header->alignment)
        td_contents_note(&header->contents->damage, "its last %" PRIu64 " bytes belong to no tensor that it lists",
                         window->bytes->size - end);
}

static void name_siblings(const struct header *header, const char *path)
{
    char *own = td_sprintf("-%05" PRIu64 "-of-%05" PRIu64, header->split_number + 1, header->split_count);
    const char *at = header->split_count <= UINT16_MAX ? strstr(td_base_name(path), own) : NULL;
    if (!at)
        td_contents_note(&header->contents->damage,
                         "it is one of %" PRIu64 " splits, and the others cannot be found: its name lacks %s",
                         header->split_count, own);
    for (uint64_t i = 0; at && i < header->split_count; i++)
        if (i != header->split_number)
            TD_PUSH(header->contents->siblings,
                    td_sprintf("%.*s-%05" PRIu64 "%s", (int)(at - path), path, i + 1, at + strlen("-00001")));
    free(own);
}

bool td_gguf_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err)
{
    struct header header = { { file, err }, strlen("GGUF"), .alignment = DEFAULT_ALIGNMENT, .contents = contents };
    header.big_endian = !td_window_byte(&header.window, header.at);
    uint64_t version = take_number(&header, 4), tensors = take_number(&header, 8);
    if (version != 2 && version != 3)
        td_window_fail(&header.window, "version %" PRIu64 " of GGUF is not read; versions 2 and 3 are", version);
    take_metadata(&header, take_number(&header, 8));
    if (!header.alignment || header.alignment > UINT32_MAX)
        td_window_fail(&header.window, "corrupt: its alignment is %" PRIu64, header.alignment);
    else
        take_tensors(&header, tensors);
    if (header.split_count > 1)
        name_siblings(&header, file->path);
    return td_window_close(&header.window);
}
