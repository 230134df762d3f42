/* torch.distributed.checkpoint: a folder whose pickle, .metadata, tells where the chunks of each tensor lie. */
#pragma once

#include "core/readers/arrays/file_contents.h"

bool td_distributed_recognise(const struct td_file_head *head);
/* Lists in natural order, since that of the metadata depends on which rank held what. */
bool td_distributed_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err);
