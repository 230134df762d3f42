/* A TensorFlow checkpoint: PREFIX.index, which lists the tensors, and the data files PREFIX.data-00000-of-00002. */
#pragma once

#include "core/readers/arrays/file_contents.h"

bool td_tf_checkpoint_recognise(const struct td_file_head *head);
bool td_tf_checkpoint_list(struct td_bytes *index, struct td_file_contents *contents, struct td_error *err);
/* The same for a checkpoint that belongs to `file`, and whose prefix is `prefix` from that file's folder. */
bool td_tf_checkpoint_add(struct td_bytes *file, struct td_bytes *index, const char *prefix,
                          struct td_file_contents *contents, struct td_error *err);

/* Files that are only explained: a data file with its index and without, and a checkpoint from before TensorFlow 1. */
bool td_is_tf_data_file(const struct td_file_head *head);
bool td_is_orphaned_tf_data_file(const struct td_file_head *head);
bool td_is_tf_v1_checkpoint(const struct td_file_head *head);
