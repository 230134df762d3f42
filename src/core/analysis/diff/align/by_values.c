/* Pairing copies: tensors, and parts of tensors, that hold the same values. */
#include "core/analysis/diff/align/align_private.h"
#include "core/base/job.h"

#include <ctype.h>

enum { FEWEST_TELLING_VALUES = 4, LONGEST_FUSED_AXIS = 1 << 20, FAMILIES_WEIGHED = 32 };

/* The free members that hold the same values. Each side's are a chain through the index's `nexts`. */
struct bucket {
    uint32_t firsts[2], counts[2];
};

/* Chains run family by family, and by layer. */
struct index {
    struct td_map positions; /* by key: the bucket's, plus one */
    TD_LIST(struct bucket) buckets;
    uint32_t *nexts[2];
};

static struct index index_free_members(const struct aligner *aligner, bool by_layer)
{
    struct index index = { 0 };
    for (int side = 0; side < 2; side++) {
        index.nexts[side] = td_calloc(aligner->counts[side], sizeof(uint32_t));
        for (uint32_t i = aligner->counts[side]; i--;) {
            uint32_t member = aligner->families[side].members[i];
            const struct candidate *candidate = &aligner->candidates[side][member];
            if (!is_free(aligner, side, member) || !candidate->count)
                continue;
            uint64_t key[] = { candidate->key.sum, candidate->count,
                               by_layer ? aligner->families[side].kin[member].ordinal : 0 };
            uint64_t *position = &td_map_at(&index.positions, key, sizeof key)->number;
            if (!*position) {
                TD_PUSH(index.buckets, (struct bucket){ { TD_NO_MEMBER, TD_NO_MEMBER } });
                *position = index.buckets.count;
            }
            struct bucket *bucket = &index.buckets.items[*position - 1];
            index.nexts[side][member] = bucket->firsts[side];
            bucket->firsts[side] = member;
            bucket->counts[side]++;
        }
    }
    return index;
}

static struct bucket *find_bucket(const struct index *index, uint64_t sum, uint64_t count, uint32_t ordinal)
{
    uint64_t key[] = { sum, count, ordinal };
    const struct td_entry *position = td_map_find(&index->positions, key, sizeof key);
    return position ? &index->buckets.items[position->number - 1] : NULL;
}

static void free_index(struct index *index)
{
    td_map_free(&index->positions, NULL);
    free(index->buckets.items);
    free(index->nexts[0]);
    free(index->nexts[1]);
}

/* Whether the side has one such tensor, and its values could not be there by chance. */
static bool is_unique(const struct aligner *aligner, const struct bucket *bucket, int side)
{
    if (bucket->counts[side] != 1)
        return false;
    const struct candidate *candidate = &aligner->candidates[side][bucket->firsts[side]];
    return !candidate->key.constant && candidate->count >= FEWEST_TELLING_VALUES;
}

/* Most copies are matrices. Where the first slice of one along `axis` is just one edge of the other, that tells
 * whether they are transposed, and they need not be read again for that. */
static void fit_by_edge(const struct aligner *aligner, struct match *match, int side, size_t axis, uint64_t slice_key)
{
    const struct candidate *own = &aligner->candidates[side][match->members[side]];
    const uint64_t *edges = aligner->candidates[!side][match->members[!side]].key.edges;
    if (own->dims->length != 2 * sizeof(uint64_t) || !slice_key || (edges[0] == slice_key) == (edges[1] == slice_key))
        return;
    struct td_shape shapes[2];
    align_shapes(aligner, match, shapes);
    if (edges[axis] != slice_key)
        match->fit.order = (struct td_axis_order){ .side = 1, .rank = 2, .axes = { 1, 0 } };
    match->has_fit = td_order_suits(shapes, match->fit.order);
}

void align_unique_values(struct aligner *aligner)
{
    struct index index = index_free_members(aligner, false);
    for (size_t i = 0; i < index.buckets.count; i++) {
        const struct bucket *bucket = &index.buckets.items[i];
        if (!is_unique(aligner, bucket, 0) || !is_unique(aligner, bucket, 1))
            continue;
        struct match match = { { bucket->firsts[0], bucket->firsts[1] }, .basis = TD_BY_VALUES };
        fit_by_edge(aligner, &match, 0, 0, aligner->candidates[0][match.members[0]].key.edges[0]);
        align_add(aligner, match);
    }
    free_index(&index);
}

/* The members of a bucket that are of one family. */
struct kinsfolk {
    uint32_t first, family;
    uint64_t letter_pairs[4]; /* of the name, as a set of hashes */
    bool used;
};
typedef TD_LIST(struct kinsfolk) kinsfolk_list;

