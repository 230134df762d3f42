#include "core/analysis/diff/ops/call_sites.h"

#include "core/analysis/diff/ops/forks.h"
#include "core/analysis/diff/ops/sequence.h"
#include "core/base/job.h"
#include "core/dump/dump.h"
#include "core/dump/provenance.h"

struct alignment {
    struct td_pairing *pairing;
    td_op_calls calls[2];
};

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
        TD_PUSH(alignment->calls[side],
                (struct td_op_call){ run->ids[i], TD_NO_CALL, .is_copy = td_is_copy(dump, run->ids[i]) });
        td_call_keys_of(&cache, run->timeline, run->ids[i], TD_LAST(alignment->calls[side]).keys);
    }
    td_map_free(&wanted, NULL);
    td_call_keys_free(&cache);
}

/* Moves `*at` past the side's calls that have no partner, and counts in the fork those that are no mere copies. */
static void pass_unpaired(const struct alignment *alignment, int side, uint32_t *at, struct td_fork *fork)
{
    for (; *at < alignment->calls[side].count && alignment->calls[side].items[*at].partner == TD_NO_CALL; ++*at) {
        const struct td_op_call *call = &alignment->calls[side].items[*at];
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
        const struct td_op_call *a = &alignment->calls[0].items[at[0]], *b = &alignment->calls[1].items[a->partner];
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

struct load {
    struct td_op_call *call;
    struct td_glimpse glimpse;
};
typedef TD_LIST(struct load) load_list;

/* The calls that bring values in from outside, and the copies of the setup. */
static load_list list_loads(const struct alignment *alignment, int side)
{
    enum { INSIDE = 1, OUTSIDE };
    struct td_dump *dump = td_pairing_dump(alignment->pairing, side);
    struct td_provenance made = { 0 };
    struct td_map origins = { 0 }; /* by series */
    load_list loads = { 0 };
    for (size_t i = 0; i < alignment->calls[side].count && !td_job_cancelled(); i++) {
        struct td_op_call *call = &alignment->calls[side].items[i];
        const struct td_series *series = td_datum(dump, call->id)->series;
        uint64_t *origin = &td_map_at(&origins, &series->id, sizeof series->id)->number;
        if (!*origin)
            *origin =
                td_datum_provenance(dump, call->id, false, &made) && made.making & TD_MADE_UNSEEN ? OUTSIDE : INSIDE;
        if (*origin == OUTSIDE || (call->is_copy && series->phase == TD_PHASE_SETUP))
            TD_PUSH(loads, (struct load){ call, td_glimpse_of(dump, call->id) });
    }
    td_map_free(&origins, NULL);
    free(made.edges.items);
    return loads;
}

/* The free one with the nearest values, or else with `any_order` the first that may hold them in another order. */
static struct td_op_call *find_load(const struct load *own, const struct load *others, size_t count, bool any_order)
{
    enum { MOST_LOOKED_AT = 4096 };
    struct td_op_call *best = NULL;
    float least = 0.01F;
    for (const struct load *other = others; least > 0 && other < others + TD_MIN(count, MOST_LOOKED_AT); other++) {
        if (other->call->partner != TD_NO_CALL || other->call->is_copy != own->call->is_copy)
            continue;
        if (any_order && td_glimpses_share_figures(&own->glimpse, &other->glimpse))
            return other->call;
        float distance = td_glimpse_distance(&own->glimpse, &other->glimpse);
        best = distance < least ? other->call : best;
        least = TD_MIN(least, distance);
    }
    return best;
}

/* Several threads may load a checkpoint, and what was made unseen shows only where and as it is first read. Their
 * order says little, so these pair by their values, and leave the sequences. */
static void pair_loads(struct alignment *alignment)
{
    load_list own = list_loads(alignment, 0), other = list_loads(alignment, 1);
    for (int any_order = false; any_order <= true; any_order++)
        for (size_t i = 0, first = 0; i < own.count && !td_job_cancelled(); i++) {
            struct td_op_call *call = own.items[i].call;
            while (first < other.count && other.items[first].call->partner != TD_NO_CALL)
                first++;
            if (first == other.count || call->partner != TD_NO_CALL || (any_order && call->is_copy))
                continue;
            struct td_op_call *found = find_load(&own.items[i], other.items + first, other.count - first, any_order);
            if (!found)
                continue;
            call->partner = found->partner = 0;
            TD_PUSH(alignment->pairing->diff->pairs, (struct td_pair){ call->id, found->id, .basis = TD_BY_CALL_SITE,
                                                                       .changes = any_order ? TD_CHANGED_LAYOUT : 0 });
        }
    for (td_op_calls *calls = alignment->calls; calls < alignment->calls + 2; calls++) {
        size_t kept = 0;
        for (size_t i = 0; i < calls->count; i++)
            if (calls->items[i].partner == TD_NO_CALL)
                calls->items[kept++] = calls->items[i];
        calls->count = kept;
    }
    free(own.items);
    free(other.items);
}

bool td_pair_call_sites(struct td_pairing *pairing, struct td_error *err)
{
    struct alignment alignment = { pairing };
    td_job_label("aligning");
    list_calls(&alignment, 0);
    list_calls(&alignment, 1);
    if (alignment.calls[0].count && alignment.calls[1].count &&
        td_dump_format(td_pairing_dump(pairing, 0))->has_journal) {
        set_observers_aside(pairing);
        pair_loads(&alignment);
    }
    td_align_calls((struct td_dump *[]){ td_pairing_dump(pairing, 0), td_pairing_dump(pairing, 1) }, alignment.calls);
    report(&alignment);
    free(alignment.calls[0].items);
    free(alignment.calls[1].items);
    return td_job_poll(err);
}
