/* Scanning one run: listing its files, and naming what they hold. */
#include "core/base/job.h"
#include "core/base/text.h"
#include "core/readers/arrays/arrays.h"
#include "core/readers/arrays/file_formats.h"
#include "core/readers/arrays/find_files.h"
#include "core/readers/arrays/shards.h"

#include <inttypes.h>

struct pass {
    struct td_arrays *self;
    struct td_arrays_run *run;
    struct td_scan *scan;
    bool is_last_run;          /* the others are never scanned again, so nothing in them is waited for */
    struct td_search search;   /* the run's files */
    struct td_map shards;      /* the number of tensors that an index promises, by path */
    struct td_map repetitions; /* of the names that were taken already */
    struct td_buffer name;
};

bool td_arrays_awaits(const struct td_arrays *self, const char *path)
{
    static const struct td_error cut = { .kind = TD_CUT };
    return td_dump_awaits(self->dump, path, &cut);
}

static bool is_shard(const struct pass *pass, const char *path)
{
    uint64_t total;
    return td_map_find(&pass->shards, path, strlen(path)) || td_shard_number(path, &total);
}

/* Sets pass->name to what the run calls the tensor or fact that the file at `path` calls `own`. */
static void compose_name(struct pass *pass, const char *path, const char *own)
{
    const char *below = path + strlen(pass->run->folder), *base = td_base_name(below), *dot = strrchr(base, '.');
    td_buffer_truncate(&pass->name, 0);
    if (*own && (pass->run->file || is_shard(pass, path))) {
        td_buffer_add(&pass->name, below, pass->run->file ? 0 : base - below);
    } else {
        td_buffer_add(&pass->name, below, dot && dot > base ? (size_t)(dot - below) : strlen(below));
        td_buffer_puts(&pass->name, *own ? "/" : "");
    }
    td_buffer_puts(&pass->name, own);
}

/* NULL if the run has a tensor of that name. */
static const struct td_series *take_series(struct pass *pass, const char *name)
{
    struct td_series wanted = { .name = name, .node = name, .place = pass->self->place };
    const struct td_series *series = td_dump_add_series(pass->self->dump, &wanted);
    while (pass->run->series_taken.count <= series->id / 8)
        TD_PUSH(pass->run->series_taken, 0);
    uint8_t *bits = &pass->run->series_taken.items[series->id / 8], bit = 1U << series->id % 8;
    bool taken = *bits & bit;
    *bits |= bit;
    return taken ? NULL : series;
}

static const struct td_series *take_distinct_series(struct pass *pass)
{
    size_t length = pass->name.length;
    const struct td_series *series;
    while (!(series = take_series(pass, td_buffer_text(&pass->name)))) {
        td_buffer_truncate(&pass->name, length);
        uint64_t repetition = ++td_map_at(&pass->repetitions, pass->name.data, length)->number;
        td_buffer_printf(&pass->name, "~%" PRIu64, repetition + 1);
    }
    return series;
}

static void add_array(struct pass *pass, const struct td_entry *file, const struct td_listed *array)
{
    struct td_arrays *self = pass->self;
    struct td_arrays_entry entry = { file, td_map_at(&self->layouts, array->layout->key, array->layout->length) };
    compose_name(pass, file->key, array->name);
    struct td_datum datum = { .series = take_distinct_series(pass),
                              .time = pass->run->count++,
                              .offset = array->offset,
                              .bytes = array->bytes,
                              .file = td_stable_array_add(&self->entries, &entry) };
    td_id id = td_scan_add(pass->scan, &datum);
    struct td_record record;
    struct td_error ignored;
    if (array->damaged) /* the failure notes it, so that it shows before anyone asks for the values */
        td_datum_load(self->dump, id, &record, &ignored);
}

/* A file can have one problem of each kind. */
static void warn(struct pass *pass, const char *kind, const char *path, const char *cause)
{
    char *topic = td_sprintf("%s of %s", kind, path);
    td_dump_warn(pass->self->dump, topic, "%s: %s", path, cause);
    free(topic);
}

static void add_listing(struct pass *pass, const char *path, const struct td_listing *listing)
{
    struct td_entry *file = td_map_at(&pass->self->files, path, strlen(path));
    const struct td_entry *promised = td_map_find(&pass->shards, path, strlen(path));
    file->number = listing->file_size;
    td_dump_retract(pass->self->dump, path);
    for (size_t i = 0; i < listing->arrays.count; i++)
        add_array(pass, file, &listing->arrays.items[i]);
    for (size_t i = 0; i < listing->facts.count; i += 2) {
        compose_name(pass, path, listing->facts.items[i]);
        td_scan_add_fact(pass->scan, (struct td_fact){ TD_DETAIL, pass->name.data, listing->facts.items[i + 1] });
    }
    if (listing->damage)
        td_dump_damage(pass->self->dump, path, "%s: %s", path, listing->damage);
    if (listing->warning)
        warn(pass, "content", path, listing->warning);
    if (promised && promised->number > listing->arrays.count)
        warn(pass, "count", path, "it holds fewer tensors than its index says");
}

/* An .npy file's name tells which tensor is lost, so that is listed. */
static void add_unreadable(struct pass *pass, const char *path, uint64_t size, struct td_error *err)
{
    struct td_listing listing = { .file_size = size };
    struct td_array array = { .storage = td_plain_extent(0, size) };
    td_array_blame(&array, path, err);
    if (!td_ends(path, ".npy"))
        td_dump_damage(pass->self->dump, path, "%s", err->message);
    else if (td_listing_add(&listing, &(struct td_bytes){ .size = size }, "", &array, err))
        add_listing(pass, path, &listing);
    td_listing_free(&listing);
}

