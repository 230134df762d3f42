/* Finding the processes of a trace, giving each a rank, and adding their steps as timelines. */
#include "core/base/job.h"
#include "core/base/sort.h"
#include "core/base/text.h"
#include "core/dump/names.h"
#include "core/io/folder.h"
#include "core/readers/trace/trace.h"

#include <inttypes.h>

static uint32_t file_version(const char *folder, const char *name)
{
    struct td_error ignored;
    char *path = td_sprintf("%s/%s", folder, name);
    struct td_bytes *file = td_bytes_open(path, &ignored);
    uint32_t version = file ? td_trace_file_version(file) : 0;
    td_bytes_unref(file);
    free(path);
    return version;
}

/* 0 unless the folder is a process's. */
static uint32_t process_version(const char *folder)
{
    uint32_t version = file_version(folder, "index");
    return version ? version : file_version(folder, "sites");
}

/* As in HOST-PID-RANDOM. */
static bool is_named_as_process(const char *path)
{
    for (const char *dash = td_base_name(path); (dash = strchr(dash, '-')); dash++)
        if (td_is_digit(dash[1]))
            return true;
    return false;
}

/* NULL unless the file is one that `record` wrote. The caller deletes it. */
static cJSON *read_job(const char *path)
{
    struct td_error ignored;
    char *text =
        td_starts(td_base_name(path), "job-") && td_ends(path, ".json") ? td_file_load(path, NULL, &ignored) : NULL;
    cJSON *job = text ? cJSON_Parse(text) : NULL;
    free(text);
    if (cJSON_IsNumber(td_json_member(job, "tensordbg_trace")))
        return job;
    cJSON_Delete(job);
    return NULL;
}

/* Whether a trace lies `depth` folders further down. */
static bool holds_trace(const char *path, int depth)
{
    struct td_folder folder;
    struct td_error ignored;
    bool found = false;
    if (!td_folder_open(&folder, path, &ignored))
        return false;
    while (!found && td_folder_next(&folder, false)) {
        char *entry = td_sprintf("%s/%s", path, folder.name);
        cJSON *job = depth ? NULL : read_job(entry);
        found = job || (folder.kind == TD_FOLDER &&
                        (depth ? holds_trace(entry, depth - 1) : is_named_as_process(entry) && process_version(entry)));
        cJSON_Delete(job);
        free(entry);
    }
    td_folder_close(&folder);
    return found;
}

bool td_trace_recognise(const struct td_probe *probe)
{
    return !probe->file && (process_version(probe->path) || holds_trace(probe->path, 0));
}

bool td_trace_recognise_parts(const struct td_probe *probe)
{
    return !probe->file && holds_trace(probe->path, 1);
}

static bool check_version(const char *path, double version, struct td_error *err)
{
    return version <= TRACE_VERSION ||
           td_fail(err, "%s: a trace of version %.0f needs a newer tensordbg; this one reads version %d", path, version,
                   TRACE_VERSION);
}

static bool is_known(const struct trace *trace, const char *path)
{
    return td_map_find(&trace->known_paths, path, strlen(path));
}

static bool add_job(struct trace *trace, const char *path, struct td_error *err)
{
    cJSON *job = is_known(trace, path) ? NULL : read_job(path);
    if (!job)
        return true;
    bool ok = check_version(path, td_json_member(job, "tensordbg_trace")->valuedouble, err);
    trace_words command = td_trace_words(trace->dump, td_json_member(job, "command"));
    cJSON_Delete(job);
    if (ok)
        td_map_at(&trace->known_paths, path, strlen(path));
    pthread_mutex_lock(&trace->lock);
    if (trace->command.count)
        free(command.items);
    else
        trace->command = command;
    pthread_mutex_unlock(&trace->lock);
    return ok;
}

static void add_process(struct trace *trace, const char *folder)
{
    struct trace_process *process = TD_NEW(struct trace_process, trace, td_strdup(folder), trace->processes.count);
    process->rank = process->claimed_rank = TRACE_NO_RANK;
    process->state = TD_PROCESS_UNFINISHED;
    process->first_lost_site = UINT32_MAX;
    process->sites.item_size = sizeof(struct trace_site *);
    td_map_at(&trace->known_paths, folder, strlen(folder));
    TD_PUSH(trace->processes, process);
}

