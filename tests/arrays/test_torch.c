#include "arrays/files.h"

#include <unistd.h>
#include <zip.h>

/* The opcodes for a tensor of 16-bit integers that was saved from a GPU. The arguments are opcodes too. */
#define VIEW(key, offset, shape, strides) \
    "ctorch._utils\n_rebuild_tensor_v2\n((U\7storagectorch\nShortStorage\nU\1" key "U\6cuda:0K\3tQ" offset "(" shape \
    "t(" strides "t\x89}tR"
#define TENSOR VIEW("0", "K\1", "K\2", "K\1")

/* Describes a checkpoint whose one storage is the bytes 1 0, 2 0, 3 0. */
static const char *describe_pickle(const char *folder, const char *pickle, size_t length, const char *byte_order)
{
    char *path = td_sprintf("%s/a.pt", folder);
    zip_t *zip = zip_open(path, ZIP_CREATE | ZIP_TRUNCATE, NULL);
    assert_non_null(zip);
    zip_file_add(zip, "top/byteorder", zip_source_buffer(zip, byte_order, strlen(byte_order), 0), 0);
    zip_file_add(zip, "top/data.pkl", zip_source_buffer(zip, pickle, length, 0), 0);
    zip_file_add(zip, "top/data/0", zip_source_buffer(zip, BYTES("\1\0\2\0\3\0"), 0), 0);
    assert_int_equal(zip_close(zip), 0);
    free(path);
    return describe(folder, "a.pt");
}

#define DESCRIBE(pickle) describe_pickle(*state, BYTES("\x80\2" pickle "."), "little")

static void a_bare_tensor_takes_the_name_of_its_file(void **state)
{
    assert_string_equal(describe(ARRAYS, "bare.pt"), "bare bfloat16 (2,) 0 1\n");
}

static void views_keep_their_offsets_strides_and_signs(void **state)
{
    assert_string_equal(describe(ARRAYS, "views.pt"), "base float32 (2, 3) 0 1 2 3 4 5\n"
                                                      "turned float32 (3, 2) 0 3 1 4 2 5\n"
                                                      "window float32 (1, 2) 3 5\n"
                                                      "spread float32 (3,) 1 1 1\n"
                                                      "conjugate complex64 (1,) 1-2j\n"
                                                      "negated float32 (1,) -2\n");
}

static void containers_give_dotted_names_and_nothing_is_run(void **state)
{
    static const char expected[] = "model.0.weight float32 (1, 1) 4\n"
                                   "module.0.weight float32 (1, 1) 4\n"
                                   "state.7.0 float32 (1,) 0\n"
                                   "state.7.1.1 float32 (2,) 0 1\n"
                                   "pair.1 uint16 (2,) 0 1\n"
                                   "groups.a.0 float32 (2,) 0 1\n"
                                   "top.0 float32 () 1\n"
                                   "top.1 int64 () 1\n"
                                   "tagged float32 (2,) 0 1\n"
                                   "numpy float32 (2, 3) -0 -1 -2 -3 -4 -5\n"
                                   "extended bfloat16 (1,) 1.5\n"
                                   "epoch = 3\n"
                                   "args.rate = 0.1\n"
                                   "args.note = best\n";
    assert_string_equal(describe(ARRAYS, "protocol2.pt"), expected);
    assert_string_equal(describe(ARRAYS, "protocol5.pt"), expected);
    assert_int_equal(access("the-pickle-was-run", F_OK), -1);
}

static void tensors_without_plain_values_say_why(void **state)
{
    assert_string_equal(describe(ARRAYS, "unusual.pt"),
                        "quantised quint8 (2,) 1 3 # these are the stored integers, without scale and zero point\n"
                        "meta absent: it was saved from the meta device\n"
                        "sparse float32 (2, 2) 1 0 0 1 # it is stored as torch.sparse_coo, and the rest is zero\n"
                        "endless refused: it repeats 4 stored bytes to make 1099511627776 elements\n"
                        "hidden.tensor float32 (1,) 0\n");
}

static void the_old_format_is_read(void **state)
{
    assert_string_equal(describe(ARRAYS, "legacy.pt"), "legacy float32 (1,) 0\n");
}

static void the_byte_order_record_is_obeyed(void **state)
{
    assert_string_equal(DESCRIBE(TENSOR), "a int16 (2,) 2 3\n");
    assert_string_equal(describe_pickle(*state, BYTES(TENSOR "."), "big"), "a int16 (2,) 512 768\n");
    assert_contains(describe_pickle(*state, BYTES(TENSOR "."), "middle"), "error: a.pt: its byte order");
}

