/* Dividing each program's datums into runs, and telling which of those are complete on disk.
 *
 * Run k ends with call k of the step graph. Traces that no call follows are divided where the step starts over. */
#include "core/base/text.h"
#include "core/readers/tensorflow/v2/tf2.h"

struct tf2_plan {
    uint32_t calls, run_count;
    const struct tf2_tensor *opening; /* comes once in each step, early */
    uint64_t last_order;              /* of the step's last op */
    /* Of the runs that follow the last call. Positions are those of the timeline's `by_time`. */
    bool trailing, opened;
    TD_LIST(uint32_t) starts; /* of all but the first */
    uint32_t end;             /* of what surely belongs to the latest */
    uint64_t peak;            /* the latest op in it, in the order of creation */
    /* While datums are given their runs: */
    uint32_t run;
    bool may_be_bad; /* another function's trace, which may be bad, has joined the last run */
};

/* The order of creation. An op that the graphs lack is taken to be in their unwritten tail. */
static uint64_t order_of(const struct tf2_tensor *tensor)
{
    return tensor->order->number ? tensor->order->number : (1ULL << 62) + tensor->series->id;
}

static bool is_session_graph(const struct tf2_graph *graph)
{
    return td_equal(graph->name, "");
}

/* Session.run code may keep its loops in the one graph. */
static enum tf2_role role_of(const struct tf2_tensor *tensor)
{
    const struct tf2_graph *graph = tensor->graph;
    if (!graph)
        return TF2_UNRELATED;
    bool flat_loop = graph->role == TF2_OWN && is_session_graph(graph) && strstr(tensor->series->node, "while");
    return flat_loop ? TF2_LOOPED : graph->role;
}

/* What ran only once, such as an initialiser, cannot open every step. */
static bool opens_better(const struct tf2_tensor *tensor, const struct tf2_tensor *best)
{
    if (tensor->role != best->role)
        return tensor->role > best->role;
    if ((tensor->traces > 1) != (best->traces > 1))
        return tensor->traces > 1;
    return order_of(tensor) < order_of(best);
}

static void prepare(struct tf2 *tf2, struct tf2_plan *plans)
{
    td_tf2_choose_steps(tf2);
    for (size_t i = 0; i < tf2->programs.count; i++) {
        struct tf2_program *program = tf2->programs.items[i];
        program->plan = &plans[i];
        plans[i].calls = program->step ? program->step->calls.count : 0;
    }
    for (size_t i = 0; i < tf2->graphs.count; i++) {
        const struct tf2_graph *graph = tf2->graphs.items[i];
        if (graph->role != TF2_UNRELATED)
            graph->program->plan->last_order = TD_MAX(graph->program->plan->last_order, graph->last_order);
    }
    for (size_t i = 0; i < tf2->tensors.count; i++) {
        struct tf2_tensor *tensor = tf2->tensors.items[i];
        tensor->seen_until = 0;
        tensor->role = role_of(tensor);
        struct tf2_plan *plan = tensor->role >= TF2_CALLED ? tensor->graph->program->plan : NULL;
        if (plan && (!plan->opening || opens_better(tensor, plan->opening)))
            plan->opening = tensor;
    }
    for (uint32_t i = 0; i < tf2->sets.count; i++)
        memset(&tf2_set_at(tf2, i)->progress, 0, sizeof tf2_set_at(tf2, i)->progress);
}

/* Constants and called functions may run before the opening tensor. So when that repeats, the new run starts back
 * where the old one last made progress. */
