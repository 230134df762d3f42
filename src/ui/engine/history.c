#include "ui/engine/history.h"

#include "core/base/text.h"
#include "ui/engine/user_files.h"

#define HEADER "# tensordbg history, version 1"

enum { MOST_KEPT = 1000 };

static bool has_header(const td_strings *lines, const char *path, struct td_error *err)
{
    return !lines->count || td_equal(lines->items[0], HEADER) ||
           td_fail(err, "%s: damaged, or from a newer tensordbg; it is left alone", path);
}

bool td_history_load(td_strings *commands, struct td_error *err)
{
    td_strings lines = { 0 };
    char *path = td_user_file_path(TD_HISTORY_FILE);
    bool ok = !path || (td_user_file_read(path, &lines, err) && has_header(&lines, path, err));
    for (size_t i = 1; ok && i < lines.count; i++)
        if (*lines.items[i])
            TD_PUSH(*commands, td_strdup(lines.items[i]));
    td_strings_free(&lines);
    free(path);
    return ok;
}

struct addition {
    const char *path;
    const td_strings *commands;
};

static bool append(td_strings *lines, void *context, struct td_error *err)
{
    const struct addition *addition = context;
    if (!has_header(lines, addition->path, err))
        return false;
    if (!lines->count)
        TD_PUSH(*lines, td_strdup(HEADER));
    for (size_t i = 0; i < addition->commands->count; i++)
        if (!td_equal(TD_LAST(*lines), addition->commands->items[i]))
            TD_PUSH(*lines, td_strdup(addition->commands->items[i]));
    size_t dropped = lines->count - TD_MIN(lines->count, MOST_KEPT + 1);
    for (size_t i = 1; i <= dropped; i++)
        free(lines->items[i]);
    lines->count -= dropped;
    memmove(lines->items + 1, lines->items + 1 + dropped, (lines->count - 1) * sizeof *lines->items);
    return true;
}

bool td_history_save(const td_strings *commands, struct td_error *err)
{
    char *path = td_user_file_path(TD_HISTORY_FILE);
    bool ok = !path || td_user_file_update(path, append, &(struct addition){ path, commands }, err);
    free(path);
    return ok;
}
