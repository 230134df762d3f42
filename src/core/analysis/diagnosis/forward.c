/* Going through the timelines step by step, and judging the origins of each. */
#include "core/analysis/diagnosis/forward.h"

#include "core/analysis/dataflow.h"
#include "core/analysis/diagnosis/census.h"
#include "core/analysis/diagnosis/origins.h"
#include "core/analysis/diagnosis/precedence.h"
#include "core/analysis/diagnosis/variables.h"
#include "core/base/bisect.h"
#include "core/dump/datum_stats.h"
#include "core/dump/dump.h"

/* Where a datum stands in the job: by its run, and among the ranks of a run by its position in its own rank. */
struct moment {
    uint32_t run, position;
};

struct inquiry {
    struct td_dump *dump;
    const struct td_question *question;
    struct td_diagnosis *out;
    struct moment origin_at, first_bad_at;
    struct td_variables variables;
    struct td_map harmless_index; /* by series: the position in out->harmless, plus one */
    struct td_map noted;          /* for the census */
};

static bool is_excluded(const struct inquiry *inquiry, td_id id)
{
    return td_is_excluded(inquiry->dump, inquiry->question->exclude, id);
}

/* Whether the datum comes before `best`, which it then becomes. */
static bool takes_the_lead(const struct td_timeline *timeline, td_id id, struct moment *best)
{
    struct moment at = { timeline->first_run, TD_BISECT(i, 0, timeline->count,
                                                        td_time_order(timeline->by_time[i], id, timeline->dump) < 0) };
    bool earlier = at.run != best->run ? at.run < best->run : at.position < best->position;
    if (earlier)
        *best = at;
    return earlier;
}

/* Ops outside any graph form no steps, so one counts as finished when many more have run after it. */
static bool has_many_after(const struct td_timeline *timeline, td_id id)
{
    enum { LATER_RECORDS = 200 };
    const struct td_datum *datum = td_datum(timeline->dump, id);
    return datum->series->op && timeline->count > LATER_RECORDS &&
           datum->time < td_datum(timeline->dump, timeline->by_time[timeline->count - LATER_RECORDS])->time;
}

static bool may_judge(const struct inquiry *inquiry, const struct td_timeline *timeline, const struct td_origin *origin)
{
    const struct td_question *question = inquiry->question;
    bool finished = td_datum(inquiry->dump, origin->id)->run - timeline->first_run < timeline->finished_runs;
    if (!question->only_finished)
        return true;
    finished |= has_many_after(timeline, origin->id);
    /* Graphs can stay unwritten for a whole job, so a bare -inf whose consumer is unknown may well be a mask. */
    if (finished)
        return origin->fates & (TD_END_PROVEN | TD_END_SAW_NAN) || !td_dump_format(inquiry->dump)->runs_share_timeline;
    return question->quiet && (origin->fates & TD_END_PROVEN || !td_dump_format(inquiry->dump)->has_graph);
}

static void note_harmless(struct inquiry *inquiry, struct td_bad_graph *graph, struct td_origin origin)
{
    const struct td_series *series = td_datum(inquiry->dump, origin.id)->series;
    uint64_t *position = &td_map_at(&inquiry->harmless_index, &series, sizeof series)->number;
    if (*position) {
        inquiry->out->harmless.items[*position - 1].count++;
        return;
    }
    td_explain_origin(graph, &origin, NULL);
    TD_PUSH(inquiry->out->harmless, origin);
    *position = inquiry->out->harmless.count;
}

static void note_first_bad(struct inquiry *inquiry, const struct td_bad_graph *graph, const td_ids *origins)
{
    if (inquiry->first_bad_at.run < graph->timeline->first_run)
        return;
    td_id first = origins->count ? origins->items[td_earliest_by_edges(graph->timeline, origins)] : TD_NO_ID;
    for (size_t v = 0; first == TD_NO_ID && v < graph->vertices.count; v++)
        if (!is_excluded(inquiry, graph->vertices.items[v].id))
            first = graph->vertices.items[v].id;
    if (first != TD_NO_ID && takes_the_lead(graph->timeline, first, &inquiry->first_bad_at))
        inquiry->out->first_bad = first;
}

