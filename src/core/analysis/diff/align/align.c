#include "core/analysis/diff/align/align.h"

#include "core/analysis/diff/align/align_private.h"
#include "core/base/job.h"

#include <math.h>

enum { BATCHES = 512 };

struct td_tensor *align_load(const struct aligner *aligner, int side, uint32_t member, struct td_part part)
{
    struct td_error ignored;
    struct td_tensor *whole = td_datum_tensor(td_pairing_dump(aligner->pairing, side),
                                              *aligner->pairing->members[side].items[member].dumps.ids, &ignored);
    if (!whole || !part.end)
        return whole;
    struct td_index_box box = { 0 };
    memcpy(box.lengths, whole->shape.dims, whole->shape.rank * sizeof *box.lengths);
    box.corner[part.axis] = part.start;
    box.lengths[part.axis] = part.end - part.start;
    struct td_tensor *cropped = td_tensor_crop(whole, &box);
    td_tensor_unref(whole);
    return cropped;
}

void align_shapes(const struct aligner *aligner, const struct match *match, struct td_shape shapes[2])
{
    for (int side = 0; side < 2; side++) {
        struct td_part part = match->parts[side];
        shapes[side] = td_kept_shape(aligner->candidates[side][match->members[side]].dims);
        if (part.end)
            shapes[side].dims[part.axis] = part.end - part.start;
    }
}

uint64_t align_count(const struct aligner *aligner, const struct match *match, int side)
{
    const struct candidate *candidate = &aligner->candidates[side][match->members[side]];
    struct td_part part = match->parts[side];
    return part.end ? candidate->count / ((const uint64_t *)candidate->dims->key)[part.axis] * (part.end - part.start)
                    : candidate->count;
}

uint32_t align_part_end(const struct aligner *aligner, int side, uint32_t member, uint32_t start)
{
    uint32_t key[] = { side, member, start };
    const struct td_entry *end = td_map_find(&aligner->parts_taken, key, sizeof key);
    return end ? end->number : 0;
}

bool align_can_add(const struct aligner *aligner, const struct match *match)
{
    for (int side = 0; side < 2; side++) {
        uint32_t member = match->members[side];
        const struct candidate *candidate = &aligner->candidates[side][member];
        struct td_part part = match->parts[side];
        bool has_room = part.end && candidate->axis == part.axis &&
                        candidate->covered + align_count(aligner, match, side) <= candidate->count &&
                        !align_part_end(aligner, side, member, part.start);
        if (!is_free(aligner, side, member) && !has_room)
            return false;
    }
    return align_count(aligner, match, 0) == align_count(aligner, match, 1);
}

void align_add(struct aligner *aligner, struct match match)
{
    for (int side = 0; side < 2; side++) {
        uint32_t key[] = { side, match.members[side], match.parts[side].start };
        struct candidate *candidate = &aligner->candidates[side][match.members[side]];
        aligner->pairing->members[side].items[match.members[side]].taken = true;
        candidate->covered += align_count(aligner, &match, side);
        candidate->axis = match.parts[side].axis;
        if (match.parts[side].end)
            td_map_at(&aligner->parts_taken, key, sizeof key)->number = match.parts[side].end;
    }
    TD_PUSH(aligner->matches, match);
}

static struct td_fit fit_tensors(struct td_tensor *const tensors[2], bool reshaping)
{
    if (tensors[0]->shape.rank < 2 && tensors[1]->shape.rank < 2 && reshaping)
        return (struct td_fit){ 0 };
    struct td_fit fit = td_best_fit(tensors, reshaping);
    if (fit.misfit > STRANGER_MISFIT) /* the best order would be the best by chance */
        fit.order = td_plainest_order((struct td_shape[]){ tensors[0]->shape, tensors[1]->shape });
    return fit;
}

struct td_fit align_fit(const struct aligner *aligner, const struct match *match, const struct td_axis_order *order)
{
    struct td_tensor *tensors[2];
    for (int side = 0; side < 2; side++)
        tensors[side] = align_load(aligner, side, match->members[side], match->parts[side]);
    struct td_fit fit = { .misfit = INFINITY };
    if (tensors[0] && tensors[1])
        fit = order ? td_fit_in_order(tensors, *order) : fit_tensors(tensors, match->basis != TD_BY_ORDER);
    td_tensor_unref(tensors[0]);
    td_tensor_unref(tensors[1]);
    return fit;
}

struct td_pair align_pair(const struct aligner *aligner, const struct match *match)
{
    const struct td_pairing *pairing = aligner->pairing;
    struct td_shape shapes[2];
    align_shapes(aligner, match, shapes);
    /* Namesakes that no order brings together are left with their shapes, which is the difference to report. */
    bool as_they_are = match->basis == TD_BY_SAME_NAME && match->fit.misfit > STRANGER_MISFIT &&
                       !td_order_suits(shapes, match->fit.order);
    return (struct td_pair){
        *pairing->members[0].items[match->members[0]].dumps.ids,
        *pairing->members[1].items[match->members[1]].dumps.ids,
        as_they_are ? NULL : td_transform_make(&pairing->diff->transforms, match->parts, shapes, match->fit.order)
    };
}

struct pass {
    struct aligner *aligner;
    size_t count;
    void (*visit)(const struct pass *pass, size_t index);
    enum td_rounding rounding;
};

static bool visit_batch(void *context, size_t batch, struct td_error *err)
{
    const struct pass *pass = context;
    size_t length = TD_CEIL_DIV(pass->count, BATCHES);
    for (size_t i = batch * length; i < TD_MIN((batch + 1) * length, pass->count) && !td_job_cancelled(); i++)
        pass->visit(pass, i);
    return td_job_poll(err);
}

