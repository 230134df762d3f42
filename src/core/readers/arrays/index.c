/* Scanning one run: listing its files, and naming what they hold. */
#include "core/base/job.h"
#include "core/base/text.h"
#include "core/readers/arrays/arrays.h"
#include "core/readers/arrays/file_formats.h"
#include "core/readers/arrays/find_files.h"
#include "core/readers/arrays/shards.h"

#include <inttypes.h>

struct run_scan {
    struct td_arrays *self;
    struct td_arrays_run *run;
    struct td_scan *found;
    bool is_last_run;             /* the others are never scanned again, so nothing in them is waited for */
    struct td_file_search search; /* the run's files */
    struct td_map shards;         /* the number of tensors that an index promises, by path */
    struct td_map repetitions;    /* of the names that were taken already */
    struct td_timeline *before;   /* what earlier scans found, or NULL */
    bool stands_for_folder;       /* of the file that is being added */
    struct td_buffer name;
};

bool td_arrays_awaits(const struct td_arrays *self, const char *path)
{
    static const struct td_error cut = { .kind = TD_CUT };
    return td_dump_awaits(self->dump, path, &cut);
}

static bool is_shard(const struct run_scan *scan, const char *path)
{
    uint64_t total;
    return td_map_find(&scan->shards, path, strlen(path)) || td_shard_number(path, &total);
}

/* Whether the file's tensors go by their own names, without the file's. */
static bool stands_for_folder(const struct run_scan *scan, const char *path, const struct td_file_contents *contents)
{
    const struct td_entry *neighbours = td_map_find(&scan->search.files_in_folder, path, td_base_name(path) - path);
    return contents->is_marker || is_shard(scan, path) ||
           (contents->is_whole_model && neighbours && neighbours->number == 1);
}

/* Sets scan->name to what the run calls the tensor or fact that the file at `path` calls `own`. */
static void compose_name(struct run_scan *scan, const char *path, const char *own)
{
    const char *below = path + strlen(scan->run->folder), *base = td_base_name(below), *dot = strrchr(base, '.');
    td_buffer_truncate(&scan->name, 0);
    if (*own && (scan->run->file || scan->stands_for_folder)) {
        td_buffer_add(&scan->name, below, scan->run->file ? 0 : base - below);
    } else {
        td_buffer_add(&scan->name, below, dot && dot > base ? (size_t)(dot - below) : strlen(below));
        td_buffer_puts(&scan->name, *own ? "/" : "");
    }
    td_buffer_puts(&scan->name, own);
}

/* NULL if the run has a tensor of that name. */
static const struct td_series *take_series(struct run_scan *scan, const char *name)
{
    struct td_arrays *self = scan->self;
    const struct td_series *series =
        td_dump_add_series(self->dump, &(struct td_series){ .name = name, .node = name, .place = self->place });
    while (self->taken_in_scan.count <= series->id)
        TD_PUSH(self->taken_in_scan, 0);
    bool taken = self->taken_in_scan.items[series->id] == self->scans ||
                 (scan->before && td_timeline_dumps(scan->before, series).count);
    self->taken_in_scan.items[series->id] = self->scans;
    return taken ? NULL : series;
}

static const struct td_series *take_distinct_series(struct run_scan *scan)
{
    size_t length = scan->name.length;
    const struct td_series *series;
    while (!(series = take_series(scan, td_buffer_text(&scan->name)))) {
        td_buffer_truncate(&scan->name, length);
        uint64_t repetition = ++td_map_at(&scan->repetitions, scan->name.data, length)->number;
        td_buffer_printf(&scan->name, "~%" PRIu64, repetition + 1);
    }
    return series;
}

static void add_array(struct run_scan *scan, const struct td_arrays_file *file, const struct td_listed_array *array)
{
    struct td_arrays *self = scan->self;
    struct td_arrays_entry entry = { file, td_map_at(&self->layouts, array->layout->key, array->layout->length) };
    compose_name(scan, file->stored.path, array->name);
    struct td_datum datum = { .series = take_distinct_series(scan),
                              .time = scan->run->count++,
                              .offset = array->offset,
                              .bytes = array->bytes,
                              .file = td_stable_array_add(&self->entries, &entry) };
    td_id id = td_scan_add(scan->found, &datum);
    struct td_record record;
    struct td_error ignored;
    if (array->damaged) /* the failure notes it, so that it shows before anyone asks for the values */
        td_datum_load(self->dump, id, &record, &ignored);
}

