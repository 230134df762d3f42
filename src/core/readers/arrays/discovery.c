/* Finding the runs of a dump of tensor files, without reading them. */
#include "core/base/text.h"
#include "core/readers/arrays/find_files.h"
#include "core/readers/arrays/rank_paths.h"
#include "core/readers/arrays/ranks.h"
#include "core/readers/arrays/reader_state.h"
#include "core/readers/arrays/runs.h"

static int64_t step_in(const char *name)
{
    struct td_rank_path parsed = { 0 };
    td_rank_path_parse(name, false, &parsed);
    if (!parsed.label.length)
        td_rank_path_parse(name, true, &parsed);
    td_rank_path_free(&parsed);
    return parsed.step;
}

/* `path` is a file's, or a folder's with a slash. */
static void add_run(struct td_arrays *self, const char *path, const char *name)
{
    bool is_folder = td_ends(path, "/");
    TD_PUSH(self->runs, (struct td_arrays_run){ .place = td_dump_add_place(self->dump, "", NULL, false),
                                                .number = self->runs.count,
                                                .folder = td_strndup(path, td_base_name(path) - path),
                                                .file = is_folder ? NULL : td_strdup(path) });
    td_dump_add_step(self->dump, 0, name, name ? step_in(name) : TD_NO_STEP);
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

/* What lies beside the runs, such as best.pt, is one more. Not while following: the newest run must be last. */
static void add_other_run(struct td_arrays *self)
{
    self->has_other_run = td_has_tensor_files(self->root, &self->run_names);
    if (self->has_other_run && td_dump_follows(self->dump))
        td_dump_warn(self->dump, self->root, "%s: tensor files beside the numbered runs are not followed",
                     td_dump_path(self->dump));
    else if (self->has_other_run)
        add_run(self, self->root, TD_OTHER_FILES);
}

bool td_arrays_discover(void *state, struct td_error *err)
{
    struct td_arrays *self = state;
    bool first = !self->runs.count;
    if (!self->run_pattern && !self->ranks) {
        if (first)
            add_run(self, td_or(self->root, td_dump_path(self->dump)), NULL);
        return true;
    }
    if (!first && !td_dump_follows(self->dump) && !td_stamps_differ(&self->folders))
        return true;
    if (self->ranks)
        return td_ranks_discover(self, err);
    uint64_t stamp = td_file_stamp(self->root);
    if (!add_numbered_runs(self, err))
        return false;
    if (!self->has_other_run && (first || !td_dump_follows(self->dump)))
        add_other_run(self);
    td_map_at(&self->folders, self->root, strlen(self->root))->number = stamp;
    return true;
}
