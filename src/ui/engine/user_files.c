#include "ui/engine/user_files.h"

#include "core/base/job.h"
#include "core/base/text.h"
#include "core/io/bytes.h"
#include "core/io/folder_tree.h"
#include "core/io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

enum { LOCK_TRIES = 1000, LOCK_PAUSE_MS = 5 };

char *td_user_file_path(enum td_user_file file)
{
    bool settings = file == TD_SETTINGS_FILE;
    const char *base = getenv(settings ? "XDG_CONFIG_HOME" : "XDG_STATE_HOME"), *home = getenv("HOME");
    const char *name = settings ? "settings" : "history";
    if (base && *base == '/')
        return td_sprintf("%s/tensordbg/%s", base, name);
    return home && *home ? td_sprintf("%s/%s/tensordbg/%s", home, settings ? ".config" : ".local/state", name) : NULL;
}

bool td_user_file_read(const char *path, td_strings *lines, struct td_error *err)
{
    if (access(path, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR))
        return true;
    char *text = td_file_load_text(path, err);
    if (!text)
        return false;
    for (const char *at = td_starts(text, "\xef\xbb\xbf") ? text + 3 : text; *at;)
        TD_PUSH(*lines, td_take_line(&at));
    free(text);
    return true;
}

static int take_lock(const char *path, struct td_error *err)
{
    char *lock_path = td_sprintf("%s.lock", path);
    td_make_parents(lock_path, 0700);
    int fd = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        td_error_set_errno(err, "cannot write %s", path);
    free(lock_path);
    /* Where the file system has no locks, the atomic replacement still keeps the file whole. */
    for (int tries = 0; fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; tries++) {
        if (tries < LOCK_TRIES ? td_job_sleep(LOCK_PAUSE_MS, err)
                               : td_fail(err, "%s is locked by another tensordbg", path))
            continue;
        close(fd);
        fd = -1;
    }
    return fd;
}

bool td_user_file_update(const char *path, td_user_file_edit *edit, void *context, struct td_error *err)
{
    int lock = take_lock(path, err);
    if (lock < 0)
        return false;
    td_strings lines = { 0 };
    struct td_output output;
    bool ok =
        td_user_file_read(path, &lines, err) && edit(&lines, context, err) && td_output_create(&output, path, err);
    for (size_t i = 0; ok && i < lines.count; i++)
        td_buffer_printf(&output.pending, "%s\n", lines.items[i]);
    ok = ok && td_output_finish(&output, true, err);
    td_strings_free(&lines);
    close(lock);
    return ok;
}
