/* The pattern by which a family's layers pair: it implies a partner for a leftover, and shows up an odd one. */
#include "core/analysis/diff/align/align_private.h"
#include "core/base/sort.h"

/* The matches of one family of this side, and of one part of its members. */
struct group {
    struct aligner *aligner;
    const uint32_t *matches; /* by layer */
    size_t count;
    struct match model; /* one that keeps the pattern */
    uint32_t votes;     /* how many have its partner's family; 0 unless most do */
    enum { UNKNOWN_LAYERS, SAME_ORDINALS, SHIFTED_NUMBERS } layers;
};

typedef bool likeness(const struct aligner *aligner, const struct match *a, const struct match *b);

static struct match *match_at(const struct group *group, size_t position)
{
    return &group->aligner->matches.items[group->matches[position]];
}

static bool same_role(const struct aligner *aligner, const struct match *a, const struct match *b, int side)
{
    return kin_of(aligner, a, side)->family == kin_of(aligner, b, side)->family &&
           !memcmp(&a->parts[side], &b->parts[side], sizeof(struct td_part));
}

static bool same_partner(const struct aligner *aligner, const struct match *a, const struct match *b)
{
    return same_role(aligner, a, b, 1);
}

static int64_t shift_of(const struct aligner *aligner, const struct match *match)
{
    return (int64_t)kin_of(aligner, match, 1)->layer - kin_of(aligner, match, 0)->layer;
}

static bool same_shift(const struct aligner *aligner, const struct match *a, const struct match *b)
{
    return same_partner(aligner, a, b) && shift_of(aligner, a) == shift_of(aligner, b);
}

static const struct td_entry *dims_of(const struct aligner *aligner, const struct match *match, int side)
{
    return aligner->candidates[side][match->members[side]].dims;
}

static bool same_ranks(const struct aligner *aligner, const struct match *a, const struct match *b)
{
    return same_partner(aligner, a, b) && dims_of(aligner, a, 0)->length == dims_of(aligner, b, 0)->length &&
           dims_of(aligner, a, 1)->length == dims_of(aligner, b, 1)->length;
}

static bool same_order(const struct aligner *aligner, const struct match *a, const struct match *b)
{
    return same_ranks(aligner, a, b) && !memcmp(&a->fit.order, &b->fit.order, sizeof a->fit.order);
}

static uint32_t count_alike(const struct group *group, likeness *alike, const struct match *model)
{
    uint32_t count = 0;
    for (size_t i = 0; i < group->count; i++)
        count += alike(group->aligner, model, match_at(group, i));
    return count;
}

/* The match that more than half are like, if there is one: the vote of Boyer and Moore. `fitting` leaves out those
 * whose values do not match. */
static const struct match *leader(const struct group *group, likeness *alike, bool fitting)
{
    const struct match *model = match_at(group, 0);
    for (size_t i = 0, lead = 0; i < group->count; i++) {
        if (fitting && match_at(group, i)->fit.misfit > STRANGER_MISFIT)
            continue;
        model = lead ? model : match_at(group, i);
        lead = alike(group->aligner, model, match_at(group, i)) ? lead + 1 : lead - 1;
    }
    return model;
}

static void find_pattern(struct group *group)
{
    const struct aligner *aligner = group->aligner;
    group->model = *leader(group, same_partner, false);
    group->votes = count_alike(group, same_partner, &group->model);
    group->votes = 2 * group->votes > group->count ? group->votes : 0;
    uint32_t in_step = 0;
    for (size_t i = 0; i < group->count; i++)
        in_step += same_partner(aligner, &group->model, match_at(group, i)) &&
                   kin_of(aligner, match_at(group, i), 0)->ordinal == kin_of(aligner, match_at(group, i), 1)->ordinal;
    const struct match *shifted = leader(group, same_shift, false);
    if (2 * in_step > group->count &&
        td_family_size(&aligner->families[0], kin_of(aligner, &group->model, 0)->family) ==
            td_family_size(&aligner->families[1], kin_of(aligner, &group->model, 1)->family)) {
        group->layers = SAME_ORDINALS;
    } else if (2 * count_alike(group, same_shift, shifted) > group->count) {
        group->layers = SHIFTED_NUMBERS;
        group->model = *shifted;
    }
}

/* The match that the pattern gives a member of the family. False if the other side has nothing that fits. */
static bool imply(const struct group *group, uint32_t member, struct match *out)
{
    const struct aligner *aligner = group->aligner;
    const struct td_kin *kin = &aligner->families[0].kin[member];
    uint32_t family = kin_of(aligner, &group->model, 1)->family;
    *out = group->model;
    out->members[0] = member;
    out->has_fit = false;
    out->members[1] =
        group->layers == SAME_ORDINALS ? td_family_member(&aligner->families[1], family, kin->ordinal)
        : group->layers == SHIFTED_NUMBERS
            ? td_family_layer(&aligner->families[1], family, kin->layer + shift_of(aligner, &group->model))
            : TD_NO_MEMBER;
    for (int side = 0; side < 2; side++)
        if (out->members[1] == TD_NO_MEMBER || !dims_of(aligner, out, side) ||
            (out->parts[side].end && dims_of(aligner, out, side) != dims_of(aligner, &group->model, side)))
            return false;
    return align_count(aligner, out, 0) == align_count(aligner, out, 1);
}

