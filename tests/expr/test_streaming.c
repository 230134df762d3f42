/* What evaluation costs: reads, memory, stack and the time to cancel. */
#include "core/base/job.h"
#include "fixture.h"

static void an_elementwise_result_reads_only_what_is_asked_of_it(void **state)
{
    elements_read();
    assert_gives_within(
        "np.where(`ramp 1000000 1000000` > 1, np.clip(`ramp 1000000`, 0, 3), -1).astype('int8')[-1, :5]", 0,
        "int8 (5,) -1 -1 2 3 3");
    assert_int_equal(elements_read(), 10);
}

static void whole_reductions_need_no_memory(void **state)
{
    assert_gives_within("(`ramp 3000 1000`.T * 2).mean()", 0, "float32 () 999");
    assert_gives_within("np.nanstd(`ramp 3000000`)", 0, "float32 () 288.675");
    assert_gives_within("np.argmax(`ramp 3000 1000`.T)", 0, "int64 () 2997000");
    assert_gives_within("np.allclose(`ramp 3000000`, `stream 3000000`)", 0, "bool () 1");
    assert_gives_within("`ramp 3000000` @ (`ramp 3000000` == 1)", 0, "float32 () 3000");
}

static void a_reduction_along_an_axis_reads_each_element_once(void **state)
{
    elements_read();
    assert_gives_within("`ramp 30 50000`.sum(0)[[1, 4097, -1]]", MIB, "float32 (3,) 30 2910 29970");
    assert_gives_within("`stream 5 300000`.max(0)[[1, 262145, -1]]", 2 * MIB, "float32 (3,) 1 145 999");
    assert_gives_within("`ramp 500000 3`.argmin(1)[[0, 333, 666, -1]]", 5 * MIB, "int64 (4,) 0 1 2 0");
    assert_gives_within("`ramp 500000 3`.T.argmax(1)", MIB, "int64 (3,) 333 666 999");
    assert_int_equal(elements_read(), 4 * 1500000);
}

static void tiles_cover_axes_that_they_cut_unevenly(void **state)
{
    assert_gives("np.array_equal(`ramp 3 70 2 101`.sum(2), `ramp 3 70 2 101`[:, :, 0] + `ramp 3 70 2 101`[:, :, 1])",
                 "bool () 1");
    assert_gives("np.array_equal(`ramp 3 5000`.T @ [1, 1, 1], [1, 1, 1] @ `ramp 3 5000`)", "bool () 1");
    assert_gives("np.array_equal(`ramp 600 7`.sum(0), (`ramp 600` >= 0) @ `ramp 600 7`)", "bool () 1");
}

static double sum_with_threads(int threads)
{
    struct td_error err;
    struct td_value sum;
    td_set_threads(threads);
    struct td_tensor *result = evaluate_within("(1 / (`ramp 700000 3` + np.sqrt(2))).sum(0).sum()", MIB, &err);
    assert_ok(result && td_tensor_value(result, 0, &sum, &err), &err);
    td_tensor_unref(result);
    return sum.real;
}

static void sums_do_not_depend_on_the_thread_count(void **state)
{
    assert_true(sum_with_threads(1) == sum_with_threads(5));
}

static void long_inputs_are_sorted_masked_and_accumulated(void **state)
{
    assert_gives("np.all(np.diff(np.sort(np.sin(`ramp 100000`))) >= 0)", "bool () 1");
    assert_gives("np.argsort(-`ramp 100000`)[[0, 1, 99, 100, -1]]", "int64 (5,) 999 1999 99999 998 99000");
    assert_gives("np.array_equal(np.unique(`ramp 100000`.astype(int) - 500), `ramp 1000` - 500)", "bool () 1");
    assert_gives("np.array_equal(`ramp 100000`[`ramp 100000` % 5 == 0], `ramp 100000`[::5])", "bool () 1");
    assert_gives("np.array_equal(`ramp 50000 3`[`ramp 50000` % 2 == 1], `ramp 50000 3`[1::2])", "bool () 1");
    assert_gives("np.cumsum(`ramp 2 70000` >= 0, 1)[:, [0, -1]]", "int64 (2, 2) 1 70000 1 70000");
}

static void what_would_pass_the_limit_is_refused_before_it_is_read(void **state)
{
    static const char *const holders[] = { "np.sort(%s)",   "np.argsort(%s)", "np.unique(%s)",   "np.median(%s, 2)",
                                           "np.cumsum(%s)", "%s.sum(2)",      "%s @ [[1], [2]]", "np.stack([%s])" };
    elements_read();
    for (size_t i = 0; i < TD_COUNT(holders); i++) {
        char *expression = td_sprintf(holders[i], "`ramp 65536 65536 2`");
        assert_refused(expression, "GiB of memory, and the limit is 64 MiB");
        assert_refused(expression, "config set eval_memory_limit");
        free(expression);
    }
    assert_int_equal(elements_read(), 0);
    assert_refused("np.argwhere(`ramp 9000000` >= 0)", "needs 68.66 MiB");
}

