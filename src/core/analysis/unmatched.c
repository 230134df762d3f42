#include "core/analysis/unmatched.h"

#include "core/base/job.h"
#include "core/base/sort.h"
#include "core/dump/dump.h"
#include "core/dump/journal.h"
#include "core/dump/op.h"
#include "core/dump/timeline.h"

enum { STEPS_READ = 8 };

struct rank {
    td_collectives entered;
    bool has_ops; /* in its last steps */
    bool is_cut;
    uint32_t whole_from; /* the run from which `entered` lacks nothing */
};

struct job {
    struct td_dump *dump;
    struct rank *ranks;
    uint32_t rank_count;
    struct td_map entries; /* by struct key */
    struct td_map highest; /* 1 + the last sequence number, by a key whose own is 0 */
    struct td_map judged;  /* by a key whose rank is 0: whether it is unmatched, plus one */
};

struct key {
    const char *group;
    uint32_t rank, sequence;
};

static struct td_entry *entry_at(struct td_map *map, struct key key)
{
    return td_map_at(map, &key, sizeof key);
}

static bool read_rank(struct job *job, uint32_t number, struct td_error *err)
{
    struct rank *rank = &job->ranks[number];
    struct td_journal journal = { 0 };
    td_dump_journal(job->dump, number, &journal);
    size_t first = journal.steps.count;
    for (; first && journal.steps.count - first < STEPS_READ; first--) {
        const struct td_step_health *step = &journal.steps.items[first - 1];
        if (step->dropped || (!step->has_ops && first < journal.steps.count))
            break;
        rank->has_ops |= step->has_ops;
    }
    rank->whole_from = first;
    td_journal_free(&journal);
    struct td_rank_status status;
    if (!td_dump_collectives(job->dump, number, first ? first - 1 : 0, &rank->entered, err) ||
        !td_dump_rank_status(job->dump, number, &status, err))
        return false;
    rank->is_cut = status.is_cut;
    for (size_t i = 0; i < rank->entered.count; i++) {
        struct td_collective *each = &rank->entered.items[i];
        struct td_entry *highest = entry_at(&job->highest, (struct key){ each->group, number });
        highest->number = TD_MAX(highest->number, (uint64_t)each->sequence + 1);
        entry_at(&job->entries, (struct key){ each->group, number, each->sequence })->pointer = each;
    }
    return true;
}

static bool is_one_sided(const struct job *job, const struct td_collective *entry)
{
    enum td_op_kind kind = td_op_describe(td_dump_format(job->dump)->ops, entry->site.op).kind;
    return kind == TD_OP_SEND || kind == TD_OP_RECEIVE;
}

static bool conflict(const struct job *job, const struct td_collective *a, const struct td_collective *b)
{
    return (a->shape && b->shape && a->shape != b->shape) || (a->dtype && b->dtype && a->dtype != b->dtype) ||
           (a->site.op != b->site.op && !(is_one_sided(job, a) && is_one_sided(job, b)));
}

static void add_entrant(const struct job *job, const struct td_collective *entry, struct td_unmatched *out)
{
    for (size_t i = 0; i < out->entered.count; i++) {
        const struct td_collective *other = &out->entered.items[i].entry;
        out->differs |= conflict(job, entry, other);
        if (other->site.stack == entry->site.stack && other->site.op == entry->site.op && other->run == entry->run &&
            other->shape == entry->shape && other->dtype == entry->dtype) {
            TD_PUSH(out->entered.items[i].ranks, entry->rank);
            return;
        }
    }
    TD_PUSH(out->entered, (struct td_entrants){ *entry });
    TD_PUSH(TD_LAST(out->entered).ranks, entry->rank);
}

/* A member whose entry is not among those read may have entered before them. */
static struct td_unmatched examine(struct job *job, const struct td_collective *collective)
{
    struct td_unmatched out = { 0 };
    for (size_t i = 0; collective->members && i < collective->members->count; i++) {
        uint32_t member = collective->members->items[i];
        const struct rank *rank = member < job->rank_count ? &job->ranks[member] : &(struct rank){ 0 };
        struct key key = { collective->group, member, collective->sequence }, group = { collective->group, member };
        const struct td_entry *entry = td_map_find(&job->entries, &key, sizeof key),
                              *highest = td_map_find(&job->highest, &group, sizeof group);
        if (entry)
            add_entrant(job, entry->pointer, &out);
        else if (rank->is_cut)
            TD_PUSH(out.unknown, member);
        else if (highest ? highest->number <= collective->sequence
                         : rank->has_ops && rank->whole_from <= collective->run)
            TD_PUSH(out.absent, member);
        else if (!highest)
            TD_PUSH(out.unknown, member);
    }
    return out;
}

static void free_unmatched(struct td_unmatched *unmatched)
{
    for (size_t i = 0; i < unmatched->entered.count; i++)
        free(unmatched->entered.items[i].ranks.items);
    free(unmatched->entered.items);
    free(unmatched->absent.items);
    free(unmatched->unknown.items);
}

/* Returns whether the rank has an unmatched collective. */
static bool add_first_of(struct job *job, const struct rank *rank, td_unmatched_list *out)
{
    for (size_t i = 0; i < rank->entered.count; i++) {
        const struct td_collective *each = &rank->entered.items[i];
        struct td_entry *judged = entry_at(&job->judged, (struct key){ each->group, 0, each->sequence });
        if (!judged->number) {
            struct td_unmatched found = examine(job, each);
            bool unmatched = found.entered.count && (found.absent.count || found.differs);
            judged->number = 1 + unmatched;
            if (unmatched)
                TD_PUSH(*out, found);
            else
                free_unmatched(&found);
        }
        if (judged->number > 1)
            return true;
    }
    return false;
}

/* Whether it only waits for ranks that are stuck in another. */
static bool is_held_up(const struct td_unmatched *unmatched, const bool *stuck)
{
    for (size_t i = 0; i < unmatched->absent.count; i++)
        if (!stuck[unmatched->absent.items[i]])
            return false;
    return !unmatched->differs;
}

static int causes_first(const void *left, const void *right, void *stuck)
{
    const struct td_unmatched *a = left, *b = right;
    const struct td_collective *x = &a->entered.items->entry, *y = &b->entered.items->entry;
    int order = is_held_up(a, stuck) - is_held_up(b, stuck);
    order = order ? order : TD_ORDER(x->run, y->run);
    return order ? order : TD_ORDER(x->rank, y->rank);
}

bool td_find_unmatched(struct td_dump *dump, td_unmatched_list *out, struct td_error *err)
{
    struct job job = { dump, .rank_count = td_dump_rank_count(dump) };
    job.ranks = td_calloc(job.rank_count, sizeof *job.ranks);
    bool ok = true, *stuck = td_calloc(job.rank_count, sizeof *stuck);
    td_job_label("matching collectives");
    for (uint32_t rank = 0; ok && rank < job.rank_count; rank++) {
        td_job_progress(rank, job.rank_count);
        ok = read_rank(&job, rank, err);
    }
    for (uint32_t rank = 0; ok && rank < job.rank_count; rank++)
        stuck[rank] = add_first_of(&job, &job.ranks[rank], out);
    TD_SORT_LIST_WITH(*out, causes_first, stuck);
    for (uint32_t rank = 0; rank < job.rank_count; rank++)
        free(job.ranks[rank].entered.items);
    td_map_free(&job.entries, NULL);
    td_map_free(&job.highest, NULL);
    td_map_free(&job.judged, NULL);
    free(job.ranks);
    free(stuck);
    return ok;
}

void td_unmatched_free(td_unmatched_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free_unmatched(&list->items[i]);
    free(list->items);
}
