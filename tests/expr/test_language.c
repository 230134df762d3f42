/* What expressions mean, and how mistakes are reported. differential.py checks the values far more widely. */
#include "core/base/text.h"
#include "fixture.h"

static void operators_bind_as_in_python(void **state)
{
    assert_gives("-2 ** 2", "int64 () -4");
    assert_gives("2 ** 3 ** 2", "int64 () 512");
    assert_gives("7 - 2 - 1", "int64 () 4");
    assert_gives("1 + 2 * 3 << 1 | 1", "int64 () 15");
    assert_gives("2 * -3 % 4", "int64 () 2");
    assert_gives("not 1 == 2", "bool () 1");
    assert_gives("3 > 2 > 1", "bool () 1");
    assert_gives("1 < 2 < 2", "bool () 0");
    assert_gives("0 and `absent` or 5", "int64 () 5");
    assert_gives("3 not in [1, 2]", "bool () 1");
    assert_gives("1, 2,", "int64 (2,) 1 2");
}

static void literals_are_read_as_in_python(void **state)
{
    assert_gives("1_000 + 0x1e+1", "int64 () 1031");
    assert_gives(".5 + 1. + 2E-1", "float64 () 1.7");
    assert_gives("1 - 2j", "complex128 () 1-2j");
    assert_gives("[[1, 2.5], [True, -np.inf]]", "float64 (2, 2) 1 2.5 1 -inf");
    assert_gives("18446744073709551615", "uint64 () 18446744073709551615");
    assert_gives("numpy.pi", "float64 () 3.141593");
}

static void bare_integers_do_not_wrap(void **state)
{
    assert_gives("2 ** 63 - 1", "int64 () 9223372036854775807");
    assert_gives("2 ** 63", "uint64 () 9223372036854775808");
    assert_gives("-9223372036854775808", "int64 () -9223372036854775808");
    assert_gives("2 ** 64", "float64 () 1.844674e+19");
    assert_gives("10 ** 20", "float64 () 1e+20");
    assert_gives("1 << 70", "float64 () 1.180592e+21");
    assert_gives("2 ** -1", "float64 () 0.5");
    assert_gives("True + True", "int64 () 2");
    assert_gives("-7 // 2", "int64 () -4");
    assert_gives("np.int8(127) + 1", "int8 () -128");
}

static void bare_numbers_take_the_dtype_of_the_tensor(void **state)
{
    assert_gives("`ramp 2` * (1 / 4)", "float32 (2,) 0 0.25");
    assert_gives("`ramp 2` * np.sqrt(4)", "float64 (2,) 0 2");
    assert_gives("`ramp 2` / `ramp 4`.size", "float32 (2,) 0 0.25");
    assert_gives("np.float32(0.1) == 0.1", "bool () 1");
    assert_gives("np.uint8([3]) > -1", "bool (1,) 1");
    assert_gives("`ramp 2` * `ramp 3`.max().item()", "float32 (2,) 0 2");
    assert_gives("np.int64(2 ** 62 + 1) > np.uint64(2 ** 62)", "bool () 1");
}

static void narrow_dtypes_promote_as_in_ml_dtypes(void **state)
{
    assert_gives("np.bfloat16(256) + 1", "bfloat16 () 256");
    assert_gives("np.bfloat16(256) + 1.0", "float32 () 257");
    assert_gives("np.bfloat16(1) + np.int8(1)", "bfloat16 () 2");
    assert_gives("np.bfloat16(1) + np.float16(1)", "float32 () 2");
    assert_gives("np.bfloat16(1) + np.int32(1)", "float64 () 2");
    assert_gives("np.int4(7) + np.int4(1)", "int4 () -8");
    assert_gives("np.int4(7) + np.uint4(15)", "int8 () 22");
    assert_gives("np.qint8(3) * np.qint8(2)", "int8 () 6");
    assert_gives("np.float8_e4m3fn([448, 448]).sum()", "float32 () 896");
    assert_gives("np.float8_e4m3fn(448) < 1000", "bool () 1");
}

