/* Holding a run's files against what its shard indexes, or the numbers in their names, promise. */
#include "core/base/text.h"
#include "core/readers/arrays/run_scan.h"
#include "core/readers/arrays/shards.h"

static struct td_entry *entry_beside(struct td_map *map, const char *index, const char *name)
{
    char *key = td_sprintf("%.*s%s", (int)(td_base_name(index) - index), index, name);
    struct td_entry *entry = td_map_at(map, key, strlen(key));
    free(key);
    return entry;
}

static void note_owners(struct td_run_scan *scan, const char *path, const struct td_map *shard_of)
{
    for (size_t i = 0; i < shard_of->capacity; i++) {
        const struct td_entry *shard = shard_of->slots[i] ? shard_of->slots[i]->pointer : NULL;
        struct td_entry *owner = shard ? entry_beside(&scan->owners, path, shard_of->slots[i]->key) : NULL;
        if (owner && !owner->pointer) /* of two indexes in one folder, the first decides */
            owner->pointer = entry_beside(&scan->shards, path, shard->key)->pointer;
    }
}

/* The shards that the search has not found are added to it, so that each is reported as missing. */
static void add_shards(struct td_run_scan *scan, const char *path, const struct td_file_contents *index)
{
    const struct td_map *shards = &index->shards;
    td_strings *files = &scan->search.files, missing = { 0 };
    struct td_map found = { 0 };
    size_t number = scan->shards.count;
    for (size_t i = 0; i < files->count; i++)
        td_map_put(&found, files->items[i], files);
    for (size_t i = 0; i < shards->capacity; i++) {
        if (!shards->slots[i])
            continue;
        struct td_entry *shard = entry_beside(&scan->shards, path, shards->slots[i]->key);
        if (!shard->pointer)
            shard->pointer = TD_NEW(struct td_shard, shards->slots[i]->number, td_base_name(path) - path, number);
        if (!td_map_get(&found, shard->key))
            TD_PUSH(missing, td_strdup(shard->key));
    }
    td_strings_sort(&missing);
    /* Model folders often keep the index of a second format that was never downloaded. */
    bool is_leftover = !scan->run->file && missing.count == shards->count;
    if (is_leftover)
        td_warn_of_file(scan->self->dump, TD_OF_CONTENT, path,
                        "none of the shards that it names is here as a tensor file");
    else
        note_owners(scan, path, &index->shard_of);
    for (size_t i = 0; !is_leftover && i < missing.count; i++)
        TD_PUSH(*files, td_strdup(missing.items[i]));
    td_strings_free(&missing);
    td_map_free(&found, NULL);
}

void td_scan_shard_index(struct td_run_scan *scan, const char *path, const struct td_file_contents *index)
{
    const char *name = td_base_name(path);
    if (td_map_get(&scan->shards, path) || td_map_find(&index->shards, name, strlen(name))) {
        td_dump_damage(scan->self->dump, path, "%s: it is named as a shard, but is an index", path);
    } else {
        td_dump_retract(scan->self->dump, path);
        add_shards(scan, path, index);
    }
}

/* Without an index, only their names tell that some are missing. Sorted, the shards of a model are neighbours. */
void td_count_numbered_shards(struct td_run_scan *scan)
{
    const td_strings *files = &scan->search.files;
    for (size_t first = 0, end; first < files->count; first = end) {
        uint64_t total;
        const char *path = files->items[first], *number = td_shard_number(path, &total);
        for (end = first + 1; number && end < files->count && strncmp(files->items[end], path, number - path) == 0;)
            end++;
        if (!number || td_map_get(&scan->shards, path))
            continue;
        if (end - first < total && !td_arrays_awaits(scan->self, files->items[end - 1]))
            td_warn_of_file(scan->self->dump, TD_OF_SIBLINGS, path, "not all shards of its model are here");
    }
}
