/* Which inputs of an op are to blame for its bad values. A NaN comes from the inputs that hold NaN. Where none does,
 * it comes from their infinities, unless those are all masks: then the op itself is the origin. */
#include "core/analysis/diagnosis/ancestry.h"

#include "core/base/job.h"
#include "core/dump/datum_stats.h"
#include "core/dump/dump.h"

#include <math.h>

struct visit {
    struct td_ancestry *ancestry;
    struct td_provenance own, input;
};

static void reach(struct td_ancestry *ancestry, td_id id, unsigned kinds, uint32_t child)
{
    uint32_t key[] = { id, kinds };
    if (!td_map_at(&ancestry->seen, key, sizeof key)->number++)
        TD_PUSH(ancestry->ancestors, (struct td_ancestor){ id, child, kinds });
}

void td_ancestry_add(struct td_ancestry *ancestry, td_id id)
{
    struct td_stats stats = td_datum_known_stats(ancestry->dump, id);
    unsigned kinds = TD_HOLDS_INF;
    if (stats.nan || !td_stats_know(&stats, TD_KNOW_COUNTS))
        kinds = TD_HOLDS_NAN;
    else if (stats.pos_inf && (!stats.neg_inf || td_datum(ancestry->dump, id)->series->role == TD_ROLE_RESULT))
        kinds = TD_HOLDS_POS_INF;
    reach(ancestry, id, kinds, ancestry->ancestors.count);
}

void td_ancestry_add_absorber(struct td_ancestry *ancestry, td_id absorber, td_id overflow)
{
    struct td_provenance provenance = { 0 };
    uint32_t start = ancestry->ancestors.count;
    TD_PUSH(ancestry->ancestors, (struct td_ancestor){ absorber, start, TD_HOLDS_INF });
    ancestry->walked++;
    td_datum_provenance(ancestry->dump, absorber, false, &provenance);
    for (size_t i = 0; i < provenance.edges.count; i++)
        if (provenance.edges.items[i].holds & TD_HOLDS_INF && provenance.edges.items[i].id != TD_NO_ID)
            reach(ancestry, provenance.edges.items[i].id, TD_HOLDS_INF, start);
    if (ancestry->ancestors.count == start + 1 && overflow != TD_NO_ID)
        reach(ancestry, overflow, TD_HOLDS_INF, start);
    free(provenance.edges.items);
}

static bool carries(const struct td_source_edge *edge, unsigned kinds)
{
    return edge->holds & kinds && !edge->passed_over;
}

static bool any_carries(const struct td_provenance *provenance, unsigned kinds)
{
    for (size_t i = 0; i < provenance->edges.count; i++)
        if (carries(&provenance->edges.items[i], kinds))
            return true;
    return false;
}

static bool is_mask(struct visit *visit, td_id id)
{
    return td_datum_provenance(visit->ancestry->dump, id, false, &visit->input) &&
           visit->input.making & TD_MADE_CONSTANT;
}

static void note_lack(struct td_ancestry *ancestry, struct td_missing lack)
{
    uint32_t key[] = { lack.gap, lack.rank, lack.gap == TD_GAP_MISSING_RANK ? 0 : lack.run };
    if (lack.gap != TD_GAP_UNRECORDED && !td_map_at(&ancestry->seen, key, sizeof key)->number++)
        TD_PUSH(ancestry->lacks, lack);
}

/* Returns whether it queued any input. Else `root` gets what is known of why not. */
static bool follow_edges(struct visit *visit, uint32_t index, unsigned kinds, struct td_root *root)
{
    struct td_ancestry *ancestry = visit->ancestry;
    bool makes_nan = ancestry->ancestors.items[index].kinds == TD_HOLDS_NAN && kinds != TD_HOLDS_NAN, followed = false;
    for (size_t i = 0; i < visit->own.edges.count; i++) {
        const struct td_source_edge *edge = &visit->own.edges.items[i];
        bool unknown_sender = edge->kind == TD_EDGE_COLLECTIVE && edge->gap > TD_GAP_UNRECORDED;
        bool has_value = makes_nan && visit->own.has_evidence && edge->has_value && !isnan(edge->value);
        bool innocent = has_value && isfinite(edge->value);
        if ((!carries(edge, kinds) && !unknown_sender) || innocent || edge->gap == TD_GAP_NUMBER)
            continue;
        if (edge->id == TD_NO_ID) {
            struct td_missing lack = { edge->gap, edge->rank, edge->run };
            root->lack = root->lack.gap > TD_GAP_UNRECORDED ? root->lack : lack;
            note_lack(ancestry, lack);
        } else if (makes_nan && is_mask(visit, edge->id)) {
            root->masked_input = edge->id;
        } else {
            reach(ancestry, edge->id,
                  !has_value        ? kinds
                  : edge->value > 0 ? TD_HOLDS_POS_INF
                                    : TD_HOLDS_NEG_INF,
                  index);
            followed = true;
            ancestry->crossed_ranks |= edge->kind == TD_EDGE_COLLECTIVE;
        }
    }
    return followed;
}

