#include "core/analysis/diff/ops/sequence.h"

#include "core/base/bisect.h"
#include "core/base/job.h"
#include "core/dump/datum_stats.h"

enum { FEW_CELLS = 1 << 12, MOST_CELLS = 1 << 24 };

struct alignment {
    struct td_dump *const *dumps;
    td_op_calls *calls;
};

/* The calls [start, end) of each side. */
struct gap {
    uint32_t start[2], end[2];
};

static void pair_calls(struct alignment *alignment, uint32_t a, uint32_t b)
{
    alignment->calls[0].items[a].partner = b;
    alignment->calls[1].items[b].partner = a;
}

static struct td_glimpse *take_glimpses(const struct alignment *alignment, struct gap gap, int side)
{
    struct td_glimpse *glimpses = td_calloc(gap.end[side] - gap.start[side], sizeof *glimpses);
    for (uint32_t i = gap.start[side]; i < gap.end[side]; i++)
        glimpses[i - gap.start[side]] = td_glimpse_of(alignment->dumps[side], alignment->calls[side].items[i].id);
    return glimpses;
}

/* 0 unless the two may be a pair. Calls from other lines need close values, as an op's name says little. */
static uint32_t score(const struct td_op_call *a, const struct td_op_call *b, const struct td_glimpse *x,
                      const struct td_glimpse *y)
{
    float distance = td_glimpse_distance(x, y);
    bool close = distance < 0.1F && a->is_copy == b->is_copy;
    uint32_t alike = 0;
    for (size_t key = 0; key < TD_CALL_KEYS; key++)
        alike += a->keys[key] == b->keys[key];
    if (!close)
        return a->keys[TD_KEY_LINE] == b->keys[TD_KEY_LINE] && !a->is_copy ? 2 * alike : 0;
    return (a->is_copy ? 1 : 8) + 2 * alike + (distance < 0.01F);
}

/* The pairs in order whose scores add up to the most. */
static void pair_best(struct alignment *alignment, struct gap gap)
{
    enum { PAIR, SKIP_OWN, SKIP_OTHER };
    size_t rows = gap.end[0] - gap.start[0], columns = gap.end[1] - gap.start[1];
    const struct td_op_call *a = alignment->calls[0].items + gap.start[0],
                            *b = alignment->calls[1].items + gap.start[1];
    struct td_glimpse *x = take_glimpses(alignment, gap, 0), *y = take_glimpses(alignment, gap, 1);
    uint8_t *moves = td_calloc(rows, columns);
    uint32_t *best = td_calloc(columns + 1, sizeof *best); /* for the calls from this row and each column on */
    for (size_t i = rows; i-- && !td_job_cancelled();)
        for (size_t k = columns, diagonal = 0; k--;) {
            uint32_t gain = score(&a[i], &b[k], &x[i], &y[k]), paired = gain ? gain + diagonal : 0;
            uint32_t skipped = TD_MAX(best[k], best[k + 1]);
            moves[i * columns + k] = gain && paired >= skipped ? PAIR : best[k] >= best[k + 1] ? SKIP_OWN : SKIP_OTHER;
            diagonal = best[k];
            best[k] = TD_MAX(paired, skipped);
        }
    for (size_t i = 0, k = 0; i < rows && k < columns;) {
        uint8_t move = moves[i * columns + k];
        if (move == PAIR)
            pair_calls(alignment, gap.start[0] + i, gap.start[1] + k);
        i += move != SKIP_OTHER;
        k += move != SKIP_OWN;
    }
    free(best);
    free(moves);
    free(x);
    free(y);
}

/* For each of this side's free calls in the gap, the other's that has its key for the same time, or TD_NO_CALL. Unless
 * `any`, only for keys that both have equally often. */
static uint32_t *match_keys(const struct alignment *alignment, struct gap gap, enum td_call_key key, bool any)
{
    struct occurrences {
        uint32_t counts[2], first;
    };
    struct td_map by_key = { 0 };
    uint32_t *matches = td_calloc(gap.end[0] - gap.start[0], sizeof *matches);
    uint32_t *nexts = td_calloc(gap.end[1] - gap.start[1], sizeof *nexts);
    for (int side = 0; side < 2; side++)
        for (uint32_t i = gap.end[side]; i-- > gap.start[side];) {
            const struct td_op_call *call = &alignment->calls[side].items[i];
            struct td_entry *entry = td_map_at(&by_key, &call->keys[key], sizeof(uint64_t));
            struct occurrences *seen = entry->pointer =
                entry->pointer ? entry->pointer : TD_NEW(struct occurrences, .first = TD_NO_CALL);
            seen->counts[side] += call->partner == TD_NO_CALL;
            if (side && call->partner == TD_NO_CALL) {
                nexts[i - gap.start[1]] = seen->first;
                seen->first = i;
            }
        }
    for (uint32_t i = gap.start[0]; i < gap.end[0]; i++) {
        const struct td_op_call *call = &alignment->calls[0].items[i];
        struct occurrences *seen = td_map_at(&by_key, &call->keys[key], sizeof(uint64_t))->pointer;
        bool sure = seen->counts[0] == seen->counts[1] && (!call->is_copy || key <= TD_KEY_LINE);
        uint32_t match = matches[i - gap.start[0]] =
            call->partner == TD_NO_CALL && (sure || (any && !call->is_copy)) ? seen->first : TD_NO_CALL;
        seen->first = match == TD_NO_CALL ? seen->first : nexts[match - gap.start[1]];
    }
    td_map_free(&by_key, free);
    free(nexts);
    return matches;
}

