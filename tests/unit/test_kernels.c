/* Each kernel at each CPU level, against the portable one bit for bit and against plain loops. */
#include "core/tensor/kernels/kernels.h"
#include "support/samples.h"

#include <math.h>

enum { ROUNDS = 400 };

/* Short lengths often, since the tails are where vector code goes wrong. */
static size_t random_length(uint64_t *seed)
{
    return random_below(seed, random_below(seed, 2) ? 70 : TD_BLOCK + 1);
}

static double *random_values(uint64_t *seed, size_t count, bool special)
{
    double *values = td_calloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = random_real(seed, special);
    return values;
}

static void assert_close(double got, long double expected)
{
    if (got != expected && !(fabsl(got - expected) <= 1e-12 * fabsl(expected) + 1e-8))
        fail_msg("%.17g is not %.17Lg", got, expected);
}

static void one_bad_element_is_seen_wherever_it_lies(void **state)
{
    static const double bad[] = { NAN, INFINITY, -INFINITY };
    uint64_t seed = 1;
    for (const struct td_dtype *dtype = td_dtypes; dtype->name; dtype++)
        for (int round = 0; td_is_inexact(dtype) && dtype->specials != TD_ALL_FINITE && round < ROUNDS / 4; round++) {
            size_t count = 1 + random_length(&seed), skew = random_below(&seed, 32);
            char *block = td_calloc(skew + count * dtype->size, 1), *elements = block + skew;
            double highest = td_dtype_highest(dtype->part ? dtype->part : dtype), parts[2] = { 0 };
            bool is_signed = dtype != td_dtype_find(TD_BY_NAME, "float8_e8m0fnu");
            for (size_t i = 0; i < count; i++) /* the largest values have the most exponent bits set */
                td_encode(dtype, (struct td_value){ i % 2 || !is_signed ? highest : -highest * random_unit(&seed) },
                          elements + i * dtype->size);
            assert_true(td_all_finite(dtype, elements, count));
            size_t at = round % 3 ? random_below(&seed, count) : count - 1;
            parts[dtype->part && round % 2] = bad[dtype->specials == TD_IEEE ? random_below(&seed, 3) : 0];
            td_encode(dtype, (struct td_value){ parts[0], parts[1] }, elements + at * dtype->size);
            assert_false(td_all_finite(dtype, elements, count));
            assert_true(td_all_finite(dtype, elements, at));
            free(block);
        }
}

static void widening_keeps_the_value_of_every_bit_pattern(void **state)
{
    uint64_t seed = 2;
    uint16_t pattern = 0; /* it wraps more than once for each dtype of two bytes */
    for (size_t round = 0; td_dtypes[round / ROUNDS].name; round++) {
        const struct td_dtype *dtype = &td_dtypes[round / ROUNDS];
        if (dtype->kind > TD_FLOAT)
            continue;
        size_t count = random_length(&seed), skew = random_below(&seed, 32);
        char *block = td_calloc(skew + count * dtype->size, 1), *elements = block + skew;
        double *wide = td_calloc(count, sizeof *wide);
        for (size_t at = 0; at < count * dtype->size; at += sizeof pattern, pattern += 40503)
            memcpy(elements + at, &pattern, TD_MIN(sizeof pattern, count * dtype->size - at));
        td_widen(dtype, elements, count, wide);
        for (size_t i = 0; i < count; i++) {
            double plain = td_decode(dtype, elements + i * dtype->size).real;
            assert_true(isnan(plain) ? isnan(wide[i]) : plain == wide[i] && !signbit(plain) == !signbit(wide[i]));
        }
        free(wide);
        free(block);
    }
}

static void a_tally_counts_and_sums_the_finite_values(void **state)
{
    uint64_t seed = 3;
    for (int round = 0; round < ROUNDS; round++) {
        size_t count = random_length(&seed);
        double *values = random_values(&seed, count, round % 2);
        struct td_tally got, portable, plain = { .min = INFINITY, .max = -INFINITY };
        long double sum = 0, squares = 0;
        for (size_t i = 0; i < count; i++) {
            double v = values[i];
            ++*(isnan(v) ? &plain.nan : isfinite(v) ? &plain.finite : v < 0 ? &plain.neg_inf : &plain.pos_inf);
            if (!isfinite(v))
                continue;
            plain.zero += v == 0;
            plain.negative += v < 0;
            plain.min = fmin(plain.min, v);
            plain.max = fmax(plain.max, v);
            sum += v;
            squares += (long double)v * v;
        }
        td_kernels()->tally(values, count, &got);
        td_portable_kernels.tally(values, count, &portable);
        assert_memory_equal(&got, &plain, offsetof(struct td_tally, min));
        assert_true(got.min == plain.min && got.max == plain.max);
        assert_true(got.mean == portable.mean && got.squares == portable.squares);
        assert_close(got.mean, plain.finite ? sum / plain.finite : 0);
        assert_close(got.squares, plain.finite ? squares - sum * sum / plain.finite : 0);
        free(values);
    }
}