/* A product or a quotient keeps them if it is by a number that is not negative, and no op does that takes a negative
 * factor. */
static bool keeps_signs(struct td_op op, const struct td_provenance *provenance)
{
    bool keeps = op.flags & (TD_OP_KEEPS_SIGNS | TD_OP_FORWARDS) || provenance->making & TD_OBSERVES;
    for (size_t i = 0; i < provenance->edges.count; i++) {
        const struct td_source_edge *edge = &provenance->edges.items[i];
        if (edge->gap == TD_GAP_NUMBER && (op.kind == TD_OP_MULTIPLY || op.kind == TD_OP_DIVIDE))
            keeps = !signbit(edge->value) && (op.kind == TD_OP_MULTIPLY || edge->operand == 1);
        else if (edge->gap == TD_GAP_NUMBER && op.kind == TD_OP_ADD && edge->operand > 1)
            keeps &= edge->value > 0;
    }
    return keeps;
}

/* The kinds of bad value among an op's inputs that account for the `wanted` kinds in its output. */
static unsigned kinds_to_follow(struct td_op op, const struct td_provenance *provenance, unsigned wanted)
{
    if (wanted != TD_HOLDS_NAN)
        return provenance->making & TD_MAKES_INF || keeps_signs(op, provenance) ? wanted : TD_HOLDS_INF;
    if (any_carries(provenance, TD_HOLDS_NAN))
        return TD_HOLDS_NAN;
    return op.kind == TD_OP_SOFTMAX && any_carries(provenance, TD_HOLDS_POS_INF) ? TD_HOLDS_POS_INF : TD_HOLDS_INF;
}

static void visit_ancestor(struct visit *visit, uint32_t index)
{
    struct td_ancestry *ancestry = visit->ancestry;
    struct td_ancestor ancestor = ancestry->ancestors.items[index];
    const struct td_datum *datum = td_datum(ancestry->dump, ancestor.id);
    struct td_root root = { index, .masked_input = TD_NO_ID };
    if (!td_datum_provenance(ancestry->dump, ancestor.id, false, &visit->own)) {
        root.lack = (struct td_missing){ TD_GAP_DAMAGED, datum->series->place->rank, datum->run };
        TD_PUSH(ancestry->roots, root);
        return;
    }
    struct td_op op = td_op_describe(td_dump_format(ancestry->dump)->ops, datum->series->op);
    unsigned kinds = kinds_to_follow(op, &visit->own, ancestor.kinds);
    bool for_nan = ancestor.kinds == TD_HOLDS_NAN;
    /* If it works element by element, the values at its first NaN tell which infinities took part in making it. */
    if (op.flags & TD_OP_ELEMENTWISE && for_nan && kinds != TD_HOLDS_NAN && any_carries(&visit->own, kinds))
        td_datum_provenance(ancestry->dump, ancestor.id, true, &visit->own);
    if (follow_edges(visit, index, kinds, &root) && (for_nan || !(visit->own.making & TD_MAKES_INF)))
        return;
    root.making = visit->own.making;
    root.is_mask = !for_nan && root.making & TD_MADE_CONSTANT && !root.lack.gap;
    TD_PUSH(ancestry->roots, root);
}

bool td_ancestry_walk(struct td_ancestry *ancestry, struct td_error *err)
{
    struct visit visit = { ancestry };
    while (ancestry->walked < ancestry->ancestors.count && !td_job_cancelled())
        visit_ancestor(&visit, ancestry->walked++);
    free(visit.own.edges.items);
    free(visit.input.edges.items);
    return td_job_poll(err);
}

void td_ancestry_path(const struct td_ancestry *ancestry, const struct td_root *root, td_ids *path)
{
    const struct td_ancestor *ancestors = ancestry->ancestors.items;
    for (uint32_t at = root->ancestor;; at = ancestors[at].child) {
        TD_PUSH(*path, ancestors[at].id);
        if (ancestors[at].child == at)
            return;
    }
}

td_id td_ancestry_start(const struct td_ancestry *ancestry, const struct td_root *root)
{
    uint32_t at = root->ancestor;
    while (ancestry->ancestors.items[at].child != at)
        at = ancestry->ancestors.items[at].child;
    return ancestry->ancestors.items[at].id;
}

td_id td_ancestry_became_nan(const struct td_ancestry *ancestry, const struct td_root *root)
{
    const struct td_ancestor *ancestors = ancestry->ancestors.items;
    uint32_t at = root->ancestor;
    while (ancestors[at].kinds != TD_HOLDS_NAN && ancestors[at].child != at)
        at = ancestors[at].child;
    return at != root->ancestor && ancestors[at].kinds == TD_HOLDS_NAN ? ancestors[at].id : TD_NO_ID;
}

void td_ancestry_free(struct td_ancestry *ancestry)
{
    free(ancestry->ancestors.items);
    free(ancestry->roots.items);
    free(ancestry->lacks.items);
    td_map_free(&ancestry->seen, NULL);
}
