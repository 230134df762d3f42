/* A tensor's values are raw bytes, a packed field that depends on its type, or a range of another file. */
#include "core/readers/arrays/formats/onnx/tensor.h"

#include "core/base/text.h"
#include "core/readers/arrays/formats/protobuf_arrays.h"

#include <inttypes.h>

enum { DIMS = 1, TYPE = 2, SEGMENT = 3, RAW = 9, EXTERNAL = 13, LOCATION = 14, ENTRY_KEY = 1, ENTRY_VALUE = 2 };
enum { FLOATS = 4, INT32S = 5, STRINGS = 6, INT64S = 7, DOUBLES = 10, UINT64S = 11 };

static const struct {
    const char *dtype;
    uint32_t field; /* that holds values which are not raw */
} TYPES[] = {
    [1] = { "float32", FLOATS },      { "uint8", INT32S },           { "int8", INT32S },
    [4] = { "uint16", INT32S },       { "int16", INT32S },           { "int32", INT32S },
    [7] = { "int64", INT64S },        { "object", STRINGS },         { "bool", INT32S },
    [10] = { "float16", INT32S },     { "float64", DOUBLES },        { "uint32", UINT64S },
    [13] = { "uint64", UINT64S },     { "complex64", FLOATS },       { "complex128", DOUBLES },
    [16] = { "bfloat16", INT32S },    { "float8_e4m3fn", INT32S },   { "float8_e4m3fnuz", INT32S },
    [19] = { "float8_e5m2", INT32S }, { "float8_e5m2fnuz", INT32S }, { "uint4", INT32S },
    [22] = { "int4", INT32S },        { "float4_e2m1fn", INT32S },   { "float8_e8m0fnu", INT32S },
};

struct fields {
    uint64_t type;
    struct td_field raw, first_typed, last_typed; /* of number 0 where absent */
    bool is_external, is_segment;
};

static void find_fields(struct td_wire message, struct td_array *array, struct fields *found)
{
    for (struct td_field field; td_wire_next(&message, &field);) {
        uint32_t number = field.number;
        while (number == DIMS && field.body.at < field.body.end && !message.window->failed && !array->state)
            td_array_add_axis(array, td_wire_varint(&field.body));
        if (number == TYPE)
            found->type = field.value;
        else if (number == RAW)
            found->raw = field;
        else if ((number >= FLOATS && number <= INT64S) || number == DOUBLES || number == UINT64S)
            found->last_typed = field;
        if (!found->first_typed.number)
            found->first_typed = found->last_typed;
        found->is_external |= number == LOCATION && field.value;
        found->is_segment |= number == SEGMENT;
    }
}

/* The external data is described by pairs of strings. `value` has room for a name. */
static bool find_entry(struct td_wire message, const char *wanted, char *value)
{
    struct td_wire text;
    for (struct td_field field; td_wire_next(&message, &field);)
        if (field.number == EXTERNAL && td_wire_find(field.body, ENTRY_KEY, &text) && td_wire_name(text, value) &&
            td_equal(value, wanted))
            return td_wire_find(field.body, ENTRY_VALUE, &text) && td_wire_name(text, value);
    return false;
}

static uint64_t find_number(struct td_wire message, const char *key, uint64_t fallback, struct td_array *array)
{
    char text[TD_MAX_NAME + 1];
    if (find_entry(message, key, text) && !td_parse_unsigned(text, strlen(text), &fallback))
        td_array_mark(array, TD_ARRAY_BROKEN, "the %s of its external data is not a number", key);
    return fallback;
}

static void describe_external(struct td_wire message, struct td_file_contents *contents, struct td_array *array)
{
    char location[TD_MAX_NAME + 1];
    struct td_error err;
    if (!contents)
        td_array_mark(array, TD_ARRAY_REFUSED, "its values lie in another file");
    else if (!find_entry(message, "location", location))
        td_array_mark(array, TD_ARRAY_BROKEN, "its external data has no location");
    else if (!(array->part = td_contents_add_part(contents, message.window->bytes, location, &err)))
        td_array_mark(array, TD_ARRAY_BROKEN, "its external data: %s", err.message);
    if (!contents || !array->part)
        return;
    uint64_t size = contents->parts.items[array->part - 1].size, offset = find_number(message, "offset", 0, array);
    uint64_t length = find_number(message, "length", UINT64_MAX, array);
    array->storage = td_plain_extent(offset, length == UINT64_MAX ? size - TD_MIN(offset, size) : length);
    if (length != UINT64_MAX)
        td_array_require_exact_size(array);
}

static void describe_typed(const struct fields *found, struct td_array *array)
{
    const struct td_field *first = &found->first_typed, *last = &found->last_typed;
    uint32_t number = TYPES[found->type].field;
    array->storage = td_wire_extent(first->body);
    if (first->number != number || last->number != number) {
        td_array_mark(array, TD_ARRAY_BROKEN, "its values are in the wrong field for %s", array->dtype->name);
    } else if (number == STRINGS) {
        array->storage = td_plain_extent(first->start, last->body.end - first->start);
        td_array_set_repeated(array, TD_STRING_FIELDS);
    } else if (first->start != last->start) {
        td_array_mark(array, TD_ARRAY_REFUSED, "its values are not packed; onnx.save(onnx.load(OLD), NEW) packs them");
    } else if (number == FLOATS || number == DOUBLES) {
        td_array_require_exact_size(array);
    } else {
        td_array_set_repeated(array, TD_VARINTS);
    }
}

void td_onnx_describe_tensor(struct td_wire message, struct td_file_contents *contents, struct td_array *array)
{
    struct fields found = { 0 };
    array->has_shape = true;
    find_fields(message, array, &found);
    array->dtype = found.type < TD_COUNT(TYPES) ? td_dtype_find(TD_BY_NAME, TYPES[found.type].dtype) : NULL;
    if (!array->dtype) {
        td_array_mark(array, TD_ARRAY_REFUSED, "its ONNX type %" PRIu64 " is unknown", found.type);
        return;
    }
    array->bit_packed = array->dtype->bits;
    if (found.is_segment) {
        td_array_mark(array, TD_ARRAY_REFUSED, "it is a segment of a larger tensor");
    } else if (array->dtype->kind == TD_STRING && !found.first_typed.number) {
        td_array_set_repeated(array, TD_STRING_FIELDS); /* right only if it is empty, which opening it checks */
    } else if (found.is_external && array->dtype->size) {
        describe_external(message, contents, array);
    } else if (found.first_typed.number && !(found.raw.number && array->dtype->size)) {
        describe_typed(&found, array);
    } else {
        array->storage = td_wire_extent(found.raw.body);
        td_array_require_exact_size(array);
    }
}
