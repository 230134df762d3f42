/* A model that is split over several files, and the JSON index that names them. */
#pragma once

#include "core/readers/arrays/file_contents.h"

bool td_shard_index_recognise(const struct td_file_head *head);
/* Fills `shards` and `shard_names`, with paths below the index's folder. */
bool td_shard_index_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err);

/* For a path like model-00001-of-00006.safetensors, where "00001" stands in it; else NULL. */
const char *td_shard_number(const char *path, uint64_t *total);
