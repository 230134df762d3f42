/* Reading through slices, transposes and broadcasts. */
#include "core/tensor/slice.h"
#include "support/samples.h"

static struct td_error err;

static int64_t element_at(const struct td_tensor *view, uint64_t flat)
{
    int64_t position = view->offset;
    for (size_t axis = view->shape.rank; axis--; flat /= view->shape.dims[axis])
        position += (int64_t)(flat % view->shape.dims[axis]) * view->strides[axis];
    return position;
}

static struct td_tensor *replace(struct td_tensor *old, struct td_tensor *new)
{
    assert_ok(new, &err);
    td_tensor_unref(old);
    return new;
}

static struct td_tensor *random_view(uint64_t *seed)
{
    static const uint64_t longest[] = { 0, 200000, 900, 90, 25 };
    struct td_shape shape = { .rank = 1 + random_below(seed, 4) };
    struct td_subscript subscripts[TD_MAX_RANK];
    size_t order[TD_MAX_RANK] = { 0 };
    for (size_t axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = 1 + random_below(seed, longest[shape.rank]);
        int64_t step = random_below(seed, 2) ? 1 : 1 + (int64_t)random_below(seed, 9);
        subscripts[axis] = (struct td_subscript){ TD_RANGE, .has_start = random_below(seed, 2) };
        subscripts[axis].start = (int64_t)random_below(seed, shape.dims[axis]);
        subscripts[axis].step = random_below(seed, 3) ? step : -step;
        size_t other = random_below(seed, axis + 1);
        order[axis] = order[other];
        order[other] = axis;
    }
    struct td_tensor *view = ramp_tensor(&shape);
    view = replace(view, td_tensor_subscript(view, subscripts, shape.rank, &err));
    view = replace(view, td_tensor_transpose(view, order));
    if (random_below(seed, 3))
        return view;
    view = replace(view, td_tensor_slice(view, "[..., None]", &err));
    shape = view->shape;
    shape.dims[shape.rank - 1] = 3;
    return replace(view, td_tensor_broadcast(view, &shape));
}

static void any_range_of_any_view_reads_what_its_strides_say(void **state)
{
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        struct td_tensor *view = random_view(&seed);
        uint64_t first = random_below(&seed, view->count), count = 1 + random_below(&seed, view->count - first);
        int64_t *values = td_calloc(count, sizeof *values);
        assert_ok(td_tensor_read(view, first, count, values, &err), &err);
        for (uint64_t i = 0; i < count; i++)
            assert_int_equal(values[i], element_at(view, first + i));
        free(values);
        td_tensor_unref(view);
    }
}

static void slices_choose_what_numpy_chooses(void **state)
{
    static const struct {
        const char *text;
        uint64_t rank, count;
        int64_t values[4];
    } cases[] = {
        { "[-1, -2]", 0, 1, { 10 } },
        { "[::-1, 0]", 1, 3, { 8, 4, 0 } },
        { "[..., -1]", 1, 3, { 3, 7, 11 } },
        { "[None, 1, 99:-99:-2]", 2, 2, { 7, 5 } },
        { "[-99:99:2, 1:-1]", 2, 4, { 1, 2, 9, 10 } },
        { "[2:1]", 2, 0 },
        { "[::9223372036854775807, ::-9223372036854775807]", 2, 1, { 3 } },
    };
    struct td_tensor *tensor = ramp_tensor(&(struct td_shape){ 2, { 3, 4 } });
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        int64_t values[4] = { 0 };
        struct td_tensor *view = td_tensor_slice(tensor, cases[i].text, &err);
        assert_ok(view, &err);
        assert_int_equal(view->shape.rank, cases[i].rank);
        assert_int_equal(view->count, cases[i].count);
        assert_ok(td_tensor_read(view, 0, view->count, values, &err), &err);
        assert_memory_equal(values, cases[i].values, sizeof values);
        td_tensor_unref(view);
    }
    td_tensor_unref(tensor);
}

static void a_column_of_an_immense_tensor_reads_only_itself(void **state)
{
    int64_t values[3];
    struct td_tensor *view = ramp_tensor(&(struct td_shape){ 2, { 3, 1LL << 50 } });
    view = replace(view, td_tensor_slice(view, "[:, 5]", &err));
    assert_ok(td_tensor_read(view, 0, 3, values, &err), &err);
    assert_int_equal(values[2], (2LL << 50) + 5);
    td_tensor_unref(view);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_range_of_any_view_reads_what_its_strides_say),
        cmocka_unit_test(slices_choose_what_numpy_chooses),
        cmocka_unit_test(a_column_of_an_immense_tensor_reads_only_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