/* Pairs the longest run of matches that keeps the order of both sides, as patience sorting finds it. */
static bool pair_anchors(struct alignment *alignment, struct gap gap, enum td_call_key key, bool any)
{
    size_t count = gap.end[0] - gap.start[0], length = 0;
    uint32_t *matches = match_keys(alignment, gap, key, any);
    uint32_t *ends = td_calloc(count, sizeof *ends), *before = td_calloc(count, sizeof *before);
    for (uint32_t i = 0; i < count; i++) {
        if (matches[i] == TD_NO_CALL)
            continue;
        size_t pile = TD_BISECT(k, 0, length, matches[ends[k]] < matches[i]);
        before[i] = pile ? ends[pile - 1] : TD_NO_CALL;
        ends[pile] = i;
        length += pile == length;
    }
    for (uint32_t i = length ? ends[length - 1] : TD_NO_CALL; i != TD_NO_CALL; i = before[i])
        pair_calls(alignment, gap.start[0] + i, matches[i]);
    free(matches);
    free(ends);
    free(before);
    return length;
}

typedef void gap_visitor(struct alignment *alignment, struct gap gap, int depth);

/* Visits the stretches of free calls between the pairs in `whole`, which must all be in order. */
static void for_each_gap(struct alignment *alignment, struct gap whole, gap_visitor *visit, int depth)
{
    struct gap gap = whole;
    for (uint32_t i = whole.start[0]; i <= whole.end[0] && !td_job_cancelled(); i++) {
        uint32_t partner = i < whole.end[0] ? alignment->calls[0].items[i].partner : whole.end[1];
        if (partner == TD_NO_CALL)
            continue;
        gap.end[0] = i;
        gap.end[1] = partner;
        if (gap.start[0] < gap.end[0] && gap.start[1] < gap.end[1])
            visit(alignment, gap, depth);
        gap = (struct gap){ { i + 1, partner + 1 } };
    }
}

static void align_gap(struct alignment *alignment, struct gap gap, int depth)
{
    enum { DEEPEST = 16 };
    uint64_t cells = (uint64_t)(gap.end[0] - gap.start[0]) * (gap.end[1] - gap.start[1]);
    bool anchored = false;
    for (enum td_call_key key = 0;
         !anchored && depth < DEEPEST && key < (cells > MOST_CELLS ? TD_CALL_KEYS : TD_KEY_LINE + 1); key++)
        anchored = (cells > FEW_CELLS || !depth) && pair_anchors(alignment, gap, key, false);
    if (anchored)
        for_each_gap(alignment, gap, align_gap, depth + 1);
    else if (cells <= MOST_CELLS)
        pair_best(alignment, gap);
    else
        pair_anchors(alignment, gap, TD_KEY_MODULE, true);
}

static uint32_t skip_copies(const struct alignment *alignment, struct gap gap, int side, uint32_t at)
{
    while (at < gap.end[side] && alignment->calls[side].items[at].is_copy)
        at++;
    return at;
}

/* What is left of a gap pairs op for op, if it is the same ops from edited lines, or one op in place of another. */
static void pair_edited(struct alignment *alignment, struct gap gap, int depth)
{
    for (int pairing = false; pairing <= true; pairing++) {
        uint32_t at[] = { skip_copies(alignment, gap, 0, gap.start[0]), skip_copies(alignment, gap, 1, gap.start[1]) };
        uint32_t replaced = 0;
        while (at[0] < gap.end[0] && at[1] < gap.end[1]) {
            const struct td_op_call *a = &alignment->calls[0].items[at[0]], *b = &alignment->calls[1].items[at[1]];
            if (a->keys[TD_KEY_OP] != b->keys[TD_KEY_OP] &&
                (replaced++ || td_datum_known_stats(alignment->dumps[0], a->id).size !=
                                   td_datum_known_stats(alignment->dumps[1], b->id).size))
                return;
            if (pairing)
                pair_calls(alignment, at[0], at[1]);
            for (int side = 0; side < 2; side++)
                at[side] = skip_copies(alignment, gap, side, at[side] + 1);
        }
        if (at[0] < gap.end[0] || at[1] < gap.end[1])
            return;
    }
}

void td_align_calls(struct td_dump *const dumps[2], td_op_calls calls[2])
{
    struct alignment alignment = { dumps, calls };
    struct gap whole = { .end = { calls[0].count, calls[1].count } };
    if (!calls[0].count || !calls[1].count)
        return;
    align_gap(&alignment, whole, 0);
    for_each_gap(&alignment, whole, pair_edited, 0);
    /* What is left may have run in another order. */
    uint32_t *moved = match_keys(&alignment, whole, TD_KEY_LINE, false);
    for (uint32_t i = 0; i < whole.end[0]; i++)
        if (moved[i] != TD_NO_CALL && !calls[0].items[i].is_copy)
            pair_calls(&alignment, i, moved[i]);
    free(moved);
}
