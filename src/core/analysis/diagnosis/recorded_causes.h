/* The causes that only a trace can prove, from what the recorder noted of an op and of those before it. */
#pragma once

#include "core/analysis/diagnosis/causes.h"
#include "core/base/buffer.h"
#include "core/dump/provenance.h"

/* How a value came to be there that no op computed, or NULL. It goes before any cause in the arithmetic. */
const char *td_cause_from_making(struct td_dump *dump, td_id id, const struct td_provenance *provenance);
/* Corrects a cause that was found from values or figures, or a NULL, by what the recorder saw of the whole tensors.
 * `*overflow` is as for td_cause_from_values(). */
const char *td_settle_cause(struct td_op op, const struct td_provenance *provenance, const struct td_stats *output,
                            const char *cause, bool *overflow);
/* Appends to an arithmetic cause what lies behind it: an epsilon that rounds to 0, or the op that this is the gradient
 * of. `inputs` are the op's operands. */
void td_deepen_cause(struct td_dump *dump, td_id id, const struct td_provenance *provenance,
                     const struct td_operand *inputs, size_t count, struct td_buffer *cause);