static void casts_round_as_the_dtype_table_does(void **state)
{
    for (const struct td_dtype *dtype = td_dtypes; dtype->name; dtype++) {
        if (dtype->kind != TD_FLOAT)
            continue;
        /* Has ties, subnormals and overflows for every small format. */
        const char *values = "(`ramp 1000` - 500) * 2.0 ** (`ramp 48 1` - 32) * np.float32([[[1]], [[17]]])";
        char *cast = td_sprintf("(%s).astype('%s')", values, dtype->name);
        struct td_error err;
        struct td_tensor *before = evaluate_within(values, MIB, &err), *after = evaluate_within(cast, MIB, &err);
        assert_ok(before && after, &err);
        float *given = td_calloc(before->count, sizeof *given);
        char *got = td_calloc(after->count, dtype->size), expected[TD_LARGEST_ELEMENT];
        assert_ok(td_tensor_read(before, 0, before->count, given, &err), &err);
        assert_ok(td_tensor_read(after, 0, after->count, got, &err), &err);
        for (uint64_t i = 0; i < before->count; i++) {
            td_encode(dtype, (struct td_value){ .real = given[i] }, expected);
            assert_memory_equal(got + i * dtype->size, expected, dtype->size);
        }
        free(given);
        free(got);
        free(cast);
        td_tensor_unref(before);
        td_tensor_unref(after);
    }
}

static void shapes_and_dtypes_are_values(void **state)
{
    assert_gives("`ramp 2 3`.T.shape", "int64 (2,) 3 2");
    assert_gives("`ramp 2 3`.shape == (2, 3)", "bool () 1");
    assert_gives("`ramp 2 3 4`.reshape(`ramp 2 3 4`.shape[:-2] + (-1,)).shape[-1]", "int64 () 12");
    assert_gives("`ramp`.shape", "int64 (0,)");
    assert_gives("len(`ramp 5 2`)", "int64 () 5");
    assert_gives("`ramp`.dtype", "object () float32");
    assert_gives("np.int8(1).astype(`ramp`.dtype)", "float32 () 1");
    assert_gives("`ramp`.dtype != 'f4'", "bool () 0");
}

static void positions_can_be_found_and_used_as_an_index(void **state)
{
    assert_gives("np.where(`ramp 2 3` > 3)", "int64 (2, 2) 1 1 1 2");
    assert_gives("`ramp 2 3`[np.nonzero(`ramp 2 3` % 2)]", "float32 (3,) 1 3 5");
    assert_gives("np.unravel_index(np.argmax(`ramp 2 3`), (2, 3))", "int64 (2,) 1 2");
    assert_gives("np.argsort([0.0, np.nan, -0.0, -1, 0.0])", "int64 (5,) 3 0 2 4 1");
    assert_gives("`ramp 2 2`[True].shape", "int64 (3,) 1 2 2");
    assert_gives("`ramp 2 2`[[]].shape", "int64 (2,) 0 2");
}

static void matrices_have_norms_and_diagonals(void **state)
{
    assert_gives("np.linalg.norm(`ramp 2 3`, 1)", "float32 () 7");
    assert_gives("np.linalg.norm(`ramp 2 3`, np.inf)", "float32 () 12");
    assert_gives("np.linalg.norm(`ramp 2 3`, -1, axis=(1, 0))", "float32 () 3");
    assert_gives("np.linalg.norm(`ramp 2 3`, 0, axis=1)", "float32 (2,) 2 3");
    assert_gives("`ramp 2 3 2`.diagonal()", "float32 (2, 2) 0 8 1 9");
    assert_gives("np.trace(`ramp 3 3`)", "float32 () 12");
}

static void quantiles_pass_over_infinities_that_they_do_not_touch(void **state)
{
    assert_gives("np.percentile([1, 2, np.inf], [0, 50, 75, 100])", "float64 (4,) 1 2 inf inf");
}

static void strings_can_be_rearranged_but_not_computed_with(void **state)
{
    assert_gives("`words`[::-1][[0, 2]].reshape(2, 1).T", "object (1, 2) six one");
    assert_refused("`words` + 1", "tensor of strings");
    assert_refused("np.sort(`words`)", "tensor of strings");
    assert_refused("[`words`]", "tensor of strings");
    assert_refused("`ramp`.astype('object')", "cannot be converted to object");
}

