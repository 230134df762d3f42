#include "core/io/output.h"

#include "core/base/job.h"
#include "core/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WORTH_WRITING = 64 << 10, MOST_AT_ONCE = 16 };

/* The paths of the temporaries. Whoever takes one out owns it. */
static char *_Atomic unfinished[MOST_AT_ONCE];
static atomic_bool abandoned;

static bool replace_unfinished(char *old, char *new)
{
    for (size_t i = 0; i < MOST_AT_ONCE; i++)
        if (atomic_compare_exchange_strong(&unfinished[i], &(char *){ old }, new))
            return true;
    return false;
}

static void free_paths(struct td_output *output)
{
    free(output->path);
    if (!output->part || replace_unfinished(output->part, NULL) || !abandoned)
        free(output->part);
}

void td_output_abandon_all(void)
{
    abandoned = true;
    for (size_t i = 0; i < MOST_AT_ONCE; i++) {
        const char *part = atomic_exchange(&unfinished[i], NULL);
        if (part)
            unlink(part);
    }
}

char *td_resolve_path(const char *path)
{
    char *resolved = realpath(path, NULL);
    const char *name = td_base_name(path);
    if (resolved || errno != ENOENT || !*name)
        return resolved;
    char *folder = name == path ? td_strdup(".") : td_strndup(path, name - path);
    char *parent = realpath(folder, NULL);
    free(folder);
    resolved = parent ? td_sprintf("%s/%s", parent[1] ? parent : "", name) : NULL;
    free(parent);
    return resolved;
}

bool td_output_create(struct td_output *output, const char *path, struct td_error *err)
{
    static atomic_uint serial;
    struct stat old;
    bool exists = stat(path, &old) == 0;
    *output = (struct td_output){ .fd = -1 };
    if (exists && !S_ISREG(old.st_mode)) {
        output->path = td_strdup(path);
        output->fd = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY); /* a FIFO with no reader fails */
        if (output->fd >= 0)
            fcntl(output->fd, F_SETFL, 0);
    } else if ((output->path = td_resolve_path(path))) {
        int folder = (int)(td_base_name(output->path) - output->path);
        output->part = td_sprintf("%.*s.tensordbg-%ld-%u.part", folder, output->path, (long)getpid(), serial++);
        replace_unfinished(NULL, output->part);
        output->fd = open(output->part, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (output->fd >= 0 && exists)
            fchmod(output->fd, old.st_mode & 0777);
    }
    if (output->fd >= 0)
        return true;
    td_error_set_errno(err, "cannot write %s", path);
    free_paths(output);
    return false;
}

bool td_output_flush(struct td_output *output, struct td_error *err)
{
    for (size_t done = 0; done < output->pending.length && !output->failure;) {
        ssize_t wrote = write(output->fd, output->pending.data + done, output->pending.length - done);
        if (wrote >= 0)
            done += wrote;
        else if (errno != EINTR)
            output->failure = errno;
        if (done < output->pending.length && td_job_cancelled())
            output->failure = EINTR;
    }
    td_buffer_truncate(&output->pending, 0);
    errno = output->failure;
    return !output->failure || td_fail_errno(err, "cannot write %s", td_or(output->path, "the output"));
}

bool td_output_drain(struct td_output *output, struct td_error *err)
{
    return output->pending.length < WORTH_WRITING || (td_job_poll(err) && td_output_flush(output, err));
}

bool td_output_finish(struct td_output *output, bool ok, struct td_error *err)
{
    ok = ok && td_job_poll(err) && td_output_flush(output, err);
    if (ok && output->part && (fsync(output->fd) != 0 || rename(output->part, output->path) != 0))
        ok = td_fail_errno(err, "cannot write %s", output->path);
    close(output->fd);
    if (!ok && output->part)
        unlink(output->part);
    td_buffer_free(&output->pending);
    free_paths(output);
    return ok;
}