static void sums_and_ranges_take_each_value_once(void **state)
{
    uint64_t seed = 6;
    for (int round = 0; round < ROUNDS; round++) {
        size_t count = random_length(&seed);
        double *values = random_values(&seed, count, false), *others = random_values(&seed, count + 1, false);
        double *centres = round % 2 ? others : NULL, *special = random_values(&seed, count, true);
        double *sums = td_memdup(values, count * sizeof *values), sum = td_kernels()->sum(values, centres, count);
        double *low = td_memdup(values, count * sizeof *values), *high = td_memdup(others, count * sizeof *others);
        long double plain = 0;
        td_kernels()->add_each(values, centres, count, sums);
        td_kernels()->stretch(special, count, low, high);
        for (size_t i = 0; i < count; i++) {
            double distance = values[i] - others[i];
            plain += centres ? pow(values[i] - *centres, 2) : values[i];
            assert_true(sums[i] == values[i] + (centres ? distance * distance : values[i]));
            assert_true(low[i] == (isnan(special[i]) ? values[i] : fmin(values[i], special[i])));
            assert_true(high[i] == (isnan(special[i]) ? others[i] : fmax(others[i], special[i])));
        }
        assert_true(sum == td_portable_kernels.sum(values, centres, count));
        assert_close(sum, plain);
        struct td_range_counts outside = { 0 }, expected = { 0 };
        double least = count ? fabs(values[0]) / 2 : 0, most = count ? fabs(special[0]) : 0;
        td_kernels()->count_outside(special, count, least, most, &outside);
        for (size_t i = 0; i < count; i++) {
            expected.below += special[i] != 0 && fabs(special[i]) <= least;
            expected.above += isfinite(special[i]) && fabs(special[i]) > most;
        }
        assert_memory_equal(&outside, &expected, sizeof outside);
        double *blocks[] = { values, others, special, sums, low, high };
        for (size_t i = 0; i < TD_COUNT(blocks); i++)
            free(blocks[i]);
    }
}

static void a_comparison_finds_the_largest_errors(void **state)
{
    const double rtol = 0.01, atol = 0.25;
    uint64_t seed = 4;
    for (int round = 0; round < ROUNDS; round++) {
        size_t count = random_length(&seed);
        double *a = random_values(&seed, count, false), *b = td_calloc(count, sizeof *b);
        struct td_likeness got, portable, plain = { 0 };
        for (size_t i = 0; i < count; i++) {
            b[i] = random_below(&seed, 3) ? a[i] : round % 2 ? trunc(a[i]) : a[i] + random_unit(&seed);
            double error = fabs(a[i] - b[i]);
            plain.different += error > atol + rtol * fabs(b[i]);
            plain.max_absolute = fmax(plain.max_absolute, error);
            plain.max_relative = fmax(plain.max_relative, error / fabs(b[i]));
            plain.max_excess = fmax(plain.max_excess, error - rtol * fabs(b[i]));
            plain.dot += a[i] * b[i];
            plain.square_a += a[i] * a[i];
            plain.square_b += b[i] * b[i];
        }
        td_kernels()->compare(a, b, count, rtol, atol, &got);
        td_portable_kernels.compare(a, b, count, rtol, atol, &portable);
        assert_memory_equal(&got, &portable, sizeof got);
        assert_memory_equal(&got, &plain, offsetof(struct td_likeness, dot));
        assert_close(got.dot, plain.dot);
        assert_close(got.square_a, plain.square_a);
        assert_close(got.square_b, plain.square_b);
        free(a);
        free(b);
    }
}

static void the_checksum_is_crc32c_in_any_pieces(void **state)
{
    uint64_t seed = 5;
    assert_int_equal(td_kernels()->crc32c(0, "123456789", 9), 0xe3069283);
    for (int round = 0; round < ROUNDS; round++) {
        size_t length = random_length(&seed), cut = random_below(&seed, length + 1);
        uint8_t *bytes = td_calloc(length, 1);
        uint32_t plain = UINT32_MAX;
        for (size_t i = 0; i < length; i++) {
            plain ^= bytes[i] = random_bits(&seed);
            for (int bit = 0; bit < 8; bit++)
                plain = plain >> 1 ^ (plain & 1) * 0x82f63b78;
        }
        assert_int_equal(td_kernels()->crc32c(td_kernels()->crc32c(0, bytes, cut), bytes + cut, length - cut), ~plain);
        uint32_t each[2];
        td_kernels()->crc32c_each((struct td_piece[]){ { bytes, cut }, { bytes, length } }, 2, each);
        assert_int_equal(each[0], td_kernels()->crc32c(0, bytes, cut));
        assert_int_equal(each[1], ~plain);
        free(bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_bad_element_is_seen_wherever_it_lies),
        cmocka_unit_test(widening_keeps_the_value_of_every_bit_pattern),
        cmocka_unit_test(a_tally_counts_and_sums_the_finite_values),
        cmocka_unit_test(sums_and_ranges_take_each_value_once),
        cmocka_unit_test(a_comparison_finds_the_largest_errors),
        cmocka_unit_test(the_checksum_is_crc32c_in_any_pieces),
    };
    int failed = 0;
    for (int level = td_cpu_level(); level >= TD_CPU_PORTABLE; level--) {
        td_cpu_limit(level);
        print_message("CPU level %d\n", level);
        failed += (td_kernels() == &td_portable_kernels) != (level == TD_CPU_PORTABLE);
        failed += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failed;
}
