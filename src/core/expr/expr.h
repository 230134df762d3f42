/* A small NumPy-like language: over backquoted tensors for `eval`, and over one datum's figures for filters. */
#pragma once

#include "core/tensor/stats.h"

struct td_eval_env {
    /* The tensor that the text between two backquotes names, as a new reference. */
    struct td_tensor *(*resolve)(void *context, const char *name, struct td_error *err);
    void *context;
    uint64_t memory_limit; /* bytes that results and working copies may hold at one time */
};

/* The result may be lazy: its elements are then computed whenever they are read. An error gives its column. */
struct td_tensor *td_eval(const char *expression, const struct td_eval_env *env, struct td_error *err);

/* What a condition can ask about. A NULL string is unknown. */
struct td_subject {
    const char *name, *node, *op, *device, *module, *phase;
    uint32_t slot, run, number, process_rank;
    struct td_stats stats;
};

struct td_condition; /* immutable: any thread may test with it */

/* Finds every mistake that does not depend on the data, so that testing cannot fail. */
struct td_condition *td_condition_parse(const char *expression, struct td_error *err);
/* How deeply td_subject.stats must have been measured; 0 if the condition does not look at them. */
enum td_depth td_condition_depth(const struct td_condition *condition);
/* A comparison with an unknown figure is false. */
bool td_condition_holds(const struct td_condition *condition, const struct td_subject *subject);
void td_condition_free(struct td_condition *condition);
