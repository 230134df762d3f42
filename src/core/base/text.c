#include "core/base/text.h"

#include "core/base/sort.h"

#include <ctype.h>

bool td_ends(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

bool td_word_in(const char *word, const char *words)
{
    for (const char *at = words; word && *word && (at = strstr(at, word)); at++)
        if ((at == words || at[-1] == ' ') && strcspn(at, " ") == strlen(word))
            return true;
    return false;
}

const char *td_skip_blanks(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

bool td_take_token(const char **at, const char *token)
{
    *at = td_skip_blanks(*at);
    bool found = td_starts(*at, token);
    *at += found ? strlen(token) : 0;
    return found;
}

const char *td_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *td_after_last_dot(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

bool td_parse_unsigned(const char *text, size_t length, uint64_t *out)
{
    uint64_t value = 0;
    for (size_t i = 0; i < length; i++)
        if (!td_is_digit(text[i]) || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, text[i] - '0', &value))
            return false;
    *out = value;
    return length > 0;
}

int td_natural_order(const char *a, const char *b)
{
    const char *whole_a = a, *whole_b = b;
    while (*a && *b) {
        if (td_is_digit(*a) && td_is_digit(*b)) {
            a += strspn(a, "0");
            b += strspn(b, "0");
            size_t digits_a = strspn(a, "0123456789"), digits_b = strspn(b, "0123456789");
            int order = digits_a == digits_b ? memcmp(a, b, digits_a) : TD_ORDER(digits_a, digits_b);
            if (order)
                return order;
            a += digits_a;
            b += digits_b;
        } else if (*a == *b) {
            a++;
            b++;
        } else {
            break;
        }
    }
    return *a == *b ? strcmp(whole_a, whole_b) : TD_ORDER((uint8_t)*a, (uint8_t)*b);
}

static int compare_strings(const void *a, const void *b)
{
    return td_natural_order(*(char *const *)a, *(char *const *)b);
}

void td_strings_sort(td_strings *strings)
{
    TD_SORT_LIST(*strings, compare_strings);
}

char *td_clean_line(char *line)
{
    if (td_starts(line, "\xef\xbb\xbf"))
        line += 3;
    line += td_skip_blanks(line) - line;
    size_t length = strlen(line);
    while (length && strchr(" \t\r\n", line[length - 1]))
        line[--length] = '\0';
    return length && *line != '#' ? line : NULL;
}

char *td_take_line(const char **at)
{
    const char *line = *at, *end = line + strcspn(line, "\r\n");
    *at = end + (td_starts(end, "\r\n") ? 2 : *end != '\0');
    return td_strndup(line, end - line);
}

size_t td_utf8_decode(const char *text, size_t length, uint32_t *code)
{
    static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
    uint8_t lead = text[0];
    *code = lead;
    if (lead < 0x80)
        return 1;
    size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc2 || lead > 0xf4 || size > length)
        return 0;
    uint32_t value = lead & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (text[i] & 0x3f);
    }
    if (value < least[size] || value > 0x10ffff || (value >= 0xd800 && value < 0xe000))
        return 0;
    *code = value;
    return size;
}

void td_utf8_encode(struct td_buffer *out, uint32_t code)
{
    if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
        code = 0xfffd;
    int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    td_buffer_putc(out, (char)(more ? (0xff80U >> more) | code >> (6 * more) : code));
    while (more--)
        td_buffer_putc(out, (char)(0x80 | (code >> (6 * more) & 0x3f)));
}

bool td_is_printable(uint32_t code)
{
    bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
    bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return !control && !reorders;
}

void td_escape(struct td_buffer *out, const char *text, size_t length)
{
    size_t plain = 0;
    for (size_t at = 0; at < length;) {
        uint32_t code = (uint8_t)text[at];
        size_t size = code < 0x80 ? 1 : td_utf8_decode(text + at, length - at, &code);
        if (size && ((code >= ' ' && code < 0x7f) || td_is_printable(code))) {
            at += size;
            continue;
        }
        td_buffer_add(out, text + plain, at - plain);
        td_buffer_printf(out, size > 1 ? "\\u%04x" : "\\x%02x", code);
        plain = at += TD_MAX(size, 1);
    }
    td_buffer_add(out, text + plain, length - plain);
}

enum { LONGEST_COMPARED = 128 };

/* Levenshtein's distance, ignoring case. Both lengths are below LONGEST_COMPARED. */
static size_t edit_distance(const char *a, size_t length_a, const char *b, size_t length_b)
{
    size_t row[LONGEST_COMPARED];
    for (size_t j = 0; j <= length_b; j++)
        row[j] = j;
    for (size_t i = 1; i <= length_a; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length_b; j++) {
            size_t changed = diagonal + (tolower((uint8_t)a[i - 1]) != tolower((uint8_t)b[j - 1]));
            diagonal = row[j];
            row[j] = TD_MIN(changed, TD_MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length_b];
}

void td_suggestion_offer(struct td_suggestion *suggestion, const char *candidate)
{
    size_t typed = strlen(suggestion->typed), length = strlen(candidate);
    size_t allowed = typed < 4 ? 1 : typed < 12 ? 2 : 3, distance = SIZE_MAX;
    if (TD_MAX(typed, length) < LONGEST_COMPARED && TD_MAX(typed, length) - TD_MIN(typed, length) <= allowed)
        distance = edit_distance(suggestion->typed, typed, candidate, length);
    if (distance > allowed)
        distance = typed > 2 && strstr(candidate, suggestion->typed) ? allowed + length : SIZE_MAX;
    if (distance == SIZE_MAX)
        return;
    if (!suggestion->best || distance < suggestion->distance ||
        (distance == suggestion->distance && strcmp(candidate, suggestion->best) < 0)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

void td_suggestion_append(const struct td_suggestion *suggestion, struct td_error *err)
{
    if (suggestion->best)
        td_error_append(err, "; did you mean \"%s\"?", suggestion->best);
}
