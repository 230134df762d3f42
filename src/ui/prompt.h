/* The prompt of the front end without a screen: line editing, history and completion, by libedit. */
#pragma once

#include "ui/engine/execute.h"

struct td_prompt;

/* For a terminal on standard input. It completes in `context`, which it borrows. */
struct td_prompt *td_prompt_open(const struct td_context *context);
void td_prompt_close(struct td_prompt *prompt);
/* Replaces `line`, which is empty after a signal. False at the end of the input. */
bool td_prompt_read(struct td_prompt *prompt, struct td_buffer *line);
