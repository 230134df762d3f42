#include "core/analysis/diff/ops/call_sites.h"

#include "core/analysis/diff/ops/call_keys.h"
#include "core/analysis/diff/ops/forks.h"
#include "core/base/bisect.h"
#include "core/base/job.h"
#include "core/dump/datum_stats.h"
#include "core/dump/dump.h"
#include "core/dump/provenance.h"

#define NONE UINT32_MAX

enum { FEW_CELLS = 1 << 12, MOST_CELLS = 1 << 24, GLIMPSE = 16 };

struct call {
    td_id id;
    uint32_t partner;
    uint64_t keys[TD_CALL_KEYS];
    bool is_copy;
};

struct alignment {
    struct td_pairing *pairing;
    TD_LIST(struct call) calls[2];
};

/* The calls [start, end) of each side. */
struct gap {
    uint32_t start[2], end[2];
};

/* Enough of a call's output to tell whether another's is close. */
struct glimpse {
    uint64_t size;
    float sketch[GLIMPSE], square;
};

static void pair_calls(struct alignment *alignment, uint32_t a, uint32_t b)
{
    alignment->calls[0].items[a].partner = b;
    alignment->calls[1].items[b].partner = a;
}

static struct glimpse *take_glimpses(const struct alignment *alignment, struct gap gap, int side)
{
    struct td_dump *dump = td_pairing_dump(alignment->pairing, side);
    struct glimpse *glimpses = td_calloc(gap.end[side] - gap.start[side], sizeof *glimpses), *glimpse = glimpses;
    for (uint32_t i = gap.start[side]; i < gap.end[side]; i++, glimpse++) {
        td_id id = alignment->calls[side].items[i].id;
        struct td_fingerprint print;
        struct td_error ignored;
        glimpse->size = td_datum_known_stats(dump, id).size;
        if (!td_dump_format(dump)->has_journal || !td_datum_fingerprint(dump, id, &print, &ignored))
            continue;
        for (size_t k = 0; k < print.sketch_size; k++)
            glimpse->sketch[k % GLIMPSE] += print.sketch[k];
        for (size_t k = 0; k < GLIMPSE; k++)
            glimpse->square += glimpse->sketch[k] * glimpse->sketch[k];
    }
    return glimpses;
}

/* 0 unless the two may be a pair. Calls from other lines need close values, as an op's name says little. */
static uint32_t score(const struct call *a, const struct call *b, const struct glimpse *x, const struct glimpse *y)
{
    float square = 0;
    for (size_t k = 0; x->size == y->size && k < GLIMPSE; k++)
        square += (x->sketch[k] - y->sketch[k]) * (x->sketch[k] - y->sketch[k]);
    bool close = x->size == y->size && square < 0.01F * x->square && a->is_copy == b->is_copy;
    uint32_t alike = 0;
    for (size_t key = 0; key < TD_CALL_KEYS; key++)
        alike += a->keys[key] == b->keys[key];
    if (!close)
        return a->keys[TD_KEY_LINE] == b->keys[TD_KEY_LINE] && !a->is_copy ? 2 * alike : 0;
    return (a->is_copy ? 1 : 8) + 2 * alike + (square < 1e-4F * x->square);
}

