/* What flax.serialization writes: nested msgpack maps, with each array in an extension value. */
#pragma once

#include "core/readers/arrays/file_contents.h"

bool td_flax_recognise(const struct td_file_head *head);
/* Whether it starts as such a file does, and ends before anything could prove that it is one. */
bool td_flax_may_be_cut(const struct td_file_head *head);
bool td_flax_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err);
/* The same for a file that is that part of the listed one. */
bool td_flax_list_part(struct td_bytes *file, uint32_t part, struct td_file_contents *contents, struct td_error *err);