static void blame(struct td_diagnosis *out, struct td_bad_graph *graph, const struct td_origin *origin)
{
    out->origin = *origin;
    out->path.count = 0;
    out->path_guessed = false;
    td_explain_origin(graph, &out->origin, &out->path);
    for (size_t i = 1; i < out->path.count; i++)
        out->path_guessed |= graph->vertices.items[td_bad_graph_vertex(graph, out->path.items[i])].by_time;
}

static void judge(struct inquiry *inquiry, struct td_bad_graph *graph, const td_origins *origins)
{
    const struct td_timeline *timeline = graph->timeline;
    td_ids harmful = { 0 }, positions = { 0 }, firsts = { 0 };
    for (size_t i = 0; i < origins->count; i++) {
        const struct td_origin *origin = &origins->items[i];
        if (is_excluded(inquiry, origin->id) || td_variables_carried_from(&inquiry->variables, origin->id) != TD_NO_ID)
            continue;
        if (origin->mask == TD_NO_ID)
            TD_PUSH(firsts, origin->id);
        if (origin->harmful && may_judge(inquiry, timeline, origin)) {
            TD_PUSH(harmful, origin->id);
            TD_PUSH(positions, i);
        } else if (!origin->harmful && !(origin->fates & TD_END_REPLACED)) {
            note_harmless(inquiry, graph, *origin);
        }
    }
    note_first_bad(inquiry, graph, &firsts);
    if (harmful.count && inquiry->question->about == TD_NO_ID && timeline->first_run <= inquiry->origin_at.run) {
        size_t first = td_forward_op_first(inquiry->dump, &harmful, td_earliest_by_edges(timeline, &harmful));
        if (takes_the_lead(timeline, harmful.items[first], &inquiry->origin_at))
            blame(inquiry->out, graph, &origins->items[positions.items[first]]);
    }
    free(harmful.items);
    free(positions.items);
    free(firsts.items);
}

/* One timeline with its bad datums and their origins. */
struct examined {
    struct td_timeline *timeline;
    struct td_bad_graph graph;
    td_origins origins;
};

/* Whatever this returns, release `out` with free_examined(). */
static bool examine(struct inquiry *inquiry, uint32_t index, struct td_census *census, struct examined *out,
                    struct td_error *err)
{
    struct td_timeline *timeline = td_dump_timeline(inquiry->dump, index, err);
    *out = (struct examined){ timeline };
    if (!timeline || !td_measure_datums(inquiry->dump, timeline->by_time, timeline->count, TD_DEPTH_HEALTH, err))
        return false;
    td_ids bad = { 0 };
    td_census_add(census, timeline, inquiry->question->exclude, &inquiry->noted, &bad);
    bool ok = td_bad_graph_build(&out->graph, timeline, &bad, err);
    free(bad.items);
    if (!ok)
        return false;
    td_variables_link(&inquiry->variables, &out->graph);
    td_link_by_time(&out->graph, inquiry->question->exclude);
    td_bad_graph_seal(&out->graph);
    td_find_origins(&out->graph, &out->origins);
    td_variables_settle(&inquiry->variables, &out->graph);
    return true;
}

static void free_examined(struct examined *examined)
{
    free(examined->origins.items);
    td_bad_graph_free(&examined->graph);
    td_timeline_unref(examined->timeline);
}

/* Judges one run of every rank, or all runs where they share a timeline. */
static bool judge_run(struct inquiry *inquiry, uint32_t run, struct td_error *err)
{
    struct td_dump *dump = inquiry->dump;
    struct td_diagnosis *out = inquiry->out;
    uint64_t unwritten = out->census.unwritten;
    bool ok = true, finished = !td_dump_format(dump)->runs_share_timeline;
    for (uint32_t rank = 0; ok && rank < TD_MAX(td_dump_rank_count(dump), 1); rank++) {
        uint32_t index = td_dump_find_timeline(dump, rank, run);
        struct examined examined;
        if (index == TD_NO_TIMELINE) {
            finished = false;
            continue;
        }
        ok = examine(inquiry, index, &out->census, &examined, err);
        if (ok) {
            judge(inquiry, &examined.graph, &examined.origins);
            finished &= examined.timeline->finished_runs == examined.timeline->run_count;
        }
        free_examined(&examined);
    }
    if (ok && finished && out->settled_runs == run && out->origin.id == TD_NO_ID && out->census.unwritten == unwritten)
        out->settled_runs++;
    return ok;
}

