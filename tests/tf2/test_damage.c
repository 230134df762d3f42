/* Dumps that are damaged, and dumps that are still being written. */
#include "core/dump/datum_stats.h"
#include "core/readers/tensorflow/v2/records.h"
#include "dumps.h"

#include <sys/stat.h>

enum { HEALTH_DATUMS = 182 };

static size_t start_of_record(const struct td_buffer *file, int number)
{
    uint64_t at = 0;
    for (uint64_t length; number--; at += TD_RECORD_HEAD + length + TD_RECORD_TAIL)
        memcpy(&length, file->data + at, sizeof length);
    return at;
}

static void assert_one_damage(const char *folder, uint32_t datums, const char *cause)
{
    struct view view = open_view(folder, false);
    assert_int_equal(view.timeline->count, datums);
    assert_int_equal(td_dump_damage_count(view.dump), 1);
    assert_contains(problems_of(&view), cause);
    close_view(&view);
}

static void any_flipped_byte_costs_only_its_record(void **state)
{
    struct writer writer = copy_fixture("nan_health", *state);
    struct td_buffer traces = read_fixture("nan_health", TRACES);
    for (size_t at = start_of_record(&traces, 80); at < start_of_record(&traces, 81); at++) {
        traces.data[at] ^= 0x10;
        replace_file(&writer, TRACES, traces.data, traces.length);
        traces.data[at] ^= 0x10;
        assert_one_damage(*state, HEALTH_DATUMS - 1, TRACES ": the record at byte");
    }
    td_buffer_free(&traces);
}

static void reading_resumes_after_missing_bytes_and_after_zeros(void **state)
{
    struct writer writer = copy_fixture("nan_health", *state);
    struct td_buffer traces = read_fixture("nan_health", TRACES);
    size_t inside = start_of_record(&traces, 5) + 30;
    td_buffer_splice(&traces, inside, 50, "", 0);
    replace_file(&writer, TRACES, traces.data, traces.length);
    assert_one_damage(*state, HEALTH_DATUMS - 1, "bad checksum");
    char *zeros = td_calloc(300000, 1);
    td_buffer_splice(&traces, inside, 0, zeros, 300000);
    replace_file(&writer, TRACES, traces.data, traces.length);
    assert_one_damage(*state, HEALTH_DATUMS - 1, "bad checksum");
    free(zeros);
    td_buffer_free(&traces);
}

static void an_enormous_length_with_a_good_checksum_is_not_trusted(void **state)
{
    struct writer writer = copy_fixture("nan_health", *state);
    struct td_buffer traces = read_fixture("nan_health", TRACES);
    uint64_t length = UINT64_MAX - 3;
    memcpy(traces.data, &length, sizeof length);
    memcpy(traces.data + sizeof length, &(uint32_t){ td_record_checksum(&length, sizeof length) }, sizeof(uint32_t));
    replace_file(&writer, TRACES, traces.data, traces.length);
    assert_one_damage(*state, HEALTH_DATUMS - 1, "longer than the rest of the file");
    td_buffer_free(&traces);
}

static void a_cut_record_is_damage_until_it_is_completed(void **state)
{
    struct writer writer = copy_fixture("nan_health", *state);
    struct td_buffer traces = read_fixture("nan_health", TRACES);
    replace_file(&writer, TRACES, traces.data, traces.length - 9);
    assert_one_damage(*state, HEALTH_DATUMS - 1, "cut short");
    struct view view = open_view(*state, true);
    age_file(&writer, TRACES); /* the other files show that the writer lives */
    refresh_view(&view);
    assert_string_equal(problems_of(&view), "");
    age_set(&writer);
    refresh_view(&view);
    assert_contains(problems_of(&view), "cut short");
    write_bytes(&writer, TRACES, traces.data + traces.length - 9, 9);
    refresh_view(&view);
    assert_string_equal(problems_of(&view), "");
    assert_int_equal(view.timeline->count, HEALTH_DATUMS);
    td_buffer_free(&traces);
    close_view(&view);
}

static void a_lost_file_is_damage_only_if_it_holds_tensors(void **state)
{
    struct writer writer = copy_fixture("nan_health", *state);
    remove_file(&writer, "graphs");
    struct view view = open_view(*state, false);
    assert_int_equal(td_dump_damage_count(view.dump), 0);
    assert_contains(problems_of(&view), "the recorded graphs lack");
    close_view(&view);
    remove_file(&writer, TRACES);
    assert_one_damage(*state, 7, "No such file");
    char *fifo = td_sprintf("%s/tfdbg_events.1.host." TRACES, writer.folder);
    assert_int_equal(mkfifo(fifo, 0600), 0);
    assert_one_damage(*state, 7, "not a regular file");
    free(fifo);
}