static int by_role_and_layer(uint32_t left, uint32_t right, const void *context)
{
    const struct aligner *aligner = context;
    const struct match *a = &aligner->matches.items[left], *b = &aligner->matches.items[right];
    const struct td_kin *x = kin_of(aligner, a, 0), *y = kin_of(aligner, b, 0);
    int parts = memcmp(&a->parts[0], &b->parts[0], sizeof(struct td_part));
    return x->family != y->family ? TD_ORDER(x->family, y->family) : parts ? parts : TD_ORDER(x->ordinal, y->ordinal);
}

static bool has_leftovers(const struct aligner *aligner, uint32_t family)
{
    for (uint32_t i = 0; i < td_family_size(&aligner->families[0], family); i++)
        if (is_uncovered(aligner, 0, td_family_member(&aligner->families[0], family, i)))
            return true;
    return false;
}

/* `visit` may add matches. */
static void for_each_group(struct aligner *aligner, bool only_with_leftovers, void (*visit)(struct group *group))
{
    const struct td_families *families = &aligner->families[0];
    bool *wanted = td_calloc(families->count, sizeof *wanted);
    for (uint32_t family = 0; family < families->count; family++)
        wanted[family] =
            td_family_size(families, family) > 1 && (!only_with_leftovers || has_leftovers(aligner, family));
    td_ids sorted = { 0 };
    for (size_t i = 0; i < aligner->matches.count; i++)
        if (wanted[kin_of(aligner, &aligner->matches.items[i], 0)->family])
            TD_PUSH(sorted, i);
    td_sort(sorted.items, sorted.count, by_role_and_layer, aligner, false);
    for (size_t first = 0; first < sorted.count;) {
        struct group group = { aligner, sorted.items + first, 1 };
        while (first + group.count < sorted.count &&
               same_role(aligner, match_at(&group, 0), match_at(&group, group.count), 0))
            group.count++;
        first += group.count;
        find_pattern(&group);
        visit(&group);
    }
    free(sorted.items);
    free(wanted);
}

static void pair_leftovers(struct group *group)
{
    struct aligner *aligner = group->aligner;
    uint32_t family = kin_of(aligner, &group->model, 0)->family;
    for (uint32_t i = 0; group->votes && i < td_family_size(&aligner->families[0], family); i++) {
        struct match match;
        if (!imply(group, td_family_member(&aligner->families[0], family, i), &match) ||
            !align_can_add(aligner, &match))
            continue;
        match.basis = group->votes > 1 ? TD_BY_SIBLINGS : TD_BY_ONE_SIBLING;
        align_add(aligner, match);
    }
}

void align_as_siblings(struct aligner *aligner)
{
    for_each_group(aligner, true, pair_leftovers);
}

static void note_oddity(const struct group *group, enum td_oddity_kind kind, const struct match *found,
                        struct match expected, bool proven)
{
    const struct aligner *aligner = group->aligner;
    size_t rank = dims_of(aligner, &expected, expected.fit.order.side)->length / sizeof(uint64_t);
    expected.fit =
        (struct td_fit){ expected.fit.order.rank == rank ? expected.fit.order : (struct td_axis_order){ 0 } };
    TD_PUSH(aligner->pairing->diff->oddities,
            (struct td_oddity){ kind, align_pair(aligner, found), align_pair(aligner, &expected), proven });
}

/* Of two layers that disagree, the one whose order is the commoner in the whole model is taken to be right. */
static const struct match *likelier_of_two(const struct group *group)
{
    enum { MOST_ASKED = 1024 };
    const struct aligner *aligner = group->aligner;
    const struct match *first = match_at(group, 0), *second = match_at(group, 1);
    int lead = 0;
    for (size_t i = 0; i < TD_MIN(aligner->matches.count, MOST_ASKED); i++) {
        const struct match *other = &aligner->matches.items[i];
        if (dims_of(aligner, other, 0)->length == dims_of(aligner, first, 0)->length)
            lead += !memcmp(&other->fit.order, &first->fit.order, sizeof other->fit.order) -
                    !memcmp(&other->fit.order, &second->fit.order, sizeof other->fit.order);
    }
    return lead >= 0 ? first : second;
}

