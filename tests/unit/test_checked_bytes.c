/* Bytes that check their CRC as they are read, and bytes that are stored as text. */
#include "core/base/text.h"
#include "core/io/bytes.h"
#include "core/tensor/kernels/kernels.h"
#include "support/support.h"

#include <zlib.h>

enum { SIZE = 70000, LONGEST_READ = 9000, ROUNDS = 40 };

static uint8_t *random_bytes(uint64_t *seed)
{
    uint8_t *data = td_malloc(SIZE);
    for (size_t i = 0; i < SIZE; i++)
        data[i] = random_bits(seed);
    return data;
}

/* Reads overlap and come in any order. The one that completes the wanted range fails if a byte anywhere is wrong. */
static void the_checksum_is_compared_once_the_wanted_range_is_read(void **state)
{
    for (uint64_t round = 1, seed = 1; round <= ROUNDS; round++) {
        uint8_t *data = random_bytes(&seed), out[LONGEST_READ];
        td_crc_function *crc32c = round % 4 < 2 ? td_kernels()->crc32c : NULL;
        uint32_t crc = crc32c ? crc32c(0, data, SIZE) : crc32(0, data, SIZE);
        bool corrupt = round % 2, seen[SIZE] = { false };
        data[random_below(&seed, SIZE)] ^= corrupt;
        size_t start = random_below(&seed, SIZE / 2), length = 1 + random_below(&seed, SIZE / 2), missing = length;
        struct td_bytes *stored = td_bytes_adopt("file", data, SIZE);
        struct td_bytes *checked = crc32c ? td_bytes_checked_crc32c(stored, crc32c, crc, start, length)
                                          : td_bytes_checked(stored, crc, start, length);
        while (missing) {
            struct td_error err;
            size_t end = 1 + random_below(&seed, SIZE), wanted = 1 + random_below(&seed, LONGEST_READ);
            size_t at = end - TD_MIN(end, wanted);
            for (size_t i = at; i < end; seen[i++] = true)
                missing -= !seen[i] && i >= start && i < start + length;
            assert_int_equal(td_bytes_read(checked, at, out, end - at, &err), missing || !corrupt);
            assert_memory_equal(out, data + at, end - at);
        }
        td_bytes_unref(checked);
        td_bytes_unref(stored);
    }
}

static void latin1_text_reads_back_at_any_offset(void **state)
{
    uint64_t seed = 1;
    uint8_t *data = random_bytes(&seed), out[SIZE];
    struct td_buffer text = { 0 };
    struct td_error err;
    for (size_t i = 0; i < SIZE; i++)
        td_utf8_encode(&text, data[i]);
    struct td_bytes *stored = td_bytes_adopt("file", text.data, text.length), *decoded = td_bytes_latin1(stored, &err);
    assert_ok(decoded, &err);
    assert_int_equal(decoded->size, SIZE);
    for (int round = 0; round < ROUNDS; round++) {
        size_t at = round ? random_below(&seed, SIZE) : 0, length = round ? random_below(&seed, SIZE - at + 1) : SIZE;
        assert_ok(td_bytes_read(decoded, at, out, length, &err), &err);
        assert_memory_equal(out, data + at, length);
    }
    td_bytes_unref(decoded);
    td_bytes_unref(stored);
    free(data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_checksum_is_compared_once_the_wanted_range_is_read),
        cmocka_unit_test(latin1_text_reads_back_at_any_offset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
