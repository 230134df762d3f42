/* Pairing what was computed twice and so is no copy: by its place in each side's order, and by being close. */
#include "core/analysis/diff/align/align_private.h"
#include "core/base/job.h"
#include "core/base/sort.h"

#define CLOSE_MISFIT 0.2

enum { LOOK_AHEAD = 8, MOST_MISSES = 64 };

struct sequences {
    struct aligner *aligner;
    uint32_t *members[2]; /* in time order */
    uint32_t *partners;   /* by this side's member: its partner's position, or TD_NO_MEMBER */
};

struct side_of {
    const struct td_pairing *pairing;
    int side;
};

static int by_time(uint32_t a, uint32_t b, const void *context)
{
    const struct side_of *of = context;
    const struct td_member *members = of->pairing->members[of->side].items;
    return td_time_order(*members[a].dumps.ids, *members[b].dumps.ids, td_pairing_dump(of->pairing, of->side));
}

/* Common values say nothing about where a tensor stands. */
static struct sequences list_in_order(struct aligner *aligner)
{
    struct sequences order = { aligner, .partners = td_calloc(aligner->counts[0], sizeof(uint32_t)) };
    for (int side = 0; side < 2; side++) {
        order.members[side] = td_calloc(aligner->counts[side], sizeof(uint32_t));
        for (uint32_t i = 0; i < aligner->counts[side]; i++)
            order.members[side][i] = i;
        td_sort(order.members[side], aligner->counts[side], by_time, &(struct side_of){ aligner->pairing, side },
                false);
    }
    uint32_t *positions = td_calloc(aligner->counts[1], sizeof *positions);
    for (uint32_t i = 0; i < aligner->counts[1]; i++)
        positions[order.members[1][i]] = i;
    memset(order.partners, 0xff, aligner->counts[0] * sizeof(uint32_t));
    for (size_t i = 0; i < aligner->matches.count; i++) {
        const struct match *match = &aligner->matches.items[i];
        if (match->basis != TD_BY_COMMON_VALUES)
            order.partners[match->members[0]] = positions[match->members[1]];
    }
    free(positions);
    return order;
}

static void free_sequences(struct sequences *order)
{
    free(order->members[0]);
    free(order->members[1]);
    free(order->partners);
}

static struct match match_at(const struct sequences *order, const uint32_t at[2], enum td_basis basis)
{
    return (struct match){ { order->members[0][at[0]], order->members[1][at[1]] }, .basis = basis };
}

/* Moves at[side] on to the closest of the next few free members, if that is within `*misfit`, and lowers that. */
static bool find_closer(const struct sequences *order, int side, uint32_t at[2], double *misfit)
{
    enum { FEWEST_TO_BE_CLOSE = 2, MOST_SKIPPED = 32 * LOOK_AHEAD };
    const struct aligner *aligner = order->aligner;
    uint32_t next[] = { at[0], at[1] }, end = TD_MIN(aligner->counts[side], at[side] + MOST_SKIPPED);
    bool found = false;
    for (int seen = 0; seen < LOOK_AHEAD && next[side] < end; next[side]++) {
        struct match match = match_at(order, next, TD_BY_ORDER);
        seen += is_free(aligner, side, match.members[side]);
        if (!align_can_add(aligner, &match) || align_count(aligner, &match, 0) < FEWEST_TO_BE_CLOSE)
            continue;
        double own = align_fit(aligner, &match, NULL).misfit;
        if (own < *misfit) {
            *misfit = own;
            at[side] = next[side];
            found = true;
        }
    }
    return found;
}

bool align_in_order(struct aligner *aligner)
{
    struct sequences order = list_in_order(aligner);
    uint32_t next = 0; /* on the other side: after the last partner */
    for (uint32_t i = 0, misses = 0; i < aligner->counts[0] && misses < MOST_MISSES && !td_job_cancelled(); i++) {
        uint32_t member = order.members[0][i], at[] = { i, next };
        double misfit = CLOSE_MISFIT;
        next = order.partners[member] == TD_NO_MEMBER ? next : order.partners[member] + 1;
        if (!is_free(aligner, 0, member))
            continue;
        /* Neighbours in a residual stream are close too, so the partner must have no closer one to come. */
        misses++;
        if (find_closer(&order, 1, at, &misfit) && !find_closer(&order, 0, (uint32_t[]){ i + 1, at[1] }, &misfit)) {
            align_add(aligner, match_at(&order, at, TD_BY_ORDER));
            next = at[1] + 1;
            misses = 0;
        }
    }
    free_sequences(&order);
    return td_job_poll(aligner->err);
}

static bool orders_agree(const struct sequences *order)
{
    uint32_t pairs = 0, steps_back = 0;
    for (uint32_t i = 0, last = 0; i < order->aligner->counts[0]; i++) {
        uint32_t partner = order->partners[order->members[0][i]];
        if (partner == TD_NO_MEMBER)
            continue;
        pairs++;
        steps_back += partner < last;
        last = partner;
    }
    return pairs && steps_back * 10 <= pairs;
}

static bool shapes_suit(const struct aligner *aligner, const struct match *match)
{
    struct td_shape shapes[2];
    align_shapes(aligner, match, shapes);
    return td_order_suits(shapes, td_plainest_order(shapes));
}

/* After each pair, what comes next on both sides is paired for as long as the shapes allow. */
void align_gaps(struct aligner *aligner)
{
    struct sequences order = list_in_order(aligner);
    uint32_t at[] = { orders_agree(&order) ? 0 : aligner->counts[0], 0 };
    for (; at[0] < aligner->counts[0]; at[0]++) {
        uint32_t partner = order.partners[order.members[0][at[0]]];
        if (partner != TD_NO_MEMBER) {
            at[1] = partner + 1;
        } else if (at[1] < aligner->counts[1]) {
            struct match match = match_at(&order, at, TD_BY_SHAPE);
            if (align_can_add(aligner, &match) && shapes_suit(aligner, &match))
                align_add(aligner, match);
            bool both_taken = !is_free(aligner, 0, match.members[0]) && !is_free(aligner, 1, match.members[1]);
            at[1] = both_taken ? at[1] + 1 : aligner->counts[1];
        }
    }
    free_sequences(&order);
}
