/* Finding the runs among a folder's entries, by the numbers in their names. */
#include "core/readers/arrays/runs.h"

#include "core/base/job.h"
#include "core/base/text.h"
#include "core/readers/arrays/file_formats.h"
#include "core/readers/arrays/find_files.h"
#include "core/readers/arrays/shards.h"

/* The name with a 0 for each number in it, or NULL if it cannot be a run's. */
static char *pattern_of(const char *root, const char *name)
{
    uint64_t shards;
    bool is_part_of_model = strcasestr(name, "layer") || strcasestr(name, "block") || td_shard_number(name, &shards);
    if (!strpbrk(name, "0123456789") || is_part_of_model || td_ends(name, ".npy"))
        return NULL;
    struct td_buffer text = { 0 };
    td_buffer_printf(&text, "%s%s", root, name);
    if (!td_ends(name, "/") && td_file_role(text.data) != TD_TENSOR_FILE) {
        td_buffer_free(&text);
        return NULL;
    }
    td_buffer_truncate(&text, 0);
    for (; *name; name++)
        if (!td_is_digit(*name) || !td_is_digit(name[1]))
            td_buffer_putc(&text, td_is_digit(*name) ? '0' : *name);
    return td_buffer_take(&text);
}

/* Adds the paths of a folder's tensor files, or the names of a file's tensors. Nothing if it cannot be read. */
static void add_names_within(const char *root, const char *name, struct td_map *names)
{
    struct td_error ignored;
    struct td_file_search search = { .above = root };
    struct td_file_contents contents = { .growing = true }; /* a cut archive is not worth salvaging for this */
    char *path = td_sprintf("%s%s", root, name);
    if (td_ends(name, "/") ? td_find_files(&search, path, &ignored) : td_list_file(path, &contents, &ignored)) {
        for (size_t i = 0; i < search.files.count; i++)
            td_map_put(names, search.files.items[i] + strlen(path), NULL);
        for (size_t i = 0; i < contents.arrays.count; i++)
            td_map_put(names, contents.arrays.items[i].name, NULL);
    }
    td_file_search_free(&search);
    td_contents_free(&contents);
    free(path);
}

/* Most names of the smaller must recur: a first step has no optimizer state yet, and a last one may be unfinished. */
static bool are_alike(const struct td_map *a, const struct td_map *b)
{
    size_t shared = 0;
    for (size_t i = 0; i < a->capacity; i++)
        shared += a->slots[i] && td_map_find(b, a->slots[i]->key, a->slots[i]->length);
    return 2 * shared > TD_MIN(a->count, b->count);
}

/* Looks only into the first two that can be read and into the last, so that a thousand runs open at once. */
static bool are_runs(const char *root, const td_strings *names, bool following)
{
    struct td_map first = { 0 };
    size_t next = 0;
    while (!first.count && next < names->count)
        add_names_within(root, names->items[next++], &first);
    bool is_lone_array = first.count == 1 && td_map_find(&first, "", 0);
    bool alike = first.count ? !is_lone_array : following && !td_ends(names->items[0], "/");
    for (; alike && next < names->count; next++) {
        struct td_map other = { 0 };
        add_names_within(root, names->items[next], &other);
        alike = !other.count || are_alike(&first, &other);
        if (other.count && next + 2 < names->count)
            next = names->count - 2;
        td_map_free(&other, NULL);
    }
    td_map_free(&first, NULL);
    return alike;
}

bool td_entries_are_runs(const char *root, const td_strings *names)
{
    char *pattern = names->count > 1 ? pattern_of(root, names->items[0]) : NULL;
    bool found = pattern && are_runs(root, names, false);
    free(pattern);
    return found;
}

static void free_family(void *names)
{
    td_strings_free(names);
    free(names);
}

/* Maps each pattern to the td_strings of the names that fit it. */
static bool find_families(const char *root, struct td_map *families, struct td_error *err)
{
    td_strings names = { 0 };
    bool ok = td_list_entries(root, &names, err);
    for (size_t i = 0; ok && i < names.count; i++) {
        char *pattern = pattern_of(root, names.items[i]);
        if (pattern) {
            struct td_entry *family = td_map_at(families, pattern, strlen(pattern));
            if (!family->pointer)
                family->pointer = td_calloc(1, sizeof(td_strings));
            TD_PUSH(*(td_strings *)family->pointer, td_strdup(names.items[i]));
        }
        free(pattern);
        ok = td_job_poll(err);
    }
    td_strings_free(&names);
    return ok;
}

bool td_runs_detect(const char *root, bool following, char **pattern, struct td_error *err)
{
    struct td_map families = { 0 };
    const char *found = NULL;
    size_t candidates = 0;
    bool ok = find_families(root, &families, err);
    /* Pickles beside other numbered files are mostly side data, such as the state of a random generator. */
    for (int pickles = 0; pickles < 2 && !candidates; pickles++)
        for (size_t i = 0; ok && candidates < 2 && i < families.capacity; i++) {
            const td_strings *names = families.slots[i] ? families.slots[i]->pointer : NULL;
            if (names && td_has_extension(names->items[0], ".pkl .pickle") == pickles &&
                (names->count > 1 || (following && families.count == 1)) && are_runs(root, names, following)) {
                found = families.slots[i]->key;
                candidates++;
            }
            ok = td_job_poll(err);
        }
    /* With two such series neither is the runs, and one run shows everything. */
    *pattern = ok && candidates == 1 ? td_strdup(found) : NULL;
    td_map_free(&families, free_family);
    return ok;
}

bool td_runs_list(const char *root, const char *pattern, td_strings *names, struct td_error *err)
{
    struct td_map families = { 0 };
    bool ok = find_families(root, &families, err);
    td_strings *family = td_map_get(&families, pattern);
    if (family) {
        *names = *family;
        *family = (td_strings){ 0 };
    }
    td_map_free(&families, free_family);
    return ok;
}
