/* Reading words and strings a byte at a time, so that a text full of weights is never held whole. */
#include "core/readers/protobuf/text_tokens.h"

#include "core/base/text.h"

#include <ctype.h>
#include <inttypes.h>

static const uint8_t BYTE_ORDER_MARK[] = { 0xef, 0xbb, 0xbf };

static uint8_t current(const struct td_text_cursor *text)
{
    struct td_window *window = text->window;
    return text->at < window->bytes->size && !window->failed ? td_window_byte(window, text->at) : 0;
}

char td_text_peek(struct td_text_cursor *text)
{
    for (bool in_comment = false;; text->at++) {
        uint8_t byte = current(text);
        in_comment = byte == '#' || (in_comment && byte && byte != '\n');
        bool is_mark = text->at < sizeof BYTE_ORDER_MARK && byte == BYTE_ORDER_MARK[text->at];
        if (!in_comment && !is_mark && !(byte < 0x80 && isspace(byte)))
            return (char)byte;
    }
}

bool td_text_take(struct td_text_cursor *text, char mark)
{
    bool found = td_text_peek(text) == mark;
    text->at += found;
    return found;
}

void td_text_word(struct td_text_cursor *text, char *out)
{
    size_t length = 0;
    td_text_peek(text);
    for (uint8_t byte;
         length < TD_LONGEST_TOKEN && (byte = current(text)) && byte < 0x80 && (isalnum(byte) || strchr("_.+-", byte));
         text->at++)
        out[length++] = (char)byte;
    out[length] = '\0';
}

static uint32_t take_digits(struct td_text_cursor *text, uint32_t base, int most)
{
    static const char DIGITS[] = "0123456789abcdef";
    uint32_t value = 0;
    for (const char *digit; most-- && (digit = memchr(DIGITS, tolower(current(text)), base)); text->at++)
        value = value * base + (uint32_t)(digit - DIGITS);
    return value;
}

static void take_escape(struct td_text_cursor *text, struct td_buffer *out)
{
    static const char LETTERS[] = "abfnrtv\\'\"?", MEANINGS[] = "\a\b\f\n\r\t\v\\'\"?";
    uint8_t letter = current(text);
    const char *simple = memchr(LETTERS, letter, sizeof LETTERS - 1);
    bool is_octal = letter >= '0' && letter <= '7';
    text->at += !is_octal;
    if (simple)
        td_buffer_putc(out, MEANINGS[simple - LETTERS]);
    else if (is_octal || letter == 'x')
        td_buffer_putc(out, (char)(is_octal ? take_digits(text, 8, 3) : take_digits(text, 16, 2)));
    else if (letter == 'u' || letter == 'U')
        td_utf8_encode(out, take_digits(text, 16, letter == 'u' ? 4 : 8));
    else
        td_text_expected(text, "an escape after the backslash");
}

void td_text_string(struct td_text_cursor *text, size_t limit, struct td_buffer *out)
{
    for (char quote; (quote = td_text_peek(text)) == '"' || quote == '\'';) {
        text->at++;
        for (char byte; (byte = (char)current(text)) && byte != quote && byte != '\n';) {
            text->at++;
            if (byte == '\\')
                take_escape(text, out);
            else
                td_buffer_putc(out, byte);
            if (out->length > limit)
                td_buffer_truncate(out, limit + 1);
        }
        if ((char)current(text) == quote)
            text->at++;
        else
            td_text_expected(text, "the end of the string");
    }
}

bool td_text_expected(struct td_text_cursor *text, const char *what)
{
    struct td_window *window = text->window;
    uint64_t line = 1, end = TD_MIN(text->at, window->bytes->size);
    for (uint64_t at = 0; at < end && !window->failed; at++)
        line += td_window_byte(window, at) == '\n';
    return td_window_fail(window, "%sline %" PRIu64 ": expected %s", end == window->bytes->size ? "cut short: " : "",
                          line, what);
}
