/* Tensors and tfdbg files for the unit tests. */
#pragma once

#include "core/tensor/tensor.h"
#include "support/support.h"

/* Mostly ordinary numbers; if `special`, also NaN, infinities, signed zeros and subnormals. */
double random_real(uint64_t *state, bool special);
/* Any numeric dtype, or TD_BYTES. */
struct td_tensor *random_tensor(uint64_t *state, const struct td_dtype *dtype, const struct td_shape *shape);
/* Each int64 element is its own row-major position, and is computed when read. */
struct td_tensor *ramp_tensor(const struct td_shape *shape);

/* These write into the folder of one tfdbg run: a float32 scalar, and a graph in which each node feeds the next. */
void write_scalar_dump(const char *run, const char *node, uint64_t time, float value);
void write_chain_graph(const char *run, const char *const *nodes, size_t count);
