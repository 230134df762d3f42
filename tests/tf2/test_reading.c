/* Whole dumps: values, summaries, graphs, names and source code. */
#include "core/dump/datum_stats.h"
#include "dumps.h"

#include <math.h>

static struct td_stats stats_of(struct view *view, const char *name, uint32_t number)
{
    struct td_error err;
    struct td_stats stats;
    assert_ok(td_datum_stats(view->dump, dump_of(view, name, number), TD_DEPTH_FULL, &stats, &err), &err);
    return stats;
}

static void summaries_agree_with_the_values_of_the_same_training(void **state)
{
    struct view full = open_view(FIXTURES "/tf2/nan_full", false),
                health = open_view(FIXTURES "/tf2/nan_health", false);
    uint32_t bad = 0;
    assert_int_equal(full.timeline->count, 227);
    assert_int_equal(health.timeline->count, 182);
    for (td_id id = 0; id < health.timeline->count; id++) {
        const struct td_datum *datum = td_datum(health.dump, id);
        assert_int_equal(datum->depth, TD_DEPTH_FULL); /* measured by the scan */
        bad += datum->health == TD_BAD;
        if (datum->series->op)
            continue; /* the name of a call holds a serial number */
        struct td_stats summary = td_datum_known_stats(health.dump, id);
        struct td_stats measured = stats_of(&full, datum->series->name, datum->number);
        assert_ptr_equal(summary.dtype, measured.dtype);
        assert_memory_equal(&summary.size, &measured.size,
                            offsetof(struct td_stats, min) - offsetof(struct td_stats, size));
        assert_int_equal(summary.rank, measured.rank);
    }
    assert_int_equal(bad, 49);
    assert_string_equal(problems_of(&health), "");
    close_view(&full);
    close_view(&health);
}

static void a_trace_has_its_op_its_inputs_and_the_line_that_made_it(void **state)
{
    struct td_error err;
    struct td_frame frame;
    td_strings lines = { 0 };
    struct view view = open_view(FIXTURES "/tf2/nan_health", false);
    td_id id = dump_of(&view, "train_step:Log:0", 3);
    const struct td_datum *log = td_datum(view.dump, id);
    assert_int_equal(log->health, TD_BAD);
    assert_int_equal(log->run, 3);
    assert_string_equal(log->series->device, "/job:localhost/replica:0/task:0/device:CPU:0");
    assert_string_equal(log->series->place->origin, "host, 324b8883");
    assert_string_equal(td_timeline_node(view.timeline, log->series)->data[TD_INPUTS].items->node->op, "Softmax");
    assert_true(td_dump_user_frame(view.dump, td_timeline_stack(view.timeline, id), &frame));
    assert_string_equal(frame.function, "cross_entropy");
    assert_ok(td_dump_source_lines(view.dump, frame.file, &lines, &err), &err);
    assert_string_equal(lines.items[frame.line - 1], "    log_probs = tf.math.log(probs)");
    td_strings_free(&lines);
    close_view(&view);
}

static void eager_ops_have_values_stacks_and_producers(void **state)
{
    struct td_error err;
    struct td_frame frame;
    td_inputs inputs = { 0 };
    struct view view = open_view(FIXTURES "/tf2/eager_full", false);
    td_id difference = dump_of(&view, "eager/Sub:0", 0);
    assert_string_equal(stats_of(&view, "eager/Sub:0", 0).dtype->name, "float16");
    assert_string_equal(stats_of(&view, "eager/Unique:1", 0).dtype->name, "int32");
    assert_true(stats_of(&view, "eager/Neg:0", 0).max == -12);
    assert_true(td_dump_user_frame(view.dump, td_timeline_stack(view.timeline, difference), &frame));
    assert_int_equal(frame.line, 36);
    assert_true(td_datum_inputs(view.dump, difference, &inputs));
    assert_int_equal(inputs.count, 2);
    assert_string_equal(td_timeline_op(view.timeline, td_datum(view.dump, inputs.items[1].id)->series), "Mul");
    assert_true(td_datum_inputs(view.dump, inputs.items[1].id, &inputs));
    assert_int_equal(inputs.items[1].id, TD_NO_ID); /* a Python number */
    assert_null(td_datum_tensor(view.dump, dump_of(&view, "eager/VarHandleOp:0", 0), &err));
    assert_contains(err.message, "resource");
    free(inputs.items);
    close_view(&view);
}

