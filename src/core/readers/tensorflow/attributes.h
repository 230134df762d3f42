/* The attributes of a NodeDef, in protobuf's text form with each on one line. */
#pragma once

#include "core/dump/attributes.h"
#include "core/readers/tensorflow/graph.pb-c.h"

void td_add_attributes(const Td__NodeDef *definition, struct td_attributes *out);
/* A reader's `attributes` function, for the nodes that td_graph_def_read() made. */
bool td_node_def_attributes(void *reader, const struct td_node *node, struct td_attributes *out, struct td_error *err);
