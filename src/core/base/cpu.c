#include "core/base/cpu.h"

#include "core/base/text.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>

/* Reads up to two numbers from a file; a missing one, or "max", is 0. */
static void read_numbers(const char *folder, const char *name, long *first, long *second)
{
    char text[64] = "", *rest, *path = td_sprintf("%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(text, sizeof text, file))
            *text = '\0';
        fclose(file);
    }
    *first = strtol(text, &rest, 10);
    if (second)
        *second = strtol(rest, NULL, 10);
    free(path);
}

static int quota_of(const char *folder)
{
    long quota, period;
    read_numbers(folder, "cpu.max", &quota, &period);
    if (quota <= 0) {
        read_numbers(folder, "cpu.cfs_quota_us", &quota, NULL);
        read_numbers(folder, "cpu.cfs_period_us", &period, NULL);
    }
    return quota > 0 && period > 0 ? (int)TD_MIN(TD_CEIL_DIV(quota, period), INT_MAX) : INT_MAX;
}

int td_cgroup_cpus(const char *membership, const char *mount)
{
    int cpus = INT_MAX;
    char line[PATH_MAX];
    FILE *file = fopen(membership, "re");
    while (file && fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        char *controllers = strchr(line, ':'), *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group)
            continue;
        *group++ = '\0';
        if (*controllers && !td_word_in(controllers, "cpu cpu,cpuacct cpuacct,cpu"))
            continue;
        for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
            *end = '\0';
            char *folder = td_sprintf("%s/%s%s", mount, controllers, group);
            int quota = quota_of(folder);
            cpus = TD_MIN(cpus, quota);
            free(folder);
        }
    }
    if (file)
        fclose(file);
    return cpus;
}

int td_cpu_count(void)
{
    cpu_set_t allowed;
    int cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
    int quota = td_cgroup_cpus("/proc/self/cgroup", "/sys/fs/cgroup");
    return TD_MIN(cpus, quota);
}

void td_cpu_send_elsewhere(pthread_t thread)
{
    cpu_set_t allowed, others;
    int here = sched_getcpu();
    if (here < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    others = allowed;
    CPU_CLR(here, &others);
    if (CPU_COUNT(&others) && pthread_setaffinity_np(thread, sizeof others, &others) == 0)
        pthread_setaffinity_np(thread, sizeof allowed, &allowed);
}
