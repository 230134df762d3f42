/* locate_tensor_element against the text that is rendered, which is parsed here on its own. */
#include "core/base/text.h"
#include "format/tensor_format.h"
#include "support/samples.h"

#include <inttypes.h>
#include <math.h>

static struct td_error err;

typedef TD_LIST(struct td_location) locations;

static size_t word_length(const char *word, const struct td_dtype *dtype)
{
    size_t length = 2;
    if (dtype->kind == TD_COMPLEX)
        return strcspn(word, "j") + 1;
    if (dtype->kind != TD_STRING)
        return strcspn(word, " ,])");
    while (word[length] != word[1])
        length += word[length] == '\\' ? 2 : 1;
    return length + 1;
}

/* The place of each value in the lines, in reading order. */
static locations parse_values(const td_strings *lines, const struct td_dtype *dtype)
{
    locations found = { 0 };
    for (size_t row = 0; row < lines->count; row++) {
        const char *line = lines->items[row], *at = line + (row ? 0 : strlen("array("));
        while (*(at += strspn(at, " ,[])")) && !td_starts(at, "shape=") && !td_starts(at, "dtype=")) {
            size_t length = td_starts(at, "...") ? strlen("...") : word_length(at, dtype);
            if (!td_starts(at, "..."))
                TD_PUSH(found, (struct td_location){ false, row, at - line, at - line + length });
            at += length;
        }
    }
    return found;
}

static td_strings render_in_order(const RichTextLines *text)
{
    td_strings lines = { 0 };
    struct td_line line = { 0 };
    do {
        assert_ok(rich_text_render(text, lines.count, &line, &err), &err);
        TD_PUSH(lines, td_strndup(td_buffer_text(&line.text), TD_MIN(line.text.length, line.extras_from)));
    } while (lines.count < text->rows);
    td_line_free(&line);
    return lines;
}

static void assert_any_order_renders_alike(uint64_t *seed, const RichTextLines *text, const td_strings *lines)
{
    struct td_line line = { 0 };
    for (int i = 0; i < 30; i++) {
        uint64_t row = random_below(seed, text->rows);
        assert_ok(rich_text_render(text, row, &line, &err), &err);
        char *shown = td_strndup(td_buffer_text(&line.text), TD_MIN(line.text.length, line.extras_from));
        assert_string_equal(shown, lines->items[row]);
        free(shown);
    }
    td_line_free(&line);
}

static void assert_shows_value(const struct td_tensor *tensor, uint64_t flat, const char *word)
{
    struct td_value value;
    if (!td_is_numeric(tensor->dtype))
        return;
    assert_ok(td_tensor_value(tensor, flat, &value, &err), &err);
    double shown = tensor->dtype->kind == TD_BOOL ? *word == 'T' : strtod(word, NULL);
    if (!(isnan(shown) && isnan(value.real)) && shown != value.real &&
        !(fabs(shown - value.real) <= 1e-3 * fabs(value.real) + 1e-7))
        fail_msg("%s element %" PRIu64 " is %g, not %s", tensor->dtype->name, flat, value.real, word);
}

static void assert_located(const RichTextLines *text, const td_strings *lines, uint64_t flat,
                           const struct td_location *expected)
{
    const struct td_tensor *tensor = text->tensor;
    uint64_t index[TD_MAX_RANK], back;
    struct td_location at;
    td_shape_unravel(&tensor->shape, flat, index);
    assert_ok(locate_tensor_element(text, (const int64_t *)index, tensor->shape.rank, &at, &err), &err);
    assert_int_equal(at.omitted, !expected);
    if (!expected) {
        assert_contains(lines->items[at.row], "...");
        return;
    }
    if (at.row != expected->row || at.start != expected->start || at.end != expected->end)
        fail_msg("element %" PRIu64 " is at %" PRIu64 ":%u-%u, not %" PRIu64 ":%u-%u, in \"%s\"", flat, expected->row,
                 expected->start, expected->end, at.row, at.start, at.end, lines->items[expected->row]);
    assert_shows_value(tensor, flat, lines->items[at.row] + at.start);
    const size_t columns[] = { at.start, at.end - 1, at.end };
    for (size_t i = 0; i < TD_COUNT(columns); i++) {
        assert_ok(tensor_element_at(text, at.row, columns[i], &back, &err), &err);
        assert_int_equal(back, columns[i] < at.end ? flat : TD_NOWHERE);
    }
}

static bool is_at_the_edges(const struct td_shape *shape, uint64_t flat)
{
    uint64_t index[TD_MAX_RANK];
    bool edges = true;
    td_shape_unravel(shape, flat, index);
    for (size_t axis = 0; axis < shape->rank; axis++)
        edges &= index[axis] < 3 || index[axis] + 3 >= shape->dims[axis];
    return edges;
}

static void check_layout(uint64_t *seed, struct td_tensor *tensor, struct td_layout layout)
{
    RichTextLines *text = tensor_format(tensor, &layout, NULL, 0, &err);
    assert_ok(text, &err);
    td_strings lines = render_in_order(text);
    locations values = parse_values(&lines, tensor->dtype);
    size_t next = 0;
    for (uint64_t flat = 0; flat < tensor->count; flat++) {
        bool shown = layout.whole || tensor->count <= TD_ELIDE_ABOVE || is_at_the_edges(&tensor->shape, flat);
        assert_true(next + shown <= values.count);
        if (flat + 1 == tensor->count || random_below(seed, shown && !layout.whole ? values.count : tensor->count) < 25)
            assert_located(text, &lines, flat, shown ? &values.items[next] : NULL);
        next += shown;
    }
    assert_int_equal(next, values.count);
    assert_any_order_renders_alike(seed, text, &lines);
    free(values.items);
    td_strings_free(&lines);
    rich_text_unref(text);
    td_tensor_unref(tensor);
}

