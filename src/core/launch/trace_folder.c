#include "core/launch/trace_folder.h"

#include "core/base/json_tree.h"
#include "core/base/text.h"
#include "core/io/bytes.h"
#include "core/io/folder.h"
#include "core/io/folder_tree.h"
#include "core/io/output.h"
#include "core/launch/job_identity.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

static bool is_full(int number)
{
    return number == ENOSPC || number == EDQUOT || number == EFBIG;
}

static bool make_folder(struct td_trace_folder *folder, const char *name, struct td_error *err)
{
    char dated[32];
    strftime(dated, sizeof dated, "trace-%Y%m%d-%H%M%S", localtime(&(time_t){ time(NULL) }));
    folder->name = td_strdup(td_or(name, dated));
    for (size_t end = strlen(folder->name); end > 1 && folder->name[end - 1] == '/';)
        folder->name[--end] = '\0';
    td_make_parents(folder->name, 0777);
    for (int again = 2; !(folder->made = mkdir(folder->name, 0777) == 0) && errno == EEXIST && !name; again++) {
        free(folder->name);
        folder->name = td_sprintf("%s-%d", dated, again);
    }
    if ((folder->made || errno == EEXIST) && (folder->path = realpath(folder->name, NULL)))
        return true;
    folder->full = is_full(errno);
    return td_fail_errno(err, "cannot make the folder %s", folder->name);
}

static bool is_locked(const char *path)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool locked = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(fd);
    return locked;
}

static bool has_string(const cJSON *object, const char *key, const char *value)
{
    return td_equal(td_json_member_text(object, key), value);
}

static bool check_launcher(const struct td_trace_folder *folder, const char *path, const struct td_job_identity *own,
                           struct td_error *err)
{
    if (!is_locked(path))
        return td_fail(err, "%s holds an earlier trace; remove it, or name another folder", folder->name);
    char *text = td_file_load(path, NULL, err);
    cJSON *other = cJSON_Parse(text);
    bool same_job =
        has_string(other, "job", own->job) && !(*own->launcher && has_string(other, "launcher", own->launcher));
    cJSON_Delete(other);
    free(text);
    return same_job ||
           td_fail(err,
                   "another job is recording into %s; name another folder, or if they are one job, give each "
                   "launcher the same TENSORDBG_JOB",
                   folder->name);
}

static bool check_contents(struct td_trace_folder *folder, const struct td_job_identity *own, struct td_error *err)
{
    struct td_folder listing;
    bool ok = true, holds_more = false;
    if (!td_folder_open(&listing, folder->name, err))
        return false;
    while (ok && td_folder_next(&listing, true)) {
        char *path = td_sprintf("%s/%s", folder->path, listing.name);
        if (!td_starts(listing.name, "job-") || !td_ends(listing.name, ".json"))
            holds_more |= !td_starts(listing.name, ".job-"); /* a launcher that is arriving at this moment */
        else if (!td_equal(path, folder->job_file))
            folder->joined = ok = check_launcher(folder, path, own, err);
        free(path);
    }
    td_folder_close(&listing);
    return ok && (folder->joined || !holds_more ||
                  td_fail(err, "%s is not empty; a trace needs a new or empty folder", folder->name));
}

static void describe_job(char *const *command, const char *host, const struct td_job_identity *own,
                         struct td_buffer *out)
{
    cJSON *job = cJSON_CreateObject();
    cJSON_AddNumberToObject(job, "tensordbg_trace", 1);
    cJSON *words = cJSON_AddArrayToObject(job, "command");
    for (; *command; command++)
        cJSON_AddItemToArray(words, cJSON_CreateString(*command));
    cJSON_AddStringToObject(job, "host", host);
    cJSON_AddStringToObject(job, "job", own->job);
    cJSON_AddStringToObject(job, "launcher", own->launcher);
    char *text = cJSON_PrintUnformatted(job);
    if (!text)
        td_out_of_memory();
    td_buffer_printf(out, "%s\n", text);
    free(text);
    cJSON_Delete(job);
}

