/* What the ops in a trace are, in the terms of dump/op.h. */
#pragma once

#include "core/dump/op.h"

extern const struct td_op_table td_trace_ops;

/* One table for each framework. PyTorch's has the names without their namespace, "_foreach_" and the "_" of an in-place
 * op. */
extern const struct td_op_row td_pytorch_op_rows[], td_jax_op_rows[];
