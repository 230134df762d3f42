/* Scanning one run: listing its files, adding what they hold, and noticing when they change. */
#include "core/base/bisect.h"
#include "core/base/job.h"
#include "core/base/text.h"
#include "core/readers/arrays/file_formats.h"
#include "core/readers/arrays/run_scan.h"

bool td_arrays_awaits(const struct td_arrays *self, const char *path)
{
    static const struct td_error cut = { .kind = TD_CUT };
    return td_dump_awaits(self->dump, path, &cut);
}

/* Without a cause it takes the warning back. */
void td_warn_of_file(struct td_dump *dump, enum td_file_warning kind, const char *path, const char *cause)
{
    char *topic = td_sprintf("warning %d of %s", kind, path);
    if (cause)
        td_dump_warn(dump, topic, "%s: %s", path, cause);
    else
        td_dump_retract(dump, topic);
    free(topic);
}

static const char *note_stamp(struct td_map *stamps, const char *path, uint64_t stamp)
{
    struct td_entry *entry = td_map_at(stamps, path, strlen(path));
    entry->number = stamp;
    return entry->key;
}

static bool is_indexed(const struct td_arrays_run *run, const char *path)
{
    const struct td_entry *entry = td_map_find(&run->indexed, path, strlen(path));
    return entry && entry->number;
}

/* Takes over the parts. */
static uint32_t keep_file(struct td_run_scan *scan, const char *path, struct td_file_contents *contents)
{
    struct td_arrays_file file = { contents->file, contents->parts };
    file.stored.path = (char *)note_stamp(&scan->run->indexed, path, contents->file.stamp | 1);
    contents->parts = (td_parts){ 0 };
    for (size_t i = 0; i < file.parts.count; i++)
        note_stamp(&scan->run->indexed, file.parts.items[i].path, file.parts.items[i].stamp);
    return td_stable_array_add(&scan->self->files, &file);
}

static td_id add_array(struct td_run_scan *scan, uint32_t file, const struct td_listed_array *array,
                       const struct td_series *series)
{
    struct td_arrays *self = scan->self;
    struct td_arrays_entry entry = { td_map_at(&self->layouts, array->layout->key, array->layout->length), file,
                                     array->crc };
    struct td_datum datum = { .series = series,
                              .time = scan->run->count++,
                              .offset = array->offset,
                              .bytes = array->bytes,
                              .file = td_stable_array_add(&self->entries, &entry) };
    td_id id = td_scan_add(scan->found, &datum);
    scan->first_id = id - scan->added++;
    struct td_record record;
    struct td_error ignored;
    if (array->damaged) /* the failure notes it, so that it shows before anyone asks for the values */
        td_datum_load(self->dump, id, &record, &ignored);
    return id;
}

static void note_tie(struct td_run_scan *scan, struct td_map *places, const struct td_listed_array *array, td_id id)
{
    uint64_t place[] = { (uintptr_t)array->layout, array->offset };
    struct td_entry *first = td_map_at(places, place, sizeof place); /* its id, plus 1 */
    if (first->number)
        td_stable_array_add(&scan->self->ties, &(struct td_arrays_tie){ id, first->number - 1 });
    else
        first->number = (uint64_t)id + 1;
}

td_id td_arrays_tied_to(void *state, td_id id)
{
    const struct td_stable_array *ties = &((struct td_arrays *)state)->ties;
    uint32_t count = ties->count;
    uint32_t at = TD_BISECT(i, 0, count, ((const struct td_arrays_tie *)td_stable_array_at(ties, i))->id < id);
    const struct td_arrays_tie *tie = at < count ? td_stable_array_at(ties, at) : NULL;
    return tie && tie->id == id ? tie->first : TD_NO_ID;
}

/* Only where the tensors go by their own names, which are those of its nodes. */
static void take_graph(struct td_run_scan *scan, const char *path, bool stands_for_folder,
                       struct td_file_contents *contents)
{
    struct td_arrays *self = scan->self;
    bool at_top = scan->run->file || !strchr(path + strlen(scan->run->folder), '/');
    if (!contents->graph || !stands_for_folder || !at_top || td_scan_has_graph(scan->found, scan->run->place))
        return;
    contents->graph->place = scan->run->place;
    struct td_arrays_graph kept = { td_dump_keep_graph(self->dump, contents->graph), contents->attributes };
    contents->graph = NULL;
    td_stable_array_add(&self->graphs, &kept);
    td_scan_set_graph(scan->found, kept.graph);
}

