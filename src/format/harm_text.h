/* What only a trace's diagnosis can say: the harm, the ranks, what the trace lacks, and how to record it. */
#pragma once

#include "core/analysis/diagnosis/findings.h"
#include "format/json.h"
#include "format/rich_text.h"

/* "it becomes NaN in pool/grad/mul:0, and reaches embed.weight in step 3; the loss is bad from step 4" */
void td_line_harm(struct td_line *line, struct td_dump *dump, const struct td_diagnosis *diagnosis);
/* Labelled lines, for a diagnosis with an origin. */
void td_text_blame(RichTextLines *text, struct td_dump *dump, const struct td_diagnosis *diagnosis);
/* What was recorded of the job, and the recorder's notes. */
void td_text_job(RichTextLines *text, const struct td_diagnosis *diagnosis);
/* Adds the keys `proven`, `harm`, `ranks`, `lacks`, `watched`, `record`, `skipped_steps` and `notes`, in any format. */
bool td_json_blame(struct td_json *json, struct td_dump *dump, const struct td_diagnosis *diagnosis,
                   struct td_error *err);
