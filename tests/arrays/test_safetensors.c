#include "arrays/files.h"

#define ENTRY(name, dtype, shape, offsets) \
    "\"" name "\":{\"dtype\":\"" dtype "\",\"shape\":[" shape "],\"data_offsets\":[" offsets "]}"
#define GOOD ENTRY("good", "U8", "2", "0,2")
#define INDEX(entries) "{\"metadata\": {\"total_size\": 3}, \"weight_map\": {" entries "}}"

static void tensors_come_in_natural_order_with_the_metadata(void **state)
{
    assert_string_equal(describe(ARRAYS, "narrow.safetensors"), "layer2 float8_e4m3fn (2,) 0.5 -2\n"
                                                                "layer10 bfloat16 (2,) 0.5 -2\n"
                                                                "step int64 () 3\n"
                                                                "format = pt\n");
}

static void four_bit_floats_share_bytes(void **state)
{
    write_safetensors(*state, "a", "{" ENTRY("x", "F4", "2,2", "0,2") "}", BYTES("\x21\xf4"));
    assert_string_equal(describe(*state, "a"), "x float4_e2m1fn (2, 2) 0.5 1 2 -6\n");
}

static void names_may_hold_what_json_uses(void **state)
{
    write_safetensors(*state, "a", "{\"__metadata__\": null, " ENTRY("\\\"}],:\\u00e9\\\\", "U8", "", "0,1") "}  ",
                      BYTES("\1"));
    assert_string_equal(describe(*state, "a"), "\"}],:é\\ uint8 () 1\n");
}

static void a_bad_entry_spares_the_others(void **state)
{
    static const char *const cases[][2] = {
        { ENTRY("x", "U8", "2", "1,3"), "damage: a: x: cut short" },
        { ENTRY("x", "U8", "1", "0,2"), "damage: a: x: its shape needs 1 bytes, but its data_offsets span 2" },
        { ENTRY("x", "U8", "1", "2,1"), "damage: a: x: its data_offsets are not a range" },
        { ENTRY("x", "U8", "1", "9007199254740992,9007199254740993"), "damage: a: x: its data_offsets are not" },
        { ENTRY("x", "U8", "4294967296,4294967296", "0,0"), "damage: a: x: the size of its shape overflows" },
        { ENTRY("x", "U8", "1.5", "0,1"), "damage: a: x: a length in its shape" },
        { "\"x\":{\"DTYPE\":\"U8\",\"shape\":[],\"data_offsets\":[0,1]}", "x: its entry in the header has no dtype" },
        { "\"x\":{} junk", "damage: a: x: its entry in the header is malformed" },
        { ENTRY("x", "Q3", "1", "0,1"), "x refused: its dtype Q3 is unknown" },
    };
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        char *header = td_sprintf("{%s,%s}", cases[i][0], GOOD);
        write_safetensors(*state, "a", header, BYTES("\1\2"));
        assert_contains(describe(*state, "a"), "good uint8 (2,) 1 2\n");
        assert_contains(describe(*state, "a"), cases[i][1]);
        free(header);
    }
}

static void an_unreadable_header_is_an_error(void **state)
{
    static const char *const headers[] = { "{" GOOD, "{" GOOD ",}", "{" GOOD "}x", "{1:2}" };
    for (size_t i = 0; i < TD_COUNT(headers); i++) {
        write_safetensors(*state, "a", headers[i], BYTES("\1\2"));
        assert_string_equal(describe(*state, "a"), "error: a: its JSON is malformed");
    }
    write_file(*state, "a.safetensors", "wb", BYTES("\xff\xff\xff\xff\xff\xff\xff\x7f{}"));
    assert_contains(describe(*state, "a.safetensors"), "error: a.safetensors: cut short");
}

static void nesting_and_names_have_limits(void **state)
{
    struct td_buffer header = { 0 };
    td_buffer_puts(&header, "{\"x\":");
    td_buffer_fill(&header, '[', 100000);
    write_safetensors(*state, "a", header.data, NULL, 0);
    assert_string_equal(describe(*state, "a"), "error: a: its JSON is nested past the limit of 100 levels");
    td_buffer_truncate(&header, 0);
    td_buffer_printf(&header, "{" ENTRY("%0*d", "U8", "", "0,1") "," GOOD "}", TD_MAX_NAME + 1, 0);
    write_safetensors(*state, "a", header.data, BYTES("\1\2"));
    assert_contains(describe(*state, "a"), "good uint8 (2,) 1 2\ndamage: a: the name 000");
    td_buffer_free(&header);
}

static void a_folder_of_shards_and_its_index_are_one_model(void **state)
{
    static const char model[] = "a int8 () 1\nb int8 () 2\nc int8 () 3\n";
    write_scalars(*state, "part2.safetensors", "ab", 1);
    write_scalars(*state, "part10.safetensors", "c", 3);
    write_text(*state, "map.json",
               INDEX("\"c\": \"part10.safetensors\", \"a\": \"part2.safetensors\", \"b\": \"part2.safetensors\""));
    assert_string_equal(describe(*state, ""), model);
    assert_string_equal(describe(*state, "map.json"), model);
}

static void shards_are_known_by_their_names_too(void **state)
{
    write_scalars(*state, "text/model-00001-of-00002.safetensors", "a", 1);
    assert_contains(describe(*state, ""), "warning: text/model-00001-of-00002.safetensors: not all shards");
    write_scalars(*state, "text/model-00002-of-00002.safetensors", "b", 2);
    assert_string_equal(describe(*state, ""), "text/a int8 () 1\ntext/b int8 () 2\n");
}

static void what_an_index_promises_is_missed(void **state)
{
    write_scalars(*state, "one", "a", 1);
    write_text(*state, "map.json", INDEX("\"a\": \"one\", \"b\": \"one\", \"c\": \"two\""));
    write_text(*state, "other.json", INDEX("\"a\": \"one.bin\""));
    assert_string_equal(describe(*state, ""),
                        "a int8 () 1\n"
                        "damage: two: No such file or directory\n"
                        "warning: one: it holds fewer tensors than its index says\n"
                        "warning: other.json: none of the shards that it names is here as a tensor file\n");
}

static void an_index_leads_neither_outside_nor_in_circles(void **state)
{
    write_text(*state, "map.json", INDEX("\"a\": \"../one\""));
    assert_contains(describe(*state, "map.json"), "error: map.json: the entry for a names no file in");
    write_text(*state, "map.json", INDEX("\"a\": \"map.json\""));
    assert_string_equal(describe(*state, "map.json"), "damage: map.json: it is named as a shard, but is an index\n");
}

static void no_cut_goes_unreported(void **state)
{
    assert_survives_damage(*state, "narrow.safetensors");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tensors_come_in_natural_order_with_the_metadata),
        scratch_test(four_bit_floats_share_bytes),
        scratch_test(names_may_hold_what_json_uses),
        scratch_test(a_bad_entry_spares_the_others),
        scratch_test(an_unreadable_header_is_an_error),
        scratch_test(nesting_and_names_have_limits),
        scratch_test(a_folder_of_shards_and_its_index_are_one_model),
        scratch_test(shards_are_known_by_their_names_too),
        scratch_test(what_an_index_promises_is_missed),
        scratch_test(an_index_leads_neither_outside_nor_in_circles),
        scratch_test(no_cut_goes_unreported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