/* The pairs in order whose scores add up to the most. */
static void pair_best(struct alignment *alignment, struct gap gap)
{
    enum { PAIR, SKIP_OWN, SKIP_OTHER };
    size_t rows = gap.end[0] - gap.start[0], columns = gap.end[1] - gap.start[1];
    const struct call *a = alignment->calls[0].items + gap.start[0], *b = alignment->calls[1].items + gap.start[1];
    struct glimpse *x = take_glimpses(alignment, gap, 0), *y = take_glimpses(alignment, gap, 1);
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

/* For each of this side's free calls in the gap, the other's that has its key for the same time, or NONE. Unless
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
            const struct call *call = &alignment->calls[side].items[i];
            struct td_entry *entry = td_map_at(&by_key, &call->keys[key], sizeof(uint64_t));
            struct occurrences *seen = entry->pointer =
                entry->pointer ? entry->pointer : TD_NEW(struct occurrences, .first = NONE);
            seen->counts[side] += call->partner == NONE;
            if (side && call->partner == NONE) {
                nexts[i - gap.start[1]] = seen->first;
                seen->first = i;
            }
        }
    for (uint32_t i = gap.start[0]; i < gap.end[0]; i++) {
        const struct call *call = &alignment->calls[0].items[i];
        struct occurrences *seen = td_map_at(&by_key, &call->keys[key], sizeof(uint64_t))->pointer;
        bool sure = seen->counts[0] == seen->counts[1] && (!call->is_copy || key <= TD_KEY_LINE);
        uint32_t match = matches[i - gap.start[0]] =
            call->partner == NONE && (sure || (any && !call->is_copy)) ? seen->first : NONE;
        seen->first = match == NONE ? seen->first : nexts[match - gap.start[1]];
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
        if (matches[i] == NONE)
            continue;
        size_t pile = TD_BISECT(k, 0, length, matches[ends[k]] < matches[i]);
        before[i] = pile ? ends[pile - 1] : NONE;
        ends[pile] = i;
        length += pile == length;
    }
    for (uint32_t i = length ? ends[length - 1] : NONE; i != NONE; i = before[i])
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
        if (partner == NONE)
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
            const struct call *a = &alignment->calls[0].items[at[0]], *b = &alignment->calls[1].items[at[1]];
            if (a->keys[TD_KEY_OP] != b->keys[TD_KEY_OP] &&
                (replaced++ || td_datum_known_stats(td_pairing_dump(alignment->pairing, 0), a->id).size !=
                                   td_datum_known_stats(td_pairing_dump(alignment->pairing, 1), b->id).size))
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

static bool is_call(const struct td_series *series)
{
    return series->op && (series->role == TD_ROLE_OP || series->role == TD_ROLE_UNKNOWN);
}

static void list_calls(struct alignment *alignment, int side)
{
    struct td_pairing *pairing = alignment->pairing;
    const struct td_run *run = pairing->runs[side];
    struct td_dump *dump = run->timeline->dump;
    struct td_call_keys cache = { 0 };
    struct td_map wanted = { 0 };
    for (size_t i = 0; i < pairing->members[side].count; i++) {
        struct td_member *member = &pairing->members[side].items[i];
        if (member->taken || !is_call(member->series))
            continue;
        *member = (struct td_member){ member->series, member->dumps, member->dumps.count, .taken = true };
        td_map_at(&wanted, &member->series->id, sizeof(uint32_t));
    }
    for (uint32_t i = 0; i < run->count; i++) {
        if (!td_map_find(&wanted, &td_datum(dump, run->ids[i])->series->id, sizeof(uint32_t)))
            continue;
        TD_PUSH(alignment->calls[side], (struct call){ run->ids[i], NONE, .is_copy = td_is_copy(dump, run->ids[i]) });
        td_call_keys_of(&cache, run->timeline, run->ids[i], TD_LAST(alignment->calls[side]).keys);
    }
    td_map_free(&wanted, NULL);
    td_call_keys_free(&cache);
}

/* Moves `*at` past the side's calls that have no partner, and counts in the fork those that are no mere copies. */
static void pass_unpaired(const struct alignment *alignment, int side, uint32_t *at, struct td_fork *fork)
{
    for (; *at < alignment->calls[side].count && alignment->calls[side].items[*at].partner == NONE; ++*at) {
        const struct call *call = &alignment->calls[side].items[*at];
        TD_PUSH(alignment->pairing->diff->unpaired[side], call->id);
        if (!call->is_copy && !td_datum(td_pairing_dump(alignment->pairing, side), call->id)->series->slot &&
            !fork->counts[side]++)
            fork->ops[side] = call->id;
    }
}

static void report(const struct alignment *alignment)
{
    struct td_diff *diff = alignment->pairing->diff;
    struct td_dump *dumps[] = { td_pairing_dump(alignment->pairing, 0), td_pairing_dump(alignment->pairing, 1) };
    for (uint32_t at[] = { 0, 0 };; at[0]++, at[1]++) {
        struct td_fork fork = { TD_FORK_OPS, { TD_NO_ID, TD_NO_ID }, .pair = TD_NO_PAIR };
        pass_unpaired(alignment, 0, &at[0], &fork);
        pass_unpaired(alignment, 1, &at[1], &fork);
        if ((fork.counts[0] || fork.counts[1]) && alignment->calls[0].count && alignment->calls[1].count)
            td_note_fork(dumps, diff, fork);
        if (at[0] == alignment->calls[0].count)
            return;
        const struct call *a = &alignment->calls[0].items[at[0]], *b = &alignment->calls[1].items[a->partner];
        const struct td_series *own = td_datum(dumps[0], a->id)->series, *other = td_datum(dumps[1], b->id)->series;
        bool replaced = !td_equal(own->op, other->op), edited = a->keys[TD_KEY_LINE] != b->keys[TD_KEY_LINE];
        TD_PUSH(diff->pairs, (struct td_pair){ a->id, b->id, .basis = TD_BY_CALL_SITE,
                                               .changes = replaced || edited ? TD_CHANGED_SOURCE : 0 });
        if (replaced && !own->slot && !a->is_copy)
            td_note_fork(dumps, diff, (struct td_fork){ TD_FORK_OPS, { a->id, b->id }, { 1, 1 }, .pair = TD_NO_PAIR });
    }
}

/* Where there are ops, a module's largest output adds nothing to them, and may be of another call on each side. What
 * one side observed more often cannot be paired in turn either. */
static void set_observers_aside(struct td_pairing *pairing)
{
    struct td_map counts[2] = { 0 };
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < pairing->members[side].count; i++) {
            const struct td_member *member = &pairing->members[side].items[i];
            td_map_at(&counts[side], member->series->name, strlen(member->series->name))->number += member->dumps.count;
        }
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < pairing->members[side].count; i++) {
            struct td_member *member = &pairing->members[side].items[i];
            const char *name = member->series->name;
            const struct td_entry *other = td_map_find(&counts[!side], name, strlen(name));
            if (member->series->role == TD_ROLE_OUTPUT)
                member->paired = member->dumps.count;
            member->taken |= member->paired || (member->series->role > TD_ROLE_OP && other &&
                                                other->number != td_map_at(&counts[side], name, strlen(name))->number);
        }
    td_map_free(&counts[0], NULL);
    td_map_free(&counts[1], NULL);
}

bool td_pair_call_sites(struct td_pairing *pairing, struct td_error *err)
{
    struct alignment alignment = { pairing };
    list_calls(&alignment, 0);
    list_calls(&alignment, 1);
    struct gap whole = { .end = { alignment.calls[0].count, alignment.calls[1].count } };
    td_job_label("aligning");
    if (whole.end[0] && whole.end[1]) {
        set_observers_aside(pairing);
        align_gap(&alignment, whole, 0);
        for_each_gap(&alignment, whole, pair_edited, 0);
        /* What is left may have run in another order. */
        uint32_t *moved = match_keys(&alignment, whole, TD_KEY_LINE, false);
        for (uint32_t i = 0; i < whole.end[0]; i++)
            if (moved[i] != NONE && !alignment.calls[0].items[i].is_copy)
                pair_calls(&alignment, i, moved[i]);
        free(moved);
    }
    report(&alignment);
    free(alignment.calls[0].items);
    free(alignment.calls[1].items);
    return td_job_poll(err);
}
