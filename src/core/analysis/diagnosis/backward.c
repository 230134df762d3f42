/* Choosing the first harm among the ranks, and the earliest of the origins that it leads back to. */
#include "core/analysis/diagnosis/backward.h"

#include "core/analysis/diagnosis/ancestry.h"
#include "core/analysis/diagnosis/census.h"
#include "core/analysis/diagnosis/journals.h"

/* Following a rank's harm indexes its step. Those that may have begun it come first, so a few are enough. */
enum { MOST_RANKS_FOLLOWED = 8 };

struct followed_harm {
    struct td_harm harm;
    struct td_harm_datums datums;
    uint32_t first_ancestor; /* those from here to the next harm's were first reached from this one */
};

struct inquiry {
    struct td_dump *dump;
    const struct td_pattern *exclude;
    const td_journals *journals;
    struct td_ancestry ancestry;
    TD_LIST(struct followed_harm) followed;
};

static uint32_t rank_of(const struct td_dump *dump, td_id id)
{
    return td_datum(dump, id)->series->place->rank;
}

static bool follow_harm(struct inquiry *inquiry, const struct td_harm *harm, struct td_error *err)
{
    struct td_ancestry *ancestry = &inquiry->ancestry;
    TD_PUSH(inquiry->followed, (struct followed_harm){ *harm, .first_ancestor = ancestry->ancestors.count });
    struct td_harm_datums *datums = &TD_LAST(inquiry->followed).datums;
    if (!td_dump_harm_datums(inquiry->dump, harm, datums, err))
        return false;
    if (harm->kind == TD_HARM_VANISHED && datums->absorber != TD_NO_ID) {
        td_ancestry_add_absorber(ancestry, datums->absorber, datums->overflow);
        return td_ancestry_walk(ancestry, err);
    }
    /* Parameters go first, so that the path ends in a name that the user knows and not in the optimizer's state. */
    for (size_t i = 0; i < datums->harmed.count; i++)
        if (td_datum(inquiry->dump, datums->harmed.items[i])->series->role == TD_ROLE_PARAMETER)
            td_ancestry_add(ancestry, datums->harmed.items[i]);
    if (!td_ancestry_walk(ancestry, err))
        return false;
    for (size_t i = 0; i < datums->harmed.count; i++)
        td_ancestry_add(ancestry, datums->harmed.items[i]);
    return td_ancestry_walk(ancestry, err);
}

static void free_inquiry(struct inquiry *inquiry)
{
    for (size_t i = 0; i < inquiry->followed.count; i++) {
        free(inquiry->followed.items[i].datums.harmed.items);
        free(inquiry->followed.items[i].datums.replayed.items);
    }
    free(inquiry->followed.items);
    td_ancestry_free(&inquiry->ancestry);
}

/* The lower, the better it answers: a fault, then where the trace ends, then a mask that was merely used. */
static int weakness_of(const struct td_root *root)
{
    return root->is_mask ? 3 : root->lack.gap ? 2 : root->making & TD_OBSERVES ? 1 : 0;
}

/* Clocks are never compared between ranks. */
static int compare_origins(struct td_dump *dump, td_id a, td_id b)
{
    const struct td_datum *x = td_datum(dump, a), *y = td_datum(dump, b);
    if (rank_of(dump, a) == rank_of(dump, b))
        return td_time_order(a, b, dump);
    if (x->run != y->run)
        return TD_ORDER(x->run, y->run);
    if (x->series->phase != y->series->phase)
        return TD_ORDER(x->series->phase, y->series->phase);
    return TD_ORDER(rank_of(dump, a), rank_of(dump, b));
}

static const struct td_root *earliest_root(const struct td_ancestry *ancestry, const struct td_pattern *exclude)
{
    const struct td_root *best = NULL;
    for (size_t i = 0; i < ancestry->roots.count; i++) {
        const struct td_root *root = &ancestry->roots.items[i];
        int order = best ? weakness_of(root) - weakness_of(best) : -1;
        if (!order)
            order = compare_origins(ancestry->dump, td_root_id(ancestry, root), td_root_id(ancestry, best));
        if (order < 0 && !td_is_excluded(ancestry->dump, exclude, td_root_id(ancestry, root)))
            best = root;
    }
    return best;
}

/* The literal that a masked tensor's infinities go back to. */
static bool find_mask(struct td_dump *dump, td_id masked, td_id *mask, struct td_error *err)
{
    struct td_ancestry ancestry = { dump };
    td_ancestry_add(&ancestry, masked);
    bool ok = td_ancestry_walk(&ancestry, err);
    const struct td_root *root = earliest_root(&ancestry, NULL);
    *mask = root ? td_root_id(&ancestry, root) : masked;
    td_ancestry_free(&ancestry);
    return ok;
}

