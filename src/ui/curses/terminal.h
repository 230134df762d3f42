/* Taking the terminal over, and giving it back as it was: on exit, on a signal, and around Ctrl-Z. */
#pragma once

#include <stdbool.h>

bool td_terminal_start(void);
void td_terminal_stop(void);
void td_terminal_suspend(void);
void td_terminal_take_mouse(bool take);
void td_terminal_copy(const char *text);

/* A byte written here ends td_terminal_wait(). */
int td_terminal_wake_fd(void);
/* Sleeps until there is input, a wake-up or a signal, or for `milliseconds` unless that is negative. Handles resizing
 * and suspension itself. Returns whether there is input. */
bool td_terminal_wait(int milliseconds);
/* The signal that asks the program to end, or 0. */
int td_terminal_fatal_signal(void);
