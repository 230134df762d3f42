#include "ui/engine/words.h"

#include "core/base/text.h"

#include <ctype.h>

/* `at` is just past the opening quote. Returns where the closing one is, or the end of the line. */
static const char *add_quoted(struct td_buffer *text, const char *at, char quote, bool escapes)
{
    for (; *at && *at != quote; at++) {
        char byte = *at;
        if (escapes && td_starts(at, "\\x") && isxdigit((uint8_t)at[2]) && isxdigit((uint8_t)at[3])) {
            byte = (char)strtol((char[]){ at[2], at[3], '\0' }, NULL, 16);
            at += 3;
        } else if (escapes && byte == '\\' && at[1]) {
            byte = *++at;
        }
        td_buffer_putc(text, byte);
    }
    return at;
}

/* The bracket that closes the one at `open`, or NULL. */
static const char *closing_bracket(const char *open)
{
    int depth = 0;
    for (const char *at = open; *at && *at != '"' && *at != '\''; at++) {
        depth += (*at == '[') - (*at == ']');
        if (!depth)
            return at;
    }
    return NULL;
}

bool td_next_word(const char **line, bool stop_at_redirect, struct td_typed_word *word, struct td_error *err)
{
    const char *at = td_skip_blanks(*line), *close;
    struct td_buffer text = { 0 };
    bool ok = true;
    *word = (struct td_typed_word){ .start = at, .quoted = *at == '"' || *at == '\'' || td_starts(at, "$'") };
    while (*at && td_skip_blanks(at) == at && !(stop_at_redirect && *at == '>')) {
        bool escapes = td_starts(at, "$'");
        if (escapes || *at == '"' || *at == '\'') {
            char quote = at[escapes];
            at = add_quoted(&text, at + escapes + 1, quote, escapes);
            ok = *at || td_fail(err, "the quote %c is never closed", quote);
            at += ok;
        } else {
            close = *at == '[' ? td_or(closing_bracket(at), at) : at;
            td_buffer_add(&text, at, close + 1 - at);
            at = close + 1;
        }
    }
    word->text = at > word->start ? td_buffer_take(&text) : NULL;
    *line = at;
    return ok;
}
