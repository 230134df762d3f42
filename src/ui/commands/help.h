/* The help of one command, for `help` and for --help. */
#pragma once

#include "ui/engine/execute.h"

/* The usage, description, parameters and example of a command, or of the program. */
void td_text_command_help(RichTextLines *text, const struct td_command *command, size_t width);
