#include "core/analysis/diff/compare.h"
#include "core/base/job.h"
#include "core/tensor/kernels/kernels.h"
#include "support/samples.h"

#include <math.h>

static struct td_error err;

static struct td_stats stats_of(const struct td_tensor *tensor, enum td_depth depth)
{
    struct td_stats stats;
    assert_ok(td_tensor_stats(tensor, depth, &stats, &err), &err);
    return stats;
}

static void answers_are_bit_identical_for_any_threads_and_cpu(void **state)
{
    enum { FIGURES = offsetof(struct td_stats, rank) - offsetof(struct td_stats, size) };
    uint64_t seed = 1;
    /* Views of one small tensor, so that there are many parts at little cost. */
    struct td_tensor *pool = random_tensor(&seed, TD_DTYPE(TD_FLOAT64), &(struct td_shape){ 1, { 60000 } }), *views[2];
    for (int i = 0; i < 2; i++) {
        views[i] = td_tensor_view(pool);
        views[i]->shape = (struct td_shape){ 2, { 41, 50021 } };
        views[i]->count = 41ULL * 50021;
        views[i]->strides[0] = 100 + i;
        views[i]->strides[1] = 1;
    }
    struct td_stats first;
    struct td_comparison first_comparison, comparison;
    for (int threads = 1; threads <= 7; threads += 2) {
        td_set_threads(threads);
        td_cpu_limit(threads == 3 ? TD_CPU_PORTABLE : TD_CPU_EXTENDED);
        struct td_stats stats = stats_of(views[0], TD_DEPTH_FULL), health = stats_of(views[0], TD_DEPTH_HEALTH);
        assert_ok(td_compare(views[0], views[1], (struct td_tolerance){ 0.1, 1 }, &comparison, &err), &err);
        if (threads == 1) {
            first = stats;
            first_comparison = comparison;
        }
        assert_memory_equal(&stats.size, &first.size, FIGURES);
        assert_memory_equal(&comparison, &first_comparison, sizeof comparison);
        assert_true(health.nan == first.nan && health.neg_inf == first.neg_inf && health.pos_inf == first.pos_inf);
    }
    td_tensor_unref(views[0]);
    td_tensor_unref(views[1]);
    td_tensor_unref(pool);
}

/* Of values that lie `spread` above and below `mean` by turns. */
static struct td_stats stats_around(double mean, double spread)
{
    enum { COUNT = 300002 };
    double *values = td_calloc(COUNT, sizeof *values);
    for (size_t i = 0; i < COUNT; i++)
        values[i] = i % 2 ? mean + spread : mean - spread;
    struct td_tensor *tensor = td_tensor_adopt(TD_DTYPE(TD_FLOAT64), &(struct td_shape){ 1, { COUNT } }, values);
    struct td_stats stats = stats_of(tensor, TD_DEPTH_FULL);
    td_tensor_unref(tensor);
    return stats;
}

static void the_spread_survives_a_huge_mean(void **state)
{
    struct td_stats stats = stats_around(1e12, 0.125);
    assert_true(stats.mean == 1e12);
    assert_true(fabs(stats.std - 0.125) < 1e-9);
}

static void the_spread_survives_the_ends_of_the_range(void **state)
{
    assert_true(fabs(stats_around(0, 1.5e308).std / 1.5e308 - 1) < 1e-12);
    assert_true(fabs(stats_around(1.2e308, 1e307).mean / 1.2e308 - 1) < 1e-12);
    assert_true(fabs(stats_around(0, 1e-300).std / 1e-300 - 1) < 1e-12);
}

static void every_dtype_is_measured_as_its_values_are(void **state)
{
    uint64_t seed = 2;
    for (const struct td_dtype *dtype = td_dtypes; dtype->name; dtype++) {
        if (dtype->kind > TD_FLOAT)
            continue;
        struct td_tensor *tensor = random_tensor(&seed, dtype, &(struct td_shape){ 2, { 7, 333 } });
        uint64_t nans = 0, finite = 0;
        double sum = 0, max = -INFINITY;
        for (uint64_t i = 0; i < tensor->count; i++) {
            struct td_value value;
            assert_ok(td_tensor_value(tensor, i, &value, &err), &err);
            nans += isnan(value.real) != 0;
            finite += isfinite(value.real) != 0;
            sum += isfinite(value.real) ? value.real : 0;
            max = isfinite(value.real) ? fmax(max, value.real) : max;
        }
        struct td_stats stats = stats_of(tensor, TD_DEPTH_FULL);
        assert_int_equal(stats.nan, nans);
        assert_int_equal(td_stats_finite(&stats), finite);
        assert_int_equal(stats_of(tensor, TD_DEPTH_HEALTH).bad, finite < tensor->count);
        assert_true(stats.max == max && fabs(stats.mean - sum / (double)finite) <= 1e-12 * max);
        td_tensor_unref(tensor);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(answers_are_bit_identical_for_any_threads_and_cpu),
        cmocka_unit_test(the_spread_survives_a_huge_mean),
        cmocka_unit_test(the_spread_survives_the_ends_of_the_range),
        cmocka_unit_test(every_dtype_is_measured_as_its_values_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
