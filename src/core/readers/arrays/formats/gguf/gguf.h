/* GGUF, the format of llama.cpp: metadata, a list of tensors, and then their blocks. */
#pragma once

#include "core/readers/arrays/file_contents.h"

bool td_gguf_recognise(const struct td_file_head *head);
bool td_gguf_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err);