static void a_backquoted_name_reaches_the_resolver_whole(void **state)
{
    assert_refused("1 + `a/b:0[2] 'x\\`", "column 5: no tensor <a/b:0[2] 'x\\>");
}

static void a_syntax_error_points_at_its_column(void **state)
{
    assert_refused("1 +", "column 4: expected a value, but the expression ends");
    assert_refused("", "column 1: expected");
    assert_refused("(1 2)", "column 4: expected ), not 2");
    assert_refused("'éé' $", "column 6: expected an operator, not $");
    assert_refused("1 + `x", "column 5: this ` is never closed");
    assert_refused("2 * 1st", "column 5: 1st is not a number");
    assert_refused("1 = 1", "compare with ==");
    assert_refused("`ramp 2`[]", "column 10: expected an index");
    assert_refused("1 + not 2", "column 5: expected a value");
}

static void a_wrong_name_or_argument_is_named_with_a_suggestion(void **state)
{
    assert_refused("1 + np.nanmn(1)", "column 5: no function np.nanmn; did you mean \"np.nanmin\"?");
    assert_refused("`ramp`.meen()", "column 7: no method .meen; did you mean \".mean\"?");
    assert_refused("sqrt(2)", "did you mean \"np.sqrt\"?");
    assert_refused("loss + 1", "backquotes");
    assert_refused("`ramp`.sum", "call it");
    assert_refused("`ramp`.astype('flot32')", "did you mean \"float32\"?");
    assert_refused("np.sum(1, axes=0)", "no parameter axes");
    assert_refused("np.sum(1, 0, axis=0)", "axis is given twice");
    assert_refused("np.sum(1, None, True)", "too many arguments");
    assert_refused("np.isclose(1)", "needs the argument b");
    assert_refused("np.sum(axis=0, 1)", "cannot follow");
}

static void an_impossible_operation_says_why(void **state)
{
    assert_refused("`ramp 2` + `ramp 3`", "column 10: shapes (2,) and (3,) do not broadcast");
    assert_refused("`ramp 2 3` @ `ramp 2 3`", "do not line up");
    assert_refused("0 < `ramp 2` < 1", "column 14: 2 elements are neither");
    assert_refused("`ramp 2` > 0 & `ramp 2` < 1", "parentheses");
    assert_refused("np.uint8(1) + 256", "256 does not fit in uint8");
    assert_refused("np.int8([2, 2]) ** [1, -1]", "negative power");
    assert_refused("`ramp 2`.sum(1)", "no axis 1");
    assert_refused("`ramp 0`.max()", "empty");
    assert_refused("np.nanargmax([np.nan])", "all the values are NaN");
    assert_refused("`ramp 6`.reshape(4, -1)", "6 elements do not fit the shape (4, -1)");
    assert_refused("`ramp 2`[[2]]", "index 2 is outside");
    assert_refused("`ramp 2`[np.uint64([2 ** 64 - 1])]", "is outside");
    assert_refused("`ramp 2`[[True]]", "mask does not fit");
    assert_refused("`ramp 2`[0.5]", "must be an integer");
    assert_refused("np.sort([1j])", "no order");
    assert_refused("1 // 0", "divided by zero");
    assert_refused("np.percentile(1, 101)", "between 0 and 100");
    assert_refused("[[1], [1, 2]]", "cannot be stacked");
    assert_refused("(1, 2) * 2", "np.array");
    assert_refused("`ramp 4000000000 1` + `ramp 4000000000`", "too many elements");
}

static void nesting_is_limited_in_every_form(void **state)
{
    static const char *const forms[][2] = { { "(", ")" },    { "[", "]" },   { "-", "" },  { "not ", "" },
                                            { "", "+1" },    { "1**", "" },  { "", ".T" }, { "abs(", ")" },
                                            { "", "[...]" }, { "", " or 1" } };
    for (size_t i = 0; i < TD_COUNT(forms); i++) {
        char *deep = nest(forms[i][0], "(1)", forms[i][1], 100000);
        assert_refused(deep, "more than 100 levels");
        free(deep);
    }
}

