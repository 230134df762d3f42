/* Writing a tensor as a .npy file that NumPy loads. */
#pragma once

#include "core/io/output.h"
#include "core/tensor/tensor.h"

/* Streams the file into `output`. A dtype that NumPy lacks is written as the narrowest of its own that holds every
 * value; `*written` is the dtype that was used. */
bool td_npy_write(const struct td_tensor *tensor, struct td_output *output, const struct td_dtype **written,
                  struct td_error *err);
