/* Splitting a command line into words.
 *
 * Blanks separate words, except inside quotes and square brackets. '...' and "..." hold their text as it stands, so
 * that patterns keep their backslashes; $'...' also takes \xNN. */
#pragma once

#include "core/base/error.h"

struct td_typed_word {
    char *text;        /* without quotes; the caller frees it. NULL at the end of the line */
    const char *start; /* in the line */
    bool quoted;       /* it starts with a quote, so it is no option */
};

/* Reads the word at `*at` and moves on. If `stop_at_redirect`, a bare > ends the word. On an unclosed quote it fails,
 * and `word` still holds the text so far. */
bool td_next_word(const char **at, bool stop_at_redirect, struct td_typed_word *word, struct td_error *err);