static void elements_are_where_the_text_shows_them(void **state)
{
    static const uint64_t longest[] = { 1, 4000, 80, 22, 11, 8 };
    uint64_t seed = 1;
    for (int round = 0; round < 14; round++)
        for (const struct td_dtype *dtype = td_dtypes; dtype->name; dtype++) {
            if (!td_is_numeric(dtype) && dtype != TD_DTYPE(TD_BYTES))
                continue;
            struct td_shape shape = { .rank = random_below(&seed, TD_COUNT(longest)) };
            for (size_t axis = 0; axis < shape.rank; axis++)
                shape.dims[axis] = 1 + random_below(&seed, longest[shape.rank]);
            struct td_layout layout = { 1 + random_below(&seed, 160), .screen = round % 2, .whole = round % 5 == 4 };
            check_layout(&seed, random_tensor(&seed, dtype, &shape), layout);
        }
}

static void the_fixed_cells_of_the_screen_are_located_too(void **state)
{
    static const enum td_type types[] = { TD_FLOAT16, TD_FLOAT32, TD_BFLOAT16, TD_COMPLEX64, TD_INT8, TD_BYTES };
    uint64_t seed = 2;
    for (size_t i = 0; i < TD_COUNT(types); i++)
        check_layout(&seed, random_tensor(&seed, TD_DTYPE(types[i]), &(struct td_shape){ 3, { 3, 151, 145 } }),
                     (struct td_layout){ 30 + random_below(&seed, 100), .screen = true, .whole = true });
}

static void ragged_rows_are_located_once_their_index_has_thinned(void **state)
{
    uint64_t seed = 3;
    check_layout(&seed, random_tensor(&seed, TD_DTYPE(TD_BFLOAT16), &(struct td_shape){ 3, { 30000, 2, 2 } }),
                 (struct td_layout){ 12, .whole = true });
}

static RichTextLines *ramp_text(struct td_shape shape, bool whole)
{
    struct td_tensor *tensor = ramp_tensor(&shape);
    RichTextLines *text =
        tensor_format(tensor, &(struct td_layout){ 80, .screen = whole, .whole = whole }, NULL, 0, &err);
    td_tensor_unref(tensor);
    assert_ok(text, &err);
    return text;
}

static void the_last_element_is_located_beyond_row_2_to_the_32(void **state)
{
    RichTextLines *text = ramp_text((struct td_shape){ 2, { 5000000000, 2 } }, true);
    struct td_location at;
    struct td_line line = { 0 };
    uint64_t flat;
    assert_ok(locate_tensor_element(text, (int64_t[]){ 4999999999, 1 }, 2, &at, &err), &err);
    assert_int_equal(at.row, 4999999999);
    assert_ok(rich_text_render(text, at.row, &line, &err), &err);
    assert_true(td_starts(line.text.data + at.start, "9999999999]]"));
    assert_ok(tensor_element_at(text, at.row, at.start, &flat, &err), &err);
    assert_int_equal(flat, 9999999999);
    td_line_free(&line);
    rich_text_unref(text);
}

static void a_batch_gives_each_place_and_marks_what_is_omitted(void **state)
{
    RichTextLines *text = ramp_text((struct td_shape){ 2, { 100, 100 } }, false);
    static const struct td_location expected[] = {
        { false, 0, 11, 12 }, { true, 1 }, { true, 3 }, { false, 6, 43, 47 }
    };
    struct td_location at[4];
    assert_ok(locate_tensor_elements(text, (int64_t[]){ 0, 0, 1, 50, 50, 0, 99, 99 }, 4, 2, at, &err), &err);
    for (size_t i = 0; i < TD_COUNT(at); i++) {
        assert_int_equal(at[i].omitted, expected[i].omitted);
        assert_int_equal(at[i].row, expected[i].row);
        assert_int_equal(at[i].start, expected[i].start);
        assert_int_equal(at[i].end, expected[i].end);
    }
    rich_text_unref(text);
}

static void each_wrong_question_is_an_error_that_says_why(void **state)
{
    RichTextLines *text = ramp_text((struct td_shape){ 2, { 3, 4 } }, false), *prose = rich_text_new();
    struct td_location at[2];
    uint64_t flat;
    assert_false(locate_tensor_element(text, (int64_t[]){ 1 }, 1, at, &err));
    assert_contains(err.message, "rank");
    assert_false(locate_tensor_element(text, (int64_t[]){ 0, 4 }, 2, at, &err));
    assert_contains(err.message, "outside axis 1");
    assert_false(locate_tensor_element(text, (int64_t[]){ -1, 0 }, 2, at, &err));
    assert_contains(err.message, "negative");
    assert_false(locate_tensor_elements(text, (int64_t[]){ 1, 0, 0, 3 }, 2, 2, at, &err));
    assert_contains(err.message, "ascend");
    rich_text_printf(prose, TD_PLAIN, "array([1, 2])");
    assert_false(locate_tensor_element(prose, (int64_t[]){ 0 }, 1, at, &err));
    assert_contains(err.message, "no tensor");
    assert_false(tensor_element_at(prose, 0, 7, &flat, &err));
    rich_text_unref(prose);
    rich_text_unref(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(elements_are_where_the_text_shows_them),
        cmocka_unit_test(the_fixed_cells_of_the_screen_are_located_too),
        cmocka_unit_test(ragged_rows_are_located_once_their_index_has_thinned),
        cmocka_unit_test(the_last_element_is_located_beyond_row_2_to_the_32),
        cmocka_unit_test(a_batch_gives_each_place_and_marks_what_is_omitted),
        cmocka_unit_test(each_wrong_question_is_an_error_that_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
