/* Naming a run's tensors after their files and their own keys. */
#include "core/base/text.h"
#include "core/readers/arrays/ranks.h"
#include "core/readers/arrays/run_scan.h"
#include "core/readers/arrays/shards.h"

#include <inttypes.h>

static bool is_alone_in_folder(const struct td_run_scan *scan, const char *path)
{
    const struct td_entry *files = td_map_find(&scan->search.files_in_folder, path, td_base_name(path) - path);
    return files && files->number == 1;
}

bool td_stands_for_folder(const struct td_run_scan *scan, const char *path, const struct td_file_contents *contents)
{
    uint64_t total;
    return scan->run->file || contents->is_marker || td_map_get(&scan->shards, path) || td_shard_number(path, &total) ||
           (contents->is_whole_model && is_alone_in_folder(scan, path));
}

char *td_name_in_run(const struct td_run_scan *scan, const char *path, bool stands_for_folder, const char *own)
{
    const char *below = path + strlen(scan->run->folder);
    struct td_buffer name = { 0 };
    if (scan->self->ranks)
        td_ranks_name(scan->self, path, stands_for_folder, own, &name);
    else if (*own && stands_for_folder)
        td_buffer_printf(&name, "%.*s%s", scan->run->file ? 0 : (int)(td_base_name(below) - below), below, own);
    else
        td_buffer_printf(&name, "%.*s%s%s", (int)td_stem_length(below), below, *own ? "/" : "", own);
    return td_buffer_take(&name);
}

/* NULL if the run has a tensor of that name. */
static const struct td_series *take_if_free(struct td_run_scan *scan, const char *name)
{
    struct td_arrays *self = scan->self;
    const struct td_series *series =
        td_dump_add_series(self->dump, &(struct td_series){ .name = name, .node = name, .place = scan->run->place });
    while (self->taken_in_scan.count <= series->id)
        TD_PUSH(self->taken_in_scan, 0);
    bool taken = self->taken_in_scan.items[series->id] == self->scans ||
                 (scan->before && td_timeline_dumps(scan->before, series).count);
    self->taken_in_scan.items[series->id] = self->scans;
    return taken ? NULL : series;
}

static const struct td_series *take_distinct(struct td_run_scan *scan, const char *name)
{
    const struct td_series *series = take_if_free(scan, name);
    while (!series) {
        char *counted =
            td_sprintf("%s~%" PRIu64, name, ++td_map_at(&scan->repetitions, name, strlen(name))->number + 1);
        series = take_if_free(scan, counted);
        free(counted);
    }
    return series;
}

/* A model in one file also answers to the names that it would have in shards, and so pairs with those. */
static bool is_model_file(const struct td_run_scan *scan, const char *path)
{
    static const char MODEL[] = "model";
    size_t stem = td_stem_length(path);
    return is_alone_in_folder(scan, path) || (stem >= strlen(MODEL) && td_starts(path + stem - strlen(MODEL), MODEL));
}

const struct td_series *td_take_series(struct td_run_scan *scan, const char *path, bool stands_for_folder,
                                       const char *own)
{
    const struct td_shard *shard = td_map_get(&scan->shards, path);
    size_t folder_length = shard ? shard->folder_length : (size_t)(td_base_name(path) - path);
    char *in_index = td_sprintf("%.*s%s", (int)folder_length, path, own);
    const struct td_shard *owner = stands_for_folder ? td_shard_with(scan, path, folder_length, own) : NULL;
    bool is_stale = owner && owner != shard && (!shard || shard->index == owner->index);
    if (is_stale) {
        char *cause =
            td_sprintf("the index takes %.200s from another file, so this copy goes by the name of its own", own);
        td_warn_of_file(scan->self->dump, TD_OF_STALE_COPY, path, cause);
        free(cause);
    }
    char *name = td_name_in_run(scan, path, stands_for_folder && !is_stale, own);
    const struct td_series *series = take_distinct(scan, name);
    const char *alias = in_index + strlen(scan->run->folder);
    if (*own && !is_stale && !scan->self->ranks && !td_equal(name, alias) &&
        (owner || (!stands_for_folder && is_model_file(scan, path))))
        td_series_set_alias(scan->self->dump, series, alias);
    free(name);
    free(in_index);
    return series;
}