static void list_witnesses(struct td_dump *dump, td_id id, td_ids *witnesses)
{
    struct td_timeline *timeline = td_datum_timeline(dump, id);
    TD_PUSH(*witnesses, id);
    for (uint32_t i = 0; i < timeline->count; i++)
        if (td_timeline_step(timeline, i)->health == TD_BAD && timeline->by_time[i] != id)
            TD_PUSH(*witnesses, timeline->by_time[i]);
    td_timeline_unref(timeline);
}

static bool take_origin(const struct inquiry *inquiry, const struct td_root *root, struct td_diagnosis *out,
                        struct td_error *err)
{
    const struct td_ancestry *ancestry = &inquiry->ancestry;
    struct td_dump *dump = inquiry->dump;
    struct td_blame *blame = &out->blame;
    td_id id = td_root_id(ancestry, root);
    struct td_step_health step = td_journals_step(inquiry->journals, rank_of(dump, id), td_datum(dump, id)->run);
    out->origin = (struct td_origin){ id, TD_NO_ID, .is_mask = root->is_mask, .count = 1 };
    td_ancestry_path(ancestry, root, &out->path);
    blame->lack = root->lack;
    blame->standing = root->making & TD_OBSERVES && !step.has_ops && !step.dropped ? TD_WATCHED
                      : root->lack.gap                                             ? TD_CUT_SHORT
                                                                                   : TD_PROVEN;
    for (size_t i = 0; i < ancestry->lacks.count; i++)
        TD_PUSH(blame->lacks, ancestry->lacks.items[i]);
    if (blame->standing == TD_WATCHED)
        list_witnesses(dump, id, &blame->witnesses);
    blame->became_nan = td_ancestry_became_nan(ancestry, root);
    return root->masked_input == TD_NO_ID || find_mask(dump, root->masked_input, &out->origin.mask, err);
}

static uint32_t first_bad_loss(const struct td_journal *journal)
{
    for (size_t i = 0; i < journal->harms.count; i++)
        if (journal->harms.items[i].kind == TD_HARM_LOSS)
            return journal->harms.items[i].run;
    return TD_NO_RUN;
}

/* Notes the harm from which `root` was reached. */
static void take_harm(const struct inquiry *inquiry, const struct td_root *root, struct td_diagnosis *out)
{
    const struct followed_harm *from = &TD_LAST(inquiry->followed);
    while (from->first_ancestor > root->ancestor)
        from--;
    struct td_blame *blame = &out->blame;
    uint32_t bad_loss_run = first_bad_loss(&inquiry->journals->items[from->harm.rank]);
    out->origin.harmful = true;
    blame->harm = from->harm;
    blame->bad_loss_run = bad_loss_run > from->harm.run ? bad_loss_run : TD_NO_RUN;
    blame->absorber = from->datums.absorber;
    blame->harmed = td_ancestry_start(&inquiry->ancestry, root);
    if (from->harm.kind == TD_HARM_VANISHED && from->datums.harmed.count)
        blame->harmed = *from->datums.harmed.items;
    for (size_t i = 0; from->harm.kind == TD_HARM_COMPILER && i < from->datums.replayed.count; i++)
        if (from->datums.harmed.items[i] == blame->harmed)
            blame->replayed = from->datums.replayed.items[i];
    if (from->harm.kind == TD_HARM_COMPILER)
        blame->standing = TD_BY_COMPILER;
}

/* A harmed rank only received the fault if its harm was followed and no origin lies in it, or if all that it gave to
 * the collectives was good while bad values went through them. */
static void sort_out_ranks(const struct inquiry *inquiry, struct td_blame *blame)
{
    enum { FOLLOWED = 1, BEGAN = 2, IN_DOUBT = 4 };
    const struct td_ancestry *ancestry = &inquiry->ancestry;
    uint8_t *marks = td_calloc(inquiry->journals->count, 1);
    for (size_t i = 0; i < inquiry->followed.count; i++)
        marks[inquiry->followed.items[i].harm.rank] |= FOLLOWED;
    for (size_t i = 0; i < ancestry->roots.count; i++) {
        const struct td_root *root = &ancestry->roots.items[i];
        uint32_t rank = rank_of(inquiry->dump, td_root_id(ancestry, root));
        if (rank < inquiry->journals->count && !root->is_mask && root->lack.gap != TD_GAP_MISSING_RANK)
            marks[rank] |= weakness_of(root) ? IN_DOUBT : BEGAN;
    }
    for (uint32_t rank = 0; rank < inquiry->journals->count; rank++) {
        const struct td_journal *journal = &inquiry->journals->items[rank];
        const struct td_harm *first = journal->harms.count ? journal->harms.items : NULL;
        bool gave_only_good = first && first->run == blame->harm.run && first->kind == TD_HARM_STATE &&
                              ancestry->crossed_ranks &&
                              !td_journals_step(inquiry->journals, rank, first->run).sent_bad;
        if (marks[rank] & BEGAN)
            TD_PUSH(blame->began, rank);
        else if (marks[rank] == FOLLOWED ? ancestry->crossed_ranks || ancestry->lacks.count
                                         : !marks[rank] && gave_only_good)
            TD_PUSH(blame->received, rank);
        else if (first)
            TD_PUSH(blame->also_harmed, rank);
    }
    free(marks);
}

