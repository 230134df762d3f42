/* Files that hold tensors in a way that is not read. They are named, so that nobody takes them for checked. */
#pragma once

#include "core/readers/arrays/file_contents.h"

#define TD_JOBLIB_REFUSAL "this is a file of joblib; load it with joblib.load, and save it with pickle.dump"
#define TD_COMPRESSED_REFUSAL "this is a compressed file of tensors; unpack it"

/* What the file is and how to convert it, or NULL if it is none of these. Ask only where no format reads it. */
const char *td_unread_format(const struct td_file_head *head);
