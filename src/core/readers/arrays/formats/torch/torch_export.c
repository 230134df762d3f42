/* torch.export's .pt2. Since PyTorch 2.9 each tensor is a member, and JSON describes them; before, they were files of
 * torch.save inside the archive. */
#include "core/base/text.h"
#include "core/readers/arrays/formats/json_members.h"
#include "core/readers/arrays/formats/torch/torch.h"
#include "core/readers/arrays/formats/zip/zip.h"

/* By the numbers of the export schema. */
static const char *const DTYPES[] = {
    [1] = "uint8",   "int8",        "int16",           "int32",           "int64",          "float16",  "float32",
    "float64",       "complex32",   "complex64",       "complex128",      "bool",           "bfloat16", [28] = "uint16",
    "float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz", "float8_e8m0fnu", "uint32",   "uint64",
};

struct config {
    struct td_bytes *file;
    struct td_file_contents *contents;
    const struct td_map *members; /* by their whole names */
    const char *path, *prefix;
};

bool td_torch_export_recognise(const struct td_file_head *head)
{
    return td_zip_holds(head, "/archive_format") || td_zip_holds(head, "serialized_exported_program.json");
}

static bool read_layout(const cJSON *meta, struct td_array *array)
{
    const cJSON *size, *stride = cJSON_GetArrayItem(td_json_member(meta, "strides"), 0);
    uint64_t code, length, offset;
    array->has_shape = array->has_strides = true;
    cJSON_ArrayForEach(size, td_json_member(meta, "sizes"))
    {
        if (!td_json_count(td_json_member(size, "as_int"), &length) || !td_array_add_axis(array, length) ||
            !td_json_count(td_json_member(stride, "as_int"), &array->strides[array->shape.rank - 1]))
            return false;
        stride = stride->next;
    }
    if (!td_json_count(td_json_member(meta, "dtype"), &code) ||
        !td_json_count(td_json_member(td_json_member(meta, "storage_offset"), "as_int"), &offset))
        return false;
    array->dtype = code < TD_COUNT(DTYPES) && DTYPES[code] ? td_dtype_find(TD_BY_NAME, DTYPES[code]) : NULL;
    if (array->dtype)
        array->start = offset * array->dtype->size;
    else
        td_array_mark(array, TD_ARRAY_REFUSED, "its dtype has the number %d, which is unknown", (int)code);
    return true;
}

static bool add_tensor(void *context, const char *key, struct td_json_span value, struct td_error *err)
{
    const struct config *config = context;
    cJSON *entry = td_json_parse_small(value);
    char *path = td_path_beside(config->path, td_or(td_json_member_text(entry, "path_name"), ""));
    char *name = td_sprintf("%s%s", config->prefix, key);
    struct td_zip_member *member = path ? td_map_get(config->members, path) : NULL;
    struct td_array array = { 0 };
    bool is_pickled = member && td_json_member_is_true(entry, "use_pickle");
    if (!member)
        td_array_mark(&array, TD_ARRAY_BROKEN, "its values are not in the archive");
    else if (!is_pickled && td_zip_store(member, &array) && !read_layout(td_json_member(entry, "tensor_meta"), &array))
        td_array_mark(&array, TD_ARRAY_BROKEN, "its tensor_meta is malformed");
    if (member)
        member->is_used = true;
    if (member && !member->extent.size && td_array_span(&array) && array.state == TD_ARRAY_READABLE)
        td_array_mark(&array, TD_ARRAY_NO_VALUES, "it was exported as a fake tensor");
    bool ok = is_pickled ? td_zip_list_member(config->file, member, name, config->contents, err)
                         : td_contents_add(config->contents, config->file, name, &array, err);
    free(name);
    free(path);
    cJSON_Delete(entry);
    return ok;
}

static bool add_section(void *context, const char *key, struct td_json_span value, struct td_error *err)
{
    return !td_equal(key, "config") || td_json_each_member(value, add_tensor, context, err);
}

/* An archive may hold several programs. The usual one is called "model", and adds nothing to the names. */
static bool list_config(struct config config, struct td_zip_member *member, const char *suffix, struct td_error *err)
{
    const char *program = td_base_name(member->name);
    int length = (int)(strlen(program) - strlen(suffix));
    char *prefix =
        length == strlen("model") && td_starts(program, "model") ? td_strdup("") : td_sprintf("%.*s/", length, program);
    struct td_bytes *bytes = td_zip_open(config.file, member, err);
    char *text = bytes ? td_bytes_load(bytes, 0, bytes->size, err) : NULL;
    config.path = member->name;
    config.prefix = prefix;
    member->is_used = true;
    bool ok =
        text && (td_json_each_member((struct td_json_span){ text, text + bytes->size }, add_section, &config, err) ||
                 td_fail_in(err, "%s: %.200s", config.file->path, member->name));
    free(text);
    free(prefix);
    td_bytes_unref(bytes);
    return ok;
}

static bool list_leftover(const struct config *config, struct td_zip_member *member, struct td_error *err)
{
    const char *path = td_zip_below_top(member), *name = td_base_name(path);
    if (td_word_in(path,
                   "data/weights/model.pt data/constants/model.pt serialized_state_dict.pt serialized_constants.pt"))
        return td_zip_list_member(config->file, member, "", config->contents, err);
    bool is_compiled = td_ends(name, ".so") || td_ends(name, ".blob");
    member->is_used =
        is_compiled || (td_starts(path, "data/") && (td_starts(name, "weight_") || td_starts(name, "tensor_")));
    return !member->is_used ||
           td_contents_add_unread(config->contents, config->file, path, member->extent.packed_size,
                                  is_compiled
                                      ? "it is a compiled model, and may hold weights; export it without compiling"
                                      : TD_UNUSED_STORAGE,
                                  err);
}

bool td_torch_export_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err)
{
    static const char *const SUFFIXES[] = { "_weights_config.json", "_constants_config.json" };
    struct td_zip zip = { 0 };
    struct td_map members = { 0 };
    struct config config = { file, contents, &members };
    bool ok = td_zip_read(file, &zip, contents, err);
    for (size_t i = 0; i < zip.members.count; i++)
        td_map_put(&members, zip.members.items[i].name, &zip.members.items[i]);
    for (size_t i = 0; i < zip.members.count; i++)
        for (size_t k = 0; ok && k < TD_COUNT(SUFFIXES); k++)
            if (td_ends(zip.members.items[i].name, SUFFIXES[k]))
                ok = list_config(config, &zip.members.items[i], SUFFIXES[k], err);
    for (size_t i = 0; ok && i < zip.members.count; i++)
        ok = zip.members.items[i].is_used || !zip.members.items[i].extent.size ||
             list_leftover(&config, &zip.members.items[i], err);
    ok = ok && td_zip_list_rest(file, &zip, true, contents, err);
    td_map_free(&members, NULL);
    td_zip_free(&zip);
    return ok;
}
