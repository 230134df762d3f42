/* ONNX's graphs and functions, as nodes of one graph and as the arrays that they hold. */
#pragma once

#include "core/readers/arrays/file_contents.h"
#include "core/readers/protobuf/wire.h"

struct td_onnx_builder {
    struct td_file_contents *contents;
    struct td_graph *graph;
    uint64_t memory;
};

/* A fault is recorded in the window. `prefix` goes before the name of each node. */
void td_onnx_add_graph(struct td_onnx_builder *builder, struct td_wire graph, const char *prefix);
void td_onnx_add_function(struct td_onnx_builder *builder, struct td_wire function);
