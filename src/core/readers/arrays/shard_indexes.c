/* Holding a run's files against what its shard indexes, or the numbers in their names, promise. */
#include "core/base/bisect.h"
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

static void note_owners(struct td_run_scan *scan, const char *path, const td_shard_names *names)
{
    uint64_t folder = td_hash(path, td_base_name(path) - path, 1);
    for (size_t i = 0; i < names->count; i++) {
        const struct td_entry *file = names->items[i].shard;
        TD_PUSH(scan->owners, (struct td_shard_name){ names->items[i].hash ^ folder,
                                                      entry_beside(&scan->shards, path, file->key)->pointer });
    }
    scan->owners_sorted = false;
}

static int compare_owners(const void *left, const void *right)
{
    const struct td_shard_name *a = left, *b = right;
    const struct td_shard *first = a->shard, *second = b->shard;
    return a->hash == b->hash ? TD_ORDER(first->index, second->index) : TD_ORDER(a->hash, b->hash);
}

const struct td_shard *td_shard_with(struct td_run_scan *scan, const char *folder, size_t folder_length,
                                     const char *name)
{
    const td_shard_names *owners = &scan->owners;
    if (!owners->count)
        return NULL;
    if (!scan->owners_sorted)
        qsort(owners->items, owners->count, sizeof *owners->items, compare_owners);
    scan->owners_sorted = true;
    uint64_t hash = td_hash(name, strlen(name), 0) ^ td_hash(folder, folder_length, 1);
    size_t at = TD_BISECT(i, 0, owners->count, owners->items[i].hash < hash);
    return at < owners->count && owners->items[at].hash == hash ? owners->items[at].shard : NULL;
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
        note_owners(scan, path, &index->shard_names);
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
