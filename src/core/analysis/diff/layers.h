/* The pairs of a diff summed up by layer, to tell which layers of a checkpoint changed most and which not at all. */
#pragma once

#include "core/analysis/diff/pairs.h"

struct td_layer_change {
    const char *name; /* its first `length` bytes: a tensor's name up to the layer's number, or else its last part */
    uint32_t length, pairs, changed;
    float error; /* the largest */
};
typedef TD_LIST(struct td_layer_change) td_layer_changes;

/* The most changed first, and the unchanged last. The caller frees the list. */
td_layer_changes td_changes_by_layer(struct td_dump *dump, const struct td_diff *diff);