/* Goes on to later harms only while all origins are excluded, or cannot be read. */
static bool follow_first_harm(struct inquiry *inquiry, const struct td_root **root, struct td_error *err)
{
    size_t *next = td_calloc(inquiry->journals->count, sizeof *next);
    td_harms harms = { 0 };
    bool ok = true;
    do {
        td_journals_next_harms(inquiry->journals, next, &harms);
        for (size_t i = 0; ok && i < TD_MIN(harms.count, MOST_RANKS_FOLLOWED); i++)
            ok = follow_harm(inquiry, &harms.items[i], err);
        *root = earliest_root(&inquiry->ancestry, inquiry->exclude);
        if (*root && (*root)->is_mask && *root != earliest_root(&inquiry->ancestry, NULL))
            *root = NULL;
    } while (ok && harms.count && !*root);
    free(harms.items);
    free(next);
    return ok;
}

static bool blame_first_harm(struct inquiry *inquiry, struct td_diagnosis *out, struct td_error *err)
{
    const struct td_root *root;
    if (!follow_first_harm(inquiry, &root, err) || (root && !take_origin(inquiry, root, out, err)))
        return false;
    out->blame.untraced = inquiry->followed.count && !inquiry->ancestry.roots.count;
    if (out->blame.untraced)
        out->blame.harm = inquiry->followed.items->harm;
    if (!root)
        return true;
    take_harm(inquiry, root, out);
    if (TD_LAST(out->path) != out->blame.harmed)
        TD_PUSH(out->path, out->blame.harmed);
    if (inquiry->journals->count > 1)
        sort_out_ranks(inquiry, &out->blame);
    return true;
}

/* The origin is harmful if one of the next harms of its rank, or of the rank asked about, leads back to it. */
static bool find_harm_of(struct inquiry *inquiry, td_id about, struct td_diagnosis *out, struct td_error *err)
{
    const struct td_datum *origin = td_datum(inquiry->dump, out->origin.id);
    const uint32_t ranks[] = { rank_of(inquiry->dump, out->origin.id), rank_of(inquiry->dump, about) };
    for (size_t i = 0; i < TD_COUNT(ranks) && ranks[i] < inquiry->journals->count; i++) {
        const struct td_journal *journal = &inquiry->journals->items[ranks[i]];
        uint32_t next_run = TD_NO_RUN;
        for (size_t k = 0; k < journal->harms.count; k++) {
            const struct td_harm *harm = &journal->harms.items[k];
            if (harm->run < origin->run || (harm->run > next_run && harm->run != td_datum(inquiry->dump, about)->run))
                continue;
            next_run = TD_MIN(next_run, harm->run);
            if (!follow_harm(inquiry, harm, err))
                return false;
        }
    }
    for (size_t i = 0; i < inquiry->ancestry.roots.count && !out->origin.harmful; i++)
        if (td_root_id(&inquiry->ancestry, &inquiry->ancestry.roots.items[i]) == out->origin.id)
            take_harm(inquiry, &inquiry->ancestry.roots.items[i], out);
    return true;
}

static bool explain_datum(struct inquiry *inquiry, td_id about, struct td_diagnosis *out, struct td_error *err)
{
    struct inquiry of_harms = { inquiry->dump, .journals = inquiry->journals, .ancestry = { inquiry->dump } };
    td_ancestry_add(&inquiry->ancestry, about);
    bool ok = td_ancestry_walk(&inquiry->ancestry, err);
    const struct td_root *root = ok ? earliest_root(&inquiry->ancestry, NULL) : NULL;
    ok = ok && (!root || (take_origin(inquiry, root, out, err) && find_harm_of(&of_harms, about, out, err)));
    free_inquiry(&of_harms);
    return ok;
}

bool td_diagnose_backward(struct td_dump *dump, const struct td_question *question, struct td_diagnosis *out,
                          struct td_error *err)
{
    td_journals journals = { 0 };
    struct inquiry inquiry = { dump, question->exclude, &journals, { dump } };
    out->blame = (struct td_blame){ .harmed = TD_NO_ID, TD_NO_ID, TD_NO_ID, TD_NO_ID, TD_NO_RUN };
    td_journals_read(dump, &journals, out);
    bool ok = question->about == TD_NO_ID ? blame_first_harm(&inquiry, out, err)
                                          : explain_datum(&inquiry, question->about, out, err);
    ok = ok && (!question->whole || td_journals_find_first_bad(dump, &journals, question->exclude, out, err));
    free_inquiry(&inquiry);
    td_journals_free(&journals);
    return ok;
}
