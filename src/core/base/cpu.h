/* How many CPUs this process may use, and on which a thread runs. */
#pragma once

#include <pthread.h>

/* The CPUs in the affinity mask, or fewer if a cgroup sets a quota. */
int td_cpu_count(void);
/* The tightest quota, in CPUs, of the groups that `membership` (as /proc/self/cgroup) names under `mount`. */
int td_cgroup_cpus(const char *membership, const char *mount);
/* Linux may leave a new thread waiting beside its busy parent for tens of milliseconds while other CPUs idle. This
 * moves it off the caller's CPU, and leaves it free to run on any that the caller may. */
void td_cpu_send_elsewhere(pthread_t thread);
