#include "core/analysis/diff/conclusion.h"

#include "core/analysis/diff/noise.h"
#include "core/analysis/diff/ops/by_inputs.h"
#include "core/base/job.h"
#include "core/dump/datum_stats.h"

#include <math.h>

#define LARGE_NOISE 0.1

enum { PEAK_OVER_NOISE = 50 };

struct trial {
    const struct td_pair_graph *graph;
    struct td_judgement *out;
    struct td_noise noise;
    struct td_edge_judge edges;
    bool rounded; /* some pair so far was computed with rounding errors, and is no mere copy */
};

static const struct td_pair *pair_at(const struct trial *trial, size_t index)
{
    return &trial->graph->diff->pairs.items[index];
}

static void raise_doubt(struct td_judgement *out, enum td_doubt doubt, size_t pair)
{
    out->doubts[doubt] = TD_MIN(out->doubts[doubt], pair);
}

static enum td_finding judge_by_order(const struct trial *trial, size_t index, double noise)
{
    enum { AFTER_GRADIENTS = 200 };
    const struct td_pair *pair = pair_at(trial, index);
    const struct td_series *series = td_datum(trial->graph->dumps[0], pair->a)->series;
    bool late = trial->rounded && td_follows_gradients(series);
    if (td_noise_drowns(&trial->noise, index))
        return TD_EXCUSED;
    if (pair->new_error <= TD_JUMP * noise)
        return TD_ROUNDED;
    /* The formats inside a compiled function are not recorded. */
    if (series->role == TD_ROLE_RESULT && pair->new_error <= TD_JUMP * td_roundoff(TD_DTYPE(TD_BFLOAT16))) {
        raise_doubt(trial->out, TD_DOUBT_HIDDEN_FORMAT, index);
        return TD_ROUNDED;
    }
    return late && pair->new_error <= AFTER_GRADIENTS * TD_JUMP * noise ? TD_EXCUSED : TD_JUMPS;
}

/* Rounding can tip a choice between two near values, such as which is the largest. */
static bool is_flipped(const struct trial *trial, const struct td_pair *pair)
{
    return pair->roundoff == 0 && trial->rounded && isfinite(pair->error) && pair->error < 1;
}

static enum td_finding judge_pair(struct trial *trial, size_t index)
{
    const struct td_pair *pair = pair_at(trial, index);
    struct td_judgement *out = trial->out;
    out->noise = td_noise_at(&trial->noise, index);
    out->by_inputs = false;
    if (!td_verdict_differs(pair->verdict)) /* a large error within the tolerance is that of tiny values */
        return pair->error <= TD_JUMP * out->noise ? TD_ROUNDED : TD_EXCUSED;
    if (is_flipped(trial, pair) && !pair->changes) {
        raise_doubt(out, TD_DOUBT_FLIPPED, index);
        trial->edges.flipped = true;
        return TD_EXCUSED;
    }
    enum td_finding finding = td_judge_by_inputs(&trial->edges, index, trial->noise.roundoff, &out->noise);
    out->by_inputs = finding != TD_NO_EDGES;
    return out->by_inputs ? finding : judge_by_order(trial, index, out->noise);
}

static void count_as_rounding(struct trial *trial, size_t index)
{
    const struct td_pair *pair = pair_at(trial, index);
    struct td_judgement *out = trial->out;
    if (!isfinite(pair->error))
        return;
    trial->rounded |= pair->error > 0 && !pair->rounded_copy;
    if (pair->changes & TD_CHANGED_NUMBER)
        raise_doubt(out, TD_DOUBT_OTHER_NUMBER, index);
    if (td_follows_gradients(td_datum(trial->graph->dumps[0], pair->a)->series) && out->worst != TD_NO_PAIR)
        return;
    td_noise_add(&trial->noise, index);
    if (pair->error > (out->worst == TD_NO_PAIR ? 0 : pair_at(trial, out->worst)->error))
        out->worst = index;
    if (!pair->rounded_copy && pair->peak > 1 && pair->peak > PEAK_OVER_NOISE * trial->noise.largest)
        raise_doubt(out, TD_DOUBT_PEAK, index);
}

/* In a trace, the casts to a narrow format may be all that only one side ran. */
static double roundoff_of_unpaired(const struct td_pair_graph *graph)
{
    double roundoff = 0;
    for (int side = 0; side < 2 && graph->traced; side++)
        for (size_t i = 0; i < graph->diff->unpaired[side].count && !td_job_cancelled(); i++)
            roundoff =
                fmax(roundoff,
                     td_roundoff(td_datum_known_stats(graph->dumps[side], graph->diff->unpaired[side].items[i]).dtype));
    return roundoff;
}

