/* A walk on several threads must find what one thread finds record by record. Workers only note what they saw. */
#include "core/base/job.h"
#include "core/base/map.h"
#include "core/readers/tensorflow/v2/parallel_records.h"
#include "dumps.h"

enum { FILE_SIZE = 9 << 20, SEEDS = 4, LONG_RECORD = 600 << 10 };

struct step {
    uint64_t start, end, outcome, hash;
};

struct log {
    struct td_records records;
    TD_LIST(struct step) steps;
    size_t stop_at, skimmed;
};

static void put_random_record(struct td_buffer *file, uint64_t *seed, size_t length)
{
    uint8_t *payload = td_malloc(length);
    memset(payload, (int)random_below(seed, 3), length);
    payload[random_below(seed, length)] = random_bits(seed);
    put_record(file, payload, length);
    free(payload);
}

/* Mostly short records. Some are longer than a part, and some hold records, which lead a thread's guess astray. */
static struct td_buffer random_file(uint64_t *seed)
{
    struct td_buffer file = { 0 }, inner = { 0 };
    while (file.length < FILE_SIZE) {
        uint64_t kind = random_below(seed, 5000);
        if (kind >= 250) {
            put_random_record(&file, seed, 1 + random_below(seed, 400));
        } else if (kind == 0) {
            put_random_record(&file, seed, 1 + random_below(seed, LONG_RECORD));
        } else {
            for (td_buffer_truncate(&inner, 0); inner.length < 2000;)
                put_random_record(&inner, seed, 1 + random_below(seed, 100));
            put_record(&file, inner.data, inner.length);
        }
    }
    td_buffer_free(&inner);
    return file;
}

static void damage(struct td_buffer *file, uint64_t *seed)
{
    for (int i = 0; i < 30; i++)
        file->data[random_below(seed, file->length)] ^= 4;
    for (int i = 0; i < 5; i++)
        td_buffer_splice(file, random_below(seed, file->length - 1000), random_below(seed, 1000), "", 0);
    td_buffer_truncate(file, file->length - 1);
}

static bool note(void *context, enum td_framing outcome, const struct td_wire *payload)
{
    struct log *log = context;
    struct step step = { log->records.start, log->records.mark.offset, outcome };
    if (outcome == TD_RECORD_GOOD) {
        char *bytes = td_malloc(payload->end - payload->at);
        td_window_read(payload->window, payload->at, bytes, payload->end - payload->at);
        step.hash = td_hash(bytes, payload->end - payload->at, 0);
        free(bytes);
    }
    TD_PUSH(log->steps, step);
    return log->steps.count != log->stop_at;
}

static bool skim_even_lengths(void *context, struct td_records_batch *batch)
{
    struct log *log = context;
    for (uint64_t length; batch->at < batch->end && (length = td_record_length(batch->bytes)) % 2 == 0;
         log->skimmed++) {
        struct step step = { batch->at, 0, TD_RECORD_GOOD, td_hash(batch->bytes + TD_RECORD_HEAD, length, 0) };
        td_records_batch_step(batch);
        step.end = batch->at;
        TD_PUSH(log->steps, step);
    }
    return true;
}

static struct log open_log(struct td_bytes *bytes, struct td_error *err)
{
    return (struct log){ .records = { { bytes, err }, .end = bytes->size } };
}

static void close_log(struct log *log)
{
    td_records_close(&log->records);
    free(log->steps.items);
}

static void assert_walks_agree(struct td_bytes *bytes, enum td_framing ending)
{
    struct td_error err;
    struct td_wire payload;
    struct log plain = open_log(bytes, &err);
    enum td_framing outcome;
    while ((outcome = td_records_next(&plain.records, &payload)) < TD_RECORDS_END)
        note(&plain, outcome, &payload);
    assert_int_equal(outcome, ending);
    for (int threads = 1; threads <= 3; threads++) {
        struct log log = open_log(bytes, &err);
        struct td_records_walk walk = { &log.records, note, threads == 2 ? NULL : skim_even_lengths, &log };
        td_set_threads(threads);
        assert_int_equal(td_records_walk(&walk), ending);
        assert_int_equal(log.records.mark.offset, plain.records.mark.offset);
        assert_int_equal(log.steps.count, plain.steps.count);
        assert_memory_equal(log.steps.items, plain.steps.items, plain.steps.count * sizeof(struct step));
        assert_true(!walk.visit_batch || log.skimmed > plain.steps.count / 20);
        close_log(&log);
    }
    close_log(&plain);
}

static void any_number_of_threads_finds_the_same_records_and_damage(void **state)
{
    for (uint64_t round = 0, seed = 1; round < SEEDS; round++) {
        struct td_buffer file = random_file(&seed);
        if (round)
            damage(&file, &seed);
        struct td_bytes *bytes = td_bytes_adopt("file", file.data, file.length);
        assert_walks_agree(bytes, round ? TD_RECORDS_CUT : TD_RECORDS_END);
        td_bytes_unref(bytes);
    }
}

static void nothing_is_visited_after_a_stop(void **state)
{
    uint64_t seed = 2;
    struct td_error err;
    struct td_buffer file = random_file(&seed);
    struct td_bytes *bytes = td_bytes_adopt("file", file.data, file.length);
    struct log log = open_log(bytes, &err);
    log.stop_at = 5000;
    td_set_threads(3);
    assert_int_equal(td_records_walk(&(struct td_records_walk){ &log.records, note, NULL, &log }), TD_RECORDS_STOPPED);
    assert_int_equal(log.steps.count, 5000);
    close_log(&log);
    td_bytes_unref(bytes);
}

static void a_file_that_shrinks_under_the_walk_stops_it_with_an_error(void **state)
{
    uint64_t seed = 3;
    struct td_error err;
    struct td_buffer file = random_file(&seed);
    char *path = td_sprintf("%s/file", (const char *)*state);
    write_file(*state, "file", "w", file.data, file.length);
    struct td_bytes *bytes = td_bytes_open(path, &err);
    assert_ok(bytes, &err);
    write_file(*state, "file", "w", file.data, file.length / 2);
    struct log log = open_log(bytes, &err);
    td_set_threads(3);
    assert_int_equal(td_records_walk(&(struct td_records_walk){ &log.records, note, NULL, &log }), TD_RECORDS_STOPPED);
    assert_contains(err.message, "shrank");
    assert_in_range(log.records.mark.offset, file.length / 4, file.length / 2);
    close_log(&log);
    td_bytes_unref(bytes);
    td_buffer_free(&file);
    free(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_number_of_threads_finds_the_same_records_and_damage),
        cmocka_unit_test(nothing_is_visited_after_a_stop),
        scratch_test(a_file_that_shrinks_under_the_walk_stops_it_with_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
