#include "format/outline.h"

#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "core/dump/dump.h"

struct td_outline *td_outline_new(void)
{
    struct td_outline *outline = td_calloc(1, sizeof *outline);
    TD_PUSH(outline->groups, (struct td_group){ .path = "" });
    return outline;
}

/* Makes it at the first mention. */
static uint32_t group_at(struct td_outline *outline, uint32_t parent, const char *path, size_t length, size_t prefix)
{
    struct td_entry *entry = td_map_at(&outline->by_path, path, length);
    if (!entry->number) {
        entry->number = outline->groups.count;
        TD_PUSH(outline->groups, (struct td_group){ entry->key, prefix, parent });
        td_outline_add(outline, parent, TD_GROUP_BIT | (uint32_t)entry->number);
    }
    return entry->number;
}

uint32_t td_outline_scope(struct td_outline *outline, const char *name, size_t dotted)
{
    uint32_t group = 0;
    for (size_t at = 0, depth = 0; name[at] && name[at + 1] && depth < TD_MAX_NESTING; at++)
        if (at && (name[at] == '/' || (name[at] == '.' && at < dotted))) {
            group = group_at(outline, group, name, at, at + 1);
            depth++;
        }
    return group;
}

size_t td_dotted_length(const struct td_dump *dump, const char *name, const char *module)
{
    if (module && td_starts(name, module))
        return strlen(module) + 1;
    return td_dump_format(dump)->has_graph ? 0 : SIZE_MAX;
}

uint32_t td_outline_labelled(struct td_outline *outline, const char *label)
{
    return group_at(outline, 0, label, strlen(label), 0);
}

void td_outline_add(struct td_outline *outline, uint32_t group, td_id id)
{
    TD_PUSH(outline->groups.items[group].members, id);
}

void td_outline_settle(struct td_outline *outline, uint32_t index)
{
    for (struct td_group *group; index && !(group = &outline->groups.items[index])->settled; index = group->parent) {
        td_ids *siblings = &outline->groups.items[group->parent].members;
        size_t at = siblings->count - 1;
        while (siblings->items[at] != (TD_GROUP_BIT | index))
            at--;
        memmove(siblings->items + at, siblings->items + at + 1, (siblings->count - at - 1) * sizeof(td_id));
        TD_LAST(*siblings) = TD_GROUP_BIT | index;
        group->settled = true;
    }
}

struct td_group *td_outline_group(const struct td_outline *outline, uint32_t member)
{
    return member & TD_GROUP_BIT ? &outline->groups.items[member & ~TD_GROUP_BIT] : NULL;
}

static void finish_group(struct td_outline *outline, uint32_t index)
{
    struct td_group *group = &outline->groups.items[index];
    group->checked = group->first = outline->ids.count;
    group->worst = TD_NO_ID;
    for (size_t i = 0; i < group->members.count; i++) {
        uint32_t *member = &group->members.items[i];
        struct td_group *inner;
        while ((inner = td_outline_group(outline, *member)) && inner->prefix && inner->members.count == 1)
            *member = *inner->members.items;
        if (inner) {
            inner->parent = index;
            inner->depth = group->depth + 1;
            finish_group(outline, *member & ~TD_GROUP_BIT);
        } else {
            TD_PUSH(outline->ids, *member);
        }
    }
    group->end = outline->ids.count;
}

void td_outline_finish(struct td_outline *outline)
{
    finish_group(outline, 0);
}

void td_outline_unref(struct td_outline *outline)
{
    if (!outline || !td_refs_drop(&outline->refs))
        return;
    for (size_t i = 0; i < outline->groups.count; i++)
        free(outline->groups.items[i].members.items);
    td_map_free(&outline->by_path, NULL);
    free(outline->groups.items);
    free(outline->ids.items);
    free(outline);
}

/* Goes on from where it last met an unmeasured member. */
td_id td_group_worst(struct td_dump *dump, const struct td_outline *outline, struct td_group *group)
{
    uint32_t at = group->checked;
    td_id worst = group->worst;
    int severity = worst == TD_NO_ID ? -1 : td_datum_severity(dump, worst);
    for (; at < group->end && td_datum(dump, outline->ids.items[at])->health != TD_UNCHECKED; at++) {
        int own = severity == TD_WORST_SEVERITY ? 0 : td_datum_severity(dump, outline->ids.items[at]);
        if (own > severity || (!severity && !own && td_datum(dump, outline->ids.items[at])->health == TD_FINE)) {
            severity = own;
            worst = outline->ids.items[at];
        }
    }
    group->worst = worst;
    group->checked = at;
    return at == group->end || severity > 1 ? worst : TD_NO_ID;
}
