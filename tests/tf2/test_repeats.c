/* Traces that a scan takes in by their likeness to earlier ones, without parsing them. */
#include "core/dump/datum_stats.h"
#include "dumps.h"

enum { FLOAT32 = 1, STEPS = 1000 };

static void write_signs(struct writer *writer, const char *op, double size, double negative, double zero)
{
    write_summary(writer, op, FULL_HEALTH,
                  SUMMARY(7, -1, FLOAT32, 1, size, 0, 0, 0, negative, zero, size - negative - zero));
}

static void write_random_trace(struct writer *writer, uint64_t *seed, int which)
{
    double size = random_below(seed, 20) ? 4 : 8, nan = !random_below(seed, 20);
    double negative = (double)random_below(seed, 2), zero = (double)random_below(seed, 3);
    if (which == 0)
        write_summary(writer, "full", FULL_HEALTH, SUMMARY(7, -1, FLOAT32, 1, size, 0, 0, nan, negative, zero, 0));
    else if (which == 1)
        write_signs(writer, "vast", 0x1p34, negative * 0x1p32 + 5, zero * 0x1p32);
    else if (which == 2)
        write_summary(writer, "concise", CONCISE_HEALTH, SUMMARY(7, size, 0, 0, nan));
    else if (which == 3)
        write_summary(writer, "curt", CURT_HEALTH, SUMMARY(7, nan));
    else
        write_summary(writer, "shape", SHAPE, SUMMARY(7, FLOAT32, 2, 2 * size, 2, size, 0, 0, 0, 0));
}

static void assert_known_as_stored(struct td_dump *dump, td_id id)
{
    struct td_error err;
    struct td_record record;
    struct td_stats known = td_datum_known_stats(dump, id);
    assert_ok(td_datum_load(dump, id, &record, &err), &err); /* which also checks the time and the offset */
    assert_ptr_equal(known.dtype, record.stats.dtype);
    assert_memory_equal(&known.size, &record.stats.size,
                        offsetof(struct td_stats, min) - offsetof(struct td_stats, size));
    assert_int_equal(known.known, record.stats.known);
    assert_int_equal(td_datum(dump, id)->health == TD_BAD, record.stats.bad);
    if (td_stats_know(&known, TD_KNOW_SHAPE))
        assert_memory_equal(known.dims, record.stats.dims, known.rank * sizeof *known.dims);
}

static void the_index_says_what_each_record_does_in_any_order_of_ops(void **state)
{
    uint64_t seed = 1;
    struct writer writer = start_set(*state, "1.host", "aa");
    for (int i = 0; i < 5 * STEPS; i++)
        write_random_trace(&writer, &seed, random_below(&seed, 10) ? i % 5 : (int)random_below(&seed, 5));
    struct view view = open_view(*state, false);
    uint32_t kept = 0;
    assert_int_equal(view.timeline->count, 5 * STEPS);
    for (td_id id = 0; id < view.timeline->count; id++) {
        assert_known_as_stored(view.dump, id);
        kept = TD_MAX(kept, td_datum(view.dump, id)->stats);
    }
    assert_in_range(kept, STEPS / 2, 2 * STEPS); /* all but the vast ones are mostly shared */
    close_view(&view);
}

static void only_the_dumps_that_are_all_zero_have_that_caution(void **state)
{
    static const int zeros[] = { 4, 4, 3, 4, 0, 1, 4, 2 };
    struct writer writer = start_set(*state, "1.host", "aa");
    for (size_t i = 0; i < TD_COUNT(zeros); i++) {
        write_signs(&writer, "zero_at_first", 4, zeros[i] == 1, zeros[i]);
        write_signs(&writer, "zero_later", 4, 0, 4 - zeros[i]);
    }
    struct view view = open_view(*state, false);
    for (td_id id = 0; id < 2 * TD_COUNT(zeros); id++)
        assert_int_equal(td_datum(view.dump, id)->caution,
                         zeros[id / 2] == (id % 2 ? 0 : 4) ? TD_ALL_ZERO : TD_NO_CAUTION);
    close_view(&view);
}

static void impossible_signs_are_damage_in_a_repeat_too(void **state)
{
    struct writer writer = start_set(*state, "1.host", "aa");
    for (int i = 0; i < 3; i++)
        write_signs(&writer, "x", 4, 1, 1);
    write_summary(&writer, "x", FULL_HEALTH, SUMMARY(7, -1, FLOAT32, 1, 4, 0, 0, 0, 3, 2, 0));
    write_signs(&writer, "x", 4, -1, 1);
    write_signs(&writer, "x", 4, 2, 2);
    struct view view = open_view(*state, false);
    assert_int_equal(view.timeline->count, 4);
    assert_int_equal(td_dump_damage_count(view.dump), 2);
    assert_contains(problems_of(&view), "no FULL_HEALTH summary");
    close_view(&view);
}

static void a_repeat_in_another_set_is_read_from_its_own_file(void **state)
{
    struct writer first = start_set(*state, "1.alpha", "aa"), second = start_set(*state, "2.beta", "aa");
    for (int i = 0; i < 3; i++) {
        write_signs(&first, "x", 4, i, 0);
        write_signs(&second, "x", 4, 0, i);
    }
    struct view view = open_view(*state, false);
    assert_int_equal(view.timeline->count, 6);
    assert_int_equal(td_dump_series_count(view.dump), 1);
    for (td_id id = 0; id < 6; id++)
        assert_known_as_stored(view.dump, id);
    close_view(&view);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_index_says_what_each_record_does_in_any_order_of_ops),
        scratch_test(only_the_dumps_that_are_all_zero_have_that_caution),
        scratch_test(impossible_signs_are_damage_in_a_repeat_too),
        scratch_test(a_repeat_in_another_set_is_read_from_its_own_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
