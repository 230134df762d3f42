/* ranks: how far each process of a job has got, and where they did not meet. */
#include "ui/commands/ranks.h"

#include "core/analysis/diagnosis/diagnosis.h"
#include "core/base/job.h"
#include "core/dump/datum_stats.h"
#include "core/dump/journal.h"
#include "ui/engine/execute.h"

static bool examine_process(struct td_call *call, uint32_t rank, struct td_rank_row *row)
{
    struct td_journal journal = { 0 };
    td_dump_journal(call->dump, rank, &journal);
    if (journal.harms.count) {
        row->health = TD_RANK_BAD;
        row->bad_run = journal.harms.items->run;
    }
    td_journal_free(&journal);
    if (!td_dump_rank_status(call->dump, rank, &row->status, call->err))
        return false;
    row->health = row->health == TD_RANK_FINE && row->status.is_cut ? TD_RANK_UNKNOWN : row->health;
    return true;
}

static bool examine_tensors(struct td_call *call, uint32_t rank, struct td_rank_row *row)
{
    bool ok = true;
    for (uint32_t number = 0; ok && row->health == TD_RANK_FINE && number < row->runs; number++) {
        struct td_run run;
        ok = td_dump_run(call->dump, rank, number, &run, call->err) &&
             td_measure_datums(call->dump, run.ids, run.count, TD_DEPTH_HEALTH, call->err);
        for (uint32_t i = 0; ok && i < run.count; i++)
            if (td_datum(call->dump, run.ids[i])->health == TD_BAD)
                *row = (struct td_rank_row){ .runs = row->runs, .health = TD_RANK_BAD, .bad_run = number };
        td_timeline_unref(run.timeline);
    }
    return ok;
}

static bool mark_origin(struct td_call *call, struct td_ranks_result *result)
{
    struct td_diagnosis diagnosis;
    bool ok = td_diagnose(call->dump, &(struct td_question){ .about = TD_NO_ID }, &diagnosis, call->err);
    bool proven = ok && diagnosis.origin.id != TD_NO_ID && diagnosis.blame.standing == TD_PROVEN;
    const struct td_datum *origin = proven ? td_datum(call->dump, diagnosis.origin.id) : NULL;
    for (size_t i = 0; origin && i <= diagnosis.blame.began.count; i++) {
        uint32_t rank = i ? diagnosis.blame.began.items[i - 1] : origin->series->place->rank;
        if (rank < result->rows.count) {
            result->rows.items[rank].health = TD_RANK_ORIGIN;
            result->rows.items[rank].bad_run = origin->run;
        }
    }
    td_diagnosis_free(&diagnosis);
    return ok;
}

static bool run(struct td_call *call, void *memory)
{
    struct td_ranks_result *result = memory;
    bool is_trace = td_dump_format(call->dump)->has_journal, all_exited = true;
    result->current = call->context->rank;
    for (uint32_t rank = 0, count = TD_MAX(td_dump_rank_count(call->dump), 1); rank < count; rank++) {
        struct td_rank_row row = { .runs = td_rank_run_count(call->dump, rank) };
        row.health = row.runs ? TD_RANK_FINE : TD_RANK_UNKNOWN;
        td_job_progress(rank, count);
        if (!(is_trace ? examine_process : examine_tensors)(call, rank, &row))
            return false;
        all_exited &= row.status.state == TD_PROCESS_EXITED;
        TD_PUSH(result->rows, row);
    }
    return mark_origin(call, result) &&
           (!is_trace || ((all_exited || td_find_unmatched(call->dump, &result->unmatched, call->err)) &&
                          td_find_drift(call->dump, &result->drift, call->err)));
}

static void add_ranks(struct td_json *out, const char *key, const td_ids *ranks)
{
    td_json_open(out, key, '[');
    for (size_t i = 0; i < ranks->count; i++)
        td_json_uint(out, NULL, ranks->items[i]);
    td_json_close(out, ']');
}

static void add_site_keys(struct td_json *out, struct td_dump *dump, const struct td_call_site *site)
{
    td_json_string(out, "node", site->name);
    td_json_string(out, "op", site->op);
    td_json_source(out, dump, site->stack);
}