/* Adds the way back from `id` to its origin in its own timeline to the path. */
static bool trace_within_timeline(struct inquiry *inquiry, td_id id, struct td_error *err)
{
    struct td_diagnosis *out = inquiry->out;
    struct td_census counted_before = { 0 };
    struct examined examined;
    struct td_bad_graph *graph = &examined.graph;
    td_variables_rewind(&inquiry->variables);
    bool ok = examine(inquiry, td_datum_timeline_index(inquiry->dump, id), &counted_before, &examined, err);
    uint32_t vertex = ok ? td_bad_graph_vertex(graph, td_dataflow_best(examined.timeline, id)) : TD_NO_VERTEX;
    for (; vertex != TD_NO_VERTEX; vertex = graph->vertices.items[vertex].parent) {
        if (!graph->vertices.items[vertex].is_junction)
            TD_PUSH(out->path, graph->vertices.items[vertex].id);
        out->path_guessed |= graph->vertices.items[vertex].by_time;
    }
    for (size_t i = 0; out->path.count && i < examined.origins.count; i++)
        if (examined.origins.items[i].id == TD_LAST(out->path)) {
            out->origin = examined.origins.items[i];
            td_explain_origin(graph, &out->origin, NULL);
        }
    td_census_free(&counted_before);
    free_examined(&examined);
    return ok;
}

/* In a format without graphs, a tensor that was bad in the runs before goes back to the first of those. Else `id`. */
static td_id start_of_streak(struct td_dump *dump, td_id id)
{
    const struct td_series *series = td_datum(dump, id)->series;
    bool unbroken = !td_dump_format(dump)->has_graph;
    for (uint32_t number = td_datum(dump, id)->run; unbroken && number--;) {
        struct td_run run;
        if (!td_dump_peek_run(dump, series->place->rank, number, &run))
            continue;
        struct td_span_ids dumps = td_timeline_dumps_in_run(run.timeline, series, number);
        if (dumps.count) {
            unbroken = td_datum(dump, dumps.ids[dumps.count - 1])->health == TD_BAD;
            id = unbroken ? dumps.ids[dumps.count - 1] : id;
        }
        td_timeline_unref(run.timeline);
    }
    return id;
}

static bool trace(struct inquiry *inquiry, struct td_error *err)
{
    td_ids *path = &inquiry->out->path;
    for (td_id id = inquiry->question->about; id != TD_NO_ID;) {
        td_id earlier = start_of_streak(inquiry->dump, id);
        if (earlier != id && (!path->count || TD_LAST(*path) != id))
            TD_PUSH(*path, id);
        inquiry->out->path_guessed |= earlier != id;
        size_t before = path->count;
        if (!trace_within_timeline(inquiry, earlier, err))
            return false;
        if (path->count == before)
            break;
        td_id origin = TD_LAST(*path);
        id = start_of_streak(inquiry->dump, origin) != origin ? origin
                                                              : td_variables_carried_from(&inquiry->variables, origin);
    }
    td_ids_reverse(path);
    return true;
}

bool td_diagnose_forward(struct td_dump *dump, const struct td_question *question, struct td_diagnosis *out,
                         struct td_error *err)
{
    struct inquiry inquiry = { dump, question, out, { UINT32_MAX }, { UINT32_MAX } };
    uint32_t end = td_dump_format(dump)->runs_share_timeline ? 1
                   : question->about == TD_NO_ID             ? td_dump_run_count(dump)
                                                             : td_datum(dump, question->about)->run + 1;
    bool ok = true;
    out->settled_runs = question->first_run;
    for (uint32_t run = question->first_run; ok && run < end && (question->whole || out->origin.id == TD_NO_ID); run++)
        ok = judge_run(&inquiry, run, err);
    ok = ok && (question->about == TD_NO_ID || trace(&inquiry, err));
    td_variables_free(&inquiry.variables);
    td_map_free(&inquiry.harmless_index, NULL);
    td_map_free(&inquiry.noted, NULL);
    return ok;
}