/* A file can have one problem of each kind. */
static void warn(struct run_scan *scan, const char *kind, const char *path, const char *cause)
{
    char *topic = td_sprintf("%s of %s", kind, path);
    td_dump_warn(scan->self->dump, topic, "%s: %s", path, cause);
    free(topic);
}

/* Takes over the parts. */
static const struct td_arrays_file *keep_file(struct td_arrays *self, const char *path,
                                              struct td_file_contents *contents)
{
    struct td_arrays_file file = { { td_map_at(&self->seen_paths, path, strlen(path))->key, contents->file_size },
                                   contents->parts };
    contents->parts = (td_parts){ 0 };
    for (size_t i = 0; i < file.parts.count; i++)
        td_map_put(&self->seen_paths, file.parts.items[i].path, NULL);
    return td_stable_array_at(&self->files, td_stable_array_add(&self->files, &file));
}

/* Only where the tensors go by their own names, which are those of its nodes. */
static void take_graph(struct run_scan *scan, const char *path, struct td_file_contents *contents)
{
    struct td_arrays *self = scan->self;
    bool at_top = !strchr(path + strlen(scan->run->folder), '/');
    if (!contents->graph || !(scan->run->file || (scan->stands_for_folder && at_top)) ||
        td_scan_has_graph(scan->found, self->place))
        return;
    contents->graph->place = self->place;
    struct td_arrays_graph kept = { td_dump_keep_graph(self->dump, contents->graph), contents->attributes };
    contents->graph = NULL;
    td_stable_array_add(&self->graphs, &kept);
    td_scan_set_graph(scan->found, kept.graph);
}

static void add_contents(struct run_scan *scan, const char *path, struct td_file_contents *contents)
{
    const struct td_arrays_file *file = keep_file(scan->self, path, contents);
    const struct td_entry *promised = td_map_find(&scan->shards, path, strlen(path));
    scan->stands_for_folder = stands_for_folder(scan, path, contents);
    td_dump_retract(scan->self->dump, path);
    take_graph(scan, path, contents);
    for (size_t i = 0; i < contents->arrays.count; i++)
        add_array(scan, file, &contents->arrays.items[i]);
    for (size_t i = 0; i < contents->facts.count; i += 2) {
        compose_name(scan, path, contents->facts.items[i]);
        td_scan_add_fact(scan->found, (struct td_fact){ TD_DETAIL, scan->name.data, contents->facts.items[i + 1] });
    }
    for (size_t i = 0; i < contents->siblings.count; i++)
        TD_PUSH(scan->search.files, td_strdup(contents->siblings.items[i]));
    if (contents->damage)
        td_dump_damage(scan->self->dump, path, "%s: %s", path, contents->damage);
    if (contents->warning)
        warn(scan, "content", path, contents->warning);
    if (promised && promised->number > contents->arrays.count)
        warn(scan, "count", path, "it holds fewer tensors than its index says");
}

/* An .npy file's name tells which tensor is lost, so that is listed. */
static void add_unreadable(struct run_scan *scan, const char *path, uint64_t size, struct td_error *err)
{
    struct td_file_contents contents = { .file_size = size };
    struct td_array array = { .storage = td_plain_extent(0, size) };
    td_array_mark_error(&array, path, err);
    if (!td_ends(path, ".npy"))
        td_dump_damage(scan->self->dump, path, "%s", err->message);
    else if (td_contents_add(&contents, &(struct td_bytes){ .size = size }, "", &array, err))
        add_contents(scan, path, &contents);
    td_contents_free(&contents);
}

/* Hands over what open() listed, once. */
static bool list_file(struct run_scan *scan, const char *path, struct td_file_contents *contents, struct td_error *err)
{
    struct td_arrays *self = scan->self;
    *contents = self->opened ? *self->opened : (struct td_file_contents){ 0 };
    if (self->opened) {
        free(self->opened);
        self->opened = NULL;
        return true;
    }
    contents->growing = scan->is_last_run && td_arrays_awaits(self, path);
    return td_list_file(path, contents, err);
}