static void list_families(const struct aligner *aligner, const struct index *index, uint32_t member, int side,
                          kinsfolk_list *out)
{
    for (out->count = 0; member != TD_NO_MEMBER; member = index->nexts[side][member]) {
        struct kinsfolk folk = { member, aligner->families[side].kin[member].family };
        if (out->count && TD_LAST(*out).family == folk.family)
            continue;
        for (const char *at = aligner->pairing->members[side].items[member].series->name; *at && at[1]; at++) {
            uint8_t hash = tolower((uint8_t)at[0]) * 31 + tolower((uint8_t)at[1]);
            folk.letter_pairs[hash / 64] |= 1ULL << hash % 64;
        }
        TD_PUSH(*out, folk);
    }
}

/* Families of one size come first, and then those with the most alike names. */
static double likeness(const struct aligner *aligner, const struct kinsfolk *a, const struct kinsfolk *b)
{
    int shared = 0, all = 1;
    for (size_t i = 0; i < TD_COUNT(a->letter_pairs); i++) {
        shared += __builtin_popcountll(a->letter_pairs[i] & b->letter_pairs[i]);
        all += __builtin_popcountll(a->letter_pairs[i] | b->letter_pairs[i]);
    }
    return (td_family_size(&aligner->families[0], a->family) == td_family_size(&aligner->families[1], b->family)) +
           (double)shared / all;
}

static void pair_layers(struct aligner *aligner, const struct index *index, const struct kinsfolk *a,
                        const struct kinsfolk *b)
{
    const struct td_kin *own = aligner->families[0].kin, *other = aligner->families[1].kin;
    for (uint32_t x = a->first, y = b->first;
         x != TD_NO_MEMBER && y != TD_NO_MEMBER && own[x].family == a->family && other[y].family == b->family;) {
        int order = TD_ORDER(own[x].ordinal, other[y].ordinal);
        if (!order)
            align_add(aligner, (struct match){ { x, y }, .basis = TD_BY_COMMON_VALUES });
        x = order <= 0 ? index->nexts[0][x] : x;
        y = order >= 0 ? index->nexts[1][y] : y;
    }
}

/* Each family of the side with fewer picks the most alike of the other's. */
static void pair_families(struct aligner *aligner, const struct index *index, kinsfolk_list families[2])
{
    int side = families[1].count < families[0].count;
    for (size_t i = 0, first_unused = 0; i < families[side].count; i++) {
        struct kinsfolk *own = &families[side].items[i], *others = families[!side].items, *best = NULL;
        double most = -1;
        while (others[first_unused].used)
            first_unused++;
        for (size_t k = first_unused; k < TD_MIN(families[!side].count, first_unused + FAMILIES_WEIGHED); k++) {
            double score = others[k].used ? -1
                           : side         ? likeness(aligner, &others[k], own)
                                          : likeness(aligner, own, &others[k]);
            best = !best || score > most ? &others[k] : best;
            most = TD_MAX(most, score);
        }
        if (!best)
            return;
        best->used = true;
        pair_layers(aligner, index, side ? best : own, side ? own : best);
    }
}

/* The side's first free member, or TD_NO_MEMBER. */
static uint32_t first_free(const struct aligner *aligner, const struct index *index, struct bucket *bucket, int side)
{
    uint32_t *first = &bucket->firsts[side];
    while (*first != TD_NO_MEMBER && !is_free(aligner, side, *first))
        *first = index->nexts[side][*first];
    return *first;
}

void align_common_values(struct aligner *aligner)
{
    struct index index = index_free_members(aligner, false);
    kinsfolk_list families[2] = { 0 };
    for (size_t i = 0; i < index.buckets.count; i++) {
        const struct bucket *bucket = &index.buckets.items[i];
        if (!bucket->counts[0] || !bucket->counts[1])
            continue;
        for (int side = 0; side < 2; side++)
            list_families(aligner, &index, bucket->firsts[side], side, &families[side]);
        pair_families(aligner, &index, families);
    }
    align_as_siblings(aligner);
    for (size_t i = 0; i < index.buckets.count; i++) {
        struct bucket *bucket = &index.buckets.items[i];
        while (first_free(aligner, &index, bucket, 0) != TD_NO_MEMBER &&
               first_free(aligner, &index, bucket, 1) != TD_NO_MEMBER)
            align_add(aligner,
                      (struct match){ { bucket->firsts[0], bucket->firsts[1] }, .basis = TD_BY_COMMON_VALUES });
    }
    free(families[0].items);
    free(families[1].items);
    free_index(&index);
}

/* A tensor that may be several of the other side's, joined along `axis`. */
struct fused {
    struct aligner *aligner;
    struct index unique, by_layer;
    struct td_map sizes[2]; /* those of each side's free members */
    int side;
    uint32_t member, axis, length;
    const uint64_t *sums; /* the key of all indices before each */
};

