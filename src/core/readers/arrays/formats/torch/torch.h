/* PyTorch's ZIP archives. torch.save and TorchScript write pickles, with a member for each storage that their
 * tensors view. torch.export writes JSON in place of the pickles. */
#pragma once

#include "core/readers/arrays/file_contents.h"

#define TD_UNUSED_STORAGE "it is a storage that no tensor refers to, so its dtype is unknown"

bool td_torch_recognise(const struct td_file_head *head);
bool td_torch_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err);
bool td_torch_export_recognise(const struct td_file_head *head);
bool td_torch_export_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err);
