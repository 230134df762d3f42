/* What the processor offers, and how much of it this process may use. */
#pragma once

#include <pthread.h>

enum td_cpu_level {
    TD_CPU_PORTABLE, /* plain C, which the compiler may vectorise */
    TD_CPU_EXTENDED, /* on x86-64 AVX2, with F16C and SSE 4.2; on Arm the CRC-32 instructions */
};

enum td_cpu_level td_cpu_level(void);
/* Holds td_cpu_level() at or below `level`, so that tests reach each kernel. */
void td_cpu_limit(enum td_cpu_level level);
/* The CPUs in the affinity mask, or fewer if a cgroup sets a quota. */
int td_cpu_count(void);
/* The tightest quota, in CPUs, of the groups that `membership` (as /proc/self/cgroup) names under `mount`. */
int td_cgroup_cpus(const char *membership, const char *mount);
/* Linux may leave a new thread waiting beside its busy parent for tens of milliseconds while other CPUs idle. This
 * moves it off the caller's CPU, and leaves it free to run on any that the caller may. */
void td_cpu_send_elsewhere(pthread_t thread);
