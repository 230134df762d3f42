/* TensorFlow's GraphDef. The wire is walked to find each node, so that a graph full of weights is never held whole. */
#pragma once

#include "core/dump/graph.h"
#include "core/readers/protobuf/wire.h"
#include "core/readers/tensorflow/graph.pb-c.h"

enum { TD_MAX_ATTRIBUTE_BYTES = 1 << 20, TD_MAX_NODE_BYTES = 8 << 20 };

/* Adds the user's nodes to `graph`. A fault is recorded in the window, and leaves the nodes before it in place. */
bool td_graph_def_read(struct td_wire wire, struct td_graph *graph);
/* Folds the user's nodes into `hash`. The steps of one job differ only in the debugger's nodes. */
uint64_t td_graph_def_hash(struct td_wire wire, uint64_t hash);
/* Reads the node again, with its attributes. Free it with td__node_def__free_unpacked(). */
Td__NodeDef *td_node_definition(const struct td_node *node, struct td_error *err);
