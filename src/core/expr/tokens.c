#include "core/expr/tokens.h"

#include "core/base/text.h"

#include <errno.h>

static bool is_word_byte(char c)
{
    return td_is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static bool is_hexadecimal(const char *text)
{
    return text[0] == '0' && is_one_of(text[1], "xX");
}

/* Takes the letters that follow too, so that "1st" is one bad number. */
static size_t number_length(const char *text)
{
    size_t length = 1;
    while (is_word_byte(text[length]) || text[length] == '.' ||
           (is_one_of(text[length], "+-") && is_one_of(text[length - 1], "eE") && !is_hexadecimal(text)))
        length++;
    return length;
}

static bool scan_quoted(struct expr_token *token, struct td_error *err)
{
    const char *open = token->start + (*token->start == 'r'), *at = open + 1;
    for (; *at && *at != *open; at++)
        at += *open != '`' && *at == '\\' && at[1];
    if (!*at)
        return td_fail(err, "this %c is never closed", *open);
    token->kind = *open == '`' ? TOKEN_BACKQUOTED : TOKEN_STRING;
    token->length = at + 1 - token->start;
    return true;
}

static size_t symbol_length(const char *text)
{
    static const char *const long_symbols[] = { "...", "**", "//", "<<", ">>", "<=", ">=", "==", "!=" };
    for (size_t i = 0; i < TD_COUNT(long_symbols); i++)
        if (td_starts(text, long_symbols[i]))
            return strlen(long_symbols[i]);
    uint32_t code;
    size_t length = td_utf8_decode(text, strnlen(text, 4), &code);
    return length ? length : 1;
}

bool expr_scan(const char *text, struct expr_token *token, struct td_error *err)
{
    text += strspn(text, " \t\r\n");
    *token = (struct expr_token){ TOKEN_END, text, 0 };
    if (is_one_of(*text, "`'\"") || (*text == 'r' && is_one_of(text[1], "'\"")))
        return scan_quoted(token, err);
    if (td_is_digit(*text) || (*text == '.' && td_is_digit(text[1]))) {
        token->kind = TOKEN_NUMBER;
        token->length = number_length(text);
    } else if (is_word_byte(*text)) {
        token->kind = TOKEN_WORD;
        while (is_word_byte(text[token->length]))
            token->length++;
    } else if (*text) {
        token->kind = TOKEN_SYMBOL;
        token->length = symbol_length(text);
    }
    return true;
}

bool expr_token_is(struct expr_token token, const char *spelling)
{
    return token.length == strlen(spelling) && td_starts(token.start, spelling);
}

static bool read_integer(const char *digits, struct expr_node *node)
{
    char *end;
    errno = 0;
    uint64_t value = strtoull(digits, &end, is_hexadecimal(digits) ? 16 : 10);
    node->dtype = TD_DTYPE(value > INT64_MAX ? TD_UINT64 : TD_INT64);
    node->number = (struct td_value){ .real = (double)value, .integer = (int64_t)value };
    return !*end && !errno;
}

static bool read_inexact(const char *digits, struct expr_node *node)
{
    char *end;
    double value = strtod(digits, &end);
    bool imaginary = is_one_of(*end, "jJ");
    node->dtype = TD_DTYPE(imaginary ? TD_COMPLEX128 : TD_FLOAT64);
    node->number = (struct td_value){ .real = imaginary ? 0 : value, .imaginary = imaginary ? value : 0 };
    return !end[imaginary];
}

bool expr_token_number(struct expr_token token, struct expr_node *node, struct td_error *err)
{
    struct td_buffer digits = { 0 };
    for (size_t i = 0; i < token.length; i++)
        if (token.start[i] != '_' || !td_is_digit(token.start[i + 1]))
            td_buffer_putc(&digits, token.start[i]);
    bool ok = read_integer(td_buffer_text(&digits), node) || read_inexact(td_buffer_text(&digits), node);
    td_buffer_free(&digits);
    return ok || td_fail(err, "%.*s is not a number", (int)token.length, token.start);
}

char *expr_token_text(struct expr_token token)
{
    bool raw = *token.start == 'r', verbatim = raw || token.kind == TOKEN_BACKQUOTED;
    struct td_buffer text = { 0 };
    for (const char *at = token.start + 1 + raw, *end = token.start + token.length - 1; at < end; at++) {
        /* Any other backslash stays, for regular expressions. */
        bool escape = !verbatim && *at == '\\' && is_one_of(at[1], "\\'\"nt");
        at += escape;
        td_buffer_putc(&text, escape && *at == 'n' ? '\n' : escape && *at == 't' ? '\t' : *at);
    }
    return td_buffer_take(&text);
}
