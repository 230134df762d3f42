/* Small string helpers: UTF-8, escaping, ordering, and suggestions for a mistyped word. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

static inline bool td_equal(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

static inline bool td_starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool td_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline const char *td_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static inline const char *td_or(const char *text, const char *fallback)
{
    return text ? text : fallback;
}

bool td_ends(const char *text, const char *suffix);
/* Whether `word` is one of the space-separated `words`. NULL is not. */
bool td_word_in(const char *word, const char *words);
const char *td_skip_blanks(const char *text);
/* Moves past any blanks, and past `token` if it comes next. */
bool td_take_token(const char **at, const char *token);
const char *td_base_name(const char *path);
/* "weight" of "head.weight"; all of a name that has no dot. */
const char *td_after_last_dot(const char *name);
/* All `length` bytes must be digits, and the number must fit. */
bool td_parse_unsigned(const char *text, size_t length, uint64_t *out);
/* Like strcmp, but runs of digits compare as numbers: layer2 comes before layer10. */
int td_natural_order(const char *a, const char *b);
void td_strings_sort(td_strings *strings);
/* Strips a byte-order mark and surrounding blanks in place. NULL for a blank line or a # comment. */
char *td_clean_line(char *line);
/* A copy of the line at `*at`, which moves past the LF, CR or CRLF that ends it. */
char *td_take_line(const char **at);

/* The length of the character at `text`, or 0 if it is not valid UTF-8. */
size_t td_utf8_decode(const char *text, size_t length, uint32_t *code);
void td_utf8_encode(struct td_buffer *out, uint32_t code);
/* False for what could steer a terminal or reorder a line. */
bool td_is_printable(uint32_t code);
/* Appends `text` with whatever is not printable spelled as \xNN or \uNNNN. */
void td_escape(struct td_buffer *out, const char *text, size_t length);

/* Offer candidates one by one; `best` is the nearest that is near enough, or NULL. */
struct td_suggestion {
    const char *typed, *best;
    size_t distance;
};
void td_suggestion_offer(struct td_suggestion *suggestion, const char *candidate);
/* Adds "; did you mean ...?" to `err` if there is a suggestion. */
void td_suggestion_append(const struct td_suggestion *suggestion, struct td_error *err);