static void add_details(struct td_run_scan *scan, const char *path, bool stands_for_folder,
                        struct td_file_contents *contents)
{
    for (size_t i = 0; i < contents->facts.count; i += 2) {
        char *key = td_name_in_run(scan, path, stands_for_folder, contents->facts.items[i]);
        td_scan_add_fact(scan->found, (struct td_fact){ TD_DETAIL, key, contents->facts.items[i + 1] });
        free(key);
    }
    for (size_t i = 0; i < contents->optimized.count; i++) {
        struct td_optimized parameter = contents->optimized.items[i];
        parameter.state = td_name_in_run(scan, path, stands_for_folder, parameter.state);
        contents->optimized.items[i].name = NULL;
        TD_PUSH(scan->optimized, parameter);
    }
    scan->has_sorted_file |= contents->is_sorted;
    take_graph(scan, path, stands_for_folder, contents);
}

static void add_contents(struct td_run_scan *scan, const char *path, struct td_file_contents *contents)
{
    struct td_dump *dump = scan->self->dump;
    uint32_t file = keep_file(scan, path, contents);
    const struct td_shard *shard = td_map_get(&scan->shards, path);
    bool stands_for_folder = td_stands_for_folder(scan, path, contents);
    struct td_map places = { 0 };
    td_dump_retract(dump, path);
    for (size_t i = 0; i < contents->arrays.count; i++) {
        const struct td_listed_array *array = &contents->arrays.items[i];
        td_id id = add_array(scan, file, array, td_take_series(scan, path, stands_for_folder, array->name));
        if (array->has_stored_values)
            note_tie(scan, &places, array, id);
    }
    td_map_free(&places, NULL);
    add_details(scan, path, stands_for_folder, contents);
    for (size_t i = 0; i < contents->siblings.count; i++)
        TD_PUSH(scan->search.files, td_strdup(contents->siblings.items[i]));
    if (contents->damage)
        td_dump_damage(dump, path, "%s: %s", path, contents->damage);
    if (contents->warning)
        td_warn_of_file(dump, TD_OF_CONTENT, path, contents->warning);
    if (shard && shard->tensors > contents->arrays.count)
        td_warn_of_file(dump, TD_OF_COUNT, path, "it holds fewer tensors than its index says");
}

/* A file of a format that is not read is listed as one tensor of unknown health. A broken .npy file is listed too,
 * since its name tells which tensor is lost. */
static void add_unreadable(struct td_run_scan *scan, const char *path, const struct td_file_contents *failed,
                           struct td_error *err)
{
    struct td_file_contents contents = { .file = failed->file };
    struct td_array array = { .storage = td_plain_extent(0, failed->file.size) };
    if (failed->is_refused && td_starts(err->message, path))
        td_array_mark(&array, TD_ARRAY_REFUSED, "%s", err->message + (td_base_name(path) - path));
    else
        td_array_mark_error(&array, path, err);
    if (!failed->is_refused && !td_ends(path, ".npy"))
        td_dump_damage(scan->self->dump, path, "%s", err->message);
    else if (td_contents_add(&contents, &(struct td_bytes){ .size = failed->file.size }, "", &array, err))
        add_contents(scan, path, &contents);
    td_contents_free(&contents);
}

/* Hands over what open() listed, once, unless it is out of date already. */
static bool list_file(struct td_run_scan *scan, const char *path, struct td_file_contents *contents,
                      struct td_error *err)
{
    struct td_arrays *self = scan->self;
    *contents = self->opened ? *self->opened : (struct td_file_contents){ 0 };
    free(self->opened);
    self->opened = NULL;
    if (contents->file.stamp && contents->file.stamp == td_file_stamp(path))
        return true;
    td_contents_free(contents);
    contents->growing = scan->run->is_awaited && td_arrays_awaits(self, path);
    return td_list_file(path, contents, err);
}

static bool add_file(struct td_run_scan *scan, const char *path, struct td_error *err)
{
    if (is_indexed(scan->run, path))
        return true;
    struct td_file_contents contents;
    bool listed = list_file(scan, path, &contents, err), stopped = !listed && td_error_is_stop(err);
    bool unfinished = contents.growing && (listed ? contents.cut : err->kind == TD_CUT);
    uint64_t stamp = contents.file.stamp ? contents.file.stamp : td_file_stamp(path);
    if (listed && contents.shards.count)
        td_scan_shard_index(scan, path, &contents);
    else if (listed && !unfinished)
        add_contents(scan, path, &contents);
    else if (!stopped && !unfinished)
        add_unreadable(scan, path, &contents, err);
    if (!is_indexed(scan->run, path))
        note_stamp(&scan->run->unindexed, path, stamp);
    td_contents_free(&contents);
    return !stopped && td_scan_pause(scan->found, err);
}

