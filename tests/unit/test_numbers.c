/* Floats as text, against the C library. */
#include "format/numbers.h"
#include "support/samples.h"

#include <math.h>
#include <stdio.h>

static double read_back(const char *text, const struct td_dtype *dtype)
{
    return dtype == TD_DTYPE(TD_FLOAT32) ? strtof(text, NULL) : td_round_to(dtype, strtod(text, NULL));
}

static void assert_shortest(const struct td_dtype *dtype, uint64_t bits)
{
    char text[64];
    struct td_value value = td_decode(dtype, &bits);
    if (!isfinite(value.real))
        return;
    struct td_word word = td_number(dtype, value);
    double back = read_back(word.text, dtype);
    if (back != value.real || !signbit(back) != !signbit(value.real))
        fail_msg("%s %a is written %s", dtype->name, value.real, word.text);
    int count = td_decimal_shortest(value.real, dtype).count;
    snprintf(text, sizeof text, "%.*e", TD_MAX(count - 2, 0), value.real);
    if (count > 1 && read_back(text, dtype) == value.real)
        fail_msg("%s %s could be %s", dtype->name, word.text, text);
    snprintf(text, sizeof text, "%.*e", count - 1, value.real);
    if (read_back(text, dtype) == value.real && strtod(text, NULL) != strtod(word.text, NULL))
        fail_msg("%s %s is not as near as %s", dtype->name, word.text, text);
}

static void every_float16_has_its_shortest_digits(void **state)
{
    for (uint64_t bits = 0; bits <= UINT16_MAX; bits++)
        assert_shortest(TD_DTYPE(TD_FLOAT16), bits);
}

static void random_floats_have_their_shortest_digits(void **state)
{
    uint64_t seed = 1;
    for (int i = 0; i < 30000; i++) {
        assert_shortest(TD_DTYPE(TD_FLOAT32), random_bits(&seed));
        assert_shortest(TD_DTYPE(TD_FLOAT64), random_bits(&seed));
    }
}

/* Below a power of two the floats are twice as dense. */
static void powers_of_two_and_their_neighbours_do_too(void **state)
{
    for (uint64_t exponent = 0; exponent < 2048; exponent++)
        for (uint64_t step = 0; step < 3; step++) {
            assert_shortest(TD_DTYPE(TD_FLOAT32), (exponent << 23) + step - 1);
            assert_shortest(TD_DTYPE(TD_FLOAT64), (exponent << 52) + step - 1);
        }
}

static void the_quick_way_with_float32_writes_the_same(void **state)
{
    const struct td_dtype *dtype = TD_DTYPE(TD_FLOAT32);
    uint64_t seed = 7;
    for (int i = 0; i < 200000; i++) {
        double power = pow(10, (double)random_below(&seed, 16) - 6), sign = i % 2 ? 1 : -1;
        float value = (float)(sign * power * (i % 3 ? random_unit(&seed) : (double)random_below(&seed, 130) / 64));
        struct td_word word;
        td_number_into(dtype, &value, &word);
        assert_string_equal(word.text, td_number(dtype, (struct td_value){ .real = value }).text);
        assert_int_equal(word.length, strlen(word.text));
    }
}

static void rounding_agrees_with_printf(void **state)
{
    uint64_t seed = 2;
    for (int i = 0; i < 60000; i++) {
        char expected[64];
        uint64_t bits = random_bits(&seed);
        int digits = 1 + (int)random_below(&seed, 17);
        double value = i % 3 == 0   ? td_decode(TD_DTYPE(TD_FLOAT64), &bits).real
                       : i % 3 == 1 ? (double)(bits % 200000) / 16 /* many exact ties */
                                    : random_real(&seed, true);
        snprintf(expected, sizeof expected, "%.*g", digits, isnan(value) ? NAN : value);
        double rounded = strtod(expected, NULL);
        if (strstr(expected, "e+") && fabs(rounded) < 1e6)
            snprintf(expected, sizeof expected, "%.0f", rounded);
        assert_string_equal(td_rounded(value, digits).text, expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_float16_has_its_shortest_digits),
        cmocka_unit_test(random_floats_have_their_shortest_digits),
        cmocka_unit_test(powers_of_two_and_their_neighbours_do_too),
        cmocka_unit_test(the_quick_way_with_float32_writes_the_same),
        cmocka_unit_test(rounding_agrees_with_printf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
