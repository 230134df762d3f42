/* The reader of tensor files, and of folders of them. */
#include "core/readers/arrays/arrays.h"

#include "core/base/text.h"
#include "core/readers/arrays/file_formats.h"
#include "core/readers/arrays/find_files.h"
#include "core/readers/arrays/runs.h"

static char *with_slash(const char *folder)
{
    return td_sprintf("%s%s", folder, td_ends(folder, "/") ? "" : "/");
}

static bool has_tensor_files(const char *folder, const td_strings *left_out)
{
    struct td_error ignored;
    struct td_file_search search = { .left_out = left_out, .first_only = true };
    bool found = td_find_files(&search, folder, &ignored) && search.files.count;
    td_file_search_free(&search);
    return found;
}

static bool recognise(const struct td_probe *probe)
{
    if (probe->file)
        return td_file_is_known(probe->file);
    char *folder = with_slash(probe->path);
    bool found = has_tensor_files(folder, NULL);
    free(folder);
    return found;
}

static void close_arrays(void *state)
{
    struct td_arrays *self = state;
    for (size_t i = 0; i < self->runs.count; i++) {
        free(self->runs.items[i].folder);
        free(self->runs.items[i].file);
    }
    if (self->opened)
        td_contents_free(self->opened);
    free(self->opened);
    free(self->runs.items);
    free(self->root);
    free(self->run_pattern);
    td_strings_free(&self->run_names);
    for (uint32_t i = 0; i < self->files.count; i++)
        td_parts_free(&((struct td_arrays_file *)td_stable_array_at(&self->files, i))->parts);
    td_stable_array_free(&self->files);
    td_map_free(&self->seen_paths, NULL);
    free(self->taken_in_scan.items);
    td_map_free(&self->layouts, NULL);
    td_stable_array_free(&self->entries);
    td_stable_array_free(&self->graphs);
    free(self);
}

/* A file of which nothing can be read is an error, and not a dump with no tensors. */
static bool open_file(struct td_arrays *self, const char *path, struct td_error *err)
{
    struct td_file_contents contents = { .growing = td_arrays_awaits(self, path) };
    bool ok = td_list_file(path, &contents, err);
    if (ok) {
        self->opened = td_memdup(&contents, sizeof contents);
        return true;
    }
    ok = contents.growing && err->kind == TD_CUT;
    td_contents_free(&contents);
    return ok;
}

static void *open_arrays(struct td_dump *dump, const struct td_probe *probe, struct td_error *err)
{
    struct td_arrays *self =
        TD_NEW(struct td_arrays, .dump = dump, .place = td_dump_add_place(dump, "", NULL, false),
               .files.item_size = sizeof(struct td_arrays_file), .graphs.item_size = sizeof(struct td_arrays_graph),
               .entries.item_size = sizeof(struct td_arrays_entry));
    self->root = probe->file ? NULL : with_slash(probe->path);
    if (self->root ? td_runs_detect(self->root, td_dump_follows(dump), &self->run_pattern, err)
                   : open_file(self, probe->path, err))
        return self;
    close_arrays(self);
    return NULL;
}

/* `path` is a file's, or a folder's with a slash. */
static void add_run(struct td_arrays *self, const char *path, const char *name)
{
    bool is_folder = td_ends(path, "/");
    size_t folder_length = is_folder ? strlen(path) : (size_t)(td_base_name(path) - path);
    TD_PUSH(self->runs, (struct td_arrays_run){ td_strndup(path, folder_length), is_folder ? NULL : td_strdup(path) });
    td_dump_add_timeline(self->dump, name);
}

static bool add_numbered_runs(struct td_arrays *self, struct td_error *err)
{
    td_strings names = { 0 }, added = { 0 };
    bool ok = td_runs_list(self->root, self->run_pattern, &names, err);
    for (size_t i = 0; ok && i < names.count; i++) {
        if (td_sorted_has(&self->run_names, names.items[i]))
            continue;
        char *path = td_sprintf("%s%s", self->root, names.items[i]);
        char *name = td_strndup(names.items[i], strcspn(names.items[i], "/"));
        add_run(self, path, name);
        TD_PUSH(added, td_strdup(names.items[i]));
        free(name);
        free(path);
    }
    for (size_t i = 0; i < added.count; i++)
        TD_PUSH(self->run_names, added.items[i]);
    td_strings_sort(&self->run_names);
    free(added.items);
    td_strings_free(&names);
    return ok;
}

static bool discover(void *state, struct td_error *err)
{
    struct td_arrays *self = state;
    bool first = !self->runs.count;
    if (!self->run_pattern) {
        if (first)
            add_run(self, td_or(self->root, td_dump_path(self->dump)), NULL);
        return true;
    }
    if (!add_numbered_runs(self, err))
        return false;
    /* What lies beside the runs, such as best.pt, is one more. Not while following: the newest run must be last. */
    if (!first || !has_tensor_files(self->root, &self->run_names))
        return true;
    if (td_dump_follows(self->dump))
        td_dump_warn(self->dump, self->root, "%s: tensor files beside the numbered runs are not followed",
                     td_dump_path(self->dump));
    else
        add_run(self, self->root, "other files");
    return true;
}

static const struct td_arrays_entry *entry_of(const struct td_arrays *self, const struct td_datum *datum)
{
    return td_stable_array_at(&self->entries, datum->file);
}

static void path_of(void *self, const struct td_datum *datum, struct td_buffer *out)
{
    const struct td_arrays_entry *entry = entry_of(self, datum);
    uint32_t part = td_array_part(entry->layout->key);
    td_buffer_puts(out, part ? entry->file->parts.items[part - 1].path : entry->file->stored.path);
}

static bool load(void *self, const struct td_datum *datum, struct td_record *record, struct td_error *err)
{
    const struct td_arrays_entry *entry = entry_of(self, datum);
    struct td_bytes *file = td_stored_file_open(&entry->file->stored, err);
    bool ok = file && td_array_load(entry->layout->key, file, &entry->file->parts, datum->offset, datum->series->name,
                                    record, err);
    td_bytes_unref(file);
    return ok;
}

static const char *stored_as(void *self, const struct td_datum *datum)
{
    return td_array_stored_as(entry_of(self, datum)->layout->key);
}

static bool attributes(void *state, const struct td_node *node, struct td_attributes *out, struct td_error *err)
{
    const struct td_arrays *self = state;
    for (uint32_t i = 0; i < self->graphs.count; i++) {
        const struct td_arrays_graph *kept = td_stable_array_at(&self->graphs, i);
        if (kept->graph == node->graph)
            return kept->attributes(NULL, node, out, err);
    }
    return true;
}

const struct td_reader td_arrays_reader = {
    .format = { .name = "tensor files" },
    .recognise = recognise,
    .open = open_arrays,
    .close = close_arrays,
    .discover = discover,
    .scan = td_arrays_scan,
    .path = path_of,
    .load = load,
    .stored_as = stored_as,
    .attributes = attributes,
};
