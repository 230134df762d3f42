/* A GraphDef in protobuf's text format, as in a .pbtxt file. It is turned into the binary form, and read as that. */
#pragma once

#include "core/dump/attributes.h"
#include "core/io/bytes.h"

bool td_is_text_graph(struct td_bytes *file);
/* Adds the nodes to `graph`. A fault is recorded in the window, and leaves the nodes before it in place. */
void td_text_graph_read(struct td_window *window, struct td_graph *graph);
/* Adds the attributes of a node that td_text_graph_read() made. */
bool td_text_node_attributes(const struct td_node *node, struct td_attributes *out, struct td_error *err);