static void traces_and_calls_have_no_eager_inputs(void **state)
{
    td_inputs inputs = { 0 };
    struct view view = open_view(FIXTURES "/tf2/nan_full", false);
    assert_false(td_datum_inputs(view.dump, dump_of(&view, "Log:0", 0), &inputs));
    assert_false(td_datum_inputs(view.dump, dump_of(&view, "eager/__inference_train_step_103:0", 0), &inputs));
    close_view(&view);
}

/* The scan and a later load must agree. */
static struct td_stats assert_knows(struct view *view, const char *name, const char *mode, unsigned known)
{
    struct td_error err;
    struct td_record record;
    struct td_stats stats = td_datum_known_stats(view->dump, dump_of(view, name, 0));
    assert_ok(td_datum_load(view->dump, dump_of(view, name, 0), &record, &err), &err);
    assert_int_equal(stats.known, known);
    assert_int_equal(record.stats.known, known);
    assert_contains(record.absent, mode);
    assert_contains(record.absent, "FULL_TENSOR");
    return stats;
}

static void each_mode_tells_only_what_it_stores(void **state)
{
    struct writer writer = start_set(*state, "1.host", "aa");
    write_summary(&writer, "none", NO_TENSOR, SUMMARY(NAN));
    write_summary(&writer, "curt", CURT_HEALTH, SUMMARY(7, 1));
    write_summary(&writer, "concise", CONCISE_HEALTH, SUMMARY(7, 9, 1, 2, 3));
    write_summary(&writer, "full", FULL_HEALTH, SUMMARY(7, -1, 19, 2, 6, 0, 0, 0, 1, 2, 3));
    write_summary(&writer, "shape", SHAPE, SUMMARY(7, 1, 2, 6, 2, 3, 0, 0, 0, 0));
    write_summary(&writer, "deep", SHAPE, SUMMARY(7, 1, 7, 10, 1, 1, 1, 1, 1, 2));
    struct view view = open_view(*state, false);
    assert_false(assert_knows(&view, "none", "NO_TENSOR", 0).bad);
    assert_true(assert_knows(&view, "curt", "CURT_HEALTH", TD_KNOW_HEALTH).bad);
    assert_int_equal(assert_knows(&view, "concise", "CONCISE_HEALTH", TD_KNOW_SIZE | TD_KNOW_COUNTS).nan, 3);
    assert_int_equal(assert_knows(&view, "full", "FULL_HEALTH", TD_KNOW_SIZE | TD_KNOW_COUNTS | TD_KNOW_SIGNS).rank, 2);
    assert_int_equal(assert_knows(&view, "shape", "SHAPE", TD_KNOW_SIZE | TD_KNOW_SHAPE).dims[1], 3);
    assert_int_equal(assert_knows(&view, "deep", "SHAPE", TD_KNOW_SIZE).rank, 7);
    close_view(&view);
}

static void a_bad_output_is_noticed_though_its_slot_is_unknown(void **state)
{
    struct writer writer = start_set(*state, "1.host", "aa");
    for (int bad = 0; bad < 2; bad++) {
        struct td_buffer body = { 0 };
        put_text(&body, 1, "TopKV2");
        put_number(&body, 2, 2);
        put_number(&body, 6, FULL_TENSOR);
        put_doubles(&body, 7, SUMMARY(1, bad ? NAN : 2));
        write_event(&writer, "execution", 9, &body);
    }
    struct view view = open_view(*state, false);
    assert_int_equal(stats_of(&view, "eager/TopKV2:0", 0).known, 0);
    assert_true(stats_of(&view, "eager/TopKV2:0", 1).bad);
    assert_int_equal(stats_of(&view, "eager/TopKV2:1", 1).known, 0);
    close_view(&view);
}

static void records_of_one_microsecond_keep_their_order(void **state)
{
    struct writer writer = start_set(*state, "1.host", "aa");
    writer.clock_stopped = true;
    write_traces(&writer, "f", "z y x");
    write_eager(&writer, "Sub", false);
    write_eager(&writer, "Add", false);
    struct view view = open_view(*state, false);
    assert_string_equal(runs_of(&view), "z y x eager/Sub eager/Add");
    close_view(&view);
}

