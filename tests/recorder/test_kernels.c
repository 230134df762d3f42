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

static void summaries_depend_on_neither_the_kernel_nor_the_layout(void **state)
{
    for (int64_t rows = 1; rows < 200; rows += 13) {
        int64_t columns = rows % 7 * 20 + 1;
        float *by_rows = td_calloc(rows * columns, sizeof(float)),
              *by_columns = td_calloc(rows * columns, sizeof(float));
        for (int64_t i = 0; i < rows * columns; i++)
            by_rows[i] = by_columns[i % columns * rows + i / columns] = i == 5000 ? NAN : sinf((float)(i * i));
        struct td_layout *plain = matrix(rows, columns, false), *turned = matrix(rows, columns, true);
        uint8_t expected[TD_LONGEST_SUMMARY], found[TD_LONGEST_SUMMARY];
        td_cpu_limit(TD_CPU_PORTABLE);
        int length = td_summarise(plain, by_rows, expected);
        td_cpu_limit(TD_CPU_EXTENDED);
        assert_int_equal(td_summarise(turned, by_columns, found), length);
        assert_memory_equal(found, expected, length);
        assert_int_equal(td_summary_health(turned, by_columns), rows * columns > 5000);
        free(plain);
        free(turned);
        free(by_rows);
        free(by_columns);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(summaries_depend_on_neither_the_kernel_nor_the_layout) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
