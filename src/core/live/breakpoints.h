/* Breakpoints and the other goals of a running job, and matching them against a tensor that it has just made. */
#pragma once

#include "core/analysis/filter.h"
#include "core/base/pattern.h"

#include <cjson/cJSON.h>

/* A tensor as the job reports it. Its strings and its lines are borrowed from the message. */
struct td_new_tensor {
    struct td_subject subject;
    struct td_shape shape;
    const cJSON *lines; /* its source, and the user's own line that led there */
    bool is_op;
};
void td_new_tensor_read(const cJSON *json, struct td_new_tensor *tensor);

struct td_breakpoint {
    uint32_t number;
    uint64_t hits;
    char *place, *condition; /* as typed; the second may be NULL */
};
typedef TD_LIST(struct td_breakpoint) td_breakpoints;
void td_breakpoints_free(td_breakpoints *list);

/* What a breakpoint or `run -f` looks for. A part that is NULL lets everything pass. */
struct td_trigger {
    char *file; /* with `line`: a path, or the end of one */
    uint32_t line;
    struct td_pattern *name, *node, *excluded_node, *op;
    struct td_filter filter;
};
/* `place` is FILE:LINE, or a pattern to find in names. Free the trigger also if this fails. */
bool td_trigger_parse(const char *place, const char *condition, struct td_trigger *trigger, struct td_error *err);
void td_trigger_free(struct td_trigger *trigger);

enum td_triggering {
    TD_NEVER_HERE, /* nor the next time that this call site makes this tensor */
    TD_NOT_NOW,
    TD_TRIGGERED,
};
enum td_triggering td_trigger_test(const struct td_trigger *trigger, const struct td_new_tensor *tensor);
/* Whether it is on that tensor or that line, whatever its condition. Either of `name` and `file` may be NULL. */
bool td_trigger_is_on(const struct td_trigger *trigger, const char *name, const char *file, uint32_t line);
