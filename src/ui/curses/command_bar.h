/* The command bar: line editing as in readline, and the history of commands. */
#pragma once

#include "ui/curses/draw_line.h"
#include "ui/engine/bindings.h"

struct td_command_bar {
    struct td_buffer text;
    size_t cursor; /* a byte at the start of a character */
    char *cut;
    td_strings history;
    size_t browsing; /* how many entries back the text comes from; 0 if it was typed */
    char *typed;     /* what was there before browsing, and the prefix to look for */
};

/* Whatever is not printable is left out. */
void td_command_bar_insert(struct td_command_bar *bar, const char *text);
/* Replaces the bytes from `from` to the cursor. */
void td_command_bar_replace(struct td_command_bar *bar, size_t from, const char *text);
void td_command_bar_edit(struct td_command_bar *bar, enum td_action action);
/* Empties the bar, and returns its text for the caller to free. */
char *td_command_bar_take(struct td_command_bar *bar);
void td_command_bar_remember(struct td_command_bar *bar, const char *command);
/* Returns the screen column of the cursor. */
int td_command_bar_draw(const struct td_command_bar *bar, const char *prompt, struct td_box box);
void td_command_bar_free(struct td_command_bar *bar);
