/* Naming what a verdict does not cover: tensors of unknown health, and damaged records. */
#pragma once

#include "core/analysis/diagnosis/findings.h"
#include "format/json.h"
#include "format/rich_text.h"

/* Adds a section for each kind that there is. */
void td_text_unknowns(RichTextLines *text, struct td_dump *dump, const struct td_census *census);
/* Adds the keys `unread`, whose tensors each have a `reason`, and `damage`. */
void td_json_unknowns(struct td_json *json, struct td_dump *dump, const struct td_census *census);
