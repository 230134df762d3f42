/* Listing the tensors and the metadata in a safetensors header. */
#include "core/readers/arrays/formats/safetensors.h"

#include "core/base/sort.h"
#include "core/base/text.h"
#include "core/readers/arrays/formats/json_members.h"

#include <inttypes.h>

enum { HEADER_AT = sizeof(uint64_t) };

struct header {
    struct td_bytes *file;
    struct td_file_contents *contents;
    uint64_t values_at;
};

bool td_safetensors_recognise(const struct td_file_head *head)
{
    const char *json = head->data + HEADER_AT;
    uint64_t length = td_load_le(head->data, HEADER_AT);
    bool plausible = length >= strlen("{}") && length <= UINT32_MAX;
    return *td_skip_blanks(json) == '{' && (plausible || td_ends(head->file->path, ".safetensors"));
}

static bool read_shape(const cJSON *shape, struct td_array *array)
{
    if (!cJSON_IsArray(shape))
        return td_array_mark(array, TD_ARRAY_BROKEN, "its entry in the header has no shape");
    array->has_shape = true;
    for (const cJSON *item = shape->child; item; item = item->next) {
        uint64_t length;
        if (!td_json_count(item, &length))
            return td_array_mark(array, TD_ARRAY_BROKEN, "a length in its shape overflows or is not a count");
        td_array_add_axis(array, length);
    }
    return true;
}

static bool read_offsets(const cJSON *offsets, uint64_t values_at, struct td_array *array)
{
    uint64_t begin, end;
    if (!cJSON_IsArray(offsets) || cJSON_GetArraySize(offsets) != 2 || !td_json_count(offsets->child, &begin) ||
        !td_json_count(offsets->child->next, &end) || end < begin)
        return td_array_mark(array, TD_ARRAY_BROKEN, "its data_offsets are not a range of the file");
    array->storage = td_plain_extent(values_at + begin, end - begin);
    return true;
}

static bool read_dtype(const char *name, struct td_array *array)
{
    if (!name)
        return td_array_mark(array, TD_ARRAY_BROKEN, "its entry in the header has no dtype");
    array->dtype = td_dtype_find(TD_BY_SAFETENSORS, name);
    if (!array->dtype)
        return td_array_mark(array, TD_ARRAY_REFUSED, "its dtype %.40s is unknown", name);
    array->bit_packed = array->dtype->bits;
    return true;
}

static void check_size(struct td_array *array)
{
    uint64_t count, bits = array->bit_packed ? array->dtype->bits : 8 * array->dtype->size;
    if (td_shape_count(&array->shape, &count) && TD_CEIL_DIV(count * bits, 8) != array->storage.size)
        td_array_mark(array, TD_ARRAY_BROKEN, "its shape needs %" PRIu64 " bytes, but its data_offsets span %" PRIu64,
                      TD_CEIL_DIV(count * bits, 8), array->storage.size);
}

static bool add_fact(void *context, const char *key, struct td_json_span value, struct td_error *err)
{
    cJSON *tree = td_json_parse_small(value);
    const char *text = cJSON_GetStringValue(tree);
    td_contents_add_fact(context, key, td_or(text, value.at), text ? strlen(text) : (size_t)(value.end - value.at));
    cJSON_Delete(tree);
    return true;
}

static bool add_member(void *context, const char *key, struct td_json_span value, struct td_error *err)
{
    const struct header *header = context;
    if (td_equal(key, "__metadata__"))
        return td_starts(td_skip_blanks(value.at), "null") ||
               td_json_each_member(value, add_fact, header->contents, err);
    struct td_array array = { 0 };
    cJSON *entry = td_json_parse_small(value);
    if (!cJSON_IsObject(entry))
        td_array_mark(&array, TD_ARRAY_BROKEN, "its entry in the header is malformed or too long");
    else if (read_shape(td_json_member(entry, "shape"), &array) &&
             read_offsets(td_json_member(entry, "data_offsets"), header->values_at, &array) &&
             read_dtype(td_json_member_text(entry, "dtype"), &array))
        check_size(&array);
    cJSON_Delete(entry);
    return td_contents_add(header->contents, header->file, key, &array, err);
}

static int compare_offsets(const void *left, const void *right)
{
    return TD_ORDER(((const struct td_listed_array *)left)->offset, ((const struct td_listed_array *)right)->offset);
}

static bool check_gaps(const struct header *header, struct td_error *err)
{
    struct td_file_contents *contents = header->contents;
    size_t count = contents->arrays.count;
    uint64_t at = header->values_at;
    TD_SORT_LIST(contents->arrays, compare_offsets);
    for (size_t i = 0; i < count; i++) {
        struct td_listed_array array = contents->arrays.items[i];
        if (!td_contents_add_unread_bytes(contents, header->file, "", at, array.offset, err))
            return false;
        at = TD_MAX(at, array.offset + array.bytes);
    }
    return td_contents_add_unread_bytes(contents, header->file, "", at, header->file->size, err);
}

bool td_safetensors_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err)
{
    uint64_t length;
    char *text =
        td_bytes_read(file, 0, &length, sizeof length, err) ? td_bytes_load(file, HEADER_AT, length, err) : NULL;
    if (!text)
        return false;
    struct header header = { file, contents, HEADER_AT + length };
    bool ok = (td_json_each_member((struct td_json_span){ text, text + length }, add_member, &header, err) &&
               (contents->has_damaged || check_gaps(&header, err))) ||
              td_fail_in(err, "%s", file->path);
    free(text);
    td_contents_sort(contents);
    return ok;
}