static void follow_trailing_trace(struct tf2_plan *plan, struct tf2_tensor *tensor, uint32_t position)
{
    plan->trailing = true;
    if (!plan->opening)
        return;
    if (tensor == plan->opening) {
        if (plan->opened)
            TD_PUSH(plan->starts, plan->end);
        plan->opened = true;
        plan->peak = 0;
    }
    uint64_t order = order_of(tensor);
    bool new_in_run = tensor->seen_until <= (plan->starts.count ? TD_LAST(plan->starts) : 0);
    /* Session.run keeps no order, so there the order of creation serves only to find where steps start when the first
     * step is not whole. */
    bool ordered = !is_session_graph(tensor->graph) || tensor->graph->program->start_dropped;
    if ((ordered && order >= plan->peak) || (tensor->role == TF2_OWN && new_in_run) ||
        (tensor->role == TF2_LOOPED && order > order_of(plan->opening)))
        plan->end = position + 1;
    plan->peak = TD_MAX(plan->peak, order);
    tensor->seen_until = position + 1;
}

static int64_t last_call(const struct tf2_graph *graph)
{
    return graph->calls.count ? TD_LAST(graph->calls) : -1;
}

static void divide_trailing_traces(const struct tf2 *tf2, const struct td_timeline *timeline)
{
    int64_t all_called_until = INT64_MAX;
    for (size_t i = 0; i < tf2->programs.count; i++)
        if (tf2->programs.items[i]->step)
            all_called_until = TD_MIN(all_called_until, last_call(tf2->programs.items[i]->step));
    uint32_t position = timeline->count;
    while (position && td_datum(tf2->dump, timeline->by_time[position - 1])->time > all_called_until)
        position--;
    for (; position < timeline->count; position++) {
        const struct td_datum *datum = td_datum(tf2->dump, timeline->by_time[position]);
        struct tf2_tensor *tensor = tf2->tensors.items[datum->series->id];
        if (tensor->role != TF2_UNRELATED && datum->time > last_call(tensor->graph->program->step))
            follow_trailing_trace(tensor->graph->program->plan, tensor, position);
    }
}

/* Counts the runs that ended before this datum. That may be all of them. */
static uint32_t advance(const struct tf2_program *program, const struct td_datum *datum, uint32_t position)
{
    struct tf2_plan *plan = program->plan;
    while (plan->run < plan->calls && datum->time > program->step->calls.items[plan->run])
        plan->run++;
    while (plan->run >= plan->calls && plan->run - plan->calls < plan->starts.count &&
           position >= plan->starts.items[plan->run - plan->calls])
        plan->run++;
    return plan->run;
}

static void note_progress(struct tf2_set *set, const struct tf2_tensor *tensor, const struct td_datum *datum,
                          uint32_t run)
{
    struct tf2_plan *plan = set->program->plan;
    uint8_t health = atomic_load_explicit(&datum->health, memory_order_relaxed);
    bool may_be_bad = run >= plan->calls && (health == TD_BAD || health == TD_UNCHECKED);
    if (!tensor->graph) {
        set->progress.eager_may_be_bad =
            may_be_bad || (set->progress.eager_may_be_bad && set->progress.eager_run == run + 1);
        set->progress.eager_run = run + 1;
        return;
    }
    set->progress.traced_run = run + 1;
    plan->may_be_bad |= may_be_bad && run >= plan->run_count;
    if (tensor->role == TF2_UNRELATED)
        return;
    struct tf2_step_progress *step = &set->progress.step;
    if (step->run != run) {
        set->progress.step_before = *step;
        *step = (struct tf2_step_progress){ run };
    }
    step->count++;
    step->last = tensor;
}

/* Whether the set's traces of its latest step have come to the end of that step. */
static bool step_is_all_there(const struct tf2_set *set)
{
    const struct tf2_step_progress *step = &set->progress.step, *before = &set->progress.step_before;
    if (step->last->role == TF2_LOOPED || step->count < before->count)
        return false;
    return step->last == before->last ||
           (!set->files[TF2_GRAPHS_FILE].cut && order_of(step->last) == set->program->plan->last_order);
}

/* A writer that exits leaves whole records. One that is killed, or only pauses, leaves blocks of 4096 bytes. */
static bool has_closed(const struct tf2_set *set)
{
    for (size_t kind = 0; kind < TF2_FILE_KINDS; kind++)
        if (set->files[kind].cut)
            return false;
    return !set->program->live;
}

