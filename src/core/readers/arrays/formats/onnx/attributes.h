/* The attributes of an ONNX node. */
#pragma once

#include "core/dump/attributes.h"

enum { TD_ONNX_NODE_ATTRIBUTE = 5 };

/* The fields of an attribute. Each of the first kinds has a field for one value and a field for a list. */
enum td_onnx_attribute_field {
    TD_ONNX_NAME = 1,
    TD_ONNX_FLOAT,
    TD_ONNX_INT,
    TD_ONNX_STRING,
    TD_ONNX_TENSOR,
    TD_ONNX_GRAPH,
    TD_ONNX_FLOATS,
    TD_ONNX_INTS,
    TD_ONNX_STRINGS,
    TD_ONNX_TENSORS,
    TD_ONNX_GRAPHS,
    TD_ONNX_REFERENCE = 21,
    TD_ONNX_SPARSE_TENSOR,
    TD_ONNX_SPARSE_TENSORS,
};

/* Like a reader's `attributes` function. */
bool td_onnx_attributes(void *unused, const struct td_node *node, struct td_attributes *out, struct td_error *err);
