#include "core/analysis/diff/ops/forks.h"

#include "core/analysis/diff/ops/call_keys.h"
#include "core/base/job.h"
#include "core/dump/datum_stats.h"
#include "core/dump/dump.h"
#include "core/dump/provenance.h"

#include <math.h>

void td_note_fork(struct td_dump *const dumps[2], struct td_diff *diff, struct td_fork fork)
{
    uint32_t key[] = { fork.kind, 0, 0 };
    for (int side = 0; side < 2; side++)
        key[1 + side] = fork.ops[side] == TD_NO_ID ? TD_NO_ID : td_datum(dumps[side], fork.ops[side])->series->id;
    uint64_t *position = &td_map_at(&diff->fork_sites, key, sizeof key)->number;
    if (*position) {
        diff->forks.items[*position - 1].repeats++;
    } else {
        TD_PUSH(diff->forks, fork);
        *position = diff->forks.count;
    }
}

/* The op that computed what an edge leads to, behind any copies. */
static td_id writer_of(struct td_dump *dump, td_id id, struct td_provenance *scratch)
{
    for (int steps = 0; id != TD_NO_ID && td_is_copy(dump, id) && steps < TD_MAX_NESTING; steps++) {
        td_datum_provenance(dump, id, true, scratch);
        id = TD_NO_ID;
        for (size_t i = scratch->edges.count; i--;)
            if (scratch->edges.items[i].kind == TD_EDGE_DATA && scratch->edges.items[i].gap != TD_GAP_NUMBER)
                id = scratch->edges.items[i].id;
    }
    return id;
}

/* Numbers worked out in another dtype differ by its rounding, and a mask is as low as its dtype goes. */
static bool same_number(const struct td_source_edge *a, const struct td_source_edge *b, double roundoff)
{
    double mask = td_dtype_lowest(TD_DTYPE(TD_FLOAT16));
    return a->value == b->value || (isnan(a->value) && isnan(b->value)) || a->from_tensor || b->from_tensor ||
           (a->value <= mask && b->value <= mask) || fabs(a->value - b->value) <= roundoff * fabs(b->value);
}

/* The next edge that is a number, or that is not. */
static const struct td_source_edge *next_edge(const struct td_provenance *made, size_t *at, bool number)
{
    while (*at < made->edges.count) {
        const struct td_source_edge *edge = &made->edges.items[(*at)++];
        bool first_part = *at == 1 || edge->operand != edge[-1].operand;
        if ((edge->gap == TD_GAP_NUMBER) == number && edge->kind != TD_EDGE_COLLECTIVE && first_part)
            return edge;
    }
    return NULL;
}

static bool numbers_differ(const struct td_provenance made[2], double roundoff, struct td_fork *fork)
{
    for (size_t at[] = { 0, 0 };;) {
        const struct td_source_edge *a = next_edge(&made[0], &at[0], true), *b = next_edge(&made[1], &at[1], true);
        if (!a && !b)
            return false;
        if (a && b && same_number(a, b, roundoff))
            continue;
        fork->kind = TD_FORK_NUMBER;
        fork->numbers[0] = a ? a->value : NAN;
        fork->numbers[1] = b ? b->value : NAN;
        return true;
    }
}

/* Such as the ones that many weights start as, which may have been paired in any way. */
static bool are_equal_constants(const struct td_pair_graph *graph, td_id own, td_id other)
{
    struct td_stats a = td_datum_known_stats(graph->dumps[0], own), b = td_datum_known_stats(graph->dumps[1], other);
    return td_stats_have_range(&a) && td_stats_have_range(&b) && a.min == a.max && a.min == b.min && a.max == b.max;
}

static bool writers_differ(const struct td_pair_graph *graph, const struct td_provenance made[2], struct td_fork *fork)
{
    struct td_provenance scratch = { 0 };
    bool differ = false;
    for (size_t at[] = { 0, 0 }; !differ;) {
        const struct td_source_edge *a = next_edge(&made[0], &at[0], false), *b = next_edge(&made[1], &at[1], false);
        if (!a || !b)
            break;
        td_id own = writer_of(graph->dumps[0], a->id, &scratch), other = writer_of(graph->dumps[1], b->id, &scratch);
        const struct td_pair *pair = td_pair_of(graph, 0, own);
        differ = own != TD_NO_ID && other != TD_NO_ID && (!pair || pair->b != other) &&
                 !are_equal_constants(graph, own, other);
        *fork = (struct td_fork){
            TD_FORK_OPERAND, { fork->ops[0], fork->ops[1] }, .writers = { own, other }, .pair = fork->pair
        };
    }
    free(scratch.edges.items);
    return differ;
}

bool td_fork_of_pair(const struct td_pair_graph *graph, size_t index, struct td_fork *fork)
{
    const struct td_pair *pair = &graph->diff->pairs.items[index];
    struct td_provenance made[2] = { 0 };
    *fork = (struct td_fork){ .ops = { pair->a, pair->b }, .pair = index };
    bool forks = graph->traced && td_datum_provenance(graph->dumps[0], pair->a, true, &made[0]) &&
                 td_datum_provenance(graph->dumps[1], pair->b, true, &made[1]);
    bool same_op =
        td_equal(td_datum(graph->dumps[0], pair->a)->series->op, td_datum(graph->dumps[1], pair->b)->series->op);
    forks = forks && same_op && (numbers_differ(made, pair->roundoff, fork) || writers_differ(graph, made, fork));
    free(made[0].edges.items);
    free(made[1].edges.items);
    return forks;
}

bool td_find_forks(const struct td_pair_graph *graph, struct td_diff *diff, struct td_error *err)
{
    for (size_t i = 0; graph->traced && i < diff->pairs.count && !td_job_cancelled(); i++) {
        struct td_pair *pair = &diff->pairs.items[i];
        struct td_fork fork;
        if (!td_verdict_differs(pair->verdict) || !td_fork_of_pair(graph, i, &fork))
            continue;
        pair->changes |= fork.kind == TD_FORK_NUMBER ? TD_CHANGED_NUMBER : TD_CHANGED_OPERAND;
        /* An operand from an op that only one side ran is no news. */
        bool rewired = fork.kind == TD_FORK_OPERAND && td_pair_of(graph, 0, fork.writers[0]) &&
                       td_pair_of(graph, 1, fork.writers[1]);
        if ((fork.kind == TD_FORK_NUMBER || rewired) && pair->basis == TD_BY_CALL_SITE &&
            !td_datum(graph->dumps[0], pair->a)->series->slot && !td_is_copy(graph->dumps[0], pair->a))
            td_note_fork(graph->dumps, diff, fork);
    }
    return td_job_poll(err);
}
