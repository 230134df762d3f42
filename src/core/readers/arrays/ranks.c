/* Every rank has a run for each step up to its last, so that run numbers mean the same on all of them. */
#include "core/readers/arrays/ranks.h"

#include "core/base/sort.h"
#include "core/base/text.h"
#include "core/io/folder.h"
#include "core/readers/arrays/find_files.h"
#include "core/readers/arrays/rank_paths.h"
#include "core/readers/arrays/runs.h"

#include <inttypes.h>

enum { PROBED_LEVELS = 3, PROBED_FOLDERS = 4 };

struct step {
    char *name; /* or NULL */
    int64_t number;
};

struct td_ranks {
    bool any_number;     /* steps are bare numbers; see td_rank_path_parse() */
    bool one_kind;       /* the files differ only in rank and step, so their names add nothing to a tensor's */
    uint32_t lowest;     /* it gets the files that tell no rank */
    struct td_map paths; /* of the files that have a run */
    struct td_map runs_by_order;
    TD_LIST(struct step) steps; /* by run */
    TD_LIST(td_ids) timelines;  /* by rank and run */
};

/* A look at a few folders, since most dumps have no ranks and should not be walked whole before they open. */
static bool mentions_rank(const char *path, size_t root_length, int levels)
{
    struct td_folder folder;
    struct td_error ignored;
    struct td_rank_path parsed = { .rank = TD_NO_RANK_IN_PATH };
    struct td_buffer entry = { 0 };
    td_strings folders = { 0 };
    if (!td_folder_open(&folder, path, &ignored))
        return false;
    while (parsed.rank == TD_NO_RANK_IN_PATH && td_folder_next(&folder, false)) {
        td_buffer_truncate(&entry, 0);
        td_buffer_printf(&entry, "%s%s%s", path, folder.name, folder.kind == TD_FOLDER ? "/" : "");
        td_rank_path_parse(entry.data + root_length, false, &parsed);
        if (folder.kind == TD_FOLDER && levels > 1)
            TD_PUSH(folders, td_strdup(entry.data));
    }
    td_folder_close(&folder);
    td_strings_sort(&folders);
    bool found = parsed.rank != TD_NO_RANK_IN_PATH;
    for (size_t i = 0; !found && i < folders.count; i++)
        found =
            (i < PROBED_FOLDERS || i + 1 == folders.count) && mentions_rank(folders.items[i], root_length, levels - 1);
    td_strings_free(&folders);
    td_buffer_free(&entry);
    td_rank_path_free(&parsed);
    return found;
}

/* Ranks start at 0, or at least leave no gap. The ranks of a sweep, such as 4, 8 and 16, do neither. */
static bool count_ranks(const td_strings *files, size_t root_length, struct td_ranks *ranks)
{
    struct td_rank_path parsed = { 0 };
    struct td_map seen = { 0 };
    int64_t lowest = INT64_MAX, highest = 0;
    size_t with_rank = 0;
    ranks->any_number = true;
    for (size_t i = 0; i < files->count; i++) {
        td_rank_path_parse(files->items[i] + root_length, false, &parsed);
        if (parsed.rank == TD_NO_RANK_IN_PATH)
            continue;
        with_rank++;
        td_map_at(&seen, &parsed.rank, sizeof parsed.rank);
        lowest = TD_MIN(lowest, parsed.rank);
        highest = TD_MAX(highest, parsed.rank);
        ranks->any_number &= !parsed.label.length;
    }
    ranks->lowest = lowest;
    bool found = seen.count > 1 && 2 * with_rank >= files->count && highest < TD_MAX_RANKS &&
                 (!lowest || (size_t)(highest - lowest) < seen.count);
    td_map_free(&seen, NULL);
    td_rank_path_free(&parsed);
    return found;
}

/* Numbers without a word such as "step" are steps on the same terms as in a folder without ranks. */
static bool numbers_are_steps(const struct td_arrays *self, const td_strings *files, uint32_t rank)
{
    struct td_rank_path parsed = { 0 };
    td_strings entries = { 0 };
    for (size_t i = 0; i < files->count; i++) {
        const char *path = files->items[i] + strlen(self->root);
        td_rank_path_parse(path, true, &parsed);
        if (parsed.rank != rank || !parsed.label.length)
            continue;
        char *entry = td_strndup(path, parsed.step_part_end);
        if (entries.count && td_equal(entry, TD_LAST(entries)))
            free(entry);
        else
            TD_PUSH(entries, entry);
    }
    bool found = td_entries_are_runs(self->root, &entries);
    td_strings_free(&entries);
    td_rank_path_free(&parsed);
    return found;
}

