/* What TensorFlow's ops are, in the terms of dump/op.h. */
#pragma once

#include "core/dump/graph.h"

extern const struct td_op_table td_tensorflow_ops;

/* Sets the traits of every node, once all are added and connected. */
void td_tensorflow_describe_nodes(struct td_graph *graph);
