#include "core/expr/expr.h"
#include "support/support.h"

#include <math.h>

static const uint64_t dims[] = { 2, 3 };
static const struct td_subject measured = {
    "dense/Relu:1",
    "dense/Relu",
    "Relu",
    "/device:GPU:0",
    .slot = 1,
    .run = 4,
    .number = 7,
    .stats = { TD_DTYPE(TD_FLOAT32), dims, .size = 6, .neg_inf = 1, .pos_inf = 2, .zero = 1, .min = -2, .max = 60,
               .mean = 19, .std = 28, .rank = 2, .known = UINT8_MAX, .bad = true },
};
static const struct td_subject unknown = { .name = "x:0" };

static void assert_verdicts(const struct td_subject *subject, bool expected, const char *const *conditions)
{
    for (; *conditions; conditions++) {
        struct td_error err;
        struct td_condition *condition = td_condition_parse(*conditions, &err);
        assert_ok(condition, &err);
        if (td_condition_holds(condition, subject) != expected)
            fail_msg("%s is not %s", *conditions, expected ? "true" : "false");
        td_condition_free(condition);
    }
}
#define assert_all(subject, expected, ...) \
    assert_verdicts(subject, expected, (const char *const[]){ __VA_ARGS__, NULL })

static void every_variable_has_its_figure(void **state)
{
    assert_all(&measured, true, "(name, node, op, device) == ('dense/Relu:1', 'dense/Relu', 'Relu', '/device:GPU:0')",
               "(slot, run, number, rank, ndim, size) == (1, 4, 7, 2, 2, 6)",
               "(nan, inf, neg_inf, pos_inf, zero) == (0, 3, 1, 2, 1)", "(min, max, mean, std) == (-2, 60, 19, 28)",
               "bad and health == 'inf'", "max > 50 and dtype == 'float32'", "dtype in (np.float16, 'f4')");
    assert_all(&measured, false, "max > 60", "dtype != np.float32", "nan", "not bad", "(slot, run) == (1, 5)");
}

static void arithmetic_and_logic_are_pythons(void **state)
{
    assert_all(&measured, true, "max - min == 62", "-min ** 2 == -4", "min % 7 == 5", "min // 3 == -1",
               "zero / size < 0.2", "abs(min) * 30 >= max", "min < 0 < max <= 60 < np.inf",
               "(nan > 0) | ~(max < 0) & bad", "bad ^ (nan > 0)");
    assert_all(&measured, false, "min < max < 0", "(nan > 0) & bad", "nan or not inf");
}

static void shapes_compare_with_tuples_and_can_be_indexed(void **state)
{
    assert_all(&measured, true, "shape == (2, 3)", "shape != (2,)", "[2, rank + 1] == shape", "shape[-1] == 3",
               "3 in shape", "shape in [(), (2, 3)]", "len(shape) == 2");
    assert_all(&measured, false, "shape == ()", "shape[2] != 0", "shape[-3] != 0", "shape[0.5] != 0", "4 in shape");
}

static void strings_can_be_searched(void **state)
{
    assert_all(&measured, true, "'GPU' in device", "'conv' not in name", "op in ['Tanh', \"Relu\"]",
               "name.startswith('dense/')", "name.endswith((':0', ':1'))", "matches(name, 'R.lu:\\d$')", "op < 'S'");
    assert_all(&measured, false, "op in ('Re', 'lu')", "name.startswith('Relu')", "matches(name, r'^Relu')");
}

static void a_comparison_with_an_unknown_figure_is_false(void **state)
{
    assert_all(&unknown, false, "max > 0", "max <= 0", "max != 0", "max ** 0 == 1", "nan == 0", "zero == 0",
               "size == 0", "dtype != 'int8'", "shape != (1,)", "shape == ()", "op != 'Add'", "op not in ('Add',)",
               "'a' not in op", "1 not in shape", "health != 'ok'", "op.startswith('')", "matches(op, '')", "bad",
               "not bad", "not (bad and slot == 0)");
    assert_all(&unknown, true, "max > 0 or name == 'x:0'", "bad or slot == 0", "not (bad and slot == 1)",
               "not max > 0");
    struct td_subject all_nan = { .stats = { .known = UINT8_MAX, .nan = 1, .max = NAN, .bad = true } };
    assert_all(&all_nan, false, "max != 0");
}

static void health_says_as_much_as_is_known(void **state)
{
    struct td_subject subject = { .stats.known = TD_KNOW_HEALTH };
    assert_all(&subject, true, "health == 'ok'", "nan == 0 and inf == 0");
    subject.stats.bad = true;
    assert_all(&subject, true, "health == 'bad'");
    assert_all(&subject, false, "nan == 0", "nan > 0");
    subject.stats = (struct td_stats){ .known = TD_KNOW_COUNTS, .nan = 1, .pos_inf = 1, .bad = true };
    assert_all(&subject, true, "health == 'nan'");
}

static void a_condition_asks_for_no_deeper_measuring_than_it_needs(void **state)
{
    static const struct {
        const char *text;
        int depth;
    } cases[] = {
        { "'a' in name and op == 'Add' and run > slot", 0 },
        { "dtype == 'int8' and shape[0] > nan + inf and health == 'ok'", TD_DEPTH_HEALTH },
        { "zero == size or bad", TD_DEPTH_FULL },
    };
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        struct td_error err;
        struct td_condition *condition = td_condition_parse(cases[i].text, &err);
        assert_ok(condition, &err);
        assert_int_equal(td_condition_depth(condition), cases[i].depth);
        td_condition_free(condition);
    }
}

static void mistakes_are_found_before_any_datum_is_tested(void **state)
{
    static const char *const cases[][2] = {
        { "bad or meen > 0", "column 8: no variable meen; did you mean \"mean\"?" },
        { "op == Softmax", "in quotes" },
        { "max > 'a'", "column 5: cannot compare a number with a string" },
        { "dtype == 'flaot32'", "did you mean \"float32\"?" },
        { "health in ('ok', 'good')", "never 'good'" },
        { "max > 5 & nan == 0", "add parentheses" },
        { "name", "expected true or false, not a string" },
        { "bad and op", "expected true or false" },
        { "name + 1 > 0", "expected a number" },
        { "shape == ('a',)", "cannot compare" },
        { "shape < (1,)", "== and !=" },
        { "1 in name", "expected a string" },
        { "name[0] == 1", "only shape" },
        { "matches(name, '(')", "column 1: " },
        { "matches(name, op)", "string in quotes" },
        { "name.startswith()", "name.startswith('text')" },
        { "name.startswith((1,))", "expected a string" },
        { "open(1)", "can only call" },
        { "`x:0` > 0", "cannot read a tensor" },
        { "max >", "column 6: expected a value" },
    };
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        struct td_error err;
        assert_null(td_condition_parse(cases[i][0], &err));
        assert_contains(err.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_variable_has_its_figure),
        cmocka_unit_test(arithmetic_and_logic_are_pythons),
        cmocka_unit_test(shapes_compare_with_tuples_and_can_be_indexed),
        cmocka_unit_test(strings_can_be_searched),
        cmocka_unit_test(a_comparison_with_an_unknown_figure_is_false),
        cmocka_unit_test(health_says_as_much_as_is_known),
        cmocka_unit_test(a_condition_asks_for_no_deeper_measuring_than_it_needs),
        cmocka_unit_test(mistakes_are_found_before_any_datum_is_tested),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