static void a_view_must_lie_inside_its_storage(void **state)
{
    static const char outside[] = "a fails\ndamage: a.pt: a: its elements reach outside the 6 bytes stored for it\n";
    assert_string_equal(DESCRIBE(VIEW("0", "K\2", "K\2", "K\1")), outside);
    assert_string_equal(DESCRIBE(VIEW("0", "K\0", "K\2", "K\3")), outside);
    assert_string_equal(DESCRIBE(VIEW("0", "K\0", "K\5", "\x8a\10\0\0\0\0\0\0\0\x40")), outside);
    assert_contains(DESCRIBE(VIEW("0", "K\2", "K\2", "J\xff\xff\xff\xff")), "its list of strides in the pickle is mal");
    assert_contains(DESCRIBE(VIEW("0", "K\0", "K\1K\1", "K\1")), "its list of strides in the pickle is malformed");
    assert_contains(DESCRIBE(VIEW("9", "K\0", "K\1", "K\1")), "damage: a.pt: a: its storage data/9 is not in the");
}

static void equal_names_are_made_distinct(void **state)
{
    assert_string_equal(DESCRIBE("}(K\1" TENSOR "q\0U\0011h\0U\0031~2h\0u"),
                        "1 int16 (2,) 2 3\n1~2 int16 (2,) 2 3\n1~2~2 int16 (2,) 2 3\n");
}

static void a_container_that_holds_itself_is_walked_once(void **state)
{
    assert_string_equal(DESCRIBE("]q\0(h\0" TENSOR "e"), "1 int16 (2,) 2 3\n");
}

static const char *describe_repeated(const char *folder, const char *core, const char *wrapping, size_t times)
{
    struct td_buffer pickle = { 0 };
    td_buffer_puts(&pickle, core);
    while (times--)
        td_buffer_puts(&pickle, wrapping);
    td_buffer_putc(&pickle, '.');
    const char *text = describe_pickle(folder, pickle.data, pickle.length, "little");
    td_buffer_free(&pickle);
    return text;
}

static void nesting_sharing_and_size_have_limits(void **state)
{
    static const char wrap[] = "\x85", wrap_twice[] = "2\x86";
    assert_contains(describe_repeated(*state, TENSOR, wrap, TD_MAX_NESTING), ".0.0 int16 (2,) 2 3\n");
    assert_contains(describe_repeated(*state, TENSOR, wrap, 100000), "error: a.pt: its pickle is nested past the lim");
    assert_string_equal(describe_repeated(*state, "]", wrap_twice, 90),
                        "data/0 refused: it is a storage that no tensor refers to, so its dtype is unknown\n");
    assert_contains(describe_repeated(*state, TENSOR, wrap_twice, 90), "is past the limit of");
    assert_contains(describe_repeated(*state, "", "]]]]]]]]", 1 << 20), "error: a.pt: the pickle's objects are past");
}

static void a_malformed_pickle_is_an_error(void **state)
{
    assert_contains(DESCRIBE("\x8d\xff\xff\xff\xff\xff\xff\xff\x7f"), "malformed at its byte 2: it ends early");
    assert_contains(DESCRIBE("Nr\xff\xff\xff\xff"), "its memo is numbered out of order");
    assert_contains(DESCRIBE("h\7"), "it refers to a value that it never made");
    assert_contains(DESCRIBE("N(\x86"), "an opcode lacks its arguments");
    assert_contains(DESCRIBE("NNa"), "items are added to what cannot hold them");
    assert_contains(DESCRIBE("}(Nu"), "items are added to what cannot hold them");
    assert_contains(DESCRIBE("\xff"), "an opcode that protocols 2 to 5 do not use");
}

static void a_cut_checkpoint_keeps_the_tensors_before_the_cut(void **state)
{
    struct td_buffer content = read_whole(ARRAYS, "views.pt");
    write_file(*state, "a.pt", "wb", content.data, position_in(&content, BYTES("views/data/1")) + 20);
    const char *text = describe(*state, "a.pt");
    assert_contains(text, "window float32 (1, 2) 3 5\nspread fails\nconjugate fails\n");
    assert_contains(text, "damage: a.pt: spread: cut short");
    td_buffer_free(&content);
}

static void no_cut_goes_unreported(void **state)
{
    assert_survives_damage(*state, "protocol2.pt");
    assert_survives_damage(*state, "protocol5.pt");
    assert_survives_damage(*state, "legacy.pt");
    assert_survives_damage(*state, "sparse.pt");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bare_tensor_takes_the_name_of_its_file),
        cmocka_unit_test(views_keep_their_offsets_strides_and_signs),
        cmocka_unit_test(containers_give_dotted_names_and_nothing_is_run),
        cmocka_unit_test(tensors_without_plain_values_say_why),
        cmocka_unit_test(the_old_format_is_read),
        scratch_test(the_byte_order_record_is_obeyed),
        scratch_test(a_view_must_lie_inside_its_storage),
        scratch_test(equal_names_are_made_distinct),
        scratch_test(a_container_that_holds_itself_is_walked_once),
        scratch_test(nesting_sharing_and_size_have_limits),
        scratch_test(a_malformed_pickle_is_an_error),
        scratch_test(a_cut_checkpoint_keeps_the_tensors_before_the_cut),
        scratch_test(no_cut_goes_unreported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