static void a_set_without_metadata_is_still_read(void **state)
{
    struct writer writer = copy_fixture("nan_health", *state);
    replace_file(&writer, "metadata", NULL, 0);
    assert_one_damage(*state, HEALTH_DATUMS, "metadata: the file is empty");
}

static void a_file_that_shrinks_is_damage(void **state)
{
    struct td_error err;
    struct writer writer = copy_fixture("nan_full", *state);
    struct view view = open_view(*state, true);
    replace_file(&writer, TRACES, NULL, 0);
    refresh_view(&view);
    assert_contains(problems_of(&view), "shrank");
    assert_null(td_datum_tensor(view.dump, dump_of(&view, "Log:0", 0), &err));
    close_view(&view);
}

static size_t frames_of_log(const char *folder, td_frames *frames)
{
    struct view view = open_view(folder, false);
    td_dump_frames(view.dump, td_timeline_stack(view.timeline, dump_of(&view, "Log:0", 0)), frames);
    size_t in_script = 0;
    for (size_t i = 0; i < frames->count; i++)
        in_script += !frames->items[i].library;
    close_view(&view);
    return in_script;
}

static void a_malformed_source_file_is_damage_though_its_checksum_is_sound(void **state)
{
    struct writer writer = start_set(*state, "1.host", "aa");
    struct td_buffer body = { 0 };
    put_text(&body, 1, "train.py");
    put_text(&body, 3, "a sound line");
    put_text(&body, 3, "a line that is cut");
    td_buffer_truncate(&body, body.length - 1);
    write_event(&writer, "source_files", 4, &body);
    assert_one_damage(*state, 0, "source_files: ");
}

static void a_damaged_source_file_does_not_shift_the_others(void **state)
{
    td_frames frames = { 0 };
    struct writer writer = copy_fixture("nan_health", *state);
    struct td_buffer sources = read_fixture("nan_health", "source_files");
    size_t in_script = frames_of_log(*state, &frames), all = frames.count;
    sources.data[TD_RECORD_HEAD + 20] ^= 1; /* in the first file, which is the script */
    replace_file(&writer, "source_files", sources.data, sources.length);
    assert_int_equal(frames_of_log(*state, &frames), 0);
    assert_int_equal(frames.count, all - in_script);
    sources.data[0] ^= 1; /* now nothing says how many were lost */
    replace_file(&writer, "source_files", sources.data, sources.length);
    frames_of_log(*state, &frames);
    assert_int_equal(frames.count, 0);
    td_buffer_free(&sources);
    free(frames.items);
}

static void a_record_that_makes_no_sense_adds_no_datum(void **state)
{
    struct td_buffer body = { 0 };
    struct writer writer = start_set(*state, "1.host", "aa");
    for (int i = 0; i < 3; i++)
        write_summary(&writer, "a", CONCISE_HEALTH, SUMMARY(0, 4, 0, 0, 0));
    write_summary(&writer, "a", CONCISE_HEALTH, SUMMARY(0, 4, 0, 0, 5));
    write_summary(&writer, "b", FULL_HEALTH, SUMMARY(0, 1));
    write_summary(&writer, "c", SHAPE, SUMMARY(0, 1, 2, 7, 2, 3, 0, 0, 0, 0));
    put_number(&body, 2, UINT32_MAX);
    write_event(&writer, "execution", 9, &body);
    write_event(&writer, TRACES, 9, &body);
    struct view view = open_view(*state, false);
    assert_string_equal(runs_of(&view), "a | a | a");
    assert_int_equal(td_dump_damage_count(view.dump), 5);
    close_view(&view);
}

static void a_record_larger_than_the_buffer_is_verified_and_read(void **state)
{
    enum { COUNT = 100000 };
    struct td_error err;
    struct td_stats stats;
    double *values = td_calloc(COUNT, sizeof *values);
    struct writer writer = start_set(*state, "1.host", "aa");
    values[COUNT - 1] = 7;
    for (int i = 0; i < 3; i++)
        write_summary(&writer, "big", FULL_TENSOR, values, COUNT);
    struct view view = open_view(*state, false);
    assert_ok(td_datum_stats(view.dump, dump_of(&view, "big", 2), TD_DEPTH_FULL, &stats, &err), &err);
    assert_true(stats.size == COUNT && stats.max == 7);
    free(values);
    close_view(&view);
}