/* Adds the match for a part, if the other side has its values. Only in the same layer, if several tensors do. */
static bool match_part(struct fused *fused, uint32_t start, uint32_t end, bool common)
{
    struct aligner *aligner = fused->aligner;
    int side = fused->side;
    uint64_t count = aligner->candidates[side][fused->member].count / fused->length * (end - start);
    if (end - start == fused->length || !td_map_find(&fused->sizes[!side], &count, sizeof count))
        return false;
    struct index *index = common ? &fused->by_layer : &fused->unique;
    struct bucket *bucket = find_bucket(index, fused->sums[end] - fused->sums[start], count,
                                        common ? aligner->families[side].kin[fused->member].ordinal : 0);
    if (!bucket || first_free(aligner, index, bucket, !side) == TD_NO_MEMBER ||
        (common ? count < FEWEST_TELLING_VALUES : !is_unique(aligner, bucket, !side)))
        return false;
    struct match match = { .basis = common ? TD_BY_COMMON_VALUES : TD_BY_VALUES };
    match.members[side] = fused->member;
    match.members[!side] = bucket->firsts[!side];
    match.parts[side] = (struct td_part){ fused->axis, start, end };
    fit_by_edge(aligner, &match, side, fused->axis, fused->sums[start + 1] - fused->sums[start]);
    align_add(aligner, match);
    return true;
}

/* Takes parts of any length off the front, and then off the back, so that one stranger hides no other part. */
static void match_parts_between(struct fused *fused, uint32_t start, uint32_t end)
{
    for (int common = false; common <= true; common++) {
        for (uint32_t cut = start + 1; cut <= end; cut++)
            start = match_part(fused, start, cut, common) ? cut : start;
        for (uint32_t cut = end; cut-- > start;)
            end = match_part(fused, cut, end, common) ? cut : end;
    }
}

/* An earlier rounding may have found some of the parts. */
static void match_parts_along_axis(struct fused *fused)
{
    const struct aligner *aligner = fused->aligner;
    const struct candidate *candidate = &aligner->candidates[fused->side][fused->member];
    if (candidate->covered && candidate->axis != fused->axis)
        return;
    for (uint32_t start = 0, end = candidate->covered ? 0 : fused->length; end <= fused->length; end++) {
        uint32_t after = align_part_end(aligner, fused->side, fused->member, end);
        if (after || end == fused->length)
            match_parts_between(fused, start, end);
        start = after ? after : start;
        end = after ? after - 1 : end;
    }
}

static void match_parts(struct fused *fused, enum td_rounding rounding)
{
    struct td_error ignored;
    struct td_tensor *tensor = align_load(fused->aligner, fused->side, fused->member, (struct td_part){ 0 });
    uint64_t *sums[TD_MAX_RANK], *slices[TD_MAX_RANK];
    size_t rank = tensor ? tensor->shape.rank : 0;
    for (size_t axis = 0; axis < rank; axis++) {
        uint64_t length = tensor->shape.dims[axis];
        sums[axis] = length > 1 && length <= LONGEST_FUSED_AXIS ? td_calloc(length + 1, sizeof(uint64_t)) : NULL;
        slices[axis] = sums[axis] ? sums[axis] + 1 : NULL;
    }
    bool readable = rank && td_slice_keys(tensor, rounding, slices, &ignored);
    for (size_t axis = 0; axis < rank; axis++) {
        if (readable && sums[axis] && is_uncovered(fused->aligner, fused->side, fused->member)) {
            fused->axis = axis;
            fused->length = tensor->shape.dims[axis];
            fused->sums = sums[axis];
            for (uint32_t i = 0; i < fused->length; i++)
                sums[axis][i + 1] += sums[axis][i];
            match_parts_along_axis(fused);
        }
        free(sums[axis]);
    }
    td_tensor_unref(tensor);
}

bool align_parts(struct aligner *aligner, enum td_rounding rounding)
{
    struct fused fused = { aligner, index_free_members(aligner, false), index_free_members(aligner, true) };
    uint64_t smallest[] = { UINT64_MAX, UINT64_MAX };
    for (int side = 0; side < 2; side++)
        for (uint32_t member = 0; member < aligner->counts[side]; member++) {
            const uint64_t *count = &aligner->candidates[side][member].count;
            if (!is_free(aligner, side, member) || !*count)
                continue;
            td_map_at(&fused.sizes[side], count, sizeof *count);
            smallest[side] = TD_MIN(smallest[side], *count);
        }
    for (fused.side = 0; fused.side < 2; fused.side++)
        for (fused.member = 0; fused.member < aligner->counts[fused.side] && !td_job_cancelled(); fused.member++)
            if (is_uncovered(aligner, fused.side, fused.member) &&
                aligner->candidates[fused.side][fused.member].count > smallest[!fused.side])
                match_parts(&fused, rounding);
    free_index(&fused.unique);
    free_index(&fused.by_layer);
    td_map_free(&fused.sizes[0], NULL);
    td_map_free(&fused.sizes[1], NULL);
    return td_job_poll(aligner->err);
}