static uint32_t finished_in_set(const struct tf2_set *set)
{
    const struct tf2_program *program = set->program;
    const struct tf2_plan *plan = program->plan;
    if (has_closed(set))
        return plan->run_count - (plan->trailing && !is_session_graph(program->step)); /* a call that never ended */
    uint32_t finished = program->step ? plan->run_count : 0;
    if (set->progress.step.last) {
        finished = set->progress.traced_run - 1;
        finished += finished < plan->calls && set->progress.step.run == finished && step_is_all_there(set);
    }
    /* What no call follows may be a mask whose consumer is still on its way. */
    if (set->progress.eager_may_be_bad)
        finished = TD_MIN(finished, TD_MIN(set->progress.eager_run, plan->run_count) - 1);
    return TD_MIN(finished, plan->run_count - plan->may_be_bad);
}

/* The slowest live writer decides. With none, nothing more will come, and the program that got furthest does. */
static uint32_t finished_runs(const struct tf2 *tf2)
{
    uint32_t slowest_live = UINT32_MAX, furthest = 0;
    for (uint32_t i = 0; i < tf2->sets.count; i++) {
        const struct tf2_set *set = tf2_set_at(tf2, i);
        if (!set->progress.traced_run && !set->progress.eager_run)
            continue;
        uint32_t finished = finished_in_set(set);
        if (set->live)
            slowest_live = TD_MIN(slowest_live, finished);
        if (set->progress.step.last || !set->program->step)
            furthest = TD_MAX(furthest, finished);
    }
    return slowest_live == UINT32_MAX ? furthest : slowest_live;
}

/* The choice may change as the dump grows, so this fact is replaced, where a scan's facts only accumulate. */
static void name_steps(const struct tf2 *tf2, td_facts *facts)
{
    const char *key = td_dump_intern(tf2->dump, "step function");
    size_t kept = 0;
    for (size_t i = 0; i < facts->count; i++)
        if (facts->items[i].key != key)
            facts->items[kept++] = facts->items[i];
    facts->count = kept;
    for (size_t i = 0; i < tf2->programs.count; i++) {
        const struct tf2_graph *step = tf2->programs.items[i]->step;
        const char *name = !step ? NULL : step->place ? step->place->label : step->name;
        if (name)
            TD_PUSH(*facts, (struct td_fact){ TD_DETAIL, key, name });
    }
}

void td_tf2_assign_runs(void *self, struct td_timeline *timeline)
{
    struct tf2 *tf2 = self;
    struct tf2_plan *plans = td_calloc(tf2->programs.count, sizeof *plans);
    prepare(tf2, plans);
    divide_trailing_traces(tf2, timeline);
    for (struct tf2_plan *plan = plans; plan < plans + tf2->programs.count; plan++) {
        plan->run_count = TD_MAX(1, plan->calls + plan->trailing + plan->starts.count);
        timeline->run_count = TD_MAX(timeline->run_count, plan->run_count);
    }
    struct tf2_set *set = NULL;
    for (uint32_t position = 0; position < timeline->count; position++) {
        struct td_datum *datum = td_timeline_step(timeline, position);
        set = set && set->index == datum->file ? set : tf2_set_at(tf2, datum->file);
        uint32_t run = advance(set->program, datum, position);
        note_progress(set, tf2->tensors.items[datum->series->id], datum, run);
        atomic_store_explicit(&datum->run, TD_MIN(run, set->program->plan->run_count - 1), memory_order_relaxed);
    }
    tf2->steps_changed = !tf2->scanned_to_end;
    timeline->finished_runs = tf2->scanned_to_end ? finished_runs(tf2) : 0;
    name_steps(tf2, &timeline->facts);
    for (size_t i = 0; i < tf2->programs.count; i++)
        free(plans[i].starts.items);
    free(plans);
}