/* Returns the suspect, or `end` if none comes before that. */
static size_t walk_pairs(struct trial *trial, size_t end)
{
    trial->noise.roundoff = roundoff_of_unpaired(trial->graph);
    for (size_t i = 0; i < end && !td_job_cancelled(); i++) {
        if (pair_at(trial, i)->verdict >= TD_NOT_COMPARED)
            continue;
        trial->noise.roundoff = fmax(trial->noise.roundoff, pair_at(trial, i)->roundoff);
        enum td_finding finding = judge_pair(trial, i);
        size_t suspect = td_suspect_behind(&trial->edges, i, finding, &trial->out->noise);
        if (suspect != TD_NO_PAIR)
            return suspect;
        if (finding == TD_ROUNDED)
            count_as_rounding(trial, i);
        else if (finding == TD_AMPLIFIED)
            raise_doubt(trial->out, TD_DOUBT_AMPLIFIED, i);
        if (td_verdict_differs(pair_at(trial, i)->verdict) && isfinite(pair_at(trial, i)->error))
            trial->out->largest = fmax(trial->out->largest, pair_at(trial, i)->error);
    }
    return end;
}

static size_t first_oddity(const struct td_diff *diff)
{
    struct td_map odd = { 0 };
    size_t first = diff->oddities.count ? 0 : diff->pairs.count;
    for (size_t i = 0; i < diff->oddities.count; i++)
        td_map_at(&odd, (td_id[]){ diff->oddities.items[i].found.a, diff->oddities.items[i].found.b },
                  2 * sizeof(td_id));
    while (first < diff->pairs.count &&
           !td_map_find(&odd, (td_id[]){ diff->pairs.items[first].a, diff->pairs.items[first].b }, 2 * sizeof(td_id)))
        first++;
    td_map_free(&odd, NULL);
    return first;
}

static void doubt_fault(const struct trial *trial)
{
    const struct td_diff *diff = trial->graph->diff;
    struct td_judgement *out = trial->out;
    const struct td_pair *pair = pair_at(trial, out->suspect);
    double coarse = td_roundoff(TD_DTYPE(TD_BFLOAT16)), fine = td_roundoff(TD_DTYPE(TD_FLOAT16));
    bool first_to_err = trial->noise.largest <= out->roundoff && !out->by_inputs;
    if (!out->by_inputs && trial->noise.count < 2 && pair->error < LARGE_NOISE && pair->error < 1000 * out->noise)
        raise_doubt(out, TD_DOUBT_NO_HISTORY, out->suspect);
    if (first_to_err && out->roundoff < fine && pair->error > fine / 4 && pair->error < TD_JUMP * coarse &&
        diff->different * 2 > diff->compared && trial->noise.largest == 0)
        raise_doubt(out, TD_DOUBT_HIDDEN_FORMAT, out->suspect);
    if (diff->in_name_order && diff->different > 1 && !out->by_inputs)
        raise_doubt(out, TD_DOUBT_NAME_ORDER, out->suspect);
    if (pair->basis >= TD_BY_COMMON_VALUES)
        raise_doubt(out, TD_DOUBT_GUESSED_PAIR, out->suspect);
}

static void weigh_doubts(const struct trial *trial, bool odd)
{
    const struct td_diff *diff = trial->graph->diff;
    struct td_judgement *out = trial->out;
    if (out->conclusion == TD_FAULT) {
        out->doubts[TD_DOUBT_PEAK] = out->doubts[TD_DOUBT_AMPLIFIED] = TD_NO_PAIR;
        out->doubts[TD_DOUBT_HIDDEN_FORMAT] = out->doubts[TD_DOUBT_OTHER_NUMBER] = TD_NO_PAIR;
        if (!odd)
            doubt_fault(trial);
    } else if (out->worst != TD_NO_PAIR && pair_at(trial, out->worst)->error > LARGE_NOISE) {
        raise_doubt(out, TD_DOUBT_LARGE_NOISE, out->worst);
    }
    for (size_t i = 0; i < TD_MIN(out->suspect, diff->pairs.count - 1) + 1; i++) {
        const struct td_pair *pair = pair_at(trial, i);
        if (pair->estimate == TD_LOWER_BOUND && td_verdict_differs(pair->verdict) &&
            !td_has_paired_inputs(&trial->edges, i)) {
            raise_doubt(out, TD_DOUBT_LOWER_BOUND, i);
            break;
        }
    }
}

bool td_conclude(const struct td_pair_graph *graph, struct td_judgement *out, struct td_error *err)
{
    const struct td_diff *diff = graph->diff;
    size_t odd = first_oddity(diff);
    *out =
        (struct td_judgement){ diff->compared ? TD_SAME : TD_NO_CONCLUSION, TD_NO_PAIR, TD_NO_ID, .worst = TD_NO_PAIR };
    for (size_t doubt = 0; doubt < TD_DOUBTS; doubt++)
        out->doubts[doubt] = TD_NO_PAIR;
    if (!diff->different && odd == diff->pairs.count)
        return true;
    struct trial trial = { graph, out, td_noise_new(graph->dumps[0], diff), td_edge_judge_new(graph) };
    size_t suspect = walk_pairs(&trial, odd);
    out->conclusion = suspect < diff->pairs.count ? TD_FAULT : TD_ROUNDING;
    out->roundoff = trial.noise.roundoff;
    if (out->conclusion == TD_FAULT) {
        out->suspect = suspect;
        out->culprit = td_culprit_of(graph, suspect);
    }
    weigh_doubts(&trial, suspect == odd);
    td_edge_judge_free(&trial.edges);
    td_noise_free(&trial.noise);
    return td_job_poll(err);
}
