/* The evidence against an origin, as labelled lines. */
#pragma once

#include "core/analysis/diagnosis/evidence.h"
#include "format/rich_text.h"

/* Adds a line that starts with the label, and returns it to be filled. */
struct td_line *td_text_labelled(RichTextLines *text, const char *label);
/* The cause, the first bad element, the source, the inputs and how they grew. */
void td_text_evidence(RichTextLines *text, struct td_dump *dump, const struct td_diagnosis *diagnosis,
                      const struct td_evidence *evidence);