/* A process that was killed at once may have left nothing but an empty index. */
static bool look_in(struct trace *trace, const char *path, int depth, struct td_error *err)
{
    if (is_known(trace, path))
        return true;
    uint32_t version = process_version(path);
    if (version || (depth && is_named_as_process(path) && td_folder_has(path, "index"))) {
        if (!check_version(path, version, err))
            return false;
        add_process(trace, path);
        return true;
    }
    td_strings jobs = { 0 }, folders = { 0 };
    bool ok = depth == 2 || (td_folder_list(path, "job-", TD_REGULAR_FILE, &jobs, err) &&
                             td_folder_list(path, "", TD_FOLDER, &folders, err));
    for (size_t i = 0; ok && i < jobs.count + folders.count; i++) {
        char *entry = td_sprintf("%s/%s", path, i < jobs.count ? jobs.items[i] : folders.items[i - jobs.count]);
        ok = i < jobs.count ? add_job(trace, entry, err) : look_in(trace, entry, depth + 1, err);
        free(entry);
    }
    td_strings_free(&jobs);
    td_strings_free(&folders);
    return ok;
}

struct trace_process *td_trace_process(struct trace *trace, uint32_t rank)
{
    pthread_mutex_lock(&trace->lock);
    struct trace_process *process = rank < trace->by_rank.count ? trace->by_rank.items[rank] : NULL;
    pthread_mutex_unlock(&trace->lock);
    return process;
}

static void give_rank(struct trace_process *process, uint32_t rank)
{
    struct trace *trace = process->trace;
    uint32_t ranks = TD_MAX(rank + 1, process->world_size);
    const struct td_place *place = td_dump_add_rank(trace->dump, rank);
    td_dump_add_rank(trace->dump, ranks - 1);
    pthread_mutex_lock(&trace->lock);
    while (trace->by_rank.count < ranks)
        TD_PUSH(trace->by_rank, NULL);
    trace->by_rank.items[rank] = process;
    process->rank = rank;
    process->place = place;
    pthread_mutex_unlock(&trace->lock);
}

/* A followed process may yet say which rank it is, until it has recorded something. */
static bool awaits_rank(const struct trace_process *process)
{
    bool settled = process->segments.count || process->claimed_rank != TRACE_NO_RANK;
    return process->rank == TRACE_NO_RANK && (settled || (process->host && !td_dump_follows(process->trace->dump)));
}

static bool lie_together(const struct trace_process *a, const struct trace_process *b)
{
    size_t length = td_base_name(a->folder) - a->folder;
    return length == (size_t)(td_base_name(b->folder) - b->folder) && strncmp(a->folder, b->folder, length) == 0;
}

/* Folders of several machines are one job only if their ranks say so. */
static bool check_one_job(const struct trace_process *process, struct td_error *err)
{
    struct trace *trace = process->trace;
    const struct trace_process *rival = td_trace_process(trace, process->claimed_rank), *stranger = NULL;
    for (size_t rank = 0; process->claimed_rank == TRACE_NO_RANK && rank < trace->by_rank.count; rank++) {
        const struct trace_process *other = trace->by_rank.items[rank];
        if (other && lie_together(process, other))
            return true;
        stranger = other ? other : stranger;
    }
    const struct trace_process *other = rival ? rival : stranger;
    return !other || lie_together(process, other) ||
           td_fail(err, "%s and %s are of different jobs; open the folder of one", other->folder, process->folder);
}

static int by_start(const void *left, const void *right)
{
    const struct trace_process *a = *(struct trace_process *const *)left, *b = *(struct trace_process *const *)right;
    return a->started != b->started ? TD_ORDER(a->started, b->started) : td_natural_order(a->folder, b->folder);
}

