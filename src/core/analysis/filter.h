/* Filters pick datums by their statistics: the built-in ones, and conditions in the expression language. */
#pragma once

#include "core/dump/timeline.h"
#include "core/expr/expr.h"

struct td_builtin_filter {
    const char *name, *help;
    enum td_depth depth;
    bool (*holds)(const struct td_stats *stats);
};

extern const struct td_builtin_filter td_builtin_filters[]; /* ends with a NULL name */
const struct td_builtin_filter *td_builtin_filter(const char *name);

/* One of the two is set. */
struct td_filter {
    const struct td_builtin_filter *builtin;
    struct td_condition *condition;
};

/* Keeps the ids that pass, in order. A damaged datum passes no test of its values. */
bool td_filter_apply(const struct td_filter *filter, const struct td_timeline *timeline, td_ids *ids,
                     struct td_error *err);
