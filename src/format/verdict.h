/* A diagnosis in words. */
#pragma once

#include "core/analysis/diagnosis/diagnosis.h"
#include "format/rich_text.h"

/* "NaN from norm/unit:0 (RealDiv)" */
void td_line_origin(struct td_line *line, struct td_dump *dump, td_id id);
/* The same, with its rank, step and phase. */
void td_line_headline(struct td_line *line, struct td_dump *dump, td_id id);
/* Why one of the diagnosis's origins is harmful or harmless, or what is missing to tell. */
void td_line_fate(struct td_line *line, struct td_dump *dump, const struct td_diagnosis *diagnosis,
                  const struct td_origin *origin);
/* The same for its `origin`, as labelled lines. */
void td_text_fate(RichTextLines *text, struct td_dump *dump, const struct td_diagnosis *diagnosis);
void td_text_harmless(RichTextLines *text, struct td_dump *dump, const struct td_diagnosis *diagnosis);
/* What to say when no harmful origin was found. It never calls a damaged or blind dump clean. */
void td_line_no_origin(struct td_line *line, struct td_dump *dump, const struct td_diagnosis *diagnosis);
