/* Walking backwards from bad datums, along the edges that carried their bad values, to where those began. It reads
 * only the datums on the way, so it indexes only their steps. */
#pragma once

#include "core/analysis/diagnosis/findings.h"
#include "core/base/map.h"

/* A datum that the walk has reached, in search of one kind of bad value. */
struct td_ancestor {
    td_id id;
    uint32_t child; /* the ancestor that it fed, on the shortest way to a start; a start's is itself */
    uint8_t kinds;  /* enum td_bad_kind: NaN alone, or one or both infinities */
};

/* An ancestor that made its bad values itself, or that the walk cannot get behind. */
struct td_root {
    uint32_t ancestor;
    unsigned making;        /* enum td_making */
    struct td_missing lack; /* unless its gap is TD_NO_GAP, this is only as far back as the trace reaches */
    bool is_mask;           /* an infinity that was given as a constant */
    td_id masked_input;     /* where it made NaN of such infinities alone, an input with them; else TD_NO_ID */
};

/* Set `dump`, and zero the rest. */
struct td_ancestry {
    struct td_dump *dump;
    TD_LIST(struct td_ancestor) ancestors;
    TD_LIST(struct td_root) roots;
    td_missing_list lacks; /* all that the walk needed and the trace lacks, once each */
    bool crossed_ranks;

    size_t walked;
    struct td_map seen;
};

/* Adds a start. It is followed for its NaNs if it has any, and else for its infinities; a result, for which -inf is no
 * harm, for its +inf. */
void td_ancestry_add(struct td_ancestry *ancestry, td_id id);
/* Adds a start that is finite, because the infinities of `overflow` vanished in it. That may be TD_NO_ID. All
 * earlier starts must have been walked. */
void td_ancestry_add_absorber(struct td_ancestry *ancestry, td_id absorber, td_id overflow);
/* Walks from the starts that are new. What an earlier walk reached is not visited again. */
bool td_ancestry_walk(struct td_ancestry *ancestry, struct td_error *err);
/* Appends the way from a root to its start. */
void td_ancestry_path(const struct td_ancestry *ancestry, const struct td_root *root, td_ids *path);
td_id td_ancestry_start(const struct td_ancestry *ancestry, const struct td_root *root);
/* The datum on that way in which the root's infinities gave NaN, or TD_NO_ID. */
td_id td_ancestry_became_nan(const struct td_ancestry *ancestry, const struct td_root *root);
void td_ancestry_free(struct td_ancestry *ancestry);

static inline td_id td_root_id(const struct td_ancestry *ancestry, const struct td_root *root)
{
    return ancestry->ancestors.items[root->ancestor].id;
}
