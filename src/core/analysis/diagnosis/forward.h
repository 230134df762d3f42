/* The diagnosis of a dump that knows nothing of harm: each bad value is followed forward to where it ends. */
#pragma once

#include "core/analysis/diagnosis/findings.h"

bool td_diagnose_forward(struct td_dump *dump, const struct td_question *question, struct td_diagnosis *out,
                         struct td_error *err);
