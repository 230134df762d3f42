/* How records are divided into runs, and when a run counts as finished. */
#include "dumps.h"

/* A set whose function "f" has the ops a, b and c. */
static struct writer start_training(const char *folder, const char *name, const char *run_id)
{
    struct writer writer = start_set(folder, name, run_id);
    write_graph(&writer, "f", "step", "root", "a b c");
    return writer;
}

static void write_steps(struct writer *writer, int count)
{
    while (count--) {
        write_traces(writer, "f", "a b c");
        write_call(writer, "f");
    }
}

static void assert_runs(const char *folder, const char *runs)
{
    struct view view = open_view(folder, false);
    assert_string_equal(runs_of(&view), runs);
    close_view(&view);
}

static uint32_t finished_now(struct view *view)
{
    refresh_view(view);
    return view->timeline->finished_runs;
}

static void a_step_ends_with_a_call_of_the_busiest_function(void **state)
{
    struct writer writer = start_training(*state, "1.host", "aa");
    write_graph(&writer, "g", "metric", "root", "m");
    for (int step = 0; step < 2; step++) {
        write_steps(&writer, 1);
        for (int call = 0; call < 2; call++) {
            write_traces(&writer, "g", "m");
            write_call(&writer, "g");
        }
    }
    struct view view = open_view(*state, false);
    assert_string_equal(runs_of(&view), "a b c | m m a b c m m");
    assert_string_equal(TD_LAST(view.timeline->facts).key, "step function");
    assert_string_equal(TD_LAST(view.timeline->facts).value, "step");
    close_view(&view);
}

static void steps_without_a_call_are_told_by_their_first_tensor(void **state)
{
    struct writer writer = start_training(*state, "1.host", "aa");
    write_steps(&writer, 1);
    write_traces(&writer, "f", "a b c a b c a");
    assert_runs(*state, "a b c | a b c | a b c | a");
}

static void what_a_callee_runs_early_belongs_to_the_new_step(void **state)
{
    struct writer writer = start_set(*state, "1.host", "aa");
    write_graph(&writer, "d", "Dataset_map_load", "root", "row");
    write_graph(&writer, "f", "outer", "root", "batch");
    write_graph(&writer, "g", "inner", "f", "mask softmax");
    for (int step = 0; step < 2; step++) {
        write_traces(&writer, "g", "mask");
        write_traces(&writer, "f", "batch");
        write_traces(&writer, "d", "row row row row");
        write_traces(&writer, "g", "softmax");
    }
    assert_runs(*state, "mask batch row row row row softmax | mask batch row row row row softmax");
}

static void the_turns_of_a_loop_are_no_steps(void **state)
{
    struct writer writer = start_set(*state, "1.host", "aa");
    write_graph(&writer, "f", "step", "root", "");
    write_graph(&writer, "w", "while_body_9", "f", "turn");
    write_traces(&writer, "w", "turn turn");
    assert_runs(*state, "turn turn");
    write_graph(&writer, "f", "step", "root", "sum");
    write_traces(&writer, "f", "sum");
    write_traces(&writer, "w", "turn");
    write_traces(&writer, "f", "sum");
    assert_runs(*state, "turn turn sum | turn sum");
}

static void session_runs_are_steps_whatever_the_order_of_their_ops(void **state)
{
    struct writer writer = start_set(*state, "1.host", "aa");
    write_graph(&writer, "root", "", "", "init x loss rate");
    write_traces(&writer, "root", "init rate x loss rate x loss x rate loss");
    assert_runs(*state, "init rate x loss | rate x loss | x rate loss");
}

static void without_a_graph_or_a_call_there_is_one_run(void **state)
{
    struct writer writer = start_set(*state, "1.host", "aa");
    write_traces(&writer, "unwritten", "a b a b");
    assert_runs(*state, "a b a b");
}

static void graphs_that_enclose_each_other_do_no_harm(void **state)
{
    struct writer writer = start_set(*state, "1.host", "aa");
    write_graph(&writer, "f", "step", "g", "a b c");
    write_graph(&writer, "g", "other", "f", "");
    write_steps(&writer, 2);
    assert_runs(*state, "a b c | a b c");
}

static void a_call_alone_does_not_finish_a_run(void **state)
{
    struct writer writer = start_training(*state, "1.host", "aa");
    write_traces(&writer, "f", "a b");
    struct writer late = writer;
    writer.time += 10;
    write_call(&writer, "f");
    struct view view = open_view(*state, true);
    assert_int_equal(view.timeline->finished_runs, 0);
    write_traces(&late, "f", "c");
    assert_int_equal(finished_now(&view), 1);
    write_traces(&writer, "f", "a b c");
    assert_int_equal(finished_now(&view), 1);
    write_call(&writer, "f");
    assert_int_equal(finished_now(&view), 2);
    close_view(&view);
}

static void a_later_step_finishes_a_run_whose_call_is_unwritten(void **state)
{
    struct writer writer = start_training(*state, "1.host", "aa");
    write_traces(&writer, "f", "a b c");
    struct view view = open_view(*state, true);
    assert_int_equal(view.timeline->finished_runs, 0);
    write_traces(&writer, "f", "a");
    assert_int_equal(finished_now(&view), 1);
    close_view(&view);
}

static void a_bad_record_after_the_last_call_waits_for_its_consumers(void **state)
{
    struct writer writer = start_training(*state, "1.host", "aa");
    write_graph(&writer, "g", "validate", "root", "bad_mask");
    write_steps(&writer, 2);
    write_eager(&writer, "Add", false);
    struct view view = open_view(*state, true);
    assert_int_equal(view.timeline->finished_runs, 2);
    write_eager(&writer, "Fill", true);
    assert_int_equal(finished_now(&view), 1);
    write_steps(&writer, 1);
    assert_int_equal(finished_now(&view), 3);
    write_traces(&writer, "g", "bad_mask");
    assert_int_equal(finished_now(&view), 2);
    age_set(&writer);
    assert_int_equal(finished_now(&view), 3);
    close_view(&view);
}

static void the_slowest_program_holds_runs_back_only_while_it_lives(void **state)
{
    struct writer slow = start_training(*state, "1.host", "aa"), fast = start_training(*state, "2.host", "bb");
    write_steps(&slow, 1);
    write_traces(&slow, "f", "a");
    write_steps(&fast, 4);
    struct view view = open_view(*state, true);
    assert_int_equal(view.timeline->run_count, 4);
    assert_int_equal(view.timeline->finished_runs, 1);
    age_set(&slow);
    assert_int_equal(finished_now(&view), 4);
    close_view(&view);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_step_ends_with_a_call_of_the_busiest_function),
        scratch_test(steps_without_a_call_are_told_by_their_first_tensor),
        scratch_test(what_a_callee_runs_early_belongs_to_the_new_step),
        scratch_test(the_turns_of_a_loop_are_no_steps),
        scratch_test(session_runs_are_steps_whatever_the_order_of_their_ops),
        scratch_test(without_a_graph_or_a_call_there_is_one_run),
        scratch_test(graphs_that_enclose_each_other_do_no_harm),
        scratch_test(a_call_alone_does_not_finish_a_run),
        scratch_test(a_later_step_finishes_a_run_whose_call_is_unwritten),
        scratch_test(a_bad_record_after_the_last_call_waits_for_its_consumers),
        scratch_test(the_slowest_program_holds_runs_back_only_while_it_lives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
