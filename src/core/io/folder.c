#include "core/io/folder.h"

#include "core/base/text.h"

#include <errno.h>
#include <sys/stat.h>

bool td_folder_open(struct td_folder *folder, const char *path, struct td_error *err)
{
    *folder = (struct td_folder){ .stream = opendir(path) };
    return folder->stream || td_fail_errno(err, "%s", path);
}

static enum td_file_kind kind_of(DIR *stream, const struct dirent *entry)
{
    struct stat status;
    if (entry->d_type == DT_REG)
        return TD_REGULAR_FILE;
    if (entry->d_type == DT_DIR)
        return TD_FOLDER;
    if (fstatat(dirfd(stream), entry->d_name, &status, 0) != 0)
        return TD_OTHER_FILE;
    return S_ISREG(status.st_mode) ? TD_REGULAR_FILE : S_ISDIR(status.st_mode) ? TD_FOLDER : TD_OTHER_FILE;
}

bool td_folder_next(struct td_folder *folder, bool hidden)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder->stream);
        if (!entry) {
            folder->failure = errno;
            return false;
        }
        const char *name = entry->d_name;
        if (*name == '.' && (!hidden || td_word_in(name, ". ..") || td_starts(name, "._")))
            continue;
        folder->name = name;
        folder->kind = kind_of(folder->stream, entry);
        return true;
    }
}

bool td_folder_first_visit(const struct td_folder *folder, struct td_map *seen)
{
    struct stat status;
    if (fstat(dirfd(folder->stream), &status) != 0)
        return true;
    uint64_t identity[] = { status.st_dev, status.st_ino };
    return td_map_at(seen, identity, sizeof identity)->number++ == 0;
}

void td_folder_close(struct td_folder *folder)
{
    closedir(folder->stream);
}

bool td_folder_list(const char *path, const char *prefix, enum td_file_kind kind, td_strings *names,
                    struct td_error *err)
{
    struct td_folder folder;
    if (!td_folder_open(&folder, path, err))
        return false;
    while (td_folder_next(&folder, *prefix == '.'))
        if (folder.kind == kind && td_starts(folder.name, prefix))
            TD_PUSH(*names, td_strdup(folder.name));
    td_folder_close(&folder);
    td_strings_sort(names);
    errno = folder.failure;
    return !folder.failure || td_fail_errno(err, "%s", path);
}

bool td_folder_has(const char *path, const char *prefix)
{
    struct td_folder folder;
    struct td_error ignored;
    bool found = false;
    if (!td_folder_open(&folder, path, &ignored))
        return false;
    while (!found && td_folder_next(&folder, false))
        found = td_starts(folder.name, prefix);
    td_folder_close(&folder);
    return found;
}
