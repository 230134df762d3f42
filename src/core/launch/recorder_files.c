#include "core/launch/recorder_files.h"

#include "core/io/folder_tree.h"
#include "core/io/output.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

static bool unpack_file(const char *folder, const struct td_embedded_file *file, struct td_error *err)
{
    struct td_output output = { .path = td_sprintf("%s/%s", folder, file->name) };
    td_make_parents(output.path, 0777);
    output.fd = open(output.path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    td_buffer_add(&output.pending, file->start, file->end - file->start);
    return td_output_finish(&output, output.fd >= 0 || td_fail_errno(err, "cannot write %s", output.path), err);
}

static char *unpack_under(const char *parent, const char *prefix, struct td_error *err)
{
    struct statvfs system;
    if (statvfs(parent, &system) == 0 && system.f_flag & ST_NOEXEC)
        return td_fail_null(err, "%s is mounted noexec; set TMPDIR to a folder that is not", parent);
    if (strchr(parent, ':'))
        return td_fail_null(err, "PYTHONPATH cannot name %s, for its colon", parent);
    char *folder = td_sprintf("%s/%stensordbg-XXXXXX", parent, prefix);
    bool made = mkdtemp(folder) || td_fail_errno(err, "cannot write in %s", parent), ok = made;
    for (const struct td_embedded_file *file = td_recorder_files; ok && file->name; file++)
        ok = unpack_file(folder, file, err);
    if (ok)
        return folder;
    if (made)
        td_remove_tree(folder);
    free(folder);
    return NULL;
}

char *td_recorder_unpack(const char *trace, bool shared, struct td_error *err)
{
    const char *parents[] = { shared ? trace : NULL, getenv("TMPDIR"), "/tmp", trace };
    char *folder = NULL;
    for (size_t i = 0; i < TD_COUNT(parents) && !folder; i++)
        if (parents[i] && *parents[i] == '/')
            folder = unpack_under(parents[i], parents[i] == trace ? "." : "", err);
    if (!folder)
        td_error_prefix(err, "cannot unpack the recorder");
    return folder;
}
