/* Going through the timelines in order, and carrying the blame from one to the next through variables. */
#include "core/analysis/diagnosis/diagnosis.h"

#include "core/analysis/dataflow.h"
#include "core/analysis/diagnosis/origins.h"
#include "core/base/job.h"
#include "core/dump/datum_stats.h"
#include "core/dump/dump.h"

/* The write that made a variable bad. */
struct bad_write {
    uint32_t last_run; /* in which the variable was seen to be bad */
    uint32_t timeline, vertex;
    td_id write;
    const struct td_node *writer;
};

struct inquiry {
    struct td_dump *dump;
    const struct td_question *question;
    struct td_diagnosis *out;
    struct td_map bad_writes;     /* by variable */
    struct td_map harmless_index; /* by series: the position in out->harmless, plus one */
    struct td_map cautioned;      /* by name and caution */
    struct td_map carried;        /* by a bad read's id: the write in an earlier timeline, plus one */
};

static inline bool is_excluded(const struct inquiry *inquiry, td_id id)
{
    return inquiry->question->exclude &&
           td_pattern_matches(inquiry->question->exclude, td_datum(inquiry->dump, id)->series->name);
}

static void note_caution(struct inquiry *inquiry, td_id id, enum td_caution caution)
{
    uintptr_t key[] = { (uintptr_t)td_datum(inquiry->dump, id)->series->name, caution };
    if (!td_map_at(&inquiry->cautioned, key, sizeof key)->number++ && !is_excluded(inquiry, id))
        TD_PUSH(inquiry->out->cautions[caution], id);
}

/* One pass finds the positions of the bad datums, notes cautions, and adds to the counts in `out`. */
static td_ids count_datums(struct inquiry *inquiry, const struct td_timeline *timeline, struct td_diagnosis *out)
{
    td_ids bad = { 0 };
    uint64_t counts[TD_HEALTHS] = { 0 };
    for (uint32_t i = 0; i < timeline->count; i++) {
        const struct td_datum *datum = td_timeline_step(timeline, i);
        enum td_health health = datum->health;
        if (health == TD_BAD)
            TD_PUSH(bad, i);
        else if (health == TD_FINE && datum->caution)
            note_caution(inquiry, timeline->by_time[i], datum->caution);
        counts[health] += !is_excluded(inquiry, timeline->by_time[i]);
    }
    for (int health = 0; health < TD_HEALTHS; health++)
        out->tensors += counts[health];
    out->bad += counts[TD_BAD];
    out->unknown += counts[TD_UNKNOWN];
    out->unwritten += counts[TD_UNWRITTEN];
    out->healthy_floats += counts[TD_FINE];
    return bad;
}

static int by_vertex(const void *a, const void *b)
{
    return TD_ORDER(((const struct td_variable_use *)a)->vertex, ((const struct td_variable_use *)b)->vertex);
}

static char *variable_key(const struct td_variable_use *use)
{
    return td_sprintf("%u %s", use->variable->graph->place->id, use->variable->name);
}

/* A bad read goes back to the write that began the variable's present streak of bad runs. */
static void link_variables(struct inquiry *inquiry, struct td_bad_graph *graph, uint32_t index)
{
    if (graph->variable_uses.count)
        qsort(graph->variable_uses.items, graph->variable_uses.count, sizeof(struct td_variable_use), by_vertex);
    for (size_t i = 0; i < graph->variable_uses.count; i++) {
        const struct td_variable_use *use = &graph->variable_uses.items[i];
        struct td_vertex *vertex = &graph->vertices.items[use->vertex];
        uint32_t run = td_datum(inquiry->dump, vertex->id)->run;
        char *key = variable_key(use);
        struct bad_write *known = td_map_get(&inquiry->bad_writes, key);
        if (use->writer && (!known || known->last_run + 1 < run)) {
            free(known);
            known = TD_NEW(struct bad_write, run, index, use->vertex, vertex->id, use->writer);
            td_map_put(&inquiry->bad_writes, key, known);
        } else if (known && !use->writer && known->timeline != index) {
            td_map_at(&inquiry->carried, &vertex->id, sizeof vertex->id)->number = (uint64_t)known->write + 1;
        } else if (known && !use->writer && td_dump_format(inquiry->dump)->runs_share_timeline) {
            td_bad_graph_link(graph, known->vertex, use->vertex);
        }
        if (known)
            known->last_run = run;
        free(key);
    }
}

static td_id carried_from(const struct inquiry *inquiry, td_id read)
{
    const struct td_entry *entry = td_map_find(&inquiry->carried, &read, sizeof read);
    return entry ? (td_id)(entry->number - 1) : TD_NO_ID;
}

/* Within a run the clocks cannot be trusted, so a read follows a write only where the graph makes it wait. */
static void link_waiting_reads(struct inquiry *inquiry, struct td_bad_graph *graph, uint32_t index)
{
    for (size_t i = 0; i < graph->variable_uses.count; i++) {
        const struct td_variable_use *use = &graph->variable_uses.items[i];
        td_id id = graph->vertices.items[use->vertex].id;
        char *key = variable_key(use);
        const struct bad_write *known = td_map_get(&inquiry->bad_writes, key);
        if (known && !use->writer && known->timeline == index && carried_from(inquiry, id) == TD_NO_ID &&
            td_dataflow_waits_for(td_timeline_node(graph->timeline, td_datum(inquiry->dump, id)->series),
                                  known->writer))
            td_bad_graph_link(graph, known->vertex, use->vertex);
        free(key);
    }
}

