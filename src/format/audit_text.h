/* An audit as text, and its findings in words. */
#pragma once

#include "core/analysis/audit/audit.h"
#include "format/rich_text.h"

/* "dead_rows" */
const char *td_finding_name(enum td_finding_kind kind);
/* Appends what was found, without the tensor's name. */
void td_finding_detail(const struct td_audit *audit, const struct td_finding *finding, struct td_buffer *out);
/* The command that shows the place. The caller frees it. */
char *td_finding_command(const struct td_audit *audit, const struct td_finding *finding);
/* With `command_for_all`, long lists are cut short and end in a link to it. The audit must outlive the text. */
RichTextLines *td_audit_text(const struct td_audit *audit, const char *command_for_all, size_t width);
