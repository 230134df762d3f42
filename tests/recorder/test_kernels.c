/* The recorder's C library gives the same bytes on any processor, and reads nothing outside a tensor. */
#include "recorder/native/summary.h"
#include "support/support.h"

#include <math.h>

static struct td_layout *matrix(int64_t rows, int64_t columns, bool transposed)
{
    struct td_layout *layout = td_malloc(sizeof *layout + 2 * sizeof *layout->axes);
    *layout = (struct td_layout){ .dtype = td_summary_dtype("float32"), .rank = 2 };
    layout->axes[0].length = rows;
    layout->axes[0].stride = transposed ? 1 : columns;
    layout->axes[1].length = columns;
    layout->axes[1].stride = transposed ? rows : 1;
    return layout;
}

static float wave(int64_t i)
{
    return i == 5000 ? NAN : sinf((float)(i * i));
}

static float positive_at_first(int64_t i)
{
    return i < 3000 ? 1 + (float)(i % 17) : (float)(i % 5 - 2);
}

/* Some lanes hold nothing else, so their sums are tiny too. */
static float zeros_and_subnormals(int64_t i)
{
    static const float tiny[] = { 0.0F, -0.0F, 0x1p-149F, -0x1p-149F, 0x1p-127F, 0x1.8p-126F, -0x1p-125F };
    return i % 4 ? tiny[i % TD_COUNT(tiny)] : sinf((float)i);
}

static void assert_same_summaries(float (*value_at)(int64_t))
{
    for (int64_t rows = 1; rows < 200; rows += 13) {
        int64_t columns = rows % 7 * 20 + 1;
        float *by_rows = td_calloc(rows * columns, sizeof(float)),
              *by_columns = td_calloc(rows * columns, sizeof(float));
        for (int64_t i = 0; i < rows * columns; i++)
            by_rows[i] = by_columns[i % columns * rows + i / columns] = value_at(i);
        struct td_layout *plain = matrix(rows, columns, false), *turned = matrix(rows, columns, true);
        uint8_t expected[TD_LONGEST_SUMMARY], found[TD_LONGEST_SUMMARY];
        td_cpu_limit(TD_CPU_PORTABLE);
        int length = td_summarise(plain, by_rows, expected);
        td_cpu_limit(TD_CPU_EXTENDED);
        assert_int_equal(td_summarise(turned, by_columns, found), length);
        assert_memory_equal(found, expected, length);
        assert_int_equal(td_summary_health(turned, by_columns), rows * columns > 5000 && isnan(value_at(5000)));
        free(plain);
        free(turned);
        free(by_rows);
        free(by_columns);
    }
}

static void summaries_depend_on_neither_the_kernel_nor_the_layout(void **state)
{
    assert_same_summaries(wave);
    assert_same_summaries(positive_at_first);
    assert_same_summaries(zeros_and_subnormals);
}

static void an_output_becomes_a_datum_only_if_it_is_good(void **state)
{
    static uint8_t inputs[TD_MOST_INPUT_BYTES] = { 1, 2, 3 },
                   datum[sizeof(struct td_datum_head) + TD_MOST_INPUT_BYTES + TD_LONGEST_SUMMARY];
    float values[] = { 1, 2, 3, 4, 5, 6 };
    uint8_t summary[TD_LONGEST_SUMMARY];
    struct td_layout *layout = matrix(2, 3, false);
    struct td_output output = { .slot = 2, .site = 7, .data = values, .input_bytes = sizeof inputs };
    int length = td_summarise(layout, values, summary);
    struct td_datum_head head;

    assert_int_equal(td_summarise_output(layout, &output, inputs, datum), sizeof head + sizeof inputs + length);
    memcpy(&head, datum, sizeof head);
    assert_true(head.site == 7 && head.slot == 2 && head.inputs == sizeof inputs / TD_INPUT_SIZE);
    assert_memory_equal(datum + sizeof head, inputs, sizeof inputs);
    assert_memory_equal(datum + sizeof head + sizeof inputs, summary, length);

    output.input_bytes += TD_INPUT_SIZE;
    assert_int_equal(td_summarise_output(layout, &output, inputs, datum), 0);
    output.input_bytes = 0;
    values[5] = INFINITY;
    assert_int_equal(td_summarise_output(layout, &output, inputs, datum), 0);
    free(layout);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(summaries_depend_on_neither_the_kernel_nor_the_layout),
        cmocka_unit_test(an_output_becomes_a_datum_only_if_it_is_good),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
