/* Parsing --dtype and --shape, and fitting them to a file's size. */
#include "core/readers/arrays/formats/raw.h"

#include "core/base/text.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

/* Set once, before any file is opened. */
static struct {
    char path[PATH_MAX];
    struct td_array array; /* without a dtype unless the user gave one */
    int free_axis;         /* the one whose length follows from the file's size, or -1 */
} layout;

static const struct td_dtype *find_dtype(const char *name)
{
    static const char *const nicknames[][2] = {
        { "fp32 f32 float", "float32" },
        { "fp16 f16 half", "float16" },
        { "fp64 f64 double", "float64" },
        { "bf16", "bfloat16" },
    };
    for (size_t i = 0; i < TD_COUNT(nicknames); i++)
        name = td_word_in(name, nicknames[i][0]) ? nicknames[i][1] : name;
    const struct td_dtype *dtype = td_dtype_find(TD_BY_NAME, name);
    return dtype ? dtype : td_dtype_find(TD_BY_NPY, name);
}

static bool parse_dtype(const char *text, struct td_array *array, struct td_error *err)
{
    array->big_endian = *text == '>';
    array->dtype = find_dtype(text + (*text && strchr("<>|", *text)));
    if (array->dtype && td_is_numeric(array->dtype))
        return true;
    struct td_suggestion suggestion = { text };
    for (const struct td_dtype *dtype = td_dtypes; dtype->name; dtype++)
        if (td_is_numeric(dtype))
            td_suggestion_offer(&suggestion, dtype->name);
    td_error_set(err, TD_FAILED, "--dtype: \"%s\" is not a numeric dtype such as float32 or bfloat16", text);
    td_suggestion_append(&suggestion, err);
    return false;
}

/* "2,3", "2x3", "(2, 3)" or "[-1, 3]". */
static bool parse_shape(const char *text, struct td_array *array, struct td_error *err)
{
    const char *at = text, *closer = td_take_token(&at, "(") ? ")" : td_take_token(&at, "[") ? "]" : "";
    uint64_t count;
    for (bool more = true; more && (td_is_digit(*(at = td_skip_blanks(at))) || *at == '-');) {
        uint64_t length = 1;
        size_t digits = strspn(at, "0123456789");
        if (layout.free_axis < 0 && td_take_token(&at, "-1"))
            layout.free_axis = (int)array->shape.rank;
        else if (td_parse_unsigned(at, digits, &length))
            at += digits;
        else
            break;
        more = td_array_add_axis(array, length) && (td_take_token(&at, ",") || td_take_token(&at, "x"));
    }
    return (td_take_token(&at, closer) && !*td_skip_blanks(at) && !array->state &&
            td_shape_count(&array->shape, &count)) ||
           td_fail(err, "--shape: \"%s\" is not a shape such as 2,3; one length may be -1", text);
}

bool td_raw_configure(const char *path, const char *dtype, const char *shape, struct td_error *err)
{
    if (!dtype)
        return td_fail(err, "--shape needs --dtype");
    snprintf(layout.path, sizeof layout.path, "%s", path);
    layout.array = (struct td_array){ .has_shape = true };
    layout.free_axis = -1;
    return parse_dtype(dtype, &layout.array, err) && parse_shape(td_or(shape, "-1"), &layout.array, err);
}

bool td_raw_recognise_named(const struct td_file_head *head)
{
    /* Only npy's magic is too long for chance, and its header would pass for elements. */
    return layout.array.dtype && td_equal(head->file->path, layout.path) && !td_starts(head->data, "\x93NUMPY");
}

bool td_raw_recognise_similar(const struct td_file_head *head)
{
    const char *extension = strrchr(td_base_name(head->file->path), '.');
    return layout.array.dtype && (td_word_in(extension, ".bin .raw") ||
                                  (extension && td_equal(extension, strrchr(td_base_name(layout.path), '.'))));
}

bool td_raw_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err)
{
    struct td_array array = layout.array;
    uint64_t count = 0;
    td_shape_count(&array.shape, &count);
    uint64_t unit = count * array.dtype->size;
    bool is_free = layout.free_axis >= 0;
    if (is_free ? !unit || file->size % unit : file->size != unit)
        return td_fail_as(err, file->size < unit ? TD_CUT : TD_FAILED,
                          "%s: it has %" PRIu64 " bytes, but --dtype and --shape need %s%" PRIu64, file->path,
                          file->size, is_free ? "a multiple of " : "", unit);
    if (is_free)
        array.shape.dims[layout.free_axis] = file->size / unit;
    array.storage = td_plain_extent(0, file->size);
    return td_contents_add(contents, file, "", &array, err);
}
