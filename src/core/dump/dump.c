/* Opening a dump, and the stores that its reader fills. */
#include "core/base/text.h"
#include "core/dump/dump_private.h"
#include "core/io/output.h"

#include <inttypes.h>
#include <sys/stat.h>

bool td_dump_attach(struct td_dump *dump, struct td_error *err)
{
    struct stat status;
    struct td_probe probe = { dump->path, NULL };
    if (stat(dump->path, &status) != 0)
        return td_fail_errno(err, "%s", dump->path);
    if (!S_ISDIR(status.st_mode) && !(probe.file = td_bytes_open(dump->path, err)))
        return false;
    const struct td_reader *reader = dump->choose_reader(&probe, err);
    bool awaited = !reader && !probe.file && dump->follow;
    dump->reader_state = reader ? reader->open(dump, &probe, err) : NULL;
    td_bytes_unref(probe.file);
    if (!dump->reader_state)
        return awaited;
    dump->reader = reader;
    return reader->discover(dump->reader_state, err);
}

static char *without_final_slashes(const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return td_strndup(path, length);
}

struct td_dump *td_dump_new(const char *path, bool follow, td_reader_chooser *choose_reader, struct td_error *err)
{
    struct td_dump *dump = TD_NEW(struct td_dump, .path = without_final_slashes(path), .follow = follow);
    dump->choose_reader = choose_reader;
    dump->datums.item_size = sizeof(struct td_datum);
    dump->stats.item_size = TD_KEPT_STATS_SIZE;
    dump->series.item_size = sizeof(struct td_series);
    dump->places.item_size = sizeof(struct td_place);
    pthread_mutex_init(&dump->scanning, NULL);
    pthread_mutex_init(&dump->lock, NULL);
    for (size_t i = 0; i < TD_STATS_LOCKS; i++)
        pthread_mutex_init(&dump->stats_locks[i], NULL);
    if (td_dump_attach(dump, err))
        return dump;
    td_dump_unref(dump);
    return NULL;
}

struct td_dump *td_dump_ref(struct td_dump *dump)
{
    td_refs_add(&dump->refs);
    return dump;
}

void td_dump_unref(struct td_dump *dump)
{
    if (!dump || !td_refs_drop(&dump->refs))
        return;
    if (dump->reader)
        dump->reader->close(dump->reader_state);
    for (size_t i = 0; i < dump->slots.count; i++)
        td_timeline_unref(dump->slots.items[i].latest);
    for (size_t i = 0; i < dump->graphs.count; i++)
        td_graph_free(dump->graphs.items[i]);
    for (size_t i = 0; i < dump->ranks.count; i++)
        free(dump->ranks.items[i].items);
    free(dump->ranks.items);
    free(dump->slots.items);
    free(dump->series_counters.items);
    free(dump->graphs.items);
    td_dump_free_problems(dump);
    td_map_free(&dump->strings, NULL);
    td_map_free(&dump->series_by_node, NULL);
    td_map_free(&dump->places_by_key, NULL);
    td_stable_array_free(&dump->datums);
    td_stable_array_free(&dump->stats);
    td_stable_array_free(&dump->series);
    td_stable_array_free(&dump->places);
    td_strings_free(&dump->joined);
    free(dump->path);
    free(dump);
}

const char *td_dump_path(const struct td_dump *dump)
{
    return dump->path;
}

bool td_dump_join(struct td_dump *dump, const char *path, struct td_error *err)
{
    struct td_probe probe = { path, NULL };
    const struct td_reader *reader = dump->choose_reader(&probe, err);
    bool is_trace = td_dump_format(dump)->has_journal;
    if (!is_trace || !reader || !reader->format.has_journal)
        return td_fail(err, "%s is no trace; give one PATH, or the folders of one job's machines",
                       is_trace ? path : dump->path);
    TD_PUSH(dump->joined, without_final_slashes(path));
    return td_dump_refresh(dump, err);
}

const td_strings *td_dump_joined(const struct td_dump *dump)
{
    return &dump->joined;
}

bool td_dump_follows(const struct td_dump *dump)
{
    return dump->follow;
}

bool td_dump_may_change(const struct td_dump *dump)
{
    return dump->follow || TD_OPTIONAL(dump, forget_changed);
}

uint64_t td_dump_reloads(const struct td_dump *dump)
{
    return dump->reloads;
}

uint64_t td_dump_version(const struct td_dump *dump)
{
    return dump->version;
}

const struct td_format *td_dump_format(const struct td_dump *dump)
{
    static const struct td_format none = { .name = "nothing yet" };
    const struct td_reader *reader = dump->reader;
    return reader ? &reader->format : &none;
}

static bool lies_under(const char *path, const char *root)
{
    size_t length = strlen(root);
    return td_starts(path, root) && (length == 1 || !path[length] || path[length] == '/');
}

static bool holds_a_datum(struct td_dump *dump, const char *path)
{
    struct stat target, status;
    struct td_buffer file = { 0 };
    bool found = false, exists = stat(path, &target) == 0 && S_ISREG(target.st_mode);
    /* A file that is named as the dump may bring others in, as an index does its shards. */
    bool lone_file = stat(dump->path, &status) == 0 && S_ISREG(status.st_mode);
    for (td_id id = 0; exists && lone_file && !found && id < dump->datums.count; id++) {
        td_datum_path(dump, id, &file);
        found = stat(file.data, &status) == 0 && status.st_dev == target.st_dev && status.st_ino == target.st_ino;
    }
    td_buffer_free(&file);
    return found;
}