static bool find_files(const struct td_arrays *self, struct td_arrays_run *run, struct td_file_search *search,
                       struct td_error *err)
{
    if (run->file)
        TD_PUSH(search->files, td_strdup(run->file));
    for (size_t i = 0; i < run->files.count; i++)
        td_file_search_add(search, run->files.items[i]);
    if (run->file || self->ranks)
        return true;
    search->dump = self->dump;
    search->stamps = &run->folders;
    if (td_equal(run->folder, self->root))
        search->left_out = &self->run_names;
    else
        search->above = self->root;
    return td_find_files(search, run->folder, err);
}

static void free_scan(struct td_run_scan *scan)
{
    td_optimized_free(&scan->optimized);
    td_timeline_unref(scan->before);
    td_file_search_free(&scan->search);
    td_map_free(&scan->shards, free);
    free(scan->owners.items);
    td_map_free(&scan->repetitions, NULL);
}

bool td_arrays_scan(void *state, uint32_t timeline, struct td_scan *found, struct td_error *err)
{
    struct td_arrays *self = state;
    struct td_arrays_run *run = &self->runs.items[timeline];
    struct td_run before;
    td_dump_peek_run(self->dump, run->place->rank, run->number, &before);
    struct td_run_scan scan = { self, run, found, before.timeline };
    const struct td_file_search *search = &scan.search;
    run->is_awaited = td_dump_follows(self->dump) && run->number + 1 == td_rank_run_count(self->dump, run->place->rank);
    run->has_new_files = false;
    self->scans++;
    bool ok = find_files(self, run, &scan.search, err);
    for (size_t i = 0; ok && i < search->shard_indexes.count; i++)
        ok = add_file(&scan, search->shard_indexes.items[i], err);
    if (ok && !run->file)
        td_count_numbered_shards(&scan);
    for (size_t i = 0; ok && i < search->files.count; i++) { /* an index makes the list longer */
        td_job_progress(i, search->files.count);
        ok = add_file(&scan, search->files.items[i], err);
    }
    for (size_t i = 0; ok && i < search->unread.count; i++) /* last, since most are parts of the others */
        ok = add_file(&scan, search->unread.items[i], err);
    if (ok && !scan.before)
        td_name_optimizer_states(&scan);
    free_scan(&scan);
    return ok;
}

/* Clutter comes and goes in a training folder, and only a new file of tensors counts. */
static bool has_new_files(const struct td_arrays *self, struct td_arrays_run *run)
{
    struct td_file_search search = { 0 };
    struct td_error ignored;
    if (!td_stamps_differ(&run->folders))
        return run->has_new_files;
    bool found = !find_files(self, run, &search, &ignored);
    td_file_search_merge(&search);
    for (size_t i = 0; !found && i < search.files.count; i++) {
        const char *path = search.files.items[i];
        found = !is_indexed(run, path) && !td_map_find(&run->unindexed, path, strlen(path));
    }
    td_file_search_free(&search);
    return found;
}

static bool has_changed_file(const struct td_map *indexed)
{
    for (size_t i = 0; i < indexed->capacity; i++)
        if (indexed->slots[i] && indexed->slots[i]->number &&
            indexed->slots[i]->number != (td_file_stamp(indexed->slots[i]->key) | 1))
            return true;
    return false;
}

static void forget_files(struct td_dump *dump, struct td_map *stamps)
{
    for (size_t i = 0; i < stamps->capacity; i++) {
        if (!stamps->slots[i])
            continue;
        stamps->slots[i]->number = 0;
        td_dump_retract(dump, stamps->slots[i]->key);
        for (int kind = 0; kind < TD_FILE_WARNINGS; kind++)
            td_warn_of_file(dump, kind, stamps->slots[i]->key, NULL);
    }
}

bool td_arrays_forget_changed(void *state, uint32_t timeline)
{
    struct td_arrays *self = state;
    struct td_arrays_run *run = &self->runs.items[timeline];
    if (!has_changed_file(&run->indexed) &&
        (run->is_awaited || (!td_stamps_differ(&run->unindexed) && !has_new_files(self, run))))
        return false;
    forget_files(self->dump, &run->indexed);
    forget_files(self->dump, &run->unindexed);
    forget_files(self->dump, &run->folders);
    td_map_free(&run->unindexed, NULL);
    td_map_free(&run->folders, NULL);
    run->count = 0;
    return true;
}
