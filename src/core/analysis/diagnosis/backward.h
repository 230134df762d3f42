/* The diagnosis of a dump with a journal: blame runs backwards from the first harm. */
#pragma once

#include "core/analysis/diagnosis/findings.h"

bool td_diagnose_backward(struct td_dump *dump, const struct td_question *question, struct td_diagnosis *out,
                          struct td_error *err);
