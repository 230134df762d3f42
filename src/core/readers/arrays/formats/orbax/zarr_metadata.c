/* Reading an array's dtype, grid, codecs and fill value. */
#include "core/readers/arrays/formats/orbax/zarr_metadata.h"

#include "core/base/text.h"
#include "core/readers/arrays/formats/json_members.h"

#include <math.h>

static const char *text_of(const cJSON *object, const char *key)
{
    return td_or(td_json_member_text(object, key), "");
}

/* Version 3 describes each choice by a name and a configuration. */
static const cJSON *settings_of(const cJSON *choice)
{
    return td_json_member(choice, "configuration");
}

static bool read_lengths(const cJSON *list, struct td_shape *out)
{
    return td_json_counts(list, TD_MAX_RANK, out->dims, &out->rank);
}

static void refuse_codec(struct td_zarr_metadata *out, const char *name)
{
    td_array_mark(&out->array, TD_ARRAY_REFUSED,
                  "its Zarr codec \"%.40s\" is not read; convert it with numpy.save(NEW, zarr.load(OLD))", name);
}

static bool read_version_2(const cJSON *json, struct td_zarr_metadata *out)
{
    const char *dtype = text_of(json, "dtype"), *compressor = text_of(td_json_member(json, "compressor"), "id");
    bool is_code = *dtype && strchr("<>|", *dtype);
    out->array.dtype = td_dtype_find(is_code ? TD_BY_NPY : TD_BY_NAME, dtype + is_code);
    out->array.big_endian = *dtype == '>';
    out->encoding.zstd = td_equal(compressor, "zstd");
    out->encoding.column_major = td_equal(text_of(json, "order"), "F");
    out->separator = td_equal(text_of(json, "dimension_separator"), "/") ? '/' : '.';
    if (*compressor && !out->encoding.zstd)
        refuse_codec(out, compressor);
    if (cJSON_GetArraySize(td_json_member(json, "filters")))
        refuse_codec(out, text_of(td_json_member(json, "filters")->child, "id"));
    bool ok = read_lengths(td_json_member(json, "chunks"), &out->blob);
    out->chunk = out->blob;
    return ok;
}

/* Returns whether the codec called `optional` follows "bytes". Any other is refused. */
static bool read_codecs(const cJSON *codecs, const char *optional, bool *big_endian, struct td_zarr_metadata *out)
{
    const cJSON *first = cJSON_GetArrayItem(codecs, 0), *second = first ? first->next : NULL;
    *big_endian = td_equal(text_of(settings_of(first), "endian"), "big");
    if (!td_equal(text_of(first, "name"), "bytes"))
        refuse_codec(out, text_of(first, "name"));
    else if (second && (second->next || !td_equal(text_of(second, "name"), optional)))
        refuse_codec(out, text_of(second->next ? second->next : second, "name"));
    return second;
}

static bool read_version_3(const cJSON *json, struct td_zarr_metadata *out)
{
    const cJSON *codecs = td_json_member(json, "codecs"), *first = cJSON_GetArrayItem(codecs, 0);
    const cJSON *keys = td_json_member(json, "chunk_key_encoding"), *grid = td_json_member(json, "chunk_grid");
    const char *separator = text_of(settings_of(keys), "separator");
    out->array.dtype = td_dtype_find(TD_BY_NAME, text_of(json, "data_type"));
    out->keys_start_with_c = !td_equal(text_of(keys, "name"), "v2");
    out->separator = *(*separator ? separator : out->keys_start_with_c ? "/" : ".");
    bool ok = read_lengths(td_json_member(settings_of(grid), "chunk_shape"), &out->blob), big_endian_index = false;
    out->chunk = out->blob;
    out->encoding.sharded = first && !first->next && td_equal(text_of(first, "name"), "sharding_indexed");
    if (out->encoding.sharded) {
        const cJSON *sharding = settings_of(first);
        ok = ok && read_lengths(td_json_member(sharding, "chunk_shape"), &out->chunk);
        out->encoding.index_first = td_equal(text_of(sharding, "index_location"), "start");
        out->encoding.index_has_checksum =
            read_codecs(td_json_member(sharding, "index_codecs"), "crc32c", &big_endian_index, out);
        codecs = td_json_member(sharding, "codecs");
    }
    out->encoding.zstd = read_codecs(codecs, "zstd", &out->array.big_endian, out);
    if (big_endian_index || cJSON_GetArraySize(td_json_member(json, "storage_transformers")))
        refuse_codec(out, big_endian_index ? "big-endian index" : "storage transformer");
    return ok;
}

static bool read_fill_number(const cJSON *item, double *out)
{
    const char *word = cJSON_GetStringValue(item);
    if (td_word_in(word, "NaN Infinity -Infinity"))
        *out = strtod(word, NULL);
    else
        *out = cJSON_IsNumber(item) ? item->valuedouble : cJSON_IsTrue(item);
    return td_word_in(word, "NaN Infinity -Infinity") || cJSON_IsNumber(item) || cJSON_IsBool(item) ||
           cJSON_IsNull(item);
}

/* Where there is none, every library fills with zeros. False if the value is spelled in a way that is not read. */
static bool read_fill(const cJSON *fill, const struct td_dtype *dtype, char *element)
{
    struct td_value value = { 0 };
    bool ok = cJSON_IsArray(fill) ? fill->child && read_fill_number(fill->child, &value.real) &&
                                        read_fill_number(fill->child->next, &value.imaginary)
                                  : read_fill_number(fill, &value.real);
    bool is_exact_integer = fabs(value.real) < 0x1p53;
    value.integer = is_exact_integer ? (int64_t)value.real : 0;
    td_encode(dtype, value, element);
    return ok && (td_is_inexact(dtype) || is_exact_integer);
}

static bool grid_is_sound(const struct td_zarr_metadata *out)
{
    uint64_t count;
    size_t rank = out->array.shape.rank;
    bool sound = out->blob.rank == rank && out->chunk.rank == rank && td_shape_count(&out->blob, &count) && count &&
                 td_shape_count(&out->array.shape, &count);
    for (size_t axis = 0; sound && axis < rank; axis++)
        sound = out->chunk.dims[axis] && out->blob.dims[axis] % out->chunk.dims[axis] == 0;
    return sound;
}

bool td_zarr_parse(const cJSON *json, struct td_zarr_metadata *out)
{
    struct td_array *array = &out->array;
    double version = cJSON_GetNumberValue(td_json_member(json, "zarr_format"));
    if (td_equal(text_of(json, "node_type"), "group"))
        return false;
    array->has_shape = read_lengths(td_json_member(json, "shape"), &array->shape);
    if (!array->has_shape || !(version == 2 ? read_version_2(json, out) : version == 3 && read_version_3(json, out)) ||
        !grid_is_sound(out))
        td_array_mark(array, TD_ARRAY_BROKEN, "its metadata is corrupt, or is not that of Zarr 2 or 3");
    else if (!array->dtype || !td_is_numeric(array->dtype))
        td_array_mark(array, TD_ARRAY_REFUSED, "its Zarr dtype is not a number that tensordbg knows");
    else
        out->encoding.fills_gaps = read_fill(td_json_member(json, "fill_value"), array->dtype, out->encoding.fill);
    return true;
}
