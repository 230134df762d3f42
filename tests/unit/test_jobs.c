/* cmocka's assertions belong to the main thread, so workers only note what they saw. */
#include "core/base/job.h"
#include "core/base/pipeline.h"
#include "core/tensor/stats.h"
#include "support/samples.h"

#include <limits.h>
#include <sched.h>
#include <unistd.h>

enum { TASKS = 64, PATIENCE_MS = 60000 };

struct visits {
    atomic_int counts[TASKS * TASKS], running, most_running;
};

struct row {
    struct visits *visits;
    size_t first;
};

static bool visit(void *context, size_t index, struct td_error *err)
{
    const struct row *row = context;
    int running = ++row->visits->running;
    if (running > row->visits->most_running)
        row->visits->most_running = running;
    row->visits->counts[row->first + index]++;
    row->visits->running--;
    return true;
}

static bool visit_row(void *visits, size_t index, struct td_error *err)
{
    return td_parallel(TASKS, visit, &(struct row){ visits, index * TASKS }, err);
}

static void nested_loops_run_each_task_once_within_the_thread_limit(void **state)
{
    for (int threads = 1; threads <= 8; threads++) {
        struct td_error err;
        struct visits visits = { 0 };
        td_set_threads(threads);
        assert_ok(td_parallel(TASKS, visit_row, &visits, &err), &err);
        assert_ok(td_parallel(0, visit_row, &visits, &err), &err);
        for (size_t i = 0; i < TD_COUNT(visits.counts); i++)
            assert_int_equal(visits.counts[i], 1);
        assert_in_range(visits.most_running, 1, threads);
    }
}

/* Task 3 fails only after a later one has. */
static bool fail_out_of_order(void *context, size_t index, struct td_error *err)
{
    atomic_size_t *highest = context;
    while (index == 3 && *highest <= 3)
        sched_yield();
    if (index > 3)
        *highest = index;
    return index < 3 || td_fail(err, "task %zu", index);
}

static void the_error_is_that_of_the_lowest_task_and_the_rest_are_not_started(void **state)
{
    for (int threads = 2; threads <= 8; threads++) {
        struct td_error err;
        atomic_size_t highest = 0;
        td_set_threads(threads);
        assert_false(td_parallel(100000, fail_out_of_order, &highest, &err));
        assert_string_equal(err.message, "task 3");
        assert_in_range(highest, 4, 3 + threads);
    }
}

struct baton {
    size_t finished, out_of_turn, last;
};

static void prepare_part(void *context, size_t part, void *room)
{
    *(size_t *)room = part;
    if (part % 7 == 0)
        sched_yield();
}

static bool finish_part(void *context, size_t part, void *room)
{
    struct baton *baton = context;
    baton->out_of_turn += part != baton->finished++ || part != *(size_t *)room;
    return part != baton->last;
}

static void a_pipeline_finishes_parts_in_order_until_one_ends_it(void **state)
{
    for (int threads = 1; threads <= 8; threads++) {
        struct td_error err;
        struct baton baton = { .last = threads % 2 ? 300 : SIZE_MAX };
        td_set_threads(threads);
        assert_ok(
            td_pipeline_run(&(struct td_pipeline){ 1000, &baton, sizeof(size_t), prepare_part, finish_part }, &err),
            &err);
        assert_int_equal(baton.finished, threads % 2 ? 301 : 1000);
        assert_int_equal(baton.out_of_turn, 0);
    }
}

struct outcome {
    bool ok;
    struct td_error err;
    pthread_mutex_t *lock;
};

static void measure_without_end(void *argument)
{
    struct outcome *outcome = argument;
    struct td_tensor *tensor = ramp_tensor(&(struct td_shape){ 1, { 1LL << 44 } });
    td_job_label("measuring");
    outcome->ok = td_tensor_stats(tensor, TD_DEPTH_FULL, &(struct td_stats){ 0 }, &outcome->err);
    td_tensor_unref(tensor);
}

static void pipeline_without_end(void *argument)
{
    struct outcome *outcome = argument;
    struct baton baton = { .last = SIZE_MAX };
    td_job_label("finishing");
    outcome->ok = td_pipeline_run(
        &(struct td_pipeline){ SIZE_MAX / 2, &baton, sizeof(size_t), prepare_part, finish_part }, &outcome->err);
}

static void sleep_without_end(void *argument)
{
    struct outcome *outcome = argument;
    td_job_label("sleeping");
    outcome->ok = td_job_sleep(INT_MAX, &outcome->err);
}

static void wait_for_the_lock(void *argument)
{
    struct outcome *outcome = argument;
    td_job_label("waiting");
    outcome->ok = td_job_lock(outcome->lock, &outcome->err);
}

static void a_cancel_stops_its_own_job_and_no_other(void **state)
{
    void (*const works[])(void *) = { pipeline_without_end, measure_without_end, sleep_without_end, wait_for_the_lock };
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct outcome outcomes[TD_COUNT(works)];
    struct td_job *jobs[TD_COUNT(works)];
    double fraction;
    td_set_threads(4);
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < TD_COUNT(works); i++) {
        outcomes[i] = (struct outcome){ true, .lock = &lock };
        jobs[i] = td_job_start(works[i], &outcomes[i], -1);
        while (!td_job_status(jobs[i], &fraction))
            sched_yield();
    }
    for (size_t i = 0; i < TD_COUNT(works); i++) {
        assert_false(td_job_wait(jobs[i], 20));
        td_job_cancel(jobs[i]);
        assert_true(td_job_wait(jobs[i], PATIENCE_MS));
        assert_false(outcomes[i].ok);
        assert_int_equal(outcomes[i].err.kind, TD_CANCELLED);
        td_job_free(jobs[i]);
    }
    assert_false(td_job_cancelled());
    pthread_mutex_unlock(&lock);
}

static void do_a_quarter(void *argument)
{
    td_job_label("counting");
    td_job_progress(1, 4);
}

static void a_job_reports_its_progress_and_wakes_its_owner(void **state)
{
    int wake[2];
    char byte;
    double fraction;
    assert_int_equal(pipe(wake), 0);
    struct td_job *job = td_job_start(do_a_quarter, NULL, wake[1]);
    assert_int_equal(read(wake[0], &byte, 1), 1);
    assert_true(td_job_wait(job, 0));
    assert_string_equal(td_job_status(job, &fraction), "counting");
    assert_true(fraction == 0.25);
    td_job_free(job);
    close(wake[0]);
    close(wake[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nested_loops_run_each_task_once_within_the_thread_limit),
        cmocka_unit_test(the_error_is_that_of_the_lowest_task_and_the_rest_are_not_started),
        cmocka_unit_test(a_pipeline_finishes_parts_in_order_until_one_ends_it),
        cmocka_unit_test(a_cancel_stops_its_own_job_and_no_other),
        cmocka_unit_test(a_job_reports_its_progress_and_wakes_its_owner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
