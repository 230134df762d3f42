#include "core/launch/process_tree.h"

#include "core/base/text.h"
#include "core/io/folder.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

struct process {
    pid_t pid, parent;
};
typedef TD_LIST(struct process) processes;

static bool read_process(const char *name, struct process *process)
{
    char line[256], *path = td_sprintf("/proc/%s/stat", name);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return false;
    line[fread(line, 1, sizeof line - 1, file)] = '\0';
    fclose(file);
    const char *name_end = strrchr(line, ')'); /* "PID (NAME) STATE PARENT ...", where NAME may hold anything */
    if (!name_end || strlen(name_end) < strlen(") S 0"))
        return false;
    *process = (struct process){ strtol(line, NULL, 10), strtol(name_end + strlen(") S "), NULL, 10) };
    return true;
}

static processes all_processes(void)
{
    processes all = { 0 };
    struct process process;
    struct td_folder folder;
    struct td_error ignored;
    /* The /proc of another PID namespace would name the wrong processes. */
    if (!read_process("self", &process) || process.pid != getpid() || !td_folder_open(&folder, "/proc", &ignored))
        return all;
    while (td_folder_next(&folder, false))
        if (td_is_digit(*folder.name) && read_process(folder.name, &process))
            TD_PUSH(all, process);
    td_folder_close(&folder);
    return all;
}

int td_signal_descendants(int number)
{
    processes all = all_processes();
    size_t found = 0; /* they gather at the front of the list, parents before children */
    for (size_t next = 0; next <= found; next++) {
        pid_t parent = next ? all.items[next - 1].pid : getpid();
        for (size_t i = found; i < all.count; i++) {
            struct process process = all.items[i];
            if (process.parent != parent)
                continue;
            kill(process.pid, number);
            all.items[i] = all.items[found];
            all.items[found++] = process;
        }
    }
    free(all.items);
    return (int)found;
}

void td_kill_descendants(void)
{
    td_signal_descendants(SIGSTOP);
    td_signal_descendants(SIGKILL);
}
