/* Files that are pickles with no archive around them: what pickle.dump writes, and torch.save before PyTorch 1.6. */
#pragma once

#include "core/readers/arrays/file_contents.h"

bool td_pickle_recognise(const struct td_file_head *head);
/* Whether it starts as a pickle does, as far as it goes. */
bool td_pickle_may_be_cut(const struct td_file_head *head);
bool td_pickle_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err);
bool td_legacy_torch_recognise(const struct td_file_head *head);
bool td_legacy_torch_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err);

/* Lists the pickle at `*at` of `bytes`, which are those of `extent` in `file`, and moves past it. */
bool td_pickle_list_at(struct td_bytes *file, struct td_extent extent, struct td_bytes *bytes, uint64_t *at,
                       const char *prefix, struct td_file_contents *contents, struct td_error *err);
