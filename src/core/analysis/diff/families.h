/* Families of names: those that are the same but for the layer's number, as blocks.0.ln1 and blocks.7.ln1 are. */
#pragma once

#include "core/base/alloc.h"

#define TD_NO_MEMBER UINT32_MAX

struct td_kin {
    uint32_t family;
    uint32_t ordinal;   /* among the family's members, by layer */
    uint32_t layer;     /* 0 for a name without siblings, */
    uint32_t layer_end; /* as is this: the length of the name up to the end of that number */
};

/* A member is a position in the names that were given. */
struct td_families {
    struct td_kin *kin; /* by member */
    uint32_t *members;  /* family by family, and by layer */
    uint32_t *starts;   /* of each family in `members`, and then the end */
    uint32_t count;
};

/* The layer is the first number that varies among the names that differ only in numbers. */
struct td_families td_find_families(const char *const *names, uint32_t count);
void td_families_free(struct td_families *families);

static inline uint32_t td_family_size(const struct td_families *families, uint32_t family)
{
    return families->starts[family + 1] - families->starts[family];
}

/* These return TD_NO_MEMBER if there is none. */
uint32_t td_family_member(const struct td_families *families, uint32_t family, uint32_t ordinal);
uint32_t td_family_layer(const struct td_families *families, uint32_t family, int64_t layer);