static void labels_tell_retraces_and_programs_apart(void **state)
{
    struct writer first = start_set(*state, "1.alpha", "aa");
    write_graph(&first, "f", "a:step", "root", "x");
    write_graph(&first, "g", "a:step", "root", "x");
    write_traces(&first, "g", "x");
    struct view view = open_view(*state, true);
    const struct td_place *place = td_datum(view.dump, 0)->series->place;
    assert_string_equal(place->label, "a_step#2");
    struct writer second = start_set(*state, "2.beta.example.org", "bb");
    write_graph(&second, "g", "a:step", "root", "x");
    write_traces(&second, "g", "x");
    refresh_view(&view);
    assert_string_equal(place->label, "alpha.aa/a_step#2");
    assert_int_equal(dump_of(&view, "beta.example.org.bb/a_step:x:0", 0), 1);
    close_view(&view);
}

static void a_workers_traces_use_its_clients_graphs(void **state)
{
    struct writer client = start_set(*state, "2.client", "aa"), worker = start_set(*state, "1.worker", "aa");
    write_graph(&client, "f", "step", "root", "x");
    write_traces(&worker, "f", "x");
    struct view view = open_view(*state, false);
    assert_string_equal(td_timeline_op(view.timeline, td_datum(view.dump, dump_of(&view, "step:x:0", 0))->series),
                        "Exp");
    assert_string_equal(problems_of(&view), "");
    close_view(&view);
}

static void source_files_are_listed_once_and_libraries_are_marked(void **state)
{
    static const struct td_frame files[] = {
        { "/home/me/python3/train.py" },
        { "/home/me/lib/python_tools/model.py" },
        { "/usr/lib/python3.12/runpy.py", .library = true },
        { "/usr/lib/python3/dist-packages/six.py", .library = true },
        { "<frozen runpy>", .library = true },
    };
    struct writer writer = start_set(*state, "1.host", "aa");
    for (size_t i = 0; i < 2 * TD_COUNT(files); i++) {
        struct td_buffer body = { 0 };
        put_text(&body, 1, files[i % TD_COUNT(files)].file);
        write_event(&writer, "source_files", 4, &body);
    }
    td_frames listed = { 0 };
    struct view view = open_view(*state, false);
    td_dump_source_files(view.dump, &listed);
    assert_int_equal(listed.count, TD_COUNT(files));
    for (size_t i = 0; i < listed.count; i++)
        assert_int_equal(listed.items[i].library, files[i].library);
    free(listed.items);
    close_view(&view);
}

static void a_dropped_start_is_a_warning_that_names_the_setting(void **state)
{
    struct writer writer = start_set(*state, "1.host", "aa");
    write_graph(&writer, "f", "step", "root", "a b");
    write_call(&writer, "f");
    write_traces(&writer, "f", "b");
    write_call(&writer, "f");
    struct view view = open_view(*state, false);
    assert_contains(problems_of(&view), "circular_buffer_size=-1");
    assert_int_equal(td_dump_damage_count(view.dump), 0);
    close_view(&view);
}

static void exactly_a_thousand_records_suggest_the_circular_buffer(void **state)
{
    struct writer writer = start_set(*state, "1.host", "aa");
    for (int i = 0; i < 1000; i++)
        write_eager(&writer, "Add", false);
    struct view view = open_view(*state, true);
    assert_contains(problems_of(&view), "circular_buffer_size=-1");
    write_eager(&writer, "Add", false);
    refresh_view(&view);
    assert_string_equal(problems_of(&view), "");
    close_view(&view);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(summaries_agree_with_the_values_of_the_same_training),
        cmocka_unit_test(a_trace_has_its_op_its_inputs_and_the_line_that_made_it),
        cmocka_unit_test(eager_ops_have_values_stacks_and_producers),
        cmocka_unit_test(traces_and_calls_have_no_eager_inputs),
        scratch_test(each_mode_tells_only_what_it_stores),
        scratch_test(a_bad_output_is_noticed_though_its_slot_is_unknown),
        scratch_test(records_of_one_microsecond_keep_their_order),
        scratch_test(labels_tell_retraces_and_programs_apart),
        scratch_test(a_workers_traces_use_its_clients_graphs),
        scratch_test(source_files_are_listed_once_and_libraries_are_marked),
        scratch_test(a_dropped_start_is_a_warning_that_names_the_setting),
        scratch_test(exactly_a_thousand_records_suggest_the_circular_buffer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
