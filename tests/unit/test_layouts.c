/* Whatever the strides, a tensor gives the answers of its row-major copy, and takes few reads to give them. */
#include "core/analysis/binning.h"
#include "core/analysis/diff/compare.h"
#include "core/base/job.h"
#include "core/tensor/chunks.h"
#include "core/tensor/find.h"
#include "support/samples.h"

#include <math.h>

static struct td_error err;

static struct td_shape random_shape(uint64_t *seed, bool large)
{
    static const uint64_t longest[] = { 0, 0, 250, 40, 14 };
    struct td_shape shape = { 2 + random_below(seed, 3) };
    for (size_t axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = 1 + random_below(seed, longest[shape.rank]);
    return large ? (struct td_shape){ 2, { 700, 530 } } : shape;
}

/* Few distinct values, so that ties are common. */
static struct td_tensor *random_values(uint64_t *seed, const struct td_shape *shape)
{
    static const double special[] = { NAN, INFINITY, -INFINITY, 9, -9 };
    uint64_t count;
    td_shape_count(shape, &count);
    double *values = td_calloc(count, sizeof *values);
    for (uint64_t i = 0; i < count; i++)
        values[i] = (double)random_below(seed, 9) - 4;
    for (uint64_t i = random_below(seed, 20); i; i--)
        values[random_below(seed, count)] = special[random_below(seed, TD_COUNT(special))];
    return td_tensor_adopt(TD_DTYPE(TD_FLOAT64), shape, values);
}

/* The same values, stored with the axes in another order. */
static struct td_tensor *stored_otherwise(uint64_t *seed, const struct td_tensor *plain)
{
    size_t order[TD_MAX_RANK] = { 0 };
    for (size_t axis = 1; axis < plain->shape.rank; axis++) {
        size_t other = random_below(seed, axis);
        order[axis] = order[other];
        order[other] = axis;
    }
    struct td_tensor *turned = td_tensor_transpose(plain, order);
    double *values = td_calloc(plain->count, sizeof *values);
    assert_ok(td_tensor_read(turned, 0, plain->count, values, &err), &err);
    struct td_tensor *stored = td_tensor_adopt(plain->dtype, &turned->shape, values);
    struct td_tensor *twin = td_tensor_transpose_back(stored, order);
    td_tensor_unref(turned);
    td_tensor_unref(stored);
    return twin;
}

static const double *values_of(const struct td_tensor *plain)
{
    static double values[700 * 530];
    assert_ok(td_tensor_read(plain, 0, plain->count, values, &err), &err);
    return values;
}

static void a_search_finds_the_nearest_match_in_row_major_order(void **state)
{
    uint64_t seed = 1;
    for (int round = 0; round < 40; round++) {
        struct td_shape shape = random_shape(&seed, !round);
        struct td_tensor *plain = random_values(&seed, &shape), *twin = stored_otherwise(&seed, plain);
        const double *values = values_of(plain);
        for (int i = 0; i < 8; i++) {
            struct td_find_query query = { i % 4 < 2 ? TD_FIND_BAD : TD_FIND_EQUAL, 3, .backward = i % 2 };
            query.first = random_below(&seed, plain->count);
            query.end = query.first + random_below(&seed, plain->count - query.first + 1);
            uint64_t expected = TD_NOWHERE, found;
            for (uint64_t at = query.first; at < query.end && (query.backward || expected == TD_NOWHERE); at++)
                expected = (query.what == TD_FIND_BAD ? !isfinite(values[at]) : values[at] == 3) ? at : expected;
            assert_ok(td_tensor_find(i < 6 ? twin : plain, query, &found, &err), &err);
            assert_int_equal(found, expected);
        }
        td_tensor_unref(plain);
        td_tensor_unref(twin);
    }
}

/* The values are small integers, so even the sums are exact. */
static void a_comparison_names_the_same_elements_for_any_two_layouts(void **state)
{
    uint64_t seed = 2;
    for (int round = 0; round < 30; round++) {
        struct td_shape shape = random_shape(&seed, !round);
        struct td_tensor *a[2] = { random_values(&seed, &shape) }, *b[2] = { random_values(&seed, &shape) };
        a[1] = stored_otherwise(&seed, a[0]);
        b[1] = stored_otherwise(&seed, b[0]);
        struct td_comparison results[4], same;
        for (int i = 0; i < 4; i++) {
            td_set_threads(1 + i);
            assert_ok(td_compare(a[i / 2], b[i % 2], (struct td_tolerance){ 0.5, 1 }, &results[i], &err), &err);
            assert_memory_equal(&results[i], results, sizeof *results);
        }
        assert_ok(td_compare(a[0], a[1], (struct td_tolerance){ 0 }, &same, &err), &err);
        assert_int_equal(same.different, 0);
        struct td_tensor *errors = td_tensor_error(a[1], b[1]);
        const double *each = values_of(errors);
        uint64_t first_greatest = 0;
        while (each[first_greatest] != results->max_absolute)
            first_greatest++;
        assert_int_equal(results->absolute_at, first_greatest);
        td_tensor_unref(errors);
        for (int i = 0; i < 2; i++) {
            td_tensor_unref(a[i]);
            td_tensor_unref(b[i]);
        }
    }
}

static void assert_cells_hold(const struct td_tensor *tensor, const struct td_region *region, const uint64_t *step)
{
    const double *values = values_of(tensor);
    uint64_t across = TD_CEIL_DIV(region->count[1], step[1]), count = TD_CEIL_DIV(region->count[0], step[0]) * across;
    struct td_bin *cells = td_bin_region(tensor, region, step, &err), *plain = td_calloc(count, sizeof *plain);
    assert_ok(cells, &err);
    for (uint64_t row = 0; row < region->count[0]; row++)
        for (uint64_t column = 0; column < region->count[1]; column++) {
            double value = values[(region->first[0] + row) * region->stride + region->first[1] + column];
            struct td_bin *cell = &plain[row / step[0] * across + column / step[1]];
            *(isnan(value)      ? &cell->nan
              : isfinite(value) ? &cell->any
              : value < 0       ? &cell->neg_inf
                                : &cell->pos_inf) = true;
            if (isfinite(value) && (fabs(value) > fabs(cell->extreme) || value == fabs(cell->extreme)))
                cell->extreme = value;
        }
    for (uint64_t i = 0; i < count; i++)
        assert_memory_equal(&cells[i], &plain[i], offsetof(struct td_bin, zero_line));
    free(cells);
    free(plain);
}

static void each_cell_of_a_heatmap_holds_its_extreme(void **state)
{
    uint64_t seed = 3;
    for (int round = 0; round < 60; round++) {
        struct td_shape shape = round < 4 ? (struct td_shape){ 2, { 3, 20000 } } : random_shape(&seed, false);
        struct td_tensor *plain = random_values(&seed, &shape), *twin = stored_otherwise(&seed, plain);
        uint64_t stride = shape.dims[shape.rank - 1], step[2];
        struct td_region region = { stride, .count = { plain->count / stride, stride } };
        for (int axis = 0; axis < 2; axis++) {
            region.first[axis] = round % 2 ? random_below(&seed, region.count[axis]) / 2 : 0;
            region.count[axis] -= region.first[axis];
            step[axis] = 1 + random_below(&seed, round % 3 ? 5 : 50);
        }
        assert_cells_hold(plain, &region, step);
        assert_cells_hold(twin, &region, step);
        td_tensor_unref(plain);
        td_tensor_unref(twin);
    }
}

static atomic_size_t reads;

static bool read_positions(struct td_source *source, uint64_t first, size_t count, void *out, struct td_error *error)
{
    reads++;
    for (size_t i = 0; i < count; i++)
        ((int64_t *)out)[i] = (int64_t)(first + i);
    return true;
}

static void destroy_nothing(struct td_source *source)
{
}

enum { ROWS = 1500, COLUMNS = 1501 }; /* more than one band holds */

static bool check_transposed(struct td_chunk *chunk, struct td_error *error)
{
    for (uint64_t i = 0, at = chunk->first; i < chunk->count; i++, at++)
        if (((const uint64_t *)chunk->elements)[i] != at % COLUMNS * ROWS + at / COLUMNS)
            return td_fail(error, "a wrong element");
    return true;
}

static void a_pass_in_row_major_order_reads_each_column_a_few_times(void **state)
{
    struct td_source *source = TD_NEW(struct td_source, .read = read_positions, .destroy = destroy_nothing);
    struct td_tensor *stored = td_tensor_new(TD_DTYPE(TD_INT64), &(struct td_shape){ 2, { COLUMNS, ROWS } }, source);
    struct td_tensor *matrix = td_tensor_transpose(stored, (size_t[]){ 1, 0 });
    td_set_threads(2);
    for (int way = 0; way < 4; way++) {
        struct td_chunk_pass pass = { matrix, 777, matrix->count - 5, way % 2, way / 2, check_transposed };
        reads = 0;
        assert_ok(td_for_each_chunk(&pass, &err), &err);
        assert_in_range(reads, 1, 8 * COLUMNS);
    }
    td_tensor_unref(stored);
    td_tensor_unref(matrix);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_search_finds_the_nearest_match_in_row_major_order),
        cmocka_unit_test(a_comparison_names_the_same_elements_for_any_two_layouts),
        cmocka_unit_test(each_cell_of_a_heatmap_holds_its_extreme),
        cmocka_unit_test(a_pass_in_row_major_order_reads_each_column_a_few_times),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
