/* Where bad values began, and whether they matter. docs/diagnosis.md states the rules. */
#pragma once

#include "core/analysis/diagnosis/findings.h"

bool td_diagnose(struct td_dump *dump, const struct td_question *question, struct td_diagnosis *out,
                 struct td_error *err);
void td_diagnosis_free(struct td_diagnosis *diagnosis);
/* Whether the dump has float tensors and tells the health of none. */
bool td_diagnosis_is_blind(const struct td_diagnosis *diagnosis);
