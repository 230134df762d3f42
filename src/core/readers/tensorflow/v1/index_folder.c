/* Indexing a device's folder from its file names, one level of scopes at a time and on all threads. */
#include "core/base/job.h"
#include "core/base/text.h"
#include "core/io/folder.h"
#include "core/readers/tensorflow/v1/names.h"
#include "core/readers/tensorflow/v1/tf1.h"

#include <errno.h>
#include <sys/stat.h>

enum { FILES_BETWEEN_PAUSES = 1024 };

struct indexer {
    struct td_tf1 *reader;
    const struct td_device_folder *device;
    struct td_scan *scan;
    td_strings *graph_files;
    td_strings level;     /* the scopes being read, each "" or ending in a slash */
    pthread_mutex_t lock; /* guards what follows */
    td_strings next_level, symlinks;
    struct td_map seen; /* the folders visited, so that links cannot loop */
};

static void add_tensor(struct indexer *indexer, const char *scope, const char *name, struct td_buffer *node)
{
    struct td_file_name parsed;
    if (!td_parse_file_name(name, &parsed))
        return;
    td_buffer_truncate(node, 0);
    td_buffer_puts(node, scope);
    td_buffer_add(node, name, parsed.node_length);
    const struct td_place *place = indexer->device->place;
    struct td_series wanted = { .node = node->data, .slot = parsed.slot, .debug_op = parsed.debug_op, .place = place };
    wanted.device = place->label;
    struct td_datum datum = { .series = td_dump_add_series(indexer->reader->dump, &wanted),
                              .time = parsed.time,
                              .offset = parsed.repeat,
                              .bytes = TD_SIZE_OF_FILE,
                              .file = indexer->device->index };
    if (!td_scan_has(indexer->scan, &datum))
        td_scan_add(indexer->scan, &datum);
}

static void add_scope(struct indexer *indexer, const char *path, const char *scope, const char *name)
{
    size_t depth = 1;
    for (const char *at = scope; *at; at++)
        depth += *at == '/';
    char *folder = td_sprintf("%s%s", path, name);
    struct stat status;
    if (depth > TD_MAX_FOLDER_DEPTH) {
        td_dump_damage(indexer->reader->dump, folder, "%s: not read: past the limit of %d folders deep", folder,
                       TD_MAX_FOLDER_DEPTH);
    } else {
        td_strings *queue =
            lstat(folder, &status) == 0 && S_ISLNK(status.st_mode) ? &indexer->symlinks : &indexer->next_level;
        pthread_mutex_lock(&indexer->lock);
        TD_PUSH(*queue, td_sprintf("%s%s/", scope, name));
        pthread_mutex_unlock(&indexer->lock);
    }
    free(folder);
}

static bool read_entries(struct indexer *indexer, struct td_folder *folder, const char *path, const char *scope,
                         struct td_error *err)
{
    struct td_buffer node = { 0 };
    bool ok = true;
    for (size_t count = 1; ok && td_folder_next(folder, true); count++) {
        if (folder->kind == TD_FOLDER)
            add_scope(indexer, path, scope, folder->name);
        else if (!*scope && td_starts(folder->name, "_tfdbg_graph_"))
            TD_PUSH(*indexer->graph_files, td_strdup(folder->name));
        else
            add_tensor(indexer, scope, folder->name, &node);
        ok = count % FILES_BETWEEN_PAUSES || td_scan_pause(indexer->scan, err);
    }
    if (folder->failure)
        td_dump_damage(indexer->reader->dump, path, "%s: %s", path, strerror(folder->failure));
    td_buffer_free(&node);
    return ok;
}

static bool read_scope(void *context, size_t index, struct td_error *err)
{
    struct indexer *indexer = context;
    const char *scope = indexer->level.items[index];
    char *path = td_sprintf("%s/%s", indexer->device->path, scope);
    struct td_folder folder;
    bool ok = true;
    if (td_folder_open(&folder, path, err)) {
        pthread_mutex_lock(&indexer->lock);
        bool first = td_folder_first_visit(&folder, &indexer->seen);
        pthread_mutex_unlock(&indexer->lock);
        ok = !first || read_entries(indexer, &folder, path, scope, err);
        td_folder_close(&folder);
    } else {
        td_dump_damage(indexer->reader->dump, path, "%s", err->message);
    }
    free(path);
    return ok && td_scan_pause(indexer->scan, err);
}

/* A link that leads back to a folder above the device's would index the dump a second time. */
static void mark_ancestors_seen(struct indexer *indexer)
{
    char *path = realpath(indexer->device->path, NULL);
    struct td_folder folder;
    struct td_error ignored;
    for (char *slash; path && (slash = strrchr(path, '/')); *slash = '\0') {
        slash[1] = '\0';
        if (td_folder_open(&folder, path, &ignored)) {
            td_folder_first_visit(&folder, &indexer->seen);
            td_folder_close(&folder);
        }
    }
    free(path);
}

bool td_tf1_index_device(struct td_tf1 *self, const struct td_device_folder *device, struct td_scan *scan,
                         td_strings *graph_files, struct td_error *err)
{
    struct indexer indexer = { self, device, scan, graph_files, .lock = PTHREAD_MUTEX_INITIALIZER };
    bool ok = true, ancestors_marked = false;
    TD_PUSH(indexer.level, td_strdup(""));
    while (ok && indexer.level.count) {
        ok = td_parallel(indexer.level.count, read_scope, &indexer, err);
        td_strings_free(&indexer.level);
        indexer.level = indexer.next_level;
        indexer.next_level = (td_strings){ 0 };
        if (indexer.level.count || !indexer.symlinks.count)
            continue;
        /* Links come last and one by one, so that a folder with two names always gets the same one. */
        if (!ancestors_marked)
            mark_ancestors_seen(&indexer);
        ancestors_marked = true;
        td_strings_sort(&indexer.symlinks);
        TD_PUSH(indexer.level, TD_POP(indexer.symlinks));
    }
    td_strings_free(&indexer.level);
    td_strings_free(&indexer.symlinks);
    td_map_free(&indexer.seen, NULL);
    td_strings_sort(graph_files);
    return ok;
}
