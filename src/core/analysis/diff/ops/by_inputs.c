#include "core/analysis/diff/ops/by_inputs.h"

#include "core/analysis/dataflow.h"
#include "core/analysis/diff/noise.h"
#include "core/analysis/diff/ops/forks.h"
#include "core/dump/dump.h"
#include "core/dump/provenance.h"

#include <math.h>

/* The same op on inputs that differ can add a fault only through an argument that is not recorded, so it takes more
 * to blame it. One that was given another number takes less. */
enum { JUMP_OF_SAME_CALL = 4 * TD_JUMP, JUMP_OF_OTHER_NUMBER = 2 };

struct input_errors {
    double error, distance; /* the largest of each, and no less than rounding leaves */
    bool identical, uncertain;
    bool reduced; /* the output is a statistic of one: smaller, and the only input's or not the first output */
};

static const struct td_pair *pair_at(const struct td_edge_judge *judge, size_t index)
{
    return &judge->graph->diff->pairs.items[index];
}

static const struct td_series *series_of(const struct td_edge_judge *judge, size_t index)
{
    return td_datum(judge->graph->dumps[0], pair_at(judge, index)->a)->series;
}

bool td_follows_gradients(const struct td_series *series)
{
    return series->phase == TD_PHASE_BACKWARD || series->phase == TD_PHASE_OPTIMIZER ||
           series->role == TD_ROLE_PARAMETER || series->role == TD_ROLE_GRADIENT || series->role == TD_ROLE_STATE;
}

struct td_edge_judge td_edge_judge_new(const struct td_pair_graph *graph)
{
    struct td_edge_judge judge = { graph };
    for (size_t i = 0; !judge.has_steps && i < graph->diff->pairs.count; i++)
        judge.has_steps = series_of(&judge, i)->role == TD_ROLE_OP && series_of(&judge, i)->phase > TD_PHASE_SETUP;
    return judge;
}

void td_edge_judge_free(struct td_edge_judge *judge)
{
    free(judge->inputs.pairs.items);
    td_map_free(&judge->dormant, NULL);
    td_map_free(&judge->undone, NULL);
}

static enum td_op_kind kind_of(const struct td_edge_judge *judge, size_t index)
{
    struct td_timeline *timeline = td_datum_timeline(judge->graph->dumps[0], pair_at(judge, index)->a);
    enum td_op_kind kind = td_dataflow_op(timeline, series_of(judge, index)).kind;
    td_timeline_unref(timeline);
    return kind;
}

static struct input_errors sum_up_inputs(const struct td_edge_judge *judge, size_t index, double roundoff)
{
    struct input_errors sum = { roundoff, .identical = true, .uncertain = judge->inputs.hidden };
    for (size_t i = 0; i < judge->inputs.pairs.count; i++) {
        const struct td_pair *input = pair_at(judge, judge->inputs.pairs.items[i]);
        sum.error = fmax(sum.error, input->error);
        sum.distance = fmax(sum.distance, fmax(input->distance, roundoff * input->norm));
        sum.identical &= input->identical;
        sum.uncertain |= input->estimate < TD_FROM_SKETCHES && !input->identical && judge->graph->traced;
        sum.reduced |= (judge->inputs.pairs.count == 1 || series_of(judge, index)->slot) &&
                       input->count > pair_at(judge, index)->count;
    }
    return sum;
}

/* Sums hand on their inputs' absolute error, however small their own values come out, and so does a softmax. */
static bool is_cancellation(const struct td_edge_judge *judge, size_t index, const struct input_errors *inputs)
{
    const struct td_pair *pair = pair_at(judge, index);
    enum td_op_kind kind = kind_of(judge, index);
    bool sums =
        kind == TD_OP_ADD || kind == TD_OP_SUBTRACT || kind == TD_OP_SOFTMAX || kind == TD_OP_EXP || inputs->reduced;
    return isfinite(pair->error) && sums && pair->distance <= 2 * inputs->distance;
}

static bool reads_any(const struct td_pair_inputs *inputs, const td_ids *pairs, uint32_t *unread)
{
    bool found = false;
    for (size_t i = 0; i < inputs->pairs.count; i++)
        for (size_t k = 0; k < pairs->count; k++)
            if (inputs->pairs.items[i] == pairs->items[k]) {
                *unread &= ~(1U << k);
                found = true;
            }
    return found;
}

/* Two programs may take other ways to one result, as by scaling before or after a product. Then within a few ops a
 * second difference, or a softmax, brings the error back to what it was. Merely thinning it out is not that. */
static bool is_undone(struct td_edge_judge *judge, size_t index, double noise)
{
    enum { MOST_OPS = 8, WINDOW = 32 };
    td_ids differing = { 0 };
    struct td_pair_inputs inputs = { 0 };
    uint32_t unread = 1;
    TD_PUSH(differing, index);
    for (size_t i = index + 1; unread && i < TD_MIN(index + WINDOW, judge->graph->diff->pairs.count); i++) {
        const struct td_pair *pair = pair_at(judge, i);
        td_pair_inputs(judge->graph, pair->a, &inputs);
        if (!reads_any(&inputs, &differing, &unread) ||
            (pair->error <= 2 * noise && (pair->identical || pair->changes || kind_of(judge, i) == TD_OP_SOFTMAX)))
            continue;
        unread |= 1U << differing.count;
        if (pair->error <= 2 * noise || differing.count == MOST_OPS)
            break;
        TD_PUSH(differing, i);
    }
    for (size_t i = 0; !unread && i < differing.count; i++)
        td_map_at(&judge->undone, &differing.items[i], sizeof(td_id));
    free(differing.items);
    free(inputs.pairs.items);
    return !unread;
}

