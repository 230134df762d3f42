/* An ONNX model: its weights, and the graph that uses them. */
#pragma once

#include "core/readers/arrays/file_contents.h"

bool td_onnx_recognise(const struct td_file_head *head);
bool td_onnx_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err);