/* Any folder on the way counts, since one inside the dump may be a link to elsewhere. */
static bool leads_into(const char *path, const char *folder)
{
    char *root = realpath(folder, NULL), *part = td_strdup(path);
    bool inside = false;
    for (char *end = part + strlen(part); root && end && !inside; end = strrchr(part, '/')) {
        *end = '\0';
        char *resolved = td_resolve_path(part);
        inside = resolved && lies_under(resolved, root);
        free(resolved);
        if (td_equal(td_base_name(part), ".."))
            break;
    }
    free(part);
    free(root);
    return inside;
}

bool td_dump_contains(const struct td_dump *dump, const char *path)
{
    for (size_t i = 0; i < dump->joined.count; i++)
        if (leads_into(path, dump->joined.items[i]))
            return true;
    return leads_into(path, dump->path) || holds_a_datum((struct td_dump *)dump, path);
}

uint32_t td_dump_series_count(const struct td_dump *dump)
{
    return dump->series.count;
}

const struct td_series *td_dump_series(const struct td_dump *dump, uint32_t id)
{
    return td_stable_array_at(&dump->series, id);
}

uint32_t td_dump_place_count(const struct td_dump *dump)
{
    return dump->places.count;
}

const struct td_series *td_dump_find_node(struct td_dump *dump, const char *node)
{
    pthread_mutex_lock(&dump->lock);
    const struct td_series *first = td_map_get(&dump->series_by_node, node);
    pthread_mutex_unlock(&dump->lock);
    return first;
}

const struct td_series *td_series_in_rank(struct td_dump *dump, const struct td_series *series, uint32_t rank)
{
    const struct td_series *other = series->place->rank == rank ? series : td_dump_find_node(dump, series->node);
    while (other && (other->place->rank != rank || other->slot != series->slot))
        other = other->next;
    return other;
}

static const char *intern(struct td_dump *dump, const char *text)
{
    return text ? td_map_at(&dump->strings, text, strlen(text))->key : NULL;
}

const char *td_dump_intern(struct td_dump *dump, const char *text)
{
    pthread_mutex_lock(&dump->lock);
    const char *copy = intern(dump, text);
    pthread_mutex_unlock(&dump->lock);
    return copy;
}

struct td_place *td_dump_keep_place(struct td_dump *dump, const char *key, struct td_place wanted)
{
    pthread_mutex_lock(&dump->lock);
    struct td_entry *entry = td_map_at(&dump->places_by_key, key, strlen(key));
    if (!entry->pointer) {
        wanted.id = dump->places.count;
        wanted.label = intern(dump, wanted.label);
        entry->pointer = td_stable_array_at(&dump->places, td_stable_array_add(&dump->places, &wanted));
    }
    struct td_place *place = entry->pointer;
    pthread_mutex_unlock(&dump->lock);
    return place;
}

struct td_place *td_dump_add_place(struct td_dump *dump, const char *key, const char *label, bool is_device)
{
    return td_dump_keep_place(dump, key, (struct td_place){ .label = label, .is_device = is_device });
}

static struct td_series *new_series(struct td_dump *dump, const struct td_series *wanted, const char *node)
{
    char *name = wanted->name ? td_strdup(wanted->name) : td_sprintf("%s:%" PRIu32, node, wanted->slot);
    struct td_series series = { .id = dump->series.count, .slot = wanted->slot, .node = node, .place = wanted->place };
    series.name = td_equal(name, node) ? node : intern(dump, name);
    series.debug_op = intern(dump, wanted->debug_op);
    series.device = intern(dump, wanted->device);
    series.op = intern(dump, wanted->op);
    series.module = intern(dump, wanted->module);
    series.phase = wanted->phase;
    series.role = wanted->role;
    free(name);
    return td_stable_array_at(&dump->series, td_stable_array_add(&dump->series, &series));
}

const struct td_series *td_dump_add_series(struct td_dump *dump, const struct td_series *wanted)
{
    pthread_mutex_lock(&dump->lock);
    struct td_entry *entry = td_map_at(&dump->series_by_node, wanted->node, strlen(wanted->node));
    struct td_series *last = NULL, *series = entry->pointer;
    for (; series; last = series, series = (struct td_series *)series->next)
        if (series->place == wanted->place && series->slot == wanted->slot &&
            td_equal(series->debug_op, wanted->debug_op))
            break;
    if (!series) {
        series = new_series(dump, wanted, entry->key);
        if (last)
            last->next = series;
        else
            entry->pointer = series;
    }
    pthread_mutex_unlock(&dump->lock);
    return series;
}

void td_series_set_alias(struct td_dump *dump, const struct td_series *series, const char *alias)
{
    ((struct td_series *)series)->alias = td_ends(series->name, alias)
                                              ? series->name + strlen(series->name) - strlen(alias)
                                              : td_dump_intern(dump, alias);
}

const struct td_graph *td_dump_keep_graph(struct td_dump *dump, struct td_graph *graph)
{
    pthread_mutex_lock(&dump->lock);
    TD_PUSH(dump->graphs, graph);
    pthread_mutex_unlock(&dump->lock);
    return graph;
}

const struct td_timing *td_dump_profile(const struct td_dump *dump, size_t *count)
{
    *count = 0;
    return TD_OPTIONAL(dump, profile) ? dump->reader->profile(dump->reader_state, count) : NULL;
}
