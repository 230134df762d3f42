/* Sources that decode blocks, and tensors made of pieces. Every element holds its own row-major position. */
#include "core/base/job.h"
#include "core/io/decoded_bytes.h"
#include "core/tensor/blocks.h"
#include "core/tensor/pieces.h"
#include "support/samples.h"

static struct td_error err;

static void assert_reads_as_a_ramp(const struct td_tensor *tensor, uint64_t *seed)
{
    int64_t *values = td_calloc(tensor->count, sizeof *values);
    for (int round = 0; round < 8; round++) {
        uint64_t first = round ? random_below(seed, tensor->count) : 0;
        uint64_t count = round ? 1 + random_below(seed, tensor->count - first) : tensor->count;
        assert_ok(td_tensor_read(tensor, first, count, values, &err), &err);
        for (uint64_t i = 0; i < count; i++)
            assert_int_equal(values[i], first + i);
    }
    free(values);
}

enum { IN_BLOCK = 7, BLOCKS = 20000 };

/* A block holds only its number. */
static void decode_ramp(const uint8_t *blocks, size_t count, void *out)
{
    for (size_t i = 0; i < count * IN_BLOCK; i++) {
        uint32_t number;
        memcpy(&number, blocks + i / IN_BLOCK * sizeof number, sizeof number);
        ((int64_t *)out)[i] = number * IN_BLOCK + i % IN_BLOCK;
    }
}

static void blocks_are_decoded_from_any_position_until_the_file_ends(void **state)
{
    uint64_t seed = 1;
    uint32_t *numbers = td_calloc(BLOCKS + 1, sizeof *numbers);
    for (uint32_t i = 0; i < BLOCKS; i++)
        numbers[i + 1] = i;
    struct td_bytes *bytes = td_bytes_adopt("weights", numbers, (BLOCKS + 1) * sizeof *numbers);
    struct td_block_format format = { IN_BLOCK, sizeof *numbers, decode_ramp };
    struct td_source *source = td_source_blocks(bytes, sizeof *numbers, TD_DTYPE(TD_INT64), &format);
    struct td_tensor *tensor = td_tensor_new(TD_DTYPE(TD_INT64), &(struct td_shape){ 2, { BLOCKS, IN_BLOCK } }, source);
    assert_reads_as_a_ramp(tensor, &seed);
    assert_false(source->read(source, tensor->count - 1, 2, (int64_t[2]){ 0 }, &err));
    assert_contains(err.message, "weights: cut short");
    td_tensor_unref(tensor);
    td_bytes_unref(bytes);
}

static bool decode_own_number(struct td_decoded_bytes *bytes, uint64_t block, uint8_t *out, struct td_error *error)
{
    memset(out, (uint8_t)block, TD_DECODED_BLOCK);
    return true;
}

static void release_nothing(struct td_decoded_bytes *bytes)
{
}

static void a_screenful_from_all_over_a_stream_is_read_again_without_decoding(void **state)
{
    static const struct td_decoder decoder = { decode_own_number, release_nothing, TD_MOST_KEPT_BLOCKS };
    struct td_bytes *bytes =
        td_decoded_bytes_init(td_malloc(sizeof(struct td_decoded_bytes)), &decoder, "stream", 1ULL << 30);
    uint8_t byte;
    for (uint64_t screen = 0; screen < 10; screen++) /* so that older reads are forgotten on the way */
        for (int again = 0; again < 2; again++) {
            td_set_nonblocking_reads(again);
            for (uint64_t block = 0; block < 1000; block++) {
                assert_ok(td_bytes_read(bytes, block * TD_DECODED_BLOCK + screen, &byte, 1, &err), &err);
                assert_int_equal(byte, (uint8_t)block);
            }
        }
    assert_false(td_bytes_read(bytes, 0, &byte, 1, &err));
    assert_int_equal(err.kind, TD_NOT_READY);
    td_set_nonblocking_reads(false);
    td_bytes_unref(bytes);
}

struct store {
    struct td_tensor *whole;
    TD_LIST(uint64_t) boxes;
    const uint64_t *chunk;
    atomic_int opened, released;
};

