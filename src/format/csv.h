/* A tensor as comma-separated values: a line for each run of its last axis, or for each element of a vector. */
#pragma once

#include "core/io/output.h"
#include "core/tensor/tensor.h"

/* Numbers have the digits that read back exactly. Text is quoted, and gets an apostrophe before it where a
 * spreadsheet would take it for a formula. */
bool td_csv_write(const struct td_tensor *tensor, struct td_output *output, struct td_error *err);
