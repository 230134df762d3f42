/* What each kind of op must have been given to make a NaN or an infinity. For evidence.c. */
#pragma once

#include "core/analysis/diagnosis/evidence.h"

bool td_op_is_elementwise(const char *op);
/* From the values at one element. NULL if they are not enough. `*overflow` asks for the dtype's range to be added. */
const char *td_cause_from_values(const char *op, const struct td_evidence *evidence, bool *overflow);
/* From the inputs' statistics alone. */
const char *td_cause_from_figures(const char *op, const struct td_stats *inputs, size_t count,
                                  const struct td_stats *output, bool *overflow);
