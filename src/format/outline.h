/* Ids arranged in nested groups: by the scopes in their names, or under labels such as the turns of a loop. */
#pragma once

#include "core/base/map.h"
#include "core/dump/datum.h"

struct td_group {
    const char *path;                /* the start that the names in it share, or its label */
    size_t prefix;                   /* the bytes of a member's name that the group stands for */
    uint32_t parent, depth;          /* the root is group 0, at depth 0 */
    uint32_t first, end;             /* of all its ids in `ids`, those of the groups inside too */
    td_ids members;                  /* in order: ids, and groups as TD_GROUP_BIT | index */
    _Atomic uint32_t checked, worst; /* see td_group_worst() */
    bool settled;
};

#define TD_GROUP_BIT 0x80000000U

/* Once finished it is immutable, but for the caches in its groups. */
struct td_outline {
    td_refs refs;
    td_ids ids;
    TD_LIST(struct td_group) groups; /* each after its parent */
    struct td_map by_path;
};

struct td_outline *td_outline_new(void);
/* The innermost scope of a name. A slash ends a scope, and so does a dot within the first `dotted` bytes. */
uint32_t td_outline_scope(struct td_outline *outline, const char *name, size_t dotted);
/* That count of bytes: an array's name has dots where a node's has slashes, and a call site's has them in its module.
 */
size_t td_dotted_length(const struct td_dump *dump, const char *name, const char *module);
/* A group directly under the root. */
uint32_t td_outline_labelled(struct td_outline *outline, const char *label);
void td_outline_add(struct td_outline *outline, uint32_t group, td_id id);
/* A group stands where it was first mentioned, or where this was first called for it or for a group in it. */
void td_outline_settle(struct td_outline *outline, uint32_t group);
/* A scope with a single member is joined with that member, and is left without ids. */
void td_outline_finish(struct td_outline *outline);
void td_outline_unref(struct td_outline *outline);

/* NULL if the member is an id. */
struct td_group *td_outline_group(const struct td_outline *outline, uint32_t member);
/* Where the ids are datums: the one in the worst health, as far as the group has been measured; TD_NO_ID if that is
 * too little to say. */
td_id td_group_worst(struct td_dump *dump, const struct td_outline *outline, struct td_group *group);