static void add_row(struct td_json *out, struct td_dump *dump, uint32_t rank, const struct td_rank_row *row)
{
    static const char *const healths[] = { NULL, "ok", "bad", "origin" };
    td_json_open(out, NULL, '{');
    td_json_uint(out, "rank", rank);
    td_json_string(out, "host", row->status.host);
    td_json_uint_if(out, "pid", row->status.pid, row->status.pid);
    td_json_string(out, "state", row->runs && !row->status.state ? NULL : td_process_state_name(row->status.state));
    td_json_string(out, "error", row->status.error);
    td_json_uint_if(out, "last_run", row->runs, row->runs - 1);
    td_json_string(out, "health", healths[row->health]);
    td_json_uint_if(out, "bad_run", row->health >= TD_RANK_BAD, row->bad_run);
    if (row->status.last_op.name) {
        td_json_open(out, "last_op", '{');
        td_json_uint(out, "run", row->status.last_op_run);
        add_site_keys(out, dump, &row->status.last_op);
        td_json_close(out, '}');
    } else {
        td_json_null(out, "last_op");
    }
    td_json_close(out, '}');
}

static void add_unmatched(struct td_json *out, struct td_dump *dump, const struct td_unmatched *unmatched)
{
    td_json_open(out, NULL, '{');
    td_json_string(out, "group", unmatched->entered.items->entry.group);
    td_json_uint(out, "sequence", unmatched->entered.items->entry.sequence);
    td_json_open(out, "entered", '[');
    for (size_t i = 0; i < unmatched->entered.count; i++) {
        const struct td_entrants *entrants = &unmatched->entered.items[i];
        td_json_open(out, NULL, '{');
        add_ranks(out, "ranks", &entrants->ranks);
        td_json_uint(out, "run", entrants->entry.run);
        add_site_keys(out, dump, &entrants->entry.site);
        td_json_string(out, "dtype", entrants->entry.dtype);
        if (entrants->entry.shape)
            td_json_uints(out, "shape", entrants->entry.shape->dims, entrants->entry.shape->rank);
        else
            td_json_null(out, "shape");
        td_json_close(out, '}');
    }
    td_json_close(out, ']');
    add_ranks(out, "absent", &unmatched->absent);
    add_ranks(out, "unknown", &unmatched->unknown);
    td_json_close(out, '}');
}

static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const struct td_ranks_result *result = answer->result;
    td_json_uint(out, "rank", result->current);
    td_json_open(out, "ranks", '[');
    for (uint32_t rank = 0; rank < result->rows.count; rank++)
        add_row(out, answer->dump, rank, &result->rows.items[rank]);
    td_json_close(out, ']');
    td_json_open(out, "unmatched", '[');
    for (size_t i = 0; i < result->unmatched.count; i++)
        add_unmatched(out, answer->dump, &result->unmatched.items[i]);
    td_json_close(out, ']');
    if (!result->drift.name) {
        td_json_null(out, "drift");
        return true;
    }
    td_json_open(out, "drift", '{');
    td_json_string(out, "name", result->drift.name);
    td_json_uint(out, "run", result->drift.run);
    td_json_uint(out, "reference", result->drift.reference);
    add_ranks(out, "ranks", &result->drift.ranks);
    td_json_close(out, '}');
    return true;
}

static void release(void *memory)
{
    struct td_ranks_result *result = memory;
    free(result->rows.items);
    free(result->drift.ranks.items);
    td_unmatched_free(&result->unmatched);
}

const struct td_command td_cmd_ranks = {
    .name = "ranks",
    .summary = "List the ranks, and where they did not meet",
    .details = "For a job that hung or died, it shows the first collective that some ranks entered and others did not, "
               "or entered with another shape. It also warns when replicated parameters drift apart.",
    .example = "ranks",
    .wide = true,
    .result_size = sizeof(struct td_ranks_result),
    .run = run,
    .text = td_ranks_text,
    .json = json,
    .release = release,
};