/* Hands over the listing that open() made, once. */
static bool list_file(struct pass *pass, const char *path, struct td_listing *listing, struct td_error *err)
{
    struct td_arrays *self = pass->self;
    *listing = self->opened ? *self->opened : (struct td_listing){ 0 };
    if (self->opened) {
        free(self->opened);
        self->opened = NULL;
        return true;
    }
    listing->growing = pass->is_last_run && td_arrays_awaits(self, path);
    return td_list_file(path, listing, err);
}

/* Adds the shards that the search has not found, so that they are missed aloud. */
static void add_shards(struct pass *pass, const char *index, const struct td_map *shards)
{
    td_strings *files = &pass->search.files, missing = { 0 };
    struct td_map found = { 0 };
    for (size_t i = 0; i < files->count; i++)
        td_map_put(&found, files->items[i], files);
    for (size_t i = 0; i < shards->capacity; i++) {
        if (!shards->slots[i])
            continue;
        char *path = td_sprintf("%.*s%s", (int)(td_base_name(index) - index), index, shards->slots[i]->key);
        td_map_at(&pass->shards, path, strlen(path))->number = shards->slots[i]->number;
        if (!td_map_get(&found, path))
            TD_PUSH(missing, td_strdup(path));
        free(path);
    }
    td_strings_sort(&missing);
    /* Model folders often keep the index of a second format that was never downloaded. */
    if (!pass->run->file && missing.count == shards->count)
        warn(pass, "content", index, "none of the shards that it names is here as a tensor file");
    else
        for (size_t i = 0; i < missing.count; i++)
            TD_PUSH(*files, td_strdup(missing.items[i]));
    td_strings_free(&missing);
    td_map_free(&found, NULL);
}

static void add_index(struct pass *pass, const char *path, const struct td_map *shards)
{
    const char *name = td_base_name(path);
    if (td_map_find(&pass->shards, path, strlen(path)) || td_map_find(shards, name, strlen(name))) {
        td_dump_damage(pass->self->dump, path, "%s: it is named as a shard, but is an index", path);
    } else {
        td_dump_retract(pass->self->dump, path);
        add_shards(pass, path, shards);
    }
}

static bool add_file(struct pass *pass, const char *path, struct td_error *err)
{
    if (td_map_find(&pass->self->files, path, strlen(path)))
        return true;
    struct td_listing listing;
    bool listed = list_file(pass, path, &listing, err), stopped = !listed && td_error_is_stop(err);
    bool unfinished = listing.growing && (listed ? listing.cut : err->kind == TD_CUT);
    if (listed && listing.shards.count) {
        add_index(pass, path, &listing.shards);
    } else if (listed && !unfinished) {
        add_listing(pass, path, &listing);
    } else if (!stopped && !unfinished) {
        add_unreadable(pass, path, listing.file_size, err);
    }
    td_listing_free(&listing);
    return !stopped && td_scan_pause(pass->scan, err);
}

/* Without an index, only their names tell that some are missing. Sorted, the shards of a model are neighbours. */
static void count_numbered_shards(struct pass *pass)
{
    const td_strings *files = &pass->search.files;
    for (size_t first = 0, end; first < files->count; first = end) {
        uint64_t total;
        const char *path = files->items[first], *number = td_shard_number(path, &total);
        for (end = first + 1; number && end < files->count && strncmp(files->items[end], path, number - path) == 0;)
            end++;
        if (!number || td_map_find(&pass->shards, path, strlen(path)))
            continue;
        if (end - first < total && !td_arrays_awaits(pass->self, files->items[end - 1]))
            warn(pass, "siblings", path, "not all shards of its model are here");
    }
}

static bool find_files(struct pass *pass, struct td_error *err)
{
    const struct td_arrays *self = pass->self;
    const char *folder = pass->run->folder;
    if (pass->run->file) {
        TD_PUSH(pass->search.files, td_strdup(pass->run->file));
        return true;
    }
    pass->search.dump = self->dump;
    if (td_equal(folder, self->root))
        pass->search.left_out = &self->run_names;
    else
        pass->search.above = self->root;
    bool ok = td_search_folder(&pass->search, folder, err);
    for (size_t i = 0; ok && i < pass->search.shard_indexes.count; i++)
        ok = add_file(pass, pass->search.shard_indexes.items[i], err);
    if (ok)
        count_numbered_shards(pass);
    return ok;
}

bool td_arrays_scan(void *state, uint32_t timeline, struct td_scan *scan, struct td_error *err)
{
    struct td_arrays *self = state;
    struct pass pass = { self, &self->runs.items[timeline], scan, timeline + 1 == self->runs.count };
    bool ok = find_files(&pass, err);
    for (size_t i = 0; ok && i < pass.search.files.count; i++) { /* an index makes the list longer */
        td_job_progress(i, pass.search.files.count);
        ok = add_file(&pass, pass.search.files.items[i], err);
    }
    td_search_free(&pass.search);
    td_map_free(&pass.shards, NULL);
    td_map_free(&pass.repetitions, NULL);
    td_buffer_free(&pass.name);
    return ok;
}
