/* Completing the word at the end of a command line, from the command table and the dump. */
#pragma once

#include "ui/engine/execute.h"

struct td_completion {
    size_t from;           /* where the word starts in the line */
    td_strings candidates; /* whole words, unquoted, sorted */
};

/* Never waits for indexing. */
void td_complete(const struct td_context *context, const char *line, struct td_completion *out);
/* The longest start that all candidates have, of which there must be one. The caller frees it. */
char *td_completion_shared(const struct td_completion *completion);
/* What replaces the word: the candidate, quoted as the parser needs it. */
void td_completion_text(const char *line, const struct td_completion *completion, const char *candidate, bool whole,
                        struct td_buffer *out);
