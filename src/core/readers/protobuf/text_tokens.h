/* The tokens of protobuf's text format. Each function first passes over blanks and comments. */
#pragma once

#include "core/base/buffer.h"
#include "core/io/bytes.h"

enum { TD_LONGEST_TOKEN = 255 };

/* A fault is recorded in the window. From then on, and at the end, the text reads as NUL. */
struct td_text_cursor {
    struct td_window *window;
    uint64_t at;
};

char td_text_peek(struct td_text_cursor *text);
/* Moves past `mark` if it comes next. */
bool td_text_take(struct td_text_cursor *text, char mark);
/* A name or a number, or "" if none comes next. `out` has room for TD_LONGEST_TOKEN + 1 bytes. */
void td_text_word(struct td_text_cursor *text, char *out);
/* Appends adjacent quoted strings without their escapes. It stops appending once `out` is longer than `limit`. */
void td_text_string(struct td_text_cursor *text, size_t limit, struct td_buffer *out);
/* Records "line N: expected ...". Returns false. */
bool td_text_expected(struct td_text_cursor *text, const char *what);
