/* ONNX's Tensor message. */
#pragma once

#include "core/readers/arrays/file_contents.h"
#include "core/readers/protobuf/wire.h"

enum { TD_ONNX_TENSOR_NAME = 8 };

/* Fills a zeroed array. A file of external data becomes a part of `contents`; without that, the array is refused. */
void td_onnx_describe_tensor(struct td_wire message, struct td_file_contents *contents, struct td_array *array);
