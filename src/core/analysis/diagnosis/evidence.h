/* What the recorded values prove about how an origin came to be bad. */
#pragma once

#include "core/analysis/diagnosis/causes.h"
#include "core/analysis/diagnosis/findings.h"

struct td_evidence {
    TD_LIST(struct td_operand) inputs;
    struct td_operand output;
    struct td_shape shape; /* of the output */
    uint64_t flat;         /* its first bad element, or TD_NOWHERE if it has no values */
    bool elementwise;      /* so the inputs have a value at that index */
    td_ids growth;   /* after an overflow, some dumps of the input that grew most, if one grew much; oldest first */
    char cause[200]; /* in plain words; empty if the records prove none */
};

/* The diagnosis must have an origin. This also measures that and its inputs in full. */
bool td_gather_evidence(struct td_dump *dump, const struct td_diagnosis *diagnosis, struct td_evidence *out,
                        struct td_error *err);
void td_evidence_free(struct td_evidence *evidence);