/* Adds the shards that the search has not found, so that each is reported as missing. */
static void add_shards(struct run_scan *scan, const char *index, const struct td_map *shards)
{
    td_strings *files = &scan->search.files, missing = { 0 };
    struct td_map found = { 0 };
    for (size_t i = 0; i < files->count; i++)
        td_map_put(&found, files->items[i], files);
    for (size_t i = 0; i < shards->capacity; i++) {
        if (!shards->slots[i])
            continue;
        char *path = td_sprintf("%.*s%s", (int)(td_base_name(index) - index), index, shards->slots[i]->key);
        td_map_at(&scan->shards, path, strlen(path))->number = shards->slots[i]->number;
        if (!td_map_get(&found, path))
            TD_PUSH(missing, td_strdup(path));
        free(path);
    }
    td_strings_sort(&missing);
    /* Model folders often keep the index of a second format that was never downloaded. */
    if (!scan->run->file && missing.count == shards->count)
        warn(scan, "content", index, "none of the shards that it names is here as a tensor file");
    else
        for (size_t i = 0; i < missing.count; i++)
            TD_PUSH(*files, td_strdup(missing.items[i]));
    td_strings_free(&missing);
    td_map_free(&found, NULL);
}

static void add_index(struct run_scan *scan, const char *path, const struct td_map *shards)
{
    const char *name = td_base_name(path);
    if (td_map_find(&scan->shards, path, strlen(path)) || td_map_find(shards, name, strlen(name))) {
        td_dump_damage(scan->self->dump, path, "%s: it is named as a shard, but is an index", path);
    } else {
        td_dump_retract(scan->self->dump, path);
        add_shards(scan, path, shards);
    }
}

static bool add_file(struct run_scan *scan, const char *path, struct td_error *err)
{
    if (td_map_find(&scan->self->seen_paths, path, strlen(path)))
        return true;
    struct td_file_contents contents;
    bool listed = list_file(scan, path, &contents, err), stopped = !listed && td_error_is_stop(err);
    bool unfinished = contents.growing && (listed ? contents.cut : err->kind == TD_CUT);
    if (listed && contents.shards.count) {
        add_index(scan, path, &contents.shards);
    } else if (listed && !unfinished) {
        add_contents(scan, path, &contents);
    } else if (!stopped && !unfinished) {
        add_unreadable(scan, path, contents.file_size, err);
    }
    td_contents_free(&contents);
    return !stopped && td_scan_pause(scan->found, err);
}

/* Without an index, only their names tell that some are missing. Sorted, the shards of a model are neighbours. */
static void count_numbered_shards(struct run_scan *scan)
{
    const td_strings *files = &scan->search.files;
    for (size_t first = 0, end; first < files->count; first = end) {
        uint64_t total;
        const char *path = files->items[first], *number = td_shard_number(path, &total);
        for (end = first + 1; number && end < files->count && strncmp(files->items[end], path, number - path) == 0;)
            end++;
        if (!number || td_map_find(&scan->shards, path, strlen(path)))
            continue;
        if (end - first < total && !td_arrays_awaits(scan->self, files->items[end - 1]))
            warn(scan, "siblings", path, "not all shards of its model are here");
    }
}

static bool find_files(struct run_scan *scan, struct td_error *err)
{
    const struct td_arrays *self = scan->self;
    const char *folder = scan->run->folder;
    if (scan->run->file) {
        TD_PUSH(scan->search.files, td_strdup(scan->run->file));
        return true;
    }
    scan->search.dump = self->dump;
    if (td_equal(folder, self->root))
        scan->search.left_out = &self->run_names;
    else
        scan->search.above = self->root;
    bool ok = td_find_files(&scan->search, folder, err);
    for (size_t i = 0; ok && i < scan->search.shard_indexes.count; i++)
        ok = add_file(scan, scan->search.shard_indexes.items[i], err);
    if (ok)
        count_numbered_shards(scan);
    return ok;
}

bool td_arrays_scan(void *state, uint32_t timeline, struct td_scan *found, struct td_error *err)
{
    struct td_arrays *self = state;
    struct run_scan scan = { self, &self->runs.items[timeline], found, timeline + 1 == self->runs.count };
    struct td_run before;
    td_dump_peek_run(self->dump, 0, timeline, &before);
    scan.before = before.timeline;
    self->scans++;
    bool ok = find_files(&scan, err);
    for (size_t i = 0; ok && i < scan.search.files.count; i++) { /* an index makes the list longer */
        td_job_progress(i, scan.search.files.count);
        ok = add_file(&scan, scan.search.files.items[i], err);
    }
    td_timeline_unref(scan.before);
    td_file_search_free(&scan.search);
    td_map_free(&scan.shards, NULL);
    td_map_free(&scan.repetitions, NULL);
    td_buffer_free(&scan.name);
    return ok;
}