static struct td_tensor *open_stored(void *context, uint64_t index, struct td_error *error)
{
    struct store *store = context;
    size_t rank = store->whole->shape.rank;
    struct td_index_box box;
    for (size_t axis = rank; axis--;) {
        uint64_t across = store->chunk ? TD_CEIL_DIV(store->whole->shape.dims[axis], store->chunk[axis]) : 1;
        box.corner[axis] =
            store->chunk ? index % across * store->chunk[axis] : store->boxes.items[index * 2 * rank + axis];
        box.lengths[axis] = store->chunk ? store->chunk[axis] : store->boxes.items[index * 2 * rank + rank + axis];
        index /= across;
    }
    store->opened++;
    return td_tensor_crop(store->whole, &box);
}

static void note_release(void *context)
{
    ((struct store *)context)->released++;
}

static struct td_piece_opener opener_of(struct store *store)
{
    return (struct td_piece_opener){ open_stored, note_release, store };
}

/* Uneven cuts that do not line up with those next to them. Some boxes come out empty. */
static void split(struct store *store, struct td_index_box box, int depth, uint64_t *seed)
{
    size_t rank = store->whole->shape.rank;
    if (!depth || !rank) {
        for (size_t i = 0; i < 2 * rank; i++)
            TD_PUSH(store->boxes, i < rank ? box.corner[i] : box.lengths[i - rank]);
        return;
    }
    size_t axis = random_below(seed, rank);
    struct td_index_box rest = box;
    box.lengths[axis] = random_below(seed, box.lengths[axis] + 1);
    rest.corner[axis] += box.lengths[axis];
    rest.lengths[axis] -= box.lengths[axis];
    split(store, rest, depth - 1, seed);
    split(store, box, depth - 1, seed);
}

static void boxes_and_chunks_of_any_size_are_put_together(void **state)
{
    uint64_t seed = 2;
    for (int round = 0; round < 200; round++) {
        struct td_shape shape = { random_below(&seed, 4) };
        struct td_index_box all = { 0 };
        uint64_t chunk[TD_MAX_RANK];
        for (size_t axis = 0; axis < shape.rank; axis++) {
            all.lengths[axis] = shape.dims[axis] = 1 + random_below(&seed, 20);
            chunk[axis] = 1 + random_below(&seed, 8);
        }
        struct store store = { ramp_tensor(&shape), .chunk = round % 2 ? chunk : NULL };
        split(&store, all, 4, &seed);
        struct td_tensor *tensor =
            store.chunk ? td_tensor_from_chunks(store.whole->dtype, &shape, chunk, opener_of(&store), &err)
                        : td_tensor_from_boxes(store.whole->dtype, &shape, store.boxes.items, shape.rank ? 16 : 1,
                                               opener_of(&store), &err);
        assert_ok(tensor, &err);
        assert_reads_as_a_ramp(tensor, &seed);
        td_tensor_unref(tensor);
        assert_int_equal(store.released, 1);
        td_tensor_unref(store.whole);
        free(store.boxes.items);
    }
}

static void a_piece_is_opened_once_and_only_when_it_is_read(void **state)
{
    struct td_shape shape = { 2, { 1 << 20, 1 << 20 } };
    struct store store = { ramp_tensor(&shape), .chunk = (uint64_t[]){ 10, 10 } };
    struct td_tensor *tensor = td_tensor_from_chunks(store.whole->dtype, &shape, store.chunk, opener_of(&store), &err);
    struct td_value value;
    td_set_nonblocking_reads(true);
    assert_false(td_tensor_value(tensor, 123456789, &value, &err));
    assert_int_equal(err.kind, TD_NOT_READY);
    td_set_nonblocking_reads(false);
    for (int twice = 0; twice < 2; twice++)
        assert_ok(td_tensor_value(tensor, 123456789, &value, &err), &err);
    assert_int_equal(value.integer, 123456789);
    assert_int_equal(store.opened, 1);
    td_tensor_unref(tensor);
    td_tensor_unref(store.whole);
}

static struct td_tensor *streamed_chunks(struct store *store)
{
    struct td_piece_opener opener = opener_of(store);
    opener.sequential = true;
    return td_tensor_from_chunks(store->whole->dtype, &store->whole->shape, store->chunk, opener, &err);
}