/* Each file grows at its own pace, so traces outrun their graphs, and ops their frames. */
static void a_dump_written_in_odd_pieces_ends_as_the_whole_one(void **state)
{
    static const size_t pieces[] = { 7, 61, 157, 509, 101, 997 };
    struct td_buffer files[TD_COUNT(pieces)];
    struct writer writer = { *state, "1.host" };
    struct view view = open_view(*state, true), whole = open_view(FIXTURES "/tf2/nan_health", false);
    bool graphs_lagged = false;
    for (size_t i = 0; i < TD_COUNT(files); i++)
        files[i] = read_fixture("nan_health", suffixes[i]);
    for (size_t turn = 0, written = 1; written; turn++) {
        written = 0;
        for (size_t i = 0; i < TD_COUNT(files); i++) {
            size_t at = TD_MIN(turn * pieces[i], files[i].length), length = TD_MIN(pieces[i], files[i].length - at);
            write_bytes(&writer, suffixes[i], files[i].data + at, length);
            written += length;
        }
        refresh_view(&view);
        assert_int_equal(td_dump_damage_count(view.dump), 0);
        graphs_lagged |= td_dump_warning_count(view.dump);
        for (uint32_t run = 0; run < view.timeline->finished_runs; run++)
            assert_int_equal(td_datum(view.dump, dump_of(&view, "mul_2:0", run))->run, run);
    }
    struct td_frame frame;
    assert_true(graphs_lagged);
    assert_string_equal(problems_of(&view), "");
    assert_string_equal(runs_of(&view), runs_of(&whole));
    assert_int_equal(view.timeline->finished_runs, 5);
    assert_true(
        td_dump_user_frame(view.dump, td_timeline_stack(view.timeline, dump_of(&view, "train_step:Log:0", 0)), &frame));
    assert_int_equal(frame.line, 20);
    for (size_t i = 0; i < TD_COUNT(files); i++)
        td_buffer_free(&files[i]);
    close_view(&view);
    close_view(&whole);
}

/* The checksums are made good again, so that the changes reach the parsers. */
static void scramble_records(struct td_buffer *file, uint64_t *seed)
{
    for (uint64_t at = 0, length; at < file->length; at += TD_RECORD_HEAD + length + TD_RECORD_TAIL) {
        memcpy(&length, file->data + at, sizeof length);
        char *payload = file->data + at + TD_RECORD_HEAD;
        if (random_below(seed, 4) == 0)
            payload[random_below(seed, length)] = (char)random_bits(seed);
        memcpy(payload + length, &(uint32_t){ td_record_checksum(payload, length) }, sizeof(uint32_t));
    }
}

static void scrambled_events_are_read_or_reported(void **state)
{
    static const char *const fixtures[] = { "nan_full", "nan_health", "eager_full" };
    struct writer writer = { *state, "1.host" };
    struct td_error err;
    td_frames frames = { 0 };
    td_inputs inputs = { 0 };
    uint64_t damage = 0;
    for (uint64_t round = 0, seed = 1; round < 90; round++) {
        for (size_t i = 0; i < TD_COUNT(suffixes); i++) {
            struct td_buffer file = read_fixture(fixtures[round % TD_COUNT(fixtures)], suffixes[i]);
            scramble_records(&file, &seed);
            replace_file(&writer, suffixes[i], file.data, file.length);
            td_buffer_free(&file);
        }
        struct view view = open_view(*state, false);
        assert_ok(td_measure_datums(view.dump, view.timeline->by_time, view.timeline->count, TD_DEPTH_FULL, &err),
                  &err);
        for (td_id id = 0; id < view.timeline->count; id++) {
            assert_int_not_equal(td_datum(view.dump, id)->health, TD_UNCHECKED);
            assert_true(td_datum(view.dump, id)->run < view.timeline->run_count);
            td_dump_frames(view.dump, td_timeline_stack(view.timeline, id), &frames);
            td_datum_inputs(view.dump, id, &inputs);
        }
        damage += td_dump_damage_count(view.dump);
        close_view(&view);
    }
    assert_true(damage > 0);
    free(frames.items);
    free(inputs.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(any_flipped_byte_costs_only_its_record),
        scratch_test(reading_resumes_after_missing_bytes_and_after_zeros),
        scratch_test(an_enormous_length_with_a_good_checksum_is_not_trusted),
        scratch_test(a_cut_record_is_damage_until_it_is_completed),
        scratch_test(a_lost_file_is_damage_only_if_it_holds_tensors),
        scratch_test(a_set_without_metadata_is_still_read),
        scratch_test(a_file_that_shrinks_is_damage),
        scratch_test(a_malformed_source_file_is_damage_though_its_checksum_is_sound),
        scratch_test(a_damaged_source_file_does_not_shift_the_others),
        scratch_test(a_record_that_makes_no_sense_adds_no_datum),
        scratch_test(a_record_larger_than_the_buffer_is_verified_and_read),
        scratch_test(a_dump_written_in_odd_pieces_ends_as_the_whole_one),
        scratch_test(scrambled_events_are_read_or_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
