/* Recognising a tfdbg dump, finding its runs and devices, and loading a datum from its file. */
#include "core/readers/tensorflow/v1/tf1.h"

#include "core/base/text.h"
#include "core/io/folder.h"
#include "core/readers/tensorflow/attributes.h"
#include "core/readers/tensorflow/ops.h"
#include "core/readers/tensorflow/v1/names.h"

#include <inttypes.h>

static bool is_run_folder(const char *path)
{
    return td_folder_has(path, "_tfdbg_");
}

/* The name of the folder itself, even if the path is "." or a link. The caller frees it. */
static char *folder_name(const char *path)
{
    char *resolved = realpath(path, NULL);
    char *name =
        td_strdup(td_base_name(td_starts(td_base_name(path), TD_DEVICE_PREFIX) ? path : td_or(resolved, path)));
    free(resolved);
    return name;
}

static bool is_device_folder(const char *path)
{
    char *name = folder_name(path);
    bool is_device = td_starts(name, TD_DEVICE_PREFIX);
    free(name);
    return is_device;
}

static bool has_run_folders(const char *path)
{
    td_strings names = { 0 };
    struct td_error ignored;
    bool found = false;
    td_folder_list(path, "run_", TD_FOLDER, &names, &ignored);
    for (size_t i = 0; !found && i < names.count; i++) {
        char *folder = td_sprintf("%s/%s", path, names.items[i]);
        found = is_run_folder(folder);
        free(folder);
    }
    td_strings_free(&names);
    return found;
}

static bool recognise(const struct td_probe *probe)
{
    return !probe->file &&
           (is_device_folder(probe->path) || is_run_folder(probe->path) || has_run_folders(probe->path));
}

static void *open_dump(struct td_dump *dump, const struct td_probe *probe, struct td_error *err)
{
    struct td_tf1 *self = TD_NEW(struct td_tf1, .dump = dump, .devices.item_size = sizeof(struct td_device_folder));
    self->layout = is_device_folder(probe->path) ? TD_ONE_DEVICE
                   : is_run_folder(probe->path)  ? TD_ONE_RUN
                                                 : TD_MANY_RUNS;
    if (self->layout != TD_MANY_RUNS) {
        TD_PUSH(self->runs, td_strdup(probe->path));
        td_dump_add_timeline(dump, NULL);
    }
    return self;
}

static void close_dump(void *state)
{
    struct td_tf1 *self = state;
    td_strings_free(&self->runs);
    td_stable_array_free(&self->devices);
    td_map_free(&self->devices_by_path, NULL);
    td_map_free(&self->runs_by_name, NULL);
    td_map_free(&self->graphs_by_hash, NULL);
    free(self);
}

static bool discover(void *state, struct td_error *err)
{
    struct td_tf1 *self = state;
    td_strings names = { 0 };
    const char *root = td_dump_path(self->dump);
    bool ok = self->layout != TD_MANY_RUNS || td_folder_list(root, "run_", TD_FOLDER, &names, err);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i], *numbers = name + strlen("run_");
        char *folder = td_sprintf("%s/%s", root, name);
        bool numbered = *numbers && !numbers[strspn(numbers, "0123456789_")];
        if (td_map_get(&self->runs_by_name, name) || !(numbered || is_run_folder(folder))) {
            free(folder);
            continue;
        }
        td_map_put(&self->runs_by_name, name, folder);
        TD_PUSH(self->runs, folder);
        td_dump_add_timeline(self->dump, name);
    }
    td_strings_free(&names);
    return ok;
}

static struct td_device_folder *device_at(struct td_tf1 *self, const char *path)
{
    struct td_entry *entry = td_map_at(&self->devices_by_path, path, strlen(path));
    if (!entry->pointer) {
        char *folder = folder_name(path), *name = td_device_from_folder(folder);
        struct td_device_folder device = { self->devices.count, entry->key };
        device.place = td_dump_add_place(self->dump, name, name, true);
        entry->pointer = td_stable_array_at(&self->devices, td_stable_array_add(&self->devices, &device));
        free(name);
        free(folder);
    }
    return entry->pointer;
}

static bool scan_device(struct td_tf1 *self, const char *path, struct td_scan *scan, struct td_error *err)
{
    struct td_device_folder *device = device_at(self, path);
    td_strings graph_files = { 0 };
    bool ok = td_tf1_index_device(self, device, scan, &graph_files, err) &&
              td_tf1_read_graph(self, device, &graph_files, scan, err);
    td_strings_free(&graph_files);
    return ok;
}

static bool scan_run(void *state, uint32_t timeline, struct td_scan *scan, struct td_error *err)
{
    struct td_tf1 *self = state;
    const char *folder = self->runs.items[timeline];
    if (self->layout == TD_ONE_DEVICE)
        return scan_device(self, folder, scan, err);
    td_strings devices = { 0 };
    if (!td_folder_list(folder, TD_DEVICE_PREFIX, TD_FOLDER, &devices, err))
        td_dump_damage(self->dump, folder, "%s", err->message);
    td_tf1_read_metadata(self, folder, scan);
    bool ok = true;
    for (size_t i = 0; ok && i < devices.count; i++) {
        char *path = td_sprintf("%s/%s", folder, devices.items[i]);
        ok = scan_device(self, path, scan, err);
        free(path);
    }
    td_strings_free(&devices);
    return ok;
}

static void append_number(struct td_buffer *out, char separator, uint64_t number)
{
    char digits[24], *at = digits + sizeof digits;
    do
        *--at = (char)('0' + number % 10);
    while (number /= 10);
    *--at = separator;
    td_buffer_add(out, at, digits + sizeof digits - at);
}

static void datum_path(void *state, const struct td_datum *datum, struct td_buffer *out)
{
    const struct td_device_folder *device = td_stable_array_at(&((struct td_tf1 *)state)->devices, datum->file);
    td_buffer_puts(out, device->path);
    td_buffer_putc(out, '/');
    td_buffer_puts(out, datum->series->node);
    append_number(out, '_', datum->series->slot);
    td_buffer_putc(out, '_');
    td_buffer_puts(out, datum->series->debug_op);
    append_number(out, '_', datum->time);
    if (datum->offset)
        append_number(out, '-', datum->offset);
}

static bool load(void *state, const struct td_datum *datum, struct td_record *record, struct td_error *err)
{
    struct td_buffer path = { 0 };
    datum_path(state, datum, &path);
    struct td_bytes *file = td_bytes_open(path.data, err);
    bool ok = file && td_tf1_load(file, datum->series->debug_op, record, err);
    if (ok)
        ((struct td_datum *)datum)->bytes = file->size; /* saves the listing a stat() */
    td_bytes_unref(file);
    td_buffer_free(&path);
    return ok;
}

const struct td_reader td_tf1_reader = {
    .format = { .name = "tfdbg dump",
                .has_clock = true,
                .has_graph = true,
                .ops = &td_tensorflow_ops,
                .health_advice = "dump with DebugIdentity or DebugNumericSummary" },
    .recognise = recognise,
    .open = open_dump,
    .close = close_dump,
    .discover = discover,
    .scan = scan_run,
    .path = datum_path,
    .load = load,
    .attributes = td_node_def_attributes,
    .review = td_tf1_review,
};