static void a_pass_in_any_order_opens_each_stream_once_and_meets_each_element_once(void **state)
{
    enum { COUNT = 5 * 33 * 47 };
    struct store store = { ramp_tensor(&(struct td_shape){ 3, { 5, 33, 47 } }), .chunk = (uint64_t[]){ 3, 7, 5 } };
    struct td_tensor *tensor = streamed_chunks(&store), *reordered = td_tensor_in_any_order(tensor);
    bool met[COUNT] = { false };
    for (int64_t values[11], first = 0; first < COUNT; first += TD_COUNT(values)) {
        assert_ok(td_tensor_read(reordered, first, TD_COUNT(values), values, &err), &err);
        for (size_t i = 0; i < TD_COUNT(values); i++) {
            assert_false(met[values[i]]);
            met[values[i]] = true;
        }
    }
    assert_int_equal(store.opened, 2 * 5 * 10);
    td_tensor_unref(reordered);
    td_tensor_unref(tensor);
    td_tensor_unref(store.whole);
}

static void rows_across_many_streams_open_each_once_for_a_slab(void **state)
{
    enum { ROWS = 1000, COLUMNS = 4000 }; /* two slabs */
    struct store store = { ramp_tensor(&(struct td_shape){ 2, { ROWS, COLUMNS } }),
                           .chunk = (uint64_t[]){ ROWS, 200 } };
    struct td_tensor *tensor = streamed_chunks(&store);
    for (int64_t row[COLUMNS], first = 0; first < ROWS * COLUMNS; first += COLUMNS) {
        assert_ok(td_tensor_read(tensor, first, COLUMNS, row, &err), &err);
        for (int column = 0; column < COLUMNS; column += 7)
            assert_int_equal(row[column], first + column);
    }
    assert_in_range(store.opened, 20, 4 * 20);
    td_tensor_unref(tensor);
    td_tensor_unref(store.whole);
}

static void boxes_that_do_not_tile_the_shape_are_refused(void **state)
{
    static const struct {
        uint64_t boxes[4];
        const char *complaint;
    } cases[] = {
        { { 0, 4, 5, 5 }, "missing" },          { { 0, 6, 5, 5 }, "overlap" }, { { 0, 5, 5, 6 }, "outside" },
        { { 0, 5, 5, UINT64_MAX }, "outside" }, { { 0, 5, 0, 5 }, "missing" }, { { 0, 10, 0, 10 }, NULL },
    };
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        struct store store = { 0 };
        struct td_tensor *tensor = td_tensor_from_boxes(TD_DTYPE(TD_INT64), &(struct td_shape){ 1, { 10 } },
                                                        cases[i].boxes, 2, opener_of(&store), &err);
        assert_true(!tensor == !!cases[i].complaint);
        if (cases[i].complaint)
            assert_contains(err.message, cases[i].complaint);
        td_tensor_unref(tensor);
        assert_int_equal(store.released, 1);
    }
}

static struct td_tensor *open_sevens(void *context, uint64_t index, struct td_error *error)
{
    return td_tensor_filled(TD_DTYPE(TD_INT64), &(struct td_shape){ 1, { index ? 3 : 4 } }, &(int64_t){ 7 });
}

static void a_piece_shorter_than_its_box_is_an_error(void **state)
{
    int64_t values[8];
    struct td_tensor *tensor = td_tensor_from_chunks(TD_DTYPE(TD_INT64), &(struct td_shape){ 1, { 8 } },
                                                     (uint64_t[]){ 4 }, (struct td_piece_opener){ open_sevens }, &err);
    assert_ok(td_tensor_read(tensor, 0, 7, values, &err), &err);
    assert_int_equal(values[6], 7);
    assert_false(td_tensor_read(tensor, 0, 8, values, &err));
    assert_contains(err.message, "piece 1 of the tensor has the wrong dtype or shape");
    td_tensor_unref(tensor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_are_decoded_from_any_position_until_the_file_ends),
        cmocka_unit_test(a_screenful_from_all_over_a_stream_is_read_again_without_decoding),
        cmocka_unit_test(boxes_and_chunks_of_any_size_are_put_together),
        cmocka_unit_test(a_piece_is_opened_once_and_only_when_it_is_read),
        cmocka_unit_test(a_pass_in_any_order_opens_each_stream_once_and_meets_each_element_once),
        cmocka_unit_test(rows_across_many_streams_open_each_once_for_a_slab),
        cmocka_unit_test(boxes_that_do_not_tile_the_shape_are_refused),
        cmocka_unit_test(a_piece_shorter_than_its_box_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
