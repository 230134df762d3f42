/* Reading the index of a sharded model, and the numbers in the names of its shards. */
#include "core/readers/arrays/shards.h"

#include "core/base/text.h"
#include "core/readers/arrays/formats/json_members.h"

enum { MOST_SHARDS = 100000 };

bool td_shard_index_recognise(const struct td_file_head *head)
{
    const char *path = head->file->path;
    if (td_ends(path, ".safetensors.index.json") || td_ends(path, ".bin.index.json"))
        return true; /* even if it is cut before it shows what it is */
    return *td_skip_blanks(head->data) == '{' && strstr(head->data, "\"weight_map\"");
}

static bool add_weight(void *context, const char *key, struct td_json_span value, struct td_error *err)
{
    struct td_file_contents *contents = context;
    struct td_map *shards = &contents->shards;
    cJSON *tree = td_json_parse_small(value);
    char *path = td_path_beside("", td_or(cJSON_GetStringValue(tree), ""));
    bool ok = path || td_fail(err, "the entry for %.200s names no file in the index's folder", key);
    if (ok) {
        struct td_entry *shard = td_map_at(shards, path, strlen(path));
        shard->number++;
        TD_PUSH(contents->shard_names, (struct td_shard_name){ td_hash(key, strlen(key), 0), shard });
    }
    free(path);
    cJSON_Delete(tree);
    return ok && (shards->count <= MOST_SHARDS || td_fail(err, "it is past the limit of %d shards", MOST_SHARDS));
}

static bool add_section(void *context, const char *key, struct td_json_span value, struct td_error *err)
{
    return !td_equal(key, "weight_map") || td_json_each_member(value, add_weight, context, err);
}

bool td_shard_index_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err)
{
    char *text = td_bytes_load(file, 0, file->size, err);
    if (!text)
        return false;
    bool ok = td_json_each_member((struct td_json_span){ text, text + file->size }, add_section, contents, err) &&
              (contents->shards.count || td_fail(err, "its weight_map names no shards"));
    free(text);
    return ok || td_fail_in(err, "%s", file->path);
}

const char *td_shard_number(const char *path, uint64_t *total)
{
    static const char OF[] = "-of-";
    const char *name = td_base_name(path);
    for (const char *of = name; (of = strstr(of, OF)); of++) {
        const char *number = of, *after = of + strlen(OF);
        while (number > name && td_is_digit(number[-1]))
            number--;
        if (number < of && td_is_digit(*after) && td_parse_unsigned(after, strspn(after, "0123456789"), total))
            return number;
    }
    return NULL;
}
