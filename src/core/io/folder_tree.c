#include "core/io/folder_tree.h"

#include "core/base/alloc.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

enum { OPEN_FOLDERS = 8 };

void td_make_parents(const char *path, mode_t mode)
{
    char *parent = td_strdup(path);
    for (char *slash = parent; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(parent, mode);
    }
    free(parent);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    remove(path);
    return 0;
}

void td_remove_tree(const char *folder)
{
    nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}
