/* The reader of tensor files, and of folders of them. */
#include "core/readers/arrays/reader_state.h"

#include "core/base/text.h"
#include "core/readers/arrays/file_formats.h"
#include "core/readers/arrays/find_files.h"
#include "core/readers/arrays/ranks.h"
#include "core/readers/arrays/runs.h"

static char *with_slash(const char *folder)
{
    return td_sprintf("%s%s", folder, td_ends(folder, "/") ? "" : "/");
}

static bool recognise(const struct td_probe *probe)
{
    if (probe->file)
        return td_file_is_known(probe->file);
    char *folder = with_slash(probe->path);
    bool found = td_has_tensor_files(folder, NULL);
    free(folder);
    return found;
}

static void close_arrays(void *state)
{
    struct td_arrays *self = state;
    for (size_t i = 0; i < self->runs.count; i++) {
        struct td_arrays_run *run = &self->runs.items[i];
        free(run->folder);
        free(run->file);
        td_strings_free(&run->files);
        td_map_free(&run->indexed, NULL);
        td_map_free(&run->unindexed, NULL);
        td_map_free(&run->folders, NULL);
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
    td_map_free(&self->folders, NULL);
    td_ranks_free(self->ranks);
    td_stable_array_free(&self->ties);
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

static bool open_folder(struct td_arrays *self, struct td_error *err)
{
    bool fills_folder;
    char *marker = td_find_marker(self->root, &fills_folder);
    bool is_one_model = marker; /* however its files are numbered */
    free(marker);
    return is_one_model ||
           (td_ranks_detect(self, err) &&
            (self->ranks || td_runs_detect(self->root, td_dump_follows(self->dump), &self->run_pattern, err)));
}

static void *open_arrays(struct td_dump *dump, const struct td_probe *probe, struct td_error *err)
{
    struct td_arrays *self =
        TD_NEW(struct td_arrays, .dump = dump, .ties.item_size = sizeof(struct td_arrays_tie),
               .files.item_size = sizeof(struct td_arrays_file), .graphs.item_size = sizeof(struct td_arrays_graph),
               .entries.item_size = sizeof(struct td_arrays_entry));
    self->root = probe->file ? NULL : with_slash(probe->path);
    if (self->root ? open_folder(self, err) : open_file(self, probe->path, err))
        return self;
    close_arrays(self);
    return NULL;
}

static const struct td_arrays_file *file_of(const struct td_arrays *self, const struct td_datum *datum)
{
    const struct td_arrays_entry *entry = td_stable_array_at(&self->entries, datum->file);
    return td_stable_array_at(&self->files, entry->file);
}

static void path_of(void *self, const struct td_datum *datum, struct td_buffer *out)
{
    const struct td_arrays_file *file = file_of(self, datum);
    uint32_t part = td_array_part(td_arrays_packed(self, datum).layout);
    td_buffer_puts(out, part ? file->parts.items[part - 1].path : file->stored.path);
}

static bool load(void *self, const struct td_datum *datum, struct td_record *record, struct td_error *err)
{
    const struct td_arrays_file *listed = file_of(self, datum);
    struct td_bytes *file = td_stored_file_open(&listed->stored, err);
    bool ok =
        file && td_array_load(td_arrays_packed(self, datum), file, &listed->parts, datum->series->name, record, err);
    td_bytes_unref(file);
    return ok;
}

static const char *stored_as(void *self, const struct td_datum *datum)
{
    return td_array_stored_as(td_arrays_packed(self, datum).layout);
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
    .discover = td_arrays_discover,
    .scan = td_arrays_scan,
    .path = path_of,
    .load = load,
    .forget_changed = td_arrays_forget_changed,
    .tied_to = td_arrays_tied_to,
    .find_elsewhere = td_ranks_find_elsewhere,
    .stored_as = stored_as,
    .attributes = attributes,
};
