/* Shared by the files that gather evidence: from stored tensors, and from what a recorder noted. */
#pragma once

#include "core/analysis/diagnosis/evidence.h"
#include "core/base/buffer.h"

/* Each fills `out` but for its growth, and sets `*overflow` if that is the cause. */
bool td_evidence_from_tensors(struct td_dump *dump, const struct td_origin *origin, struct td_evidence *out,
                              bool *overflow, struct td_error *err);
void td_evidence_from_provenance(struct td_dump *dump, const struct td_diagnosis *diagnosis, struct td_evidence *out,
                                 bool *overflow);

/* From the values at one element, or else from `inputs`, the statistics beside the evidence's. NULL if none is proven.
 */
const char *td_evidence_cause(struct td_op op, const struct td_origin *origin, const struct td_evidence *evidence,
                              const struct td_stats *inputs, const struct td_stats *output, bool *overflow);
/* Appends the cause, which may be NULL, and after an overflow the range of `dtype`. */
void td_put_cause(struct td_buffer *out, const char *cause, bool overflow, const struct td_dtype *dtype);