/* Mostly of use under the sanitizers. */
static void any_arguments_give_a_readable_tensor_or_a_placed_error(void **state)
{
    static const char *const functions[] = {
        "add",      "power",  "astype",    "clip",     "round",       "nan_to_num",  "isclose",       "array_equal",
        "sum",      "mean",   "nanvar",    "argmax",   "cumsum",      "diff",        "linalg.norm",   "ptp",
        "argsort",  "unique", "nanmedian", "quantile", "reshape",     "transpose",   "swapaxes",      "squeeze",
        "flip",     "stack",  "dot",       "matmul",   "concatenate", "expand_dims", "unravel_index", "where",
        "argwhere", "trace",  "outer",     "item",     "shape",       "int4",
    };
    char *axes = nest("", "`ramp", " 1", TD_MAX_RANK), *highest_rank = td_sprintf("%s`", axes);
    const char *const values[] = {
        "`ramp`",     "`ramp 3`", "`ramp 3 3`", "`ramp 2 0 3`", "`words`",      "`broken 3`", "0",
        "1",          "-1",       "2**63",      "-2**63",       "0.5",          "np.nan",     "1j",
        "True",       "None",     "...",        "'fro'",        "()",           "[]",         "(0, 1)",
        "[[1], [0]]", "(None,)",  "np.int8",    "np.object",    "`ramp 3` > 0", highest_rank,
    };
    static const char *const joints[] = { "+", "**", "//", "<<", "@", "==", "<", "in", "and", "&" };
    uint64_t seed = 1;
#define PICK(array) array[random_below(&seed, TD_COUNT(array))]
    for (int round = 0; round < 60000; round++) {
        const char *function = PICK(functions), *a = PICK(values), *b = PICK(values), *c = PICK(values);
        char *text = round % 8 == 0   ? td_sprintf("(%s) %s (%s)", a, PICK(joints), b)
                     : round % 8 == 1 ? td_sprintf("(%s)[%s, %s]", a, b, c)
                     : round % 8 == 2 ? td_sprintf("(%s)[%s]", a, b)
                     : round % 8 == 3 ? td_sprintf("np.%s(%s)", function, a)
                     : round % 8 < 6  ? td_sprintf("np.%s(%s, %s)", function, a, b)
                                      : td_sprintf("np.%s(%s, %s, %s)", function, a, b, c);
        struct td_error err = { 0 };
        struct td_stats stats;
        struct td_tensor *result = evaluate_within(text, MIB, &err);
        if (result ? !td_tensor_stats(result, TD_DEPTH_FULL, &stats, &err) && !strstr(text, "broken")
                   : !td_starts(err.message, "column ") || td_ends(err.message, ": "))
            fail_msg("%s: %s", text, err.message);
        td_tensor_unref(result);
        free(text);
    }
    free(highest_rank);
    free(axes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_as_in_python),
        cmocka_unit_test(literals_are_read_as_in_python),
        cmocka_unit_test(bare_integers_do_not_wrap),
        cmocka_unit_test(bare_numbers_take_the_dtype_of_the_tensor),
        cmocka_unit_test(narrow_dtypes_promote_as_in_ml_dtypes),
        cmocka_unit_test(casts_round_as_the_dtype_table_does),
        cmocka_unit_test(shapes_and_dtypes_are_values),
        cmocka_unit_test(positions_can_be_found_and_used_as_an_index),
        cmocka_unit_test(matrices_have_norms_and_diagonals),
        cmocka_unit_test(quantiles_pass_over_infinities_that_they_do_not_touch),
        cmocka_unit_test(strings_can_be_rearranged_but_not_computed_with),
        cmocka_unit_test(a_backquoted_name_reaches_the_resolver_whole),
        cmocka_unit_test(a_syntax_error_points_at_its_column),
        cmocka_unit_test(a_wrong_name_or_argument_is_named_with_a_suggestion),
        cmocka_unit_test(an_impossible_operation_says_why),
        cmocka_unit_test(nesting_is_limited_in_every_form),
        cmocka_unit_test(any_arguments_give_a_readable_tensor_or_a_placed_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
