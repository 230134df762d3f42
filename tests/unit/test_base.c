/* Small things that all else rests on. */
#include "core/base/sort.h"
#include "core/base/stable_array.h"
#include "core/base/text.h"
#include "support/support.h"

enum { MOST_ITEMS = 200 };

static int by_key(uint32_t a, uint32_t b, const void *keys)
{
    return TD_ORDER(((const uint8_t *)keys)[a], ((const uint8_t *)keys)[b]);
}

static void sorting_by_stretches_is_stable(void **state)
{
    for (uint64_t round = 0, seed = 1; round < 500; round++) {
        uint8_t keys[MOST_ITEMS];
        uint32_t items[MOST_ITEMS], breaks[MOST_ITEMS], count = random_below(&seed, MOST_ITEMS), break_count = 0;
        for (uint32_t i = 0; i < count; i++) {
            bool steps_back = !i || !random_below(&seed, 1 + round % 50);
            keys[i] = steps_back ? random_below(&seed, 20) : keys[i - 1] + random_below(&seed, 2);
            items[i] = i;
            if (i && steps_back)
                breaks[break_count++] = i;
        }
        td_sort_stretches(items, count, breaks, break_count, by_key, keys);
        for (uint32_t i = 1; i < count; i++)
            assert_true(keys[items[i - 1]] * MOST_ITEMS + items[i - 1] < keys[items[i]] * MOST_ITEMS + items[i]);
    }
}

static void a_stable_array_keeps_its_items_in_place_as_it_grows(void **state)
{
    enum { ITEMS = 100000 };
    struct td_stable_array array = { .item_size = sizeof(uint64_t) };
    const uint64_t *first = td_stable_array_at(&array, td_stable_array_add(&array, NULL));
    for (uint64_t i = 1; i < ITEMS; i++) {
        td_stable_array_add(&array, &i);
        if (i % 1000 == 0)
            td_stable_array_expect(&array, i % 3000 ? 700 : UINT32_MAX);
    }
    assert_int_equal(array.count, ITEMS);
    assert_ptr_equal(td_stable_array_at(&array, 0), first);
    for (uint32_t i = 0; i < ITEMS; i++)
        assert_int_equal(*(const uint64_t *)td_stable_array_at(&array, i), i);
    td_stable_array_free(&array);
}

static void only_a_whole_word_is_in_a_list(void **state)
{
    static const char *const in[] = { "ShapeN", "Shape", "Size" };
    static const char *const out[] = { "Shap", "hape", "N", "Shape Size", "Shape ", " ", "", NULL };
    for (size_t i = 0; i < TD_COUNT(in); i++)
        assert_true(td_word_in(in[i], "ShapeN Shape Size"));
    for (size_t i = 0; i < TD_COUNT(out); i++)
        assert_false(td_word_in(out[i], "ShapeN Shape Size"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorting_by_stretches_is_stable),
        cmocka_unit_test(a_stable_array_keeps_its_items_in_place_as_it_grows),
        cmocka_unit_test(only_a_whole_word_is_in_a_list),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