static enum td_finding judge_same_call(const struct td_edge_judge *judge, size_t index, double noise)
{
    if (td_follows_gradients(series_of(judge, index)) || judge->flipped)
        return TD_EXCUSED;
    return pair_at(judge, index)->error > JUMP_OF_SAME_CALL * noise ? TD_JUMPS : TD_AMPLIFIED;
}

static enum td_finding judge_op(const struct td_edge_judge *judge, size_t index, const struct input_errors *inputs,
                                double noise_so_far)
{
    const struct td_pair *pair = pair_at(judge, index);
    if (pair->changes & TD_CHANGED_NUMBER && pair->error > JUMP_OF_OTHER_NUMBER * inputs->error)
        return TD_JUMPS;
    if (pair->error <= TD_JUMP * inputs->error)
        return pair->error <= TD_JUMP * noise_so_far ? TD_ROUNDED : TD_EXCUSED;
    const struct td_series *series = series_of(judge, index);
    bool rewired = pair->changes & TD_CHANGED_OPERAND, observes = series->role > TD_ROLE_OP;
    if (inputs->uncertain || (observes ? !rewired : !rewired && is_cancellation(judge, index, inputs)))
        return TD_EXCUSED;
    if (inputs->identical)
        return TD_JUMPS;
    if (series->phase == TD_PHASE_OPTIMIZER || ((observes || judge->flipped) && td_follows_gradients(series)))
        return TD_EXCUSED;
    if (pair->error <= TD_JUMP * noise_so_far && (!rewired || td_follows_gradients(series)))
        return TD_ROUNDED;
    if (td_follows_gradients(series) &&
        (is_cancellation(judge, index, inputs) || pair->error <= JUMP_OF_SAME_CALL * fmax(noise_so_far, inputs->error)))
        return TD_EXCUSED;
    return judge->graph->traced && !pair->changes ? judge_same_call(judge, index, fmax(noise_so_far, inputs->error))
                                                  : TD_JUMPS;
}

enum td_finding td_judge_by_inputs(struct td_edge_judge *judge, size_t index, double roundoff, double *noise)
{
    td_pair_inputs(judge->graph, pair_at(judge, index)->a, &judge->inputs);
    if (!judge->inputs.has_edges)
        return TD_NO_EDGES;
    if (td_map_find(&judge->undone, &(td_id){ index }, sizeof(td_id)))
        return TD_EXCUSED;
    struct input_errors inputs = sum_up_inputs(judge, index, roundoff);
    enum td_finding finding = judge_op(judge, index, &inputs, *noise);
    *noise = inputs.error;
    return finding == TD_JUMPS && judge->graph->traced && is_undone(judge, index, inputs.error) ? TD_EXCUSED : finding;
}

size_t td_suspect_behind(struct td_edge_judge *judge, size_t index, enum td_finding finding, double *noise)
{
    const struct td_pair *pair = pair_at(judge, index);
    size_t suspect = finding == TD_JUMPS ? index : TD_NO_PAIR;
    bool large = td_verdict_differs(pair->verdict) && pair->error > TD_JUMP * pair->roundoff;
    for (size_t i = 0; suspect == TD_NO_PAIR && large && finding == TD_EXCUSED && i < judge->inputs.pairs.count; i++) {
        const struct td_entry *origin = td_map_find(&judge->dormant, &judge->inputs.pairs.items[i], sizeof(td_id));
        suspect = origin ? origin->number : TD_NO_PAIR;
    }
    if (suspect != TD_NO_PAIR && judge->has_steps && series_of(judge, index)->phase == TD_PHASE_SETUP) {
        td_map_at(&judge->dormant, &(td_id){ index }, sizeof(td_id))->number = suspect;
        return TD_NO_PAIR;
    }
    if (suspect != TD_NO_PAIR && suspect != index)
        *noise = pair_at(judge, suspect)->roundoff;
    return suspect;
}

bool td_has_paired_inputs(const struct td_edge_judge *judge, size_t index)
{
    struct td_pair_inputs inputs = { 0 };
    if (judge->graph->traced)
        td_pair_inputs(judge->graph, pair_at(judge, index)->a, &inputs);
    free(inputs.pairs.items);
    return inputs.pairs.count;
}

static bool overwrites(struct td_dump *dump, td_id id)
{
    struct td_provenance made = { 0 };
    bool found = false;
    td_datum_provenance(dump, id, false, &made);
    for (size_t i = 0; i < made.edges.count; i++)
        found |= made.edges.items[i].kind == TD_EDGE_MUTATION;
    free(made.edges.items);
    return found;
}

td_id td_culprit_of(const struct td_pair_graph *graph, size_t suspect)
{
    struct td_fork fork;
    if (!td_fork_of_pair(graph, suspect, &fork) || fork.kind != TD_FORK_OPERAND)
        return graph->diff->pairs.items[suspect].a;
    if (!td_pair_of(graph, 0, fork.writers[0]))
        return fork.writers[0];
    for (int side = 0; side < 2; side++) {
        const struct td_pair *writer = td_pair_of(graph, side, fork.writers[side]);
        if (writer && overwrites(graph->dumps[side], fork.writers[side]) &&
            !overwrites(graph->dumps[!side], side ? writer->a : writer->b))
            return writer->a;
    }
    return graph->diff->pairs.items[suspect].a;
}
