/* The .npy header is a Python dict literal, which is parsed and never evaluated. */
#include "core/readers/arrays/formats/npy_header.h"

#include "core/base/text.h"

#include <inttypes.h>
#include <stdio.h>

static const char MAGIC[] = TD_NPY_MAGIC;
static const char OF_OBJECTS[] = "it is an array of pickled Python objects, with no array or float among them";
enum { MAGIC_SIZE = sizeof MAGIC - 1, LENGTH_AT = MAGIC_SIZE + 2, LONGEST_WORD = 64 };
enum { HAS_DTYPE = 1, HAS_ORDER = 2, HAS_SHAPE = 4 };

static void set_string_dtype(struct td_array *array, bool unicode, uint64_t characters)
{
    array->dtype = TD_DTYPE(unicode ? TD_UNICODE : TD_BYTES);
    array->string_width = characters * (unicode ? sizeof(uint32_t) : 1);
}

void td_npy_set_dtype(struct td_array *array, const char *code)
{
    uint64_t characters;
    const char *type = code + (*code && strchr("<>|=", *code));
    array->big_endian = *code == '>';
    array->dtype = td_dtype_find(TD_BY_NPY, type);
    if (array->dtype)
        return;
    if ((*type == 'S' || *type == 'U') && td_parse_unsigned(type + 1, strlen(type + 1), &characters) &&
        characters <= INT32_MAX) {
        set_string_dtype(array, *type == 'U', characters);
    } else if (td_equal(type, "V2")) {
        array->dtype = TD_DTYPE(TD_BFLOAT16);
        td_array_mark(array, TD_ARRAY_READABLE, "bfloat16 is a guess: the file says only V2, two untyped bytes");
    } else if (td_equal(type, "f1")) { /* as ml_dtypes spells it */
        array->dtype = td_dtype_find(TD_BY_NAME, "float8_e5m2");
    } else if (*type == 'O') {
        array->dtype = TD_DTYPE(TD_BYTES);
        array->holds_no_floats = true; /* those in its pickle are listed on their own */
        td_array_mark(array, TD_ARRAY_REFUSED, "%s", OF_OBJECTS);
    } else {
        array->holds_no_floats = *type == 'M' || *type == 'm'; /* dates and durations */
        td_array_mark(array, TD_ARRAY_REFUSED, "its dtype %s is unknown%s", code,
                      td_equal(type, "V1") ? ": NumPy saves most 8-bit and 4-bit types alike; use safetensors" : "");
    }
}

void td_npy_refuse_record(struct td_array *array)
{
    td_array_mark(array, TD_ARRAY_REFUSED, "its dtype is a record of fields; save each field as an array");
}

bool td_npy_holds_objects(const struct td_array *array)
{
    return td_equal(array->remark, OF_OBJECTS);
}

/* Keeps as much of a quoted string as fits. */
static bool take_string(const char **at, char word[LONGEST_WORD])
{
    if (!td_take_token(at, "'") && !td_take_token(at, "\""))
        return false;
    const char *end = *at;
    while (*end && *end != (*at)[-1])
        end += 1 + (*end == '\\' && end[1]);
    snprintf(word, LONGEST_WORD, "%.*s", (int)TD_MIN(end - *at, LONGEST_WORD), *at);
    *at = end + (*end != '\0');
    return *end;
}

static bool take_dtype(const char **at, struct td_array *array)
{
    char word[LONGEST_WORD];
    if (take_string(at, word)) {
        td_npy_set_dtype(array, word);
        return true;
    }
    if (!td_take_token(at, "["))
        return false;
    td_npy_refuse_record(array);
    array->holds_no_floats = true;
    for (size_t depth = 1; depth;) {
        if (take_string(at, word)) {
            array->holds_no_floats &= !*word || !strchr("<>|=", *word) || !strchr(TD_NPY_KINDS_WITH_FLOATS, word[1]);
            continue;
        }
        if (!**at)
            return false;
        depth += (**at == '[') - (**at == ']');
        ++*at;
    }
    return true;
}

static bool take_shape(const char **at, struct td_array *array)
{
    if (!td_take_token(at, "("))
        return false;
    array->has_shape = true;
    for (bool more = true; !td_take_token(at, ")"); more = td_take_token(at, ",")) {
        uint64_t length;
        size_t digits = strspn(*at, "0123456789");
        if (!more || !digits)
            return false;
        td_array_add_axis(array, td_parse_unsigned(*at, digits, &length) ? length : UINT64_MAX);
        *at += digits;
        td_take_token(at, "L"); /* Python 2 */
    }
    return true;
}

static bool take_order(const char **at, struct td_array *array)
{
    array->column_major = td_take_token(at, "True");
    return array->column_major || td_take_token(at, "False");
}

static bool take_dict(const char **at, struct td_array *array)
{
    unsigned seen = 0;
    if (!td_take_token(at, "{"))
        return false;
    for (bool more = true; !td_take_token(at, "}"); more = td_take_token(at, ",")) {
        char key[LONGEST_WORD];
        if (!more || !take_string(at, key) || !td_take_token(at, ":"))
            return false;
        unsigned field = td_equal(key, "descr")           ? HAS_DTYPE
                         : td_equal(key, "fortran_order") ? HAS_ORDER
                         : td_equal(key, "shape")         ? HAS_SHAPE
                                                          : 0;
        if (!field || seen & field)
            return false;
        seen |= field;
        if (!(field == HAS_DTYPE ? take_dtype : field == HAS_ORDER ? take_order : take_shape)(at, array))
            return false;
    }
    return seen == (HAS_DTYPE | HAS_ORDER | HAS_SHAPE);
}

bool td_npy_parse(struct td_bytes *bytes, uint64_t offset, struct td_array *array, struct td_error *err)
{
    uint8_t preamble[LENGTH_AT];
    uint32_t length = 0;
    if (!td_bytes_read(bytes, offset, preamble, sizeof preamble, err))
        return false;
    if (memcmp(preamble, MAGIC, MAGIC_SIZE) != 0)
        return td_fail(err, "%s: not in the npy format", bytes->path);
    unsigned version = preamble[MAGIC_SIZE], width = version == 1 ? sizeof(uint16_t) : sizeof length;
    if (version < 1 || version > 3)
        return td_fail(err, "%s: npy version %u is unknown; 1 to 3 are read", bytes->path, version);
    if (!td_bytes_read(bytes, offset + LENGTH_AT, &length, width, err))
        return false;
    if (length > TD_MAX_NPY_HEADER)
        return td_fail(err, "%s: an npy header of %" PRIu32 " bytes is past the limit of %d MiB", bytes->path, length,
                       TD_MAX_NPY_HEADER >> 20);
    char *header = td_bytes_load(bytes, offset + LENGTH_AT + width, length, err);
    if (!header)
        return false;
    const char *at = header;
    array->start = offset + LENGTH_AT + width + length;
    /* Anything but padding would mean that the length is wrong, and the values with it. */
    bool ok = (take_dict(&at, array) && td_skip_blanks(at) == header + length) ||
              td_fail(err, "%s: the npy header is malformed at byte %td", bytes->path, LENGTH_AT + width + at - header);
    free(header);
    return ok;
}