static bool is_lone_dump(const struct td_timeline *timeline, td_id id)
{
    const struct td_datum *datum = td_datum(timeline->dump, id);
    return td_timeline_dumps_in_run(timeline, datum->series, datum->run).count == 1;
}

/* Of candidates in time order, the earliest that has no other upstream of it. Dumps in loops go by the clock. */
static size_t earliest_by_edges(const struct td_timeline *timeline, const td_ids *candidates)
{
    TD_LIST(const struct td_node *) stack = { 0 };
    struct td_map downstream = { 0 };
    uint32_t run = td_datum(timeline->dump, candidates->items[0])->run;
    size_t count = 0, best = 0;
    for (; count < candidates->count && td_datum(timeline->dump, candidates->items[count])->run == run; count++) {
        const struct td_node *node =
            td_timeline_node(timeline, td_datum(timeline->dump, candidates->items[count])->series);
        if (node && candidates->count > 1 && is_lone_dump(timeline, candidates->items[count]))
            TD_PUSH(stack, node);
    }
    while (stack.count) {
        const struct td_node *node = TD_POP(stack), *receiver = td_timeline_peer(timeline, node, TD_RECIPIENTS);
        const td_edges *edges = &(receiver ? receiver : node)->data[TD_RECIPIENTS];
        for (size_t i = 0; i < edges->count && !td_node_is(node, TD_OP_LOOP_NEXT); i++)
            if (!td_map_at(&downstream, &edges->items[i].node, sizeof node)->number++)
                TD_PUSH(stack, edges->items[i].node);
    }
    for (; best < count; best++) {
        const struct td_node *node =
            td_timeline_node(timeline, td_datum(timeline->dump, candidates->items[best])->series);
        if (!td_map_find(&downstream, &node, sizeof node))
            break;
    }
    td_map_free(&downstream, NULL);
    free(stack.items);
    return best < count ? best : 0;
}

