/* safetensors: the length of a JSON header, that header, and the values. */
#pragma once

#include "core/readers/arrays/file_contents.h"

bool td_safetensors_recognise(const struct td_file_head *head);
/* Lists in natural order, since writers sort by dtype and then as text. */
bool td_safetensors_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err);
