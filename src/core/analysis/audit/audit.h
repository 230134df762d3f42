/* The audit of a model: how large its parts are, and what in its values deserves a look. */
#pragma once

#include "core/analysis/audit/value_profile.h"
#include "core/base/map.h"
#include "core/dump/datum.h"

struct td_audit_item {
    td_id id, tied_to;
    const struct td_dtype *dtype; /* NULL if the record cannot be read */
    uint64_t size, bytes, shape_hash;
    uint8_t rank, long_axes; /* the latter are longer than 1 */
    bool is_weight;          /* of the model itself, and not a gradient or an optimizer's state */
    bool has_values;
    bool was_read;       /* else `values` has at most a recorded summary's counts */
    bool is_bad;         /* it holds a NaN or an infinity, first at `first_bad` */
    uint64_t *first_bad; /* an index; NULL unless it was read */
    struct td_value_profile values;
};

/* The worst first. */
enum td_finding_kind {
    TD_FINDING_NAN,
    TD_FINDING_INF,
    TD_FINDING_OVERFLOW,
    TD_FINDING_CONSTANT,
    TD_FINDING_DUPLICATE,
    TD_FINDING_SCALE,
    TD_FINDING_DEAD_ROWS,
    TD_FINDING_DEAD_COLUMNS,
    TD_FINDING_UNDERFLOW,
    TD_FINDING_OUTLIER,
    TD_FINDING_KINDS,
};

struct td_finding {
    enum td_finding_kind kind;
    const struct td_audit_item *item;
    double severity;                    /* orders the findings of one kind */
    const struct td_channels *channels; /* that are dead, or outliers */
    td_id original;                     /* of a duplicate */
    uint64_t others;                    /* further duplicates of the original, or the siblings of a scale */
    double usual_scale;                 /* the median of the siblings */
};

struct td_audit_total {
    const char *name;
    uint64_t tensors, values, bytes;
    uint64_t modules; /* how many it stands for */
};

/* In the order of their first tensors. */
struct td_audit_totals {
    TD_LIST(struct td_audit_total) list;
    struct td_map by_name; /* owns the names */
};

struct td_audit {
    struct td_dump *dump;
    const struct td_dtype *cast;
    TD_LIST(struct td_audit_item) items;
    TD_LIST(struct td_finding) findings;
    /* Tied weights count once. A module has the tensors directly in it, and a layer is all the modules whose names
     * differ only in their numbers, as "h.*.mlp". */
    struct td_audit_total model, state;
    struct td_audit_totals modules, layers, dtypes;
    uint64_t tied, unread, without_values, too_many_channels; /* tensors */
};

/* `cast` is NULL, or as for td_profile_values(). Fails only if cancelled. Free the audit either way. */
bool td_audit(struct td_dump *dump, const td_id *ids, size_t count, const struct td_dtype *cast, struct td_audit *audit,
              struct td_error *err);
void td_audit_free(struct td_audit *audit);