static bool give_ranks(struct trace *trace, struct td_error *err)
{
    struct trace_process **processes = trace->processes.items;
    TD_SORT_LIST(trace->processes, by_start);
    for (size_t i = 0; i < trace->processes.count; i++) {
        uint32_t claimed = processes[i]->claimed_rank;
        if (awaits_rank(processes[i]) && claimed != TRACE_NO_RANK && !td_trace_process(trace, claimed))
            give_rank(processes[i], claimed);
    }
    for (size_t i = 0; i < trace->processes.count; i++) {
        if (!awaits_rank(processes[i]))
            continue;
        if (!check_one_job(processes[i], err))
            return false;
        if (trace->by_rank.count == TD_MAX_RANKS)
            return td_fail(err, "%s: its ranks are past the limit of %d", td_dump_path(trace->dump), TD_MAX_RANKS);
        give_rank(processes[i], trace->by_rank.count);
    }
    return true;
}

/* Adds its new steps, and says what is odd about it. */
static void review_process(struct trace_process *process)
{
    struct trace *trace = process->trace;
    if (process->rank == TRACE_NO_RANK)
        return;
    for (; process->runs_added < TD_MAX(process->steps.count, 1); process->runs_added++) {
        TD_PUSH(trace->timelines, (struct trace_timeline){ process, process->runs_added });
        td_dump_add_step(trace->dump, process->rank, NULL, process->runs_added);
    }
    if (process->claimed_rank != TRACE_NO_RANK && process->claimed_rank != process->rank)
        td_dump_warn(trace->dump, process->folder,
                     "%s: it calls itself rank %" PRIu32 ", but is shown as rank %" PRIu32 "%s", process->folder,
                     process->claimed_rank, process->rank,
                     td_dump_follows(trace->dump) ? "; opening the trace again may mend that" : "");
}

static bool is_missing(const struct trace_process *process)
{
    return !process;
}

static bool is_unfinished(const struct trace_process *process)
{
    return process && process->state == TD_PROCESS_UNFINISHED;
}

/* "rank 2" or "ranks 0, 2-5", or NULL if none is such. The caller frees it. */
static char *name_ranks(const struct trace *trace, bool (*is_such)(const struct trace_process *))
{
    td_ids ranks = { 0 };
    struct td_buffer text = { 0 };
    for (uint32_t rank = 0; rank < trace->by_rank.count; rank++)
        if (is_such(trace->by_rank.items[rank]))
            TD_PUSH(ranks, rank);
    if (ranks.count)
        td_name_ranks(&text, &ranks);
    free(ranks.items);
    return text.data;
}

static void review_job(const struct trace *trace)
{
    struct td_dump *dump = trace->dump;
    const char *path = td_dump_path(dump);
    char *missing = name_ranks(trace, is_missing), *unfinished = name_ranks(trace, is_unfinished);
    bool followed = td_dump_follows(dump);
    if (!missing)
        td_dump_retract(dump, "missing ranks");
    else
        (followed ? td_dump_warn : td_dump_damage)(
            dump, "missing ranks", "%s: nothing is here of %s, so a fault that began there cannot be seen", path,
            missing);
    if (unfinished && !followed)
        td_dump_warn(
            dump, "unfinished ranks",
            "%s: the record of %s has no end: it was killed or is still running, and its last ops may be missing", path,
            trace->by_rank.count > 1 ? unfinished : "the job");
    if (!trace->by_rank.count && !followed)
        td_dump_damage(dump, "no process", "%s: the job recorded nothing", path);
    else
        td_dump_retract(dump, "no process");
    free(missing);
    free(unfinished);
}

bool td_trace_discover(void *self, struct td_error *err)
{
    struct trace *trace = self;
    const td_strings *joined = td_dump_joined(trace->dump);
    for (size_t i = 0; i <= joined->count; i++)
        if (!look_in(trace, i ? joined->items[i - 1] : td_dump_path(trace->dump), 0, err))
            return false;
    for (size_t i = 0; i < trace->processes.count; i++) {
        td_job_progress(i, trace->processes.count);
        if (!td_trace_read_index(trace->processes.items[i], err))
            return false;
    }
    if (!give_ranks(trace, err))
        return false;
    for (size_t i = 0; i < trace->processes.count; i++)
        review_process(trace->processes.items[i]);
    review_job(trace);
    return true;
}
