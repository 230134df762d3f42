#include "arrays/files.h"
#include "core/tensor/npy_write.h"

#include <math.h>

/* Writes out.npy, releases the tensor, and returns the dtype that was used. */
static const struct td_dtype *save(const char *folder, struct td_tensor *tensor)
{
    struct td_error err;
    struct td_output output;
    const struct td_dtype *written;
    char *path = td_sprintf("%s/out.npy", folder);
    assert_ok(td_output_create(&output, path, &err), &err);
    assert_ok(td_output_finish(&output, td_npy_write(tensor, &output, &written, &err), &err), &err);
    td_tensor_unref(tensor);
    free(path);
    return written;
}

static struct td_tensor *tensor_at(const char *folder, const char *name, uint32_t position)
{
    struct td_error err;
    struct td_run run;
    struct td_dump *dump = open_in(folder, name, false);
    assert_ok(td_dump_run(dump, 0, 0, &run, &err), &err);
    struct td_tensor *tensor = td_datum_tensor(dump, run.ids[position], &err);
    assert_ok(tensor, &err);
    td_timeline_unref(run.timeline);
    td_dump_unref(dump);
    return tensor;
}

static void the_file_is_what_numpy_would_write(void **state)
{
    save(*state, tensor_at(ARRAYS, "big_endian_fortran.npy", 0));
    struct td_buffer ours = read_whole(*state, "out.npy"), numpys = read_whole(ARRAYS, "stored.npz");
    assert_int_equal(position_in(&numpys, ours.data, ours.length), position_in(&numpys, BYTES("\x93NUMPY")));
    assert_int_equal(ours.length, 128 + 6 * sizeof(float));
    td_buffer_free(&ours);
    td_buffer_free(&numpys);
}

static void strings_are_padded_to_the_longest(void **state)
{
    save(*state, tensor_at(ARRAYS, "stored.npz", 4));
    assert_string_equal(describe(*state, "out.npy"), "out object (2,) 'a' 'bcd'\n");
    assert_ptr_equal(save(*state, tensor_at(ARRAYS, "stored.npz", 5)), TD_DTYPE(TD_UNICODE));
    assert_string_equal(describe(*state, "out.npy"), "out object (2,) 'é' 'no'\n");
}

static void widening_changes_no_value(void **state)
{
    for (const struct td_dtype *dtype = td_dtypes; dtype->name; dtype++) {
        if (dtype->npy || !dtype->size || dtype->size > sizeof(uint16_t))
            continue;
        uint32_t count = 1U << (dtype->bits ? dtype->bits : 8 * dtype->size);
        char *elements = td_calloc(count, dtype->size);
        for (uint32_t bits = 0; bits < count; bits++)
            memcpy(elements + bits * dtype->size, &bits, dtype->size);
        assert_non_null(save(*state, td_tensor_adopt(dtype, &(struct td_shape){ 1, { count } }, elements))->npy);
        struct td_tensor *wide = tensor_at(*state, "out.npy", 0);
        for (uint32_t bits = 0; bits < count; bits++) {
            struct td_error err;
            struct td_value value, expected = td_decode(dtype, &bits);
            assert_ok(td_tensor_value(wide, bits, &value, &err), &err);
            assert_true(value.real == expected.real || (isnan(value.real) && isnan(expected.real)));
        }
        td_tensor_unref(wide);
    }
}

static void the_narrowest_dtype_is_chosen(void **state)
{
    assert_string_equal(save(*state, tensor_at(ARRAYS, "narrow.safetensors", 0))->name, "float16");
    assert_string_equal(save(*state, tensor_at(ARRAYS, "bare.pt", 0))->name, "float32");
    assert_string_equal(save(*state, tensor_at(ARRAYS, "unusual.pt", 0))->name, "uint8");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_file_is_what_numpy_would_write),
        scratch_test(strings_are_padded_to_the_longest),
        scratch_test(widening_changes_no_value),
        scratch_test(the_narrowest_dtype_is_chosen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