static void the_limit_counts_what_is_held_at_one_time(void **state)
{
    struct td_error err;
    assert_gives_within("np.median(`ramp 100000`) + np.median(`ramp 100000`)", MIB, "float32 () 999");
    assert_null(evaluate_within("np.sort(`ramp 100000`) + np.sort(`ramp 100000`)", MIB, &err));
    assert_contains(err.message, "column 26: this needs 1.526 MiB");
}

static void quantiles_of_any_size_equal_those_found_by_sorting(void **state)
{
    static const char *const inputs[] = {
        "np.sin(`ramp 70001`.astype(float) * np.cumsum(`ramp 70001` + 1))",
        "np.tan(`ramp 70001`)",
        "np.tan(`ramp 70001`).astype('float16')",
        "(np.tan(`ramp 70001`) * 1e6).astype('int32')",
        "np.where(`ramp 70001` > 500, -np.inf, `ramp 70001` - 250)",
    };
    for (size_t i = 0; i < TD_COUNT(inputs); i++) {
        char *expression = td_sprintf("np.array_equal(np.quantile(%s, [0, 0.125, 0.5, 0.75, 1]), "
                                      "np.sort(%s)[[0, 8750, 35000, 52500, -1]])",
                                      inputs[i], inputs[i]);
        assert_gives(expression, "bool () 1");
        free(expression);
    }
    assert_gives_within("np.percentile(`ramp 1000000`, [0.1, 50])", 64, "float64 (2,) 0.999 499.5");
    assert_gives_within("np.median(np.sqrt(`ramp 200000` - 1))", 64, "float32 () nan");
    assert_gives_within("np.nanmedian(np.where(`ramp 200000` < 9, `ramp 200000`, np.nan))", 64, "float32 () 4");
    /* Lines in several batches, and lines that are too long for one. */
    assert_gives_within("np.array_equal(np.median(`ramp 90 1000`, 0), `ramp 1000`)", 100000, "bool () 1");
    assert_gives_within("np.median(`ramp 5000 2`, 0)", 1000, "float32 (2,) 499 500");
}

static void a_failed_read_is_reported(void **state)
{
    assert_refused("1 + (`broken 9` * 2).sum()", "column 21: the disk failed");
    assert_refused("np.sort(`broken 9`)", "the disk failed");
    assert_refused("`ramp 9`[`broken 9` > 0]", "the disk failed");
}

struct attempt {
    const char *expression;
    struct td_tensor *result;
    struct td_error err;
};

static void attempt(void *argument)
{
    struct attempt *a = argument;
    a->result = evaluate_within(a->expression, 1024 * MIB, &a->err);
}

static void the_deepest_expression_fits_the_stack_of_a_worker(void **state)
{
    char *deep = nest("(", "`ramp 100 100`", ".T + 1)", 48), *sum = td_sprintf("%s.sum()", deep);
    struct attempt a = { sum };
    struct td_value value;
    td_job_free(td_job_start(attempt, &a, -1));
    assert_ok(a.result && td_tensor_value(a.result, 0, &value, &a.err), &a.err);
    assert_true(value.real == 10000 * (499.5 + 48));
    td_tensor_unref(a.result);
    free(sum);
    free(deep);
}

/* Left alone, each would outlast the test's timeout. */
static void a_cancel_ends_long_work(void **state)
{
    static const char *const endless[] = { "np.exp(`ramp 1000000000 1000000`).sum()",
                                           "`stream 1000000000 1000000`.max(0)",
                                           "np.argwhere(`ramp 1000000000 1000000` < 0)" };
    for (size_t i = 0; i < TD_COUNT(endless); i++) {
        struct attempt a = { endless[i] };
        elements_read();
        struct td_job *job = td_job_start(attempt, &a, -1);
        while (!td_job_wait(job, 1) && !elements_read())
            continue;
        td_job_cancel(job);
        td_job_free(job);
        assert_null(a.result);
        assert_int_equal(a.err.kind, TD_CANCELLED);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_elementwise_result_reads_only_what_is_asked_of_it),
        cmocka_unit_test(whole_reductions_need_no_memory),
        cmocka_unit_test(a_reduction_along_an_axis_reads_each_element_once),
        cmocka_unit_test(tiles_cover_axes_that_they_cut_unevenly),
        cmocka_unit_test(sums_do_not_depend_on_the_thread_count),
        cmocka_unit_test(long_inputs_are_sorted_masked_and_accumulated),
        cmocka_unit_test(what_would_pass_the_limit_is_refused_before_it_is_read),
        cmocka_unit_test(quantiles_of_any_size_equal_those_found_by_sorting),
        cmocka_unit_test(the_limit_counts_what_is_held_at_one_time),
        cmocka_unit_test(a_failed_read_is_reported),
        cmocka_unit_test(the_deepest_expression_fits_the_stack_of_a_worker),
        cmocka_unit_test(a_cancel_ends_long_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