static void check_orders(const struct group *group)
{
    const struct aligner *aligner = group->aligner;
    bool two =
        group->count == 2 && TD_MAX(match_at(group, 0)->fit.misfit, match_at(group, 1)->fit.misfit) <= STRANGER_MISFIT;
    if (two && same_order(aligner, match_at(group, 0), match_at(group, 1)))
        return;
    struct match model = two ? *likelier_of_two(group) : *leader(group, same_order, true);
    uint32_t votes = count_alike(group, same_order, &model);
    for (size_t i = 0; model.fit.misfit <= STRANGER_MISFIT && i < group->count; i++) {
        struct match *match = match_at(group, i), expected = *match;
        if (!same_ranks(aligner, match, &model) || same_order(aligner, match, &model))
            continue;
        struct td_shape shapes[2];
        align_shapes(aligner, match, shapes);
        bool suits = td_order_suits(shapes, model.fit.order);
        bool same_shape = dims_of(aligner, match, 0) == dims_of(aligner, &model, 0) ||
                          dims_of(aligner, match, 1) == dims_of(aligner, &model, 1);
        expected.fit = align_fit(aligner, match, &model.fit.order);
        bool copy = match->fit.misfit <= TD_COPY_MISFIT;
        if (expected.fit.misfit <= TD_COPY_MISFIT || (!copy && suits && (match->fit.misfit > STRANGER_MISFIT / 2)))
            match->fit = expected.fit;
        else if (match->fit.misfit < expected.fit.misfit / 2 && (suits || same_shape) &&
                 (two ? same_shape : 2 * votes > group->count))
            note_oddity(group, TD_ODD_AXES, match, expected, votes > 1);
    }
}

static void check_partners(const struct group *group)
{
    for (size_t i = 0; group->votes > 1 && i < group->count; i++) {
        const struct match *match = match_at(group, i);
        struct match expected;
        if (match->basis == TD_BY_VALUES && !same_partner(group->aligner, match, &group->model) &&
            imply(group, match->members[0], &expected))
            note_oddity(group, TD_ODD_PARTNER, match, expected, true);
    }
}

static int by_partners_layer(uint32_t a, uint32_t b, const void *context)
{
    const struct aligner *aligner = context;
    return TD_ORDER(kin_of(aligner, &aligner->matches.items[a], 1)->ordinal,
                    kin_of(aligner, &aligner->matches.items[b], 1)->ordinal);
}

static bool numbered_alike(const struct group *group)
{
    const struct td_families *families = group->aligner->families;
    uint32_t sizes[2], firsts[2], lasts[2];
    for (int side = 0; side < 2; side++) {
        uint32_t family = kin_of(group->aligner, &group->model, side)->family;
        sizes[side] = td_family_size(&families[side], family);
        firsts[side] = families[side].kin[td_family_member(&families[side], family, 0)].layer;
        lasts[side] = families[side].kin[td_family_member(&families[side], family, sizes[side] - 1)].layer;
    }
    return sizes[0] == sizes[1] && firsts[0] == firsts[1] && lasts[0] == lasts[1] && group->votes + 1 >= sizes[0];
}

/* Where both sides number their layers alike, a shift of them all is an index that is off by one. */
static void check_shift(const struct group *group)
{
    const struct aligner *aligner = group->aligner;
    if (group->votes < 2 || group->layers != SHIFTED_NUMBERS || !shift_of(aligner, &group->model) ||
        !numbered_alike(group))
        return;
    struct group unshifted = *group;
    unshifted.layers = SAME_ORDINALS;
    for (size_t i = 0; i < group->count; i++) {
        const struct match *match = match_at(group, i);
        struct match expected;
        if (match->basis == TD_BY_VALUES && imply(&unshifted, match->members[0], &expected))
            note_oddity(group, TD_ODD_LAYER, match, expected, true);
    }
}

/* Layers of one shape must pair in their order, or wholly against it. Their numbers need not be the same. */
static void check_layers(const struct group *group)
{
    const struct aligner *aligner = group->aligner;
    td_ids own = { 0 };
    for (size_t i = 0; i < group->count; i++) {
        const struct match *match = match_at(group, i);
        if (match->basis == TD_BY_VALUES && same_partner(aligner, match, &group->model) &&
            dims_of(aligner, match, 0) == dims_of(aligner, &group->model, 0))
            TD_PUSH(own, group->matches[i]);
    }
    if (!own.count)
        return;
    uint32_t *other = td_memdup(own.items, own.count * sizeof *other), reversed = 0;
    td_sort(other, own.count, by_partners_layer, aligner, false);
    for (size_t i = 0; i < own.count; i++)
        reversed += own.items[i] == other[own.count - 1 - i];
    for (size_t i = 0; i < own.count && (reversed < own.count || own.count <= 3); i++) {
        const struct match *match = &aligner->matches.items[own.items[i]];
        struct match expected = *match;
        expected.members[1] = aligner->matches.items[other[i]].members[1];
        if (own.items[i] != other[i])
            note_oddity(group, TD_ODD_LAYER, match, expected, true);
    }
    free(other);
    free(own.items);
}

static void check_group(struct group *group)
{
    check_orders(group);
    check_partners(group);
    size_t before = group->aligner->pairing->diff->oddities.count;
    check_layers(group);
    if (group->aligner->pairing->diff->oddities.count == before)
        check_shift(group);
}

void align_check_patterns(struct aligner *aligner)
{
    for_each_group(aligner, false, check_group);
}