static bool run_pass(struct pass pass)
{
    return td_parallel(TD_MIN(pass.count, BATCHES), visit_batch, &pass, pass.aligner->err);
}

/* The first rounding also notes the shapes. */
static void describe_candidate(const struct pass *pass, size_t index)
{
    struct aligner *aligner = pass->aligner;
    int side = index >= aligner->counts[0];
    uint32_t member = index - (side ? aligner->counts[0] : 0);
    struct candidate *candidate = &aligner->candidates[side][member];
    if (pass->rounding && !is_free(aligner, side, member))
        return;
    struct td_tensor *tensor = align_load(aligner, side, member, (struct td_part){ 0 });
    struct td_error ignored;
    bool usable = tensor && td_is_numeric(tensor->dtype) &&
                  (aligner->pairing->members[side].items[member].taken ||
                   td_value_key(tensor, pass->rounding, &candidate->key, &ignored));
    if (usable && !candidate->dims) {
        candidate->count = tensor->count;
        pthread_mutex_lock(&aligner->lock);
        candidate->dims = td_map_at(&aligner->shapes, tensor->shape.dims, tensor->shape.rank * sizeof(uint64_t));
        pthread_mutex_unlock(&aligner->lock);
    }
    td_tensor_unref(tensor);
}

static void fit_match(const struct pass *pass, size_t index)
{
    const struct aligner *aligner = pass->aligner;
    struct match *match = &aligner->matches.items[index];
    const struct td_entry *dims = aligner->candidates[0][match->members[0]].dims;
    bool plain = dims == aligner->candidates[1][match->members[1]].dims && dims->length <= sizeof(uint64_t);
    if (!plain && !match->has_fit)
        match->fit = align_fit(aligner, match, NULL);
}

/* Links by name become matches where a transform could serve them. */
static void adopt_links(struct aligner *aligner)
{
    struct td_pairing *pairing = aligner->pairing;
    size_t kept = 0;
    for (size_t i = 0; i < pairing->links.count; i++) {
        struct td_link link = pairing->links.items[i];
        struct candidate *a = &aligner->candidates[0][link.members[0]], *b = &aligner->candidates[1][link.members[1]];
        if (link.basis == TD_BY_SAME_NAME && a->dims && b->dims && a->count == b->count) {
            align_add(aligner, (struct match){ { link.members[0], link.members[1] }, .basis = link.basis });
        } else {
            a->covered = a->count;
            b->covered = b->count;
            pairing->links.items[kept++] = link;
        }
    }
    pairing->links.count = kept;
}

static bool both_have_leftovers(const struct aligner *aligner)
{
    bool any[2] = { false };
    for (int side = 0; side < 2; side++)
        for (uint32_t member = 0; !any[side] && member < aligner->counts[side]; member++)
            any[side] = is_uncovered(aligner, side, member);
    return any[0] && any[1];
}

static bool run_stages(struct aligner *aligner)
{
    for (enum td_rounding rounding = 0; rounding < TD_ROUNDINGS; rounding++) {
        if (!run_pass((struct pass){ aligner, aligner->counts[0] + aligner->counts[1], describe_candidate, rounding }))
            return false;
        if (!rounding)
            adopt_links(aligner);
        if (!both_have_leftovers(aligner))
            break;
        align_unique_values(aligner);
        align_as_siblings(aligner);
        align_common_values(aligner);
        if (!align_parts(aligner, rounding))
            return false;
        align_as_siblings(aligner);
    }
    if (both_have_leftovers(aligner)) {
        if (!align_in_order(aligner))
            return false;
        align_as_siblings(aligner);
        align_gaps(aligner);
    }
    if (!run_pass((struct pass){ aligner, aligner->matches.count, fit_match }))
        return false;
    align_check_patterns(aligner);
    return td_job_poll(aligner->err);
}

/* A tensor of which only some parts have a partner stays among the unpaired, as the rest is never compared. */
static void link_matches(const struct aligner *aligner)
{
    for (size_t i = 0; i < aligner->matches.count; i++) {
        const struct match *match = &aligner->matches.items[i];
        td_pairing_link(aligner->pairing, (struct td_link){ { match->members[0], match->members[1] },
                                                            match->basis,
                                                            align_pair(aligner, match).transform });
        for (int side = 0; side < 2; side++)
            if (is_uncovered(aligner, side, match->members[side]))
                aligner->pairing->members[side].items[match->members[side]].paired = 0;
    }
}

bool td_align(struct td_pairing *pairing, struct td_error *err)
{
    struct aligner aligner = { pairing, .lock = PTHREAD_MUTEX_INITIALIZER, .err = err };
    for (int side = 0; side < 2; side++) {
        uint32_t count = aligner.counts[side] = pairing->members[side].count;
        const char **names = td_calloc(count, sizeof *names);
        for (uint32_t i = 0; i < count; i++)
            names[i] = pairing->members[side].items[i].series->name;
        aligner.families[side] = td_find_families(names, count);
        aligner.candidates[side] = td_calloc(count, sizeof(struct candidate));
        free(names);
    }
    td_job_label("aligning");
    bool ok = run_stages(&aligner);
    if (ok)
        link_matches(&aligner);
    for (int side = 0; side < 2; side++) {
        td_families_free(&aligner.families[side]);
        free(aligner.candidates[side]);
    }
    free(aligner.matches.items);
    td_map_free(&aligner.shapes, NULL);
    td_map_free(&aligner.parts_taken, NULL);
    return ok;
}
