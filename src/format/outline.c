#include "format/outline.h"

#include "core/dump/datum_stats.h"
#include "core/dump/dump.h"

#include <inttypes.h>

/* The child of `parent` with this label, made at the first mention. */
static uint32_t group_at(struct td_outline *outline, struct td_map *index, uint32_t parent, const char *label,
                         size_t length)
{
    struct td_buffer key = { 0 };
    td_buffer_add(&key, &parent, sizeof parent);
    td_buffer_add(&key, label, length);
    struct td_entry *entry = td_map_at(index, key.data, key.length);
    td_buffer_free(&key);
    if (!entry->number) {
        entry->number = outline->groups.count;
        TD_PUSH(outline->groups,
                (struct td_group){ td_strndup(label, length), parent, outline->groups.items[parent].depth + 1 });
        TD_PUSH(outline->groups.items[parent].members, TD_GROUP_BIT | (uint32_t)entry->number);
    }
    return entry->number;
}

/* An array's name has dots where a node's has slashes. */
static uint32_t scope_group(struct td_outline *outline, struct td_map *index, const char *name, const char *separators)
{
    uint32_t group = 0;
    for (size_t length, depth = 0; name[length = strcspn(name, separators)] && depth < TD_MAX_NESTING; depth++) {
        group = group_at(outline, index, group, name, length + 1);
        name += length + 1;
    }
    return group;
}

static uint32_t turn_group(struct td_outline *outline, struct td_map *index, const struct td_timeline *timeline,
                           td_id id)
{
    const struct td_datum *datum = td_datum(timeline->dump, id);
    struct td_span_ids turns = td_timeline_dumps_in_run(timeline, datum->series, datum->run);
    if (turns.count < 2)
        return 0;
    char *label = td_sprintf("turn %" PRIu32, datum->number - td_datum(timeline->dump, *turns.ids)->number);
    uint32_t group = group_at(outline, index, 0, label, strlen(label));
    free(label);
    return group;
}

static uint32_t flatten(struct td_outline *outline, uint32_t index, uint32_t at)
{
    struct td_group *group = &outline->groups.items[index];
    group->first = at;
    group->checked = at;
    group->worst = TD_NO_ID;
    for (size_t i = 0; i < group->members.count; i++) {
        uint32_t member = group->members.items[i];
        if (member & TD_GROUP_BIT)
            at = flatten(outline, member & ~TD_GROUP_BIT, at);
        else
            outline->ids[at++] = member;
    }
    return group->end = at;
}

struct td_outline *td_outline_new(const struct td_timeline *timeline, const struct td_graph *graph, const td_id *ids,
                                  size_t count, enum td_fold fold)
{
    struct td_dump *dump = timeline->dump;
    struct td_outline *outline = TD_NEW(struct td_outline, .ids = td_calloc(count, sizeof(td_id)));
    struct td_map index = { 0 };
    const char *separators = td_dump_format(dump)->has_graph ? "/" : "/.";
    TD_PUSH(outline->groups, (struct td_group){ 0 });
    for (size_t i = 0; i < count; i++) {
        td_id id = ids[i];
        uint32_t group = 0;
        if (fold == TD_FOLD_SCOPE)
            group = scope_group(outline, &index,
                                graph ? graph->nodes.items[id]->name : td_datum(dump, id)->series->node, separators);
        else if (!graph)
            group = turn_group(outline, &index, timeline, id);
        TD_PUSH(outline->groups.items[group].members, id);
    }
    td_map_free(&index, NULL);
    flatten(outline, 0, 0);
    return outline;
}

void td_outline_unref(struct td_outline *outline)
{
    if (!outline || !td_refs_drop(&outline->refs))
        return;
    for (size_t i = 0; i < outline->groups.count; i++) {
        free(outline->groups.items[i].label);
        free(outline->groups.items[i].members.items);
    }
    free(outline->groups.items);
    free(outline->ids);
    free(outline);
}

/* Goes on from where it last met an unmeasured member. */
td_id td_group_worst(struct td_dump *dump, const struct td_outline *outline, struct td_group *group)
{
    uint32_t at = group->checked;
    td_id worst = group->worst;
    int severity = worst == TD_NO_ID ? -1 : td_datum_severity(dump, worst);
    for (; at < group->end && td_datum(dump, outline->ids[at])->health != TD_UNCHECKED; at++) {
        int own = severity == TD_WORST_SEVERITY ? 0 : td_datum_severity(dump, outline->ids[at]);
        if (own > severity || (!severity && !own && td_datum(dump, outline->ids[at])->health == TD_FINE)) {
            severity = own;
            worst = outline->ids[at];
        }
    }
    group->worst = worst;
    group->checked = at;
    return at == group->end || severity > 1 ? worst : TD_NO_ID;
}