/* It is locked before it gets its name, so no launcher takes it for that of a job that has ended. */
static bool write_job_file(struct td_trace_folder *folder, char *const *command, const char *host,
                           const struct td_job_identity *own, struct td_error *err)
{
    char *path = td_sprintf("%s/job-%s-%d.json", folder->path, host, getpid());
    struct td_output output = { .path = td_strdup(path),
                                .part = td_sprintf("%s/.%s", folder->path, td_base_name(path)) };
    output.fd = open(output.part, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    folder->lock = output.fd < 0 ? -1 : fcntl(output.fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    bool ok = folder->lock >= 0 || td_fail_errno(err, "cannot write in %s", folder->name);
    if (ok)
        flock(folder->lock, LOCK_EX); /* on a file system without locks, no other launcher can join */
    describe_job(command, host, own, &output.pending);
    ok = td_output_finish(&output, ok, err);
    folder->full = !ok && is_full(output.failure ? output.failure : errno);
    folder->job_file = ok ? path : NULL;
    if (!ok)
        free(path);
    return ok;
}

bool td_trace_folder_claim(struct td_trace_folder *folder, const char *name, char *const *command, struct td_error *err)
{
    struct utsname machine;
    uname(&machine);
    struct td_job_identity own = td_job_identity(command, machine.nodename);
    *folder = (struct td_trace_folder){ .lock = -1 };
    /* The second look finds a launcher that came at the same time. */
    folder->claimed = make_folder(folder, name, err) && check_contents(folder, &own, err) &&
                      write_job_file(folder, command, machine.nodename, &own, err) && check_contents(folder, &own, err);
    return folder->claimed;
}

void td_trace_folder_release(struct td_trace_folder *folder)
{
    struct td_trace_progress progress =
        folder->claimed ? td_trace_folder_progress(folder) : (struct td_trace_progress){ 0 };
    bool keep = progress.processes || progress.blank || folder->in_use;
    if (!keep && folder->job_file)
        unlink(folder->job_file);
    close(folder->lock);
    if (!keep && folder->made)
        rmdir(folder->name);
    free(folder->name);
    free(folder->path);
    free(folder->job_file);
}

/* Only the kinds of the blocks matter here; the reader judges the rest. */
static void read_index(const char *path, struct td_trace_progress *progress)
{
    enum { HEADER = 12, FRAME = 8 };
    struct td_error ignored;
    struct td_window window = { .bytes = td_bytes_open(path, &ignored), .err = &ignored };
    uint32_t length;
    uint8_t kind = 0;
    bool ended = false;
    if (!window.bytes)
        return;
    for (uint64_t at = HEADER; td_window_read(&window, at, &length, sizeof length) && length; at += FRAME + length) {
        kind = td_window_byte(&window, at + FRAME);
        progress->harm |= kind == 'h';
        ended |= kind == 'e';
    }
    progress->processes += kind != 0;
    progress->ended += ended;
    td_window_close(&window);
    td_bytes_unref(window.bytes);
}

struct td_trace_progress td_trace_folder_progress(const struct td_trace_folder *folder)
{
    struct td_trace_progress progress = { .harm = td_folder_has(folder->path, "keep-") };
    struct td_error ignored;
    td_strings names = { 0 };
    td_folder_list(folder->path, "", TD_FOLDER, &names, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        char *path = td_sprintf("%s/%s/index", folder->path, names.items[i]);
        read_index(path, &progress);
        free(path);
    }
    progress.blank = names.count - progress.processes;
    td_strings_free(&names);
    return progress;
}

bool td_trace_folder_wants_stop(const struct td_trace_folder *folder)
{
    char *path = td_sprintf("%s/stop", folder->path);
    bool found = access(path, F_OK) == 0;
    free(path);
    return found;
}
