/* A node's attributes, in protobuf's text form with each on one line. */
#pragma once

#include "core/base/error.h"
#include "core/dump/graph.h"

struct td_attribute {
    char *key, *value;
};
typedef TD_LIST(struct td_attribute) td_attributes;

/* Reads them from the graph's file, and sorts them by key. A format without attributes gives none. */
bool td_node_attributes(const struct td_node *node, td_attributes *out, struct td_error *err);
void td_attributes_free(td_attributes *attributes);
