/* Finding the file sets of a folder, and the programs that wrote them. */
#include "core/base/text.h"
#include "core/io/folder.h"
#include "core/readers/tensorflow/v2/tf2.h"

#define PREFIX "tfdbg_events."

enum { METADATA_VERSION = 1, METADATA_RUN_ID = 3 };

/* Lists "SECONDS.HOST" for each file of a set. */
static bool list_sets(const char *folder, td_strings *names, struct td_error *err)
{
    td_strings files = { 0 };
    bool ok = td_folder_list(folder, PREFIX, TD_REGULAR_FILE, &files, err);
    for (size_t i = 0; i < files.count; i++) {
        const char *name = files.items[i] + strlen(PREFIX), *dot = strrchr(name, '.');
        for (size_t kind = 0; dot && kind < TF2_FILE_KINDS; kind++)
            if (td_equal(dot + 1, td_tf2_file_types[kind].suffix))
                TD_PUSH(*names, td_strndup(name, dot - name));
    }
    td_strings_free(&files);
    return ok;
}

bool td_tf2_recognise(const struct td_probe *probe)
{
    td_strings names = { 0 };
    struct td_error ignored;
    bool found = !probe->file && list_sets(probe->path, &names, &ignored) && names.count;
    td_strings_free(&names);
    return found;
}

static void add_set(struct tf2 *tf2, const char *name)
{
    const char *dot = strchr(name, '.');
    struct tf2_set set = { .index = tf2->sets.count, .name = td_dump_intern(tf2->dump, name) };
    set.host = td_dump_intern(tf2->dump, dot ? dot + 1 : name);
    for (size_t kind = 0; kind < TF2_FILE_KINDS; kind++)
        set.files[kind].path =
            td_sprintf("%s/" PREFIX "%s.%s", td_dump_path(tf2->dump), name, td_tf2_file_types[kind].suffix);
    td_stable_array_add(&tf2->sets, &set);
}

bool td_tf2_discover(void *self, struct td_error *err)
{
    struct tf2 *tf2 = self;
    td_strings names = { 0 };
    bool ok = list_sets(td_dump_path(tf2->dump), &names, err);
    for (size_t i = 0; i < names.count; i++)
        if (td_map_at(&tf2->sets_by_name, names.items[i], strlen(names.items[i]))->number++ == 0)
            add_set(tf2, names.items[i]);
    td_strings_free(&names);
    if (!td_dump_timeline_count(tf2->dump))
        td_dump_add_timeline(tf2->dump, NULL);
    return ok;
}

/* Without a run id, the set's name stands in for it. */
static void join_program(struct tf2 *tf2, struct tf2_set *set, const char *run_id)
{
    const char *key = *run_id ? run_id : set->name;
    struct td_entry *entry = td_map_at(&tf2->programs_by_id, key, strlen(key));
    if (!entry->pointer) {
        char *origin = td_sprintf("%s, %s", set->host, *run_id ? run_id : "no run id");
        entry->pointer = TD_NEW(struct tf2_program, .host = set->host, .run_id = entry->key,
                                .origin = td_dump_intern(tf2->dump, origin), .first_trace_time = INT64_MAX);
        TD_PUSH(tf2->programs, entry->pointer);
        free(origin);
    }
    set->program = entry->pointer;
}

void td_tf2_make_own_program(struct tf2 *tf2, struct tf2_set *set)
{
    join_program(tf2, set, "");
}

bool td_tf2_read_metadata(struct tf2_pass *pass, const struct tf2_event *event)
{
    char version[TD_MAX_NAME + 1], run_id[TD_MAX_NAME + 1];
    if (!td_wire_name(event->body.text[METADATA_VERSION], version) ||
        !td_wire_name(event->body.text[METADATA_RUN_ID], run_id))
        return false;
    if (!pass->set->program)
        join_program(pass->tf2, pass->set, run_id);
    char *text = td_sprintf("host %s, run id %s, TensorFlow %s", pass->set->host, *run_id ? run_id : "unknown",
                            *version ? version : "of unknown version");
    td_scan_add_fact(pass->scan, (struct td_fact){ TD_DETAIL, "file set", text });
    free(text);
    return true;
}

static void free_program(void *program)
{
    td_map_free(&((struct tf2_program *)program)->graphs, NULL);
    free(program);
}

void td_tf2_free_sets(struct tf2 *tf2)
{
    for (uint32_t i = 0; i < tf2->sets.count; i++) {
        struct tf2_set *set = tf2_set_at(tf2, i);
        for (size_t kind = 0; kind < TF2_FILE_KINDS; kind++)
            free(set->files[kind].path);
        td_map_free(&set->devices, NULL);
        td_map_free(&set->frames, NULL);
        td_map_free(&set->unordered_eager_tensors, NULL);
        free(set->sources.items);
        free(set->eager_tensors.items);
    }
    td_stable_array_free(&tf2->sets);
    td_map_free(&tf2->sets_by_name, NULL);
    td_map_free(&tf2->programs_by_id, free_program);
    free(tf2->programs.items);
}