static bool are_of_one_kind(const td_strings *files, size_t root_length, bool any_number)
{
    struct td_rank_path parsed = { 0 };
    struct td_map kinds = { 0 };
    for (size_t i = 0; kinds.count < 2 && i < files->count; i++) {
        td_rank_path_parse(files->items[i] + root_length, any_number, &parsed);
        if (parsed.rank != TD_NO_RANK_IN_PATH)
            td_map_put(&kinds, td_buffer_text(&parsed.rest), NULL);
    }
    bool found = kinds.count == 1;
    td_map_free(&kinds, NULL);
    td_rank_path_free(&parsed);
    return found;
}

bool td_ranks_detect(struct td_arrays *self, struct td_error *err)
{
    struct td_file_search search = { 0 };
    struct td_ranks ranks = { 0 };
    size_t root_length = strlen(self->root);
    if (!mentions_rank(self->root, root_length, PROBED_LEVELS))
        return true;
    bool ok = td_find_files(&search, self->root, err);
    if (ok && count_ranks(&search.files, root_length, &ranks)) {
        ranks.any_number = ranks.any_number && numbers_are_steps(self, &search.files, ranks.lowest);
        ranks.one_kind = are_of_one_kind(&search.files, root_length, ranks.any_number);
        self->ranks = td_memdup(&ranks, sizeof ranks);
    }
    td_file_search_free(&search);
    return ok;
}

struct placed_file {
    const char *path;
    char *order, *label;
    int64_t step;
    uint32_t rank;
};

/* What has no step comes last. */
static int compare_places(const void *left, const void *right)
{
    const struct placed_file *a = left, *b = right;
    int order = *a->order && *b->order ? td_natural_order(a->order, b->order) : !*a->order - !*b->order;
    return order ? order : a->rank != b->rank ? TD_ORDER(a->rank, b->rank) : td_natural_order(a->path, b->path);
}

static struct td_arrays_run *find_or_add_run(struct td_arrays *self, const struct placed_file *file)
{
    struct td_ranks *ranks = self->ranks;
    struct td_entry *run = td_map_at(&ranks->runs_by_order, file->order, strlen(file->order));
    if (!run->number) { /* it counts from 1 */
        const char *name = *file->label ? file->label : ranks->steps.count ? TD_OTHER_FILES : NULL;
        TD_PUSH(ranks->steps, (struct step){ name ? td_strdup(name) : NULL, file->step });
        run->number = ranks->steps.count;
    }
    while (ranks->timelines.count <= file->rank)
        TD_PUSH(ranks->timelines, (td_ids){ 0 });
    td_ids *timelines = &ranks->timelines.items[file->rank];
    while (timelines->count < run->number) {
        struct step step = ranks->steps.items[timelines->count];
        TD_PUSH(self->runs, (struct td_arrays_run){ .place = td_dump_add_rank(self->dump, file->rank),
                                                    .number = timelines->count,
                                                    .folder = td_strdup(self->root) });
        TD_PUSH(*timelines, td_dump_add_step(self->dump, file->rank, step.name, step.number));
    }
    return &self->runs.items[timelines->items[run->number - 1]];
}

static void warn_of_missing_ranks(const struct td_arrays *self)
{
    const struct td_ranks *ranks = self->ranks;
    td_dump_retract(self->dump, "missing rank");
    for (size_t rank = ranks->timelines.count; rank-- > ranks->lowest;)
        if (!ranks->timelines.items[rank].count)
            td_dump_warn(self->dump, "missing rank", "%s: it has no file of rank %zu", td_dump_path(self->dump), rank);
}

