/* One dump that several jobs refresh, survey and diagnose while it is being written, as on the screen. */
#include "core/analysis/diagnosis/diagnosis.h"
#include "core/base/job.h"
#include "core/dump/datum_stats.h"
#include "core/dump/timeline.h"
#include "core/readers/open.h"
#include "support/samples.h"

#include <math.h>
#include <sched.h>

enum { RUNS = 5, TURNS = 12, BAD_RUN = 3, BAD_TURN = 7, READERS = 4 };

static const char *const nodes[] = { "a/first", "b/second", "b/c/third" };

struct reader {
    struct td_dump *dump;
    struct td_job *job;
    bool surveys;
    atomic_int rounds;
    struct td_error err;
};

static bool survey_last_run(struct td_dump *dump, struct td_error *err)
{
    struct td_run run;
    td_problems problems = { 0 };
    bool ok = td_dump_run(dump, 0, td_dump_run_count(dump) - 1, &run, err) &&
              td_measure_datums(dump, run.ids, run.count, TD_DEPTH_FULL, err) &&
              td_measure_datum_sizes(dump, run.ids, run.count, err);
    td_timeline_unref(run.timeline);
    td_dump_problems(dump, &problems);
    td_problems_free(&problems);
    return ok;
}

static void read_until_cancelled(void *argument)
{
    struct reader *reader = argument;
    for (bool ok = true; ok; reader->rounds++) {
        struct td_diagnosis diagnosis = { 0 };
        ok = td_dump_refresh(reader->dump, &reader->err) &&
             (reader->surveys ? survey_last_run(reader->dump, &reader->err)
                              : td_diagnose(reader->dump, &(struct td_question){ TD_NO_ID }, &diagnosis, &reader->err));
        td_diagnosis_free(&diagnosis);
    }
}

static void stop(struct reader *reader)
{
    td_job_cancel(reader->job);
    td_job_free(reader->job);
    assert_string_equal(reader->err.message, "cancelled");
}

/* Each turn waits for one reader to make a round, and then cancels it wherever it is and starts it again. */
static void write_run(const char *root, int number, struct reader *readers)
{
    char *folder = td_sprintf("%s/run_1_%d", root, number);
    write_chain_graph(folder, nodes, TD_COUNT(nodes));
    for (int turn = 0; turn < TURNS; turn++) {
        struct reader *reader = &readers[turn % READERS];
        for (size_t i = 0; i < TD_COUNT(nodes); i++)
            write_scalar_dump(folder, nodes[i], 10ULL * turn + i, number == BAD_RUN && turn == BAD_TURN && i ? NAN : 1);
        for (int seen = reader->rounds; reader->rounds == seen && !td_job_wait(reader->job, 0);)
            sched_yield();
        stop(reader);
        reader->job = td_job_start(read_until_cancelled, reader, -1);
    }
    free(folder);
}

static void jobs_that_share_a_growing_dump_leave_it_exact(void **state)
{
    struct td_error err;
    struct reader readers[READERS];
    struct td_diagnosis diagnosis;
    struct td_dump *dump = td_dump_open(*state, true, &err);
    assert_ok(dump, &err);
    td_set_threads(3);
    td_dump_index_in_stages(dump);
    for (int i = 0; i < READERS; i++) {
        readers[i] = (struct reader){ dump, .surveys = i % 2 };
        readers[i].job = td_job_start(read_until_cancelled, &readers[i], -1);
    }
    for (int number = 0; number < RUNS; number++)
        write_run(*state, number, readers);
    for (int i = 0; i < READERS; i++)
        stop(&readers[i]);

    assert_ok(td_dump_refresh(dump, &err), &err);
    assert_ok(td_diagnose(dump, &(struct td_question){ TD_NO_ID, .whole = true }, &diagnosis, &err), &err);
    assert_int_equal(diagnosis.census.tensors, TD_COUNT(nodes) * RUNS * TURNS);
    assert_int_equal(diagnosis.census.healthy_floats, diagnosis.census.tensors - 2);
    assert_int_equal(td_dump_damage_count(dump) + td_dump_warning_count(dump), 0);
    const struct td_datum *origin = td_datum(dump, diagnosis.origin.id);
    assert_string_equal(origin->series->node, nodes[1]);
    assert_int_equal(origin->run, BAD_RUN);
    assert_int_equal(origin->number, BAD_TURN);
    td_diagnosis_free(&diagnosis);
    td_dump_unref(dump);
}

int main(void)
{
    const struct CMUnitTest tests[] = { scratch_test(jobs_that_share_a_growing_dump_leave_it_exact) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
