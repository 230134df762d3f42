/* The files beside the tensors: each device's graph, and what the run was fed and asked for. */
#include "core/base/job.h"
#include "core/base/json_tree.h"
#include "core/base/text.h"
#include "core/io/folder.h"
#include "core/readers/tensorflow/graph_def.h"
#include "core/readers/tensorflow/v1/tf1.h"

enum { EVENT_GRAPH = 4 };

/* Reports a file that could not be read, or withdraws that report once it can be. */
static void update_damage(struct td_tf1 *self, const char *path, bool ok, const struct td_error *err)
{
    if (ok)
        td_dump_retract(self->dump, path);
    else if (!td_error_is_stop(err) && !td_dump_awaits(self->dump, path, err))
        td_dump_damage(self->dump, path, "%s", err->message);
}

/* Hashes the file's nodes, or if `graph` is given adds them to it. */
static bool read_graph_file(const char *path, uint64_t *hash, struct td_graph *graph, struct td_error *err)
{
    struct td_window window = { .bytes = td_bytes_open(path, err), .err = err };
    if (!window.bytes)
        return false;
    struct td_wire wire = { &window, 0, window.bytes->size };
    bool found = td_wire_find(wire, EVENT_GRAPH, &wire);
    if (found && graph)
        td_graph_def_read(wire, graph);
    else if (found && hash)
        *hash = td_graph_def_hash(wire, *hash);
    bool ok = td_window_close(&window) && (found || td_fail_as(err, TD_CUT, "%s: cut short: it holds no graph", path));
    td_bytes_unref(window.bytes);
    return ok;
}

/* Several calls of Session.run() into one folder each leave a graph, named by its hash and then the time. */
static bool repeats_previous(const td_strings *files, size_t i)
{
    const char *name = files->items[i];
    return i && td_starts(name, "_tfdbg_graph_hash") &&
           !strncmp(name, files->items[i - 1], strrchr(name, '_') - name + 1);
}

/* Returns how many files could not be read. */
static size_t read_graph_files(struct td_tf1 *self, const char *folder, const td_strings *files, uint64_t *hash,
                               struct td_graph *graph)
{
    size_t failed = 0;
    for (size_t i = 0; i < files->count; i++) {
        struct td_error err;
        char *path = td_sprintf("%s/%s", folder, files->items[i]);
        bool ok = repeats_previous(files, i) || read_graph_file(path, hash, graph, &err);
        update_damage(self, path, ok, &err);
        failed += !ok;
        free(path);
    }
    return failed;
}

bool td_tf1_read_graph(struct td_tf1 *self, struct td_device_folder *device, const td_strings *files,
                       struct td_scan *scan, struct td_error *err)
{
    if (files->count == device->graph_files)
        return true;
    uint64_t hash = device->place->id;
    size_t failed = read_graph_files(self, device->path, files, &hash, NULL);
    struct td_entry *shared = td_map_at(&self->graphs_by_hash, &hash, sizeof hash);
    if (!shared->pointer) {
        struct td_graph *graph = td_graph_new(device->place, device->path);
        failed = read_graph_files(self, device->path, files, NULL, graph);
        if (graph->nodes.count && !td_job_cancelled())
            shared->pointer = (void *)td_dump_keep_graph(self->dump, graph);
        else
            td_graph_free(graph);
    }
    if (!td_job_poll(err))
        return false;
    if (shared->pointer)
        td_scan_set_graph(scan, shared->pointer);
    if (!failed)
        device->graph_files = files->count;
    return true;
}

static char *read_log_text(const char *path, struct td_error *err)
{
    size_t size;
    char *raw = td_file_load(path, &size, err), *text = NULL;
    Td__LogEvent *event = raw ? td__log_event__unpack(NULL, size, (uint8_t *)raw) : NULL;
    if (event && event->log)
        text = td_strdup(td_or(event->log->text, ""));
    else if (raw)
        td_error_set(err, TD_CUT, "%s: cut short or corrupt: it holds no text", path);
    td__log_event__free_unpacked(event, NULL);
    free(raw);
    return text;
}

static bool add_core_metadata(const char *text, struct td_scan *scan)
{
    static const char *const lists[] = {
        [TD_FED] = "input_names", [TD_FETCHED] = "output_names", [TD_TARGET] = "target_nodes"
    };
    static const char *const numbers[] = { "global_step", "session_run_index", "executor_step_index" };
    cJSON *root = cJSON_ParseWithOpts(text, NULL, true);
    const cJSON *item;
    for (size_t kind = 0; kind < TD_COUNT(lists); kind++) {
        const cJSON *list = td_json_member(root, lists[kind]);
        for (item = list ? list->child : NULL; item; item = item->next)
            if (cJSON_IsString(item))
                td_scan_add_fact(scan, (struct td_fact){ kind, NULL, item->valuestring });
    }
    for (size_t i = 0; i < TD_COUNT(numbers); i++) {
        item = td_json_member(root, numbers[i]);
        if (item && cJSON_IsNumber(item) && item->valuedouble >= 0) {
            char *value = td_sprintf("%.17g", item->valuedouble);
            td_scan_add_fact(scan, (struct td_fact){ TD_DETAIL, numbers[i], value });
            free(value);
        }
    }
    bool ok = cJSON_IsObject(root);
    cJSON_Delete(root);
    return ok;
}

void td_tf1_read_metadata(struct td_tf1 *self, const char *run_folder, struct td_scan *scan)
{
    td_strings names = { 0 };
    struct td_error err;
    td_folder_list(run_folder, "_tfdbg_", TD_REGULAR_FILE, &names, &err); /* the caller reports an unreadable folder */
    for (size_t i = 0; i < names.count && !td_job_cancelled(); i++) {
        const char *name = names.items[i];
        bool core = td_starts(name, "_tfdbg_core_metadata_"), fetches = td_starts(name, "_tfdbg_fetches_info_");
        if (!core && !fetches && !td_starts(name, "_tfdbg_feed_keys_info_"))
            continue;
        char *path = td_sprintf("%s/%s", run_folder, name), *text = read_log_text(path, &err);
        bool ok = text && (!core || add_core_metadata(text, scan) || td_fail(&err, "%s: corrupt: not JSON", path));
        if (ok && !core)
            td_scan_add_fact(scan, (struct td_fact){ TD_DETAIL, fetches ? "fetches" : "feed_keys", text });
        update_damage(self, path, ok, &err);
        free(text);
        free(path);
    }
    td_strings_free(&names);
}