/* A gradient takes the inputs of its op, not the output, so no edge says that it comes second. */
static size_t forward_op_first(const struct td_dump *dump, const td_ids *candidates, size_t chosen)
{
    const struct td_datum *gradient = td_datum(dump, candidates->items[chosen]);
    for (size_t i = 0; i < candidates->count; i++) {
        const struct td_datum *other = td_datum(dump, candidates->items[i]);
        if (other->run == gradient->run &&
            td_op_is_gradient_of(td_dump_format(dump)->ops, gradient->series->node, other->series->node))
            return i;
    }
    return chosen;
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

static void note_guesses(struct td_diagnosis *out, const struct td_bad_graph *graph, size_t from)
{
    for (size_t i = from; i < out->path.count; i++) {
        uint32_t vertex = td_bad_graph_vertex(graph, out->path.items[i]);
        out->path_guessed |= i && vertex != TD_NO_VERTEX && graph->vertices.items[vertex].by_time;
    }
}

static void judge(struct inquiry *inquiry, struct td_bad_graph *graph, td_origins *origins)
{
    struct td_diagnosis *out = inquiry->out;
    td_ids harmful = { 0 }, positions = { 0 }, firsts = { 0 };
    for (size_t i = 0; i < origins->count; i++) {
        const struct td_origin *origin = &origins->items[i];
        if (is_excluded(inquiry, origin->id) || carried_from(inquiry, origin->id) != TD_NO_ID)
            continue;
        if (origin->mask == TD_NO_ID)
            TD_PUSH(firsts, origin->id);
        if (origin->harmful && may_judge(inquiry, graph->timeline, origin)) {
            TD_PUSH(harmful, origin->id);
            TD_PUSH(positions, i);
        } else if (!origin->harmful && !(origin->fates & TD_END_REPLACED)) {
            note_harmless(inquiry, graph, *origin);
        }
    }
    if (out->first_bad == TD_NO_ID && firsts.count)
        out->first_bad = firsts.items[earliest_by_edges(graph->timeline, &firsts)];
    for (size_t v = 0; out->first_bad == TD_NO_ID && v < graph->vertices.count; v++)
        if (!is_excluded(inquiry, graph->vertices.items[v].id))
            out->first_bad = graph->vertices.items[v].id;
    if (out->origin.id == TD_NO_ID && inquiry->question->about == TD_NO_ID && harmful.count) {
        size_t first = forward_op_first(inquiry->dump, &harmful, earliest_by_edges(graph->timeline, &harmful));
        out->origin = origins->items[positions.items[first]];
        td_explain_origin(graph, &out->origin, &out->path);
        note_guesses(out, graph, 0);
    }
    free(harmful.items);
    free(positions.items);
    free(firsts.items);
}

/* Adds the way back from `id` to its origin in this timeline to the path, which is reversed at the end. */
static void trace_back(struct inquiry *inquiry, struct td_bad_graph *graph, const td_origins *origins, td_id id)
{
    struct td_diagnosis *out = inquiry->out;
    for (uint32_t v = td_bad_graph_vertex(graph, id); v != TD_NO_VERTEX; v = graph->vertices.items[v].parent) {
        TD_PUSH(out->path, graph->vertices.items[v].id);
        out->path_guessed |= graph->vertices.items[v].by_time;
    }
    for (size_t i = 0; out->path.count && i < origins->count; i++)
        if (origins->items[i].id == TD_LAST(out->path)) {
            out->origin = origins->items[i];
            td_explain_origin(graph, &out->origin, NULL);
        }
}

/* With `traced`, a datum of this timeline, it is only looked at again for the way back from that. */
static bool examine(struct inquiry *inquiry, uint32_t index, td_id traced, struct td_error *err)
{
    struct td_timeline *timeline = td_dump_timeline(inquiry->dump, index, err);
    struct td_bad_graph graph = { 0 };
    td_origins origins = { 0 };
    uint64_t unwritten = inquiry->out->unwritten;
    bool ok = timeline && td_measure_datums(inquiry->dump, timeline->by_time, timeline->count, TD_DEPTH_HEALTH, err);
    if (ok) {
        struct td_diagnosis counted_before = { 0 };
        td_ids bad = count_datums(inquiry, timeline, traced == TD_NO_ID ? inquiry->out : &counted_before);
        ok = td_bad_graph_build(&graph, timeline, &bad, err);
        free(bad.items);
    }
    if (ok) {
        link_variables(inquiry, &graph, index);
        if (!td_dump_format(inquiry->dump)->runs_share_timeline)
            link_waiting_reads(inquiry, &graph, index);
        td_link_by_time(&graph);
        td_bad_graph_seal(&graph);
        td_find_origins(&graph, &origins);
    }
    if (ok && traced != TD_NO_ID) {
        trace_back(inquiry, &graph, &origins, td_dataflow_best(timeline, traced));
    } else if (ok) {
        judge(inquiry, &graph, &origins);
        if (inquiry->out->settled_timelines == index && inquiry->out->origin.id == TD_NO_ID &&
            inquiry->out->unwritten == unwritten && timeline->finished_runs == timeline->run_count &&
            !td_dump_format(inquiry->dump)->runs_share_timeline)
            inquiry->out->settled_timelines++;
    }
    free(origins.items);
    td_bad_graph_free(&graph);
    td_timeline_unref(timeline);
    return ok;
}

static uint32_t timeline_of(struct td_dump *dump, td_id id)
{
    return td_dump_format(dump)->runs_share_timeline ? 0 : td_datum(dump, id)->run;
}

static bool trace(struct inquiry *inquiry, struct td_error *err)
{
    td_ids *path = &inquiry->out->path;
    for (td_id id = inquiry->question->about; id != TD_NO_ID;) {
        size_t before = path->count;
        td_map_free(&inquiry->bad_writes, free);
        if (!examine(inquiry, timeline_of(inquiry->dump, id), id, err))
            return false;
        id = path->count > before ? carried_from(inquiry, TD_LAST(*path)) : TD_NO_ID;
    }
    for (size_t low = 0, high = path->count; low + 1 < high; low++, high--) {
        td_id kept = path->items[low];
        path->items[low] = path->items[high - 1];
        path->items[high - 1] = kept;
    }
    return true;
}

bool td_diagnose(struct td_dump *dump, const struct td_question *question, struct td_diagnosis *out,
                 struct td_error *err)
{
    struct inquiry inquiry = { dump, question, out };
    uint32_t end = question->about == TD_NO_ID ? td_dump_timeline_count(dump) : timeline_of(dump, question->about) + 1;
    *out = (struct td_diagnosis){ .origin = { TD_NO_ID, TD_NO_ID },
                                  .first_bad = TD_NO_ID,
                                  .settled_timelines = question->first_timeline };
    bool ok = true;
    for (uint32_t i = question->first_timeline; ok && i < end && (question->whole || out->origin.id == TD_NO_ID); i++)
        ok = examine(&inquiry, i, TD_NO_ID, err);
    ok = ok && (question->about == TD_NO_ID || trace(&inquiry, err));
    td_map_free(&inquiry.bad_writes, free);
    td_map_free(&inquiry.harmless_index, NULL);
    td_map_free(&inquiry.cautioned, NULL);
    td_map_free(&inquiry.carried, NULL);
    return ok;
}

void td_diagnosis_free(struct td_diagnosis *diagnosis)
{
    free(diagnosis->path.items);
    free(diagnosis->harmless.items);
    for (int caution = 0; caution < TD_CAUTIONS; caution++)
        free(diagnosis->cautions[caution].items);
    *diagnosis = (struct td_diagnosis){ 0 };
}

bool td_diagnosis_is_blind(const struct td_diagnosis *diagnosis)
{
    return diagnosis->unknown && !diagnosis->bad && !diagnosis->healthy_floats;
}
