#include "core/analysis/diff/pairing.h"

#include "core/analysis/dataflow.h"
#include "core/base/sort.h"
#include "core/base/text.h"

struct rename {
    struct td_pattern *pattern;
    const char *replacement;
};
typedef TD_LIST(struct rename) rename_list;

static int by_place(const void *left, const void *right)
{
    const struct td_series *a = ((const struct td_member *)left)->series;
    const struct td_series *b = ((const struct td_member *)right)->series;
    int order = a->place->is_device ? strcmp(a->place->label, b->place->label) : TD_ORDER(a->place->id, b->place->id);
    return order ? order : strcmp(a->name, b->name);
}

/* A tensor that was dumped in several ways is one member. */
static void list_members(struct td_pairing *pairing, int side)
{
    const struct td_run *run = pairing->runs[side];
    const struct td_timeline *timeline = run->timeline;
    for (size_t i = 0; i < timeline->series.count; i++) {
        const struct td_series *series = td_dump_series(timeline->dump, timeline->series.items[i]);
        struct td_span_ids dumps = td_timeline_dumps_in_run(timeline, series, run->number);
        if (dumps.count && td_dataflow_best(timeline, *dumps.ids) == *dumps.ids)
            TD_PUSH(pairing->members[side], (struct td_member){ series, dumps });
    }
    TD_SORT_LIST(pairing->members[side], by_place);
}

struct td_pairing td_pairing_start(const struct td_run *a, const struct td_run *b, struct td_diff *diff)
{
    struct td_pairing pairing = { { a, b }, .diff = diff };
    list_members(&pairing, 0);
    list_members(&pairing, 1);
    return pairing;
}

void td_pairing_link(struct td_pairing *pairing, struct td_link link)
{
    struct td_member *a = &pairing->members[0].items[link.members[0]], *b = &pairing->members[1].items[link.members[1]];
    a->taken = b->taken = true;
    a->paired = b->paired = TD_MIN(a->dumps.count, b->dumps.count);
    TD_PUSH(pairing->links, link);
}

static bool parse_renames(const td_strings *texts, rename_list *renames, struct td_error *err)
{
    for (size_t i = 0; texts && i < texts->count; i++) {
        const char *equals = strrchr(texts->items[i], '=');
        if (!equals)
            return td_fail(err, "--rename takes REGEX=TEXT, not \"%s\"", texts->items[i]);
        char *regex = td_strndup(texts->items[i], equals - texts->items[i]);
        TD_PUSH(*renames, (struct rename){ td_pattern_new(regex, TD_ANYWHERE, err), equals + 1 });
        free(regex);
        if (!TD_LAST(*renames).pattern)
            return false;
    }
    return true;
}

/* The name under which a series is paired: without ":0", so that a node matches an array of the same name. */
static char *key_of(const char *given, const rename_list *renames, struct td_error *err)
{
    char *name = td_strdup(given);
    for (size_t i = 0; renames && name && i < renames->count; i++) {
        char *before = name;
        name = td_pattern_replace(renames->items[i].pattern, before, renames->items[i].replacement, err);
        free(before);
    }
    if (name && td_ends(name, ":0"))
        name[strlen(name) - 2] = '\0';
    return name;
}

/* Each has a bit for each side. */
struct attempt {
    unsigned renamed, by_alias;
};

/* Namesakes are paired in order, whatever their devices. */
static bool pair_renamed(struct td_pairing *pairing, const rename_list *renames, struct attempt attempt,
                         struct td_error *err)
{
    struct td_map firsts = { 0 }; /* by name: the other side's first free member, plus one */
    uint32_t *nexts = td_calloc(pairing->members[1].count, sizeof *nexts);
    bool ok = true;
    for (int side = 1; side >= 0; side--)
        for (size_t k = 0, count = pairing->members[side].count; ok && k < count; k++) {
            uint32_t member = side ? count - 1 - k : k;
            const struct td_series *series = pairing->members[side].items[member].series;
            const char *name = attempt.by_alias >> side & 1 ? series->alias : series->name;
            if (pairing->members[side].items[member].taken || !name)
                continue;
            char *key = key_of(name, attempt.renamed >> side & 1 ? renames : NULL, err);
            ok = key != NULL;
            struct td_entry *first = !ok    ? NULL
                                     : side ? td_map_at(&firsts, key, strlen(key))
                                            : td_map_find(&firsts, key, strlen(key));
            free(key);
            if (first && side) {
                nexts[member] = first->number;
                first->number = member + 1;
            } else if (first && first->number) {
                td_pairing_link(pairing, (struct td_link){ { member, first->number - 1 }, TD_BY_SAME_NAME });
                first->number = nexts[first->number - 1];
            }
        }
    td_map_free(&firsts, NULL);
    free(nexts);
    return ok;
}

bool td_pair_by_name(struct td_pairing *pairing, const td_strings *renames, struct td_error *err)
{
    /* A renaming may be meant for either side, or to bring both to a common name. */
    static const unsigned renamings[] = { 1, 2, 3, 0 };
    rename_list parsed = { 0 };
    unsigned aliased = 0;
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < pairing->members[side].count; i++)
            aliased |= (pairing->members[side].items[i].series->alias != NULL) << side;
    bool ok = parse_renames(renames, &parsed, err);
    for (unsigned by_alias = 0; by_alias < 4; by_alias++)
        for (size_t i = parsed.count ? 0 : TD_COUNT(renamings) - 1; ok && i < TD_COUNT(renamings); i++)
            if (!(by_alias & ~aliased))
                ok = pair_renamed(pairing, &parsed, (struct attempt){ renamings[i], by_alias }, err);
    for (size_t i = 0; i < parsed.count; i++)
        td_pattern_free(parsed.items[i].pattern);
    free(parsed.items);
    return ok;
}

void td_pairing_finish(struct td_pairing *pairing)
{
    for (size_t i = 0; i < pairing->links.count; i++) {
        const struct td_link *link = &pairing->links.items[i];
        struct td_span_ids a = pairing->members[0].items[link->members[0]].dumps,
                           b = pairing->members[1].items[link->members[1]].dumps;
        for (uint32_t turn = 0; turn < TD_MIN(a.count, b.count); turn++)
            TD_PUSH(pairing->diff->pairs,
                    (struct td_pair){ a.ids[turn], b.ids[turn], link->transform, .basis = link->basis });
    }
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < pairing->members[side].count; i++) {
            const struct td_member *member = &pairing->members[side].items[i];
            for (uint32_t turn = member->paired; turn < member->dumps.count; turn++)
                TD_PUSH(pairing->diff->unpaired[side], member->dumps.ids[turn]);
        }
        free(pairing->members[side].items);
    }
    free(pairing->links.items);
}