bool td_ranks_discover(struct td_arrays *self, struct td_error *err)
{
    struct td_ranks *ranks = self->ranks;
    struct td_file_search search = { .dump = self->dump, .stamps = &self->folders };
    struct td_rank_path parsed = { 0 };
    TD_LIST(struct placed_file) added = { 0 };
    bool ok = td_find_files(&search, self->root, err);
    td_file_search_merge(&search);
    for (size_t i = 0; ok && i < search.files.count; i++) {
        const char *path = search.files.items[i];
        if (td_map_find(&ranks->paths, path, strlen(path)))
            continue;
        td_rank_path_parse(path + strlen(self->root), ranks->any_number, &parsed);
        bool has_rank = parsed.rank != TD_NO_RANK_IN_PATH && parsed.rank < TD_MAX_RANKS;
        TD_PUSH(added, (struct placed_file){ td_map_at(&ranks->paths, path, strlen(path))->key,
                                             td_buffer_take(&parsed.order), td_buffer_take(&parsed.label), parsed.step,
                                             has_rank ? parsed.rank : ranks->lowest });
    }
    TD_SORT_LIST(added, compare_places);
    for (size_t i = 0; i < added.count; i++) {
        struct td_arrays_run *run = find_or_add_run(self, &added.items[i]);
        TD_PUSH(run->files, td_strdup(added.items[i].path));
        run->has_new_files = true;
        free(added.items[i].order);
        free(added.items[i].label);
    }
    warn_of_missing_ranks(self);
    if (!ok) /* so that the next call looks again */
        td_map_at(&self->folders, self->root, strlen(self->root))->number = 0;
    free(added.items);
    td_rank_path_free(&parsed);
    td_file_search_free(&search);
    return ok;
}

void td_ranks_free(struct td_ranks *ranks)
{
    if (!ranks)
        return;
    for (size_t i = 0; i < ranks->steps.count; i++)
        free(ranks->steps.items[i].name);
    for (size_t i = 0; i < ranks->timelines.count; i++)
        free(ranks->timelines.items[i].items);
    free(ranks->steps.items);
    free(ranks->timelines.items);
    td_map_free(&ranks->paths, NULL);
    td_map_free(&ranks->runs_by_order, NULL);
    free(ranks);
}

void td_ranks_name(const struct td_arrays *self, const char *path, bool stands_for_folder, const char *own,
                   struct td_buffer *out)
{
    struct td_rank_path parsed = { 0 };
    td_rank_path_parse(path + strlen(self->root), self->ranks->any_number, &parsed);
    const char *rest = td_buffer_text(&parsed.rest);
    if (!*own)
        td_buffer_puts(out, *rest ? rest : "tensor");
    else if (stands_for_folder)
        td_buffer_add(out, rest, td_base_name(rest) - rest);
    else if (*rest && !(self->ranks->one_kind && parsed.rank != TD_NO_RANK_IN_PATH))
        td_buffer_printf(out, "%s/", rest);
    td_buffer_puts(out, own);
    td_rank_path_free(&parsed);
}

/* What follows the file's path in `typed`, or NULL if that does not start with it. */
static const char *after_path(const char *typed, const char *path)
{
    size_t length = td_stem_length(path);
    if (!length || strncmp(typed, path, length) != 0 || (typed[length] && typed[length] != '/'))
        return NULL;
    return typed + length + (typed[length] == '/');
}

bool td_ranks_find_elsewhere(void *state, const char *typed, struct td_elsewhere *found)
{
    const struct td_arrays *self = state;
    const struct td_arrays_run *best = NULL;
    int best_nearness = -1;
    for (size_t i = 0; self->ranks && i < self->runs.count; i++) {
        const struct td_arrays_run *run = &self->runs.items[i];
        int nearness = (run->place->rank == found->rank) + (run->number == found->run);
        for (size_t k = 0; nearness > best_nearness && k < run->files.count; k++) {
            const char *path = run->files.items[k] + strlen(self->root), *slash = strchr(path, '/');
            const char *own = td_or(after_path(typed, path), slash ? after_path(typed, slash + 1) : NULL);
            if (!own)
                continue;
            td_buffer_truncate(&found->name, 0);
            td_ranks_name(self, run->files.items[k], false, own, &found->name);
            best = run;
            best_nearness = nearness;
        }
    }
    if (best) {
        found->rank = best->place->rank;
        found->run = best->number;
    }
    return best;
}
