/* The full-screen front end. */
#pragma once

#include "ui/engine/execute.h"

enum { TD_NO_SCREEN = -1 };

/* Returns the exit status, or TD_NO_SCREEN if the terminal cannot be used. `width` is that of --width, or 0.
 * `warning`, unless empty, is the first thing on the status line. */
int td_screen_run(struct td_context context, bool colour, size_t width, const char *warning);
