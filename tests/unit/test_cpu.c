/* The CPU quota, read from made-up cgroup folders. */
#include "core/base/cpu.h"
#include "core/base/text.h"
#include "support/support.h"

#include <limits.h>
#include <sched.h>

static void put(const char *folder, const char *name, const char *text)
{
    write_file(folder, name, "w", text, strlen(text));
}

static int cpus_of(const char *folder, const char *membership)
{
    char *path = td_sprintf("%s/membership", folder);
    put(folder, "membership", membership);
    int cpus = td_cgroup_cpus(path, folder);
    free(path);
    return cpus;
}

static void the_tightest_quota_on_the_way_up_counts_rounded_up(void **state)
{
    put(*state, "job/step/cpu.max", "max 100000\n");
    assert_int_equal(cpus_of(*state, "0::/job/step\n"), INT_MAX);
    put(*state, "job/cpu.max", "250000 100000\n");
    put(*state, "cpu.max", "800000 100000\n");
    assert_int_equal(cpus_of(*state, "0::/job/step\n"), 3);
    assert_int_equal(cpus_of(*state, "0::/\n"), 8);
    put(*state, "job/step/cpu.max", "1000 100000\n");
    assert_int_equal(cpus_of(*state, "0::/job/step\n"), 1);
}

static void version_1_is_read_from_the_cpu_controller_alone(void **state)
{
    put(*state, "cpu,cpuacct/job/cpu.cfs_quota_us", "-1\n");
    put(*state, "cpu,cpuacct/job/cpu.cfs_period_us", "50000\n");
    put(*state, "cpuset/job/cpu.max", "1 1\n");
    assert_int_equal(cpus_of(*state, "5:cpuset:/job\n4:cpu,cpuacct:/job\n"), INT_MAX);
    put(*state, "cpu,cpuacct/job/cpu.cfs_quota_us", "200000\n");
    assert_int_equal(cpus_of(*state, "5:cpuset:/job\n4:cpu,cpuacct:/job\n"), 4);
}

static void missing_or_garbled_files_set_no_limit(void **state)
{
    put(*state, "cpu.max", "100000 0\n");
    assert_int_equal(cpus_of(*state, "nonsense\n:\n0::/gone\n"), INT_MAX);
    assert_int_equal(td_cgroup_cpus("", *state), INT_MAX);
}

static void *wait_for_lock(void *lock)
{
    pthread_mutex_lock(lock);
    pthread_mutex_unlock(lock);
    return NULL;
}

static void a_thread_that_is_sent_elsewhere_keeps_all_its_cpus(void **state)
{
    pthread_t thread;
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    cpu_set_t before, own, its;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    pthread_mutex_lock(&lock);
    assert_int_equal(pthread_create(&thread, NULL, wait_for_lock, &lock), 0);
    td_cpu_send_elsewhere(thread);
    assert_int_equal(pthread_getaffinity_np(thread, sizeof its, &its), 0);
    assert_int_equal(sched_getaffinity(0, sizeof own, &own), 0);
    pthread_mutex_unlock(&lock);
    pthread_join(thread, NULL);
    assert_true(CPU_EQUAL(&its, &before) && CPU_EQUAL(&own, &before));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_tightest_quota_on_the_way_up_counts_rounded_up),
        scratch_test(version_1_is_read_from_the_cpu_controller_alone),
        scratch_test(missing_or_garbled_files_set_no_limit),
        cmocka_unit_test(a_thread_that_is_sent_elsewhere_keeps_all_its_cpus),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
