#include "arrays/files.h"

#define HEADER(dtype, shape) "{'descr': '" dtype "', 'fortran_order': False, 'shape': " shape ", }"

static void byte_order_fortran_order_and_version_3_are_read(void **state)
{
    assert_string_equal(describe(ARRAYS, "big_endian_fortran.npy"), "big_endian_fortran float32 (2, 3) 0 1 2 3 4 5\n");
    assert_string_equal(describe(ARRAYS, "version3.npy"), "version3 int16 (2,) -1 2\n");
}

static void two_untyped_bytes_are_guessed_to_be_bfloat16(void **state)
{
    assert_contains(describe(ARRAYS, "bfloat16.npy"), "bfloat16 bfloat16 (2, 3) 0 1 2 3 4 5 # bfloat16 is a guess");
}

static void pickled_objects_are_listed_and_refused(void **state)
{
    assert_contains(describe(ARRAYS, "objects.npy"), "objects refused: it is an array of pickled Python objects");
}

static void stored_deflated_and_zip64_archives_read_alike(void **state)
{
    static const char expected[] = "layer.0/out float32 (2, 3) 0 1 2 3 4 5\n"
                                   "mask bool (2,) 1 0\n"
                                   "empty float64 (0, 3)\n"
                                   "count int64 () 7\n"
                                   "bytes object (2,) 'a' 'bcd'\n"
                                   "text object (2,) 'é' 'no'\n"
                                   "record refused: its dtype is a record of fields; save each field as an array\n"
                                   "time refused: its dtype <M8[s] is unknown\n";
    assert_string_equal(describe(ARRAYS, "stored.npz"), expected);
    assert_string_equal(describe(ARRAYS, "deflated.npz"), expected);
    assert_string_equal(describe(ARRAYS, "zip64.npz"), expected);
}

static void headers_of_other_writers_are_read(void **state)
{
    write_npy(*state, "a", "{\"shape\":(1L,2L),\"fortran_order\":False,\"descr\":\"u1\"}\n", BYTES("\1\2"));
    assert_string_equal(describe(*state, "a"), "a uint8 (1, 2) 1 2\n");
}

static void a_malformed_header_is_an_error(void **state)
{
    static const char *const headers[] = {
        HEADER("|u1", "(-1,)"),
        HEADER("|u1", "(1 1)"),
        HEADER("|u1", "(1,)") "x",
        "{'descr': '|u1', 'shape': (1,)}",
        "{'descr': '|u1', 'shape': (1,), 'shape': (1,), 'fortran_order': False}",
        "{'descr': [[('a",
    };
    for (size_t i = 0; i < TD_COUNT(headers); i++) {
        write_npy(*state, "a.npy", headers[i], BYTES("\1"));
        assert_contains(describe(*state, "a.npy"), "error: a.npy: the npy header is malformed");
    }
}

static void sizes_past_the_limits_are_named(void **state)
{
    write_npy(*state, "a.npy", HEADER("<f4", "(4294967296, 4294967296)"), NULL, 0);
    assert_string_equal(describe(*state, "a.npy"), "a fails\ndamage: a.npy: a: the size of its shape overflows\n");
    write_npy(*state, "a.npy", HEADER("|S0", "(1000000000000,)"), NULL, 0);
    assert_contains(describe(*state, "a.npy"), "a refused: it repeats 0 stored bytes");
    write_file(*state, "a.npy", "wb", BYTES("\x93NUMPY\2\0\xff\xff\xff\xff{"));
    assert_contains(describe(*state, "a.npy"), "past the limit of 1 MiB");
    struct td_buffer header = { 0 };
    td_buffer_puts(&header, "{'descr': '|u1', 'fortran_order': False, 'shape': (");
    for (int axis = 0; axis <= TD_MAX_RANK; axis++)
        td_buffer_puts(&header, "1,");
    td_buffer_puts(&header, ")}");
    write_npy(*state, "a.npy", header.data, BYTES("\1"));
    assert_contains(describe(*state, "a.npy"), "damage: a.npy: a: its rank is past the limit of 64");
    td_buffer_free(&header);
}

static void too_few_values_are_damage_and_too_many_unread(void **state)
{
    write_npy(*state, "a.npy", HEADER("|u1", "(2,)"), BYTES("\1"));
    assert_contains(describe(*state, "a.npy"), "a fails\ndamage: a.npy: a: cut short");
    write_npy(*state, "a.npy", HEADER("|u1", "(2,)"), BYTES("\1\2\3"));
    assert_contains(describe(*state, "a.npy"),
                    "a uint8 (2,) 1 2\nunread_bytes refused: a.npy does not account for 1 byte");
}

static void a_cut_archive_keeps_its_whole_members(void **state)
{
    static const char *const archives[] = { "stored.npz", "deflated.npz" };
    for (size_t i = 0; i < TD_COUNT(archives); i++) {
        struct td_buffer content = read_whole(ARRAYS, archives[i]);
        write_file(*state, "a.npz", "wb", content.data, position_in(&content, BYTES("empty.npy")) + 40);
        const char *text = describe(*state, "a.npz");
        assert_contains(text, "layer.0/out float32 (2, 3) 0 1 2 3 4 5\nmask bool (2,) 1 0\nempty fails\ndamage: ");
        assert_contains(text, "whatever came after empty.npy is lost");
        td_buffer_free(&content);
    }
}

static void a_corrupt_member_spares_the_others(void **state)
{
    struct td_buffer content = read_whole(ARRAYS, "deflated.npz");
    content.data[position_in(&content, BYTES("mask.npy")) + 50] ^= 1;
    content.data[position_in(&content, BYTES("count.npy")) - 30] = 'X';
    write_file(*state, "a.npz", "wb", content.data, content.length);
    const char *text = describe(*state, "a.npz");
    assert_contains(text, "0 1 2 3 4 5\nmask fails\nempty float64 (0, 3)\ncount fails\nbytes object");
    assert_contains(text, "damage: a.npz: mask: the compressed data");
    assert_contains(text, "damage: a.npz: count: it does not lie where the ZIP directory says");
    td_buffer_free(&content);
}

static void no_cut_goes_unreported(void **state)
{
    assert_survives_damage(*state, "big_endian_fortran.npy");
    assert_survives_damage(*state, "zip64.npz");
    assert_survives_damage(*state, "deflated.npz");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(byte_order_fortran_order_and_version_3_are_read),
        cmocka_unit_test(two_untyped_bytes_are_guessed_to_be_bfloat16),
        cmocka_unit_test(pickled_objects_are_listed_and_refused),
        cmocka_unit_test(stored_deflated_and_zip64_archives_read_alike),
        scratch_test(headers_of_other_writers_are_read),
        scratch_test(a_malformed_header_is_an_error),
        scratch_test(sizes_past_the_limits_are_named),
        scratch_test(too_few_values_are_damage_and_too_many_unread),
        scratch_test(a_cut_archive_keeps_its_whole_members),
        scratch_test(a_corrupt_member_spares_the_others),
        scratch_test(no_cut_goes_unreported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
