/* Which ops were made at which lines of the recorded source. */
#pragma once

#include "core/dump/timeline.h"

/* One op at one line. An op is at every line of its stack, so a caller's line has its callees' ops too. */
struct td_made {
    const char *file;
    uint32_t line;
    const struct td_node *node; /* NULL for an op that ran outside any graph */
    const char *name, *op;
    const struct td_series *series; /* its first recorded output, or NULL */
    td_id dump;                     /* its first bad dump, or else its first; TD_NO_ID if it has none */
    uint32_t dumps;
};
typedef TD_LIST(struct td_made) td_made_list;

/* Sorted by file and line. With a `file`, only the ops there, and their health is measured. Without one, each op
 * stands once for each file. */
bool td_source_map(const struct td_timeline *timeline, const char *file, td_made_list *out, struct td_error *err);
