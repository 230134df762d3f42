#include "format/numbers.h"

#include "core/base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static void put_char(struct td_word *word, char c)
{
    word->text[word->length++] = c;
    word->text[word->length] = '\0';
}

void td_word_put(struct td_word *word, const char *text)
{
    while (*text)
        put_char(word, *text++);
}

static char digit_at(const struct td_decimal *decimal, int i)
{
    return i >= 0 && i < decimal->count ? decimal->digits[i] : '0';
}

void td_word_positional(struct td_word *word, const struct td_decimal *decimal, bool point)
{
    char *at = word->text + word->length;
    for (int i = TD_MIN(decimal->exponent, 0); i <= decimal->exponent; i++)
        *at++ = digit_at(decimal, i);
    if (point || decimal->count > decimal->exponent + 1)
        *at++ = '.';
    for (int i = decimal->exponent + 1; i < decimal->count; i++)
        *at++ = digit_at(decimal, i);
    *at = '\0';
    word->length = at - word->text;
}

void td_word_scientific(struct td_word *word, const struct td_decimal *decimal, int decimals, int exponent_digits)
{
    put_char(word, *decimal->digits);
    if (decimals >= 0 || decimal->count > 1)
        put_char(word, '.');
    for (int i = 1; i <= (decimals < 0 ? decimal->count - 1 : decimals); i++)
        put_char(word, digit_at(decimal, i));
    td_word_put(word, decimal->exponent < 0 ? "e-" : "e+");
    int exponent = abs(decimal->exponent);
    if (exponent_digits > 2 || exponent > 99)
        put_char(word, (char)('0' + exponent / 100));
    put_char(word, (char)('0' + exponent / 10 % 10));
    put_char(word, (char)('0' + exponent % 10));
}

/* Writes the sign, and returns false after writing a value that has no digits. */
static bool put_start(struct td_word *word, double value)
{
    if (signbit(value) && !isnan(value))
        put_char(word, '-');
    if (!isfinite(value))
        td_word_put(word, isnan(value) ? "nan" : "inf");
    return isfinite(value);
}

static void put_shortest(struct td_word *word, double value, const struct td_dtype *dtype)
{
    if (!put_start(word, value))
        return;
    struct td_decimal decimal = td_decimal_shortest(value, dtype);
    if (decimal.exponent < -4 || decimal.exponent >= (dtype->size == sizeof(double) ? 16 : 9)) {
        td_word_scientific(word, &decimal, -1, 2);
        return;
    }
    td_word_positional(word, &decimal, true);
    if (decimal.count <= decimal.exponent + 1)
        put_char(word, '0');
}

static void put_rounded(struct td_word *word, double value, int digits)
{
    if (!put_start(word, value))
        return;
    struct td_decimal decimal = td_decimal_to_digits(value, digits);
    if (decimal.exponent < -4 || decimal.exponent >= TD_MAX(digits, 6))
        td_word_scientific(word, &decimal, -1, 2);
    else
        td_word_positional(word, &decimal, false);
}

struct td_word td_number(const struct td_dtype *dtype, struct td_value value)
{
    struct td_word word = { .length = 0 };
    if (dtype->kind == TD_FLOAT && dtype->npy) {
        put_shortest(&word, value.real, dtype);
    } else if (dtype->kind == TD_FLOAT) {
        put_rounded(&word, value.real, 6);
    } else if (dtype->kind == TD_COMPLEX) {
        put_shortest(&word, value.real, dtype->part);
        td_word_put(&word, signbit(value.imaginary) && !isnan(value.imaginary) ? "" : "+");
        put_shortest(&word, value.imaginary, dtype->part);
        put_char(&word, 'j');
    } else if (dtype->kind == TD_BOOL) {
        td_word_put(&word, value.integer ? "True" : "False");
    } else {
        bool negative = dtype->kind == TD_SIGNED && value.integer < 0;
        td_word_put(&word, negative ? "-" : "");
        word.length +=
            td_write_unsigned(negative ? -(uint64_t)value.integer : (uint64_t)value.integer, word.text + word.length);
    }
    return word;
}

void td_number_into(const struct td_dtype *dtype, const void *element, struct td_word *word)
{
    float single = 0;
    if (dtype == TD_DTYPE(TD_FLOAT32))
        memcpy(&single, element, sizeof single);
    word->length = td_decimal_write_float32(single, word->text);
    if (!word->length)
        *word = td_number(dtype, td_decode(dtype, element));
}

struct td_word td_number_exact(const struct td_dtype *dtype, struct td_value value)
{
    return td_number(dtype->kind == TD_FLOAT && dtype->size < sizeof(float) ? TD_DTYPE(TD_FLOAT32) : dtype, value);
}

size_t td_number_width(const struct td_dtype *dtype)
{
    static const size_t integers[] = { [1] = 4, [2] = 6, [4] = 11, [8] = 20 },
                        floats[] = { [2] = 10, [4] = 15, [8] = 24 };
    switch (dtype->kind) {
    case TD_BOOL:
        return strlen("False");
    case TD_FLOAT:
        return dtype->npy ? floats[dtype->size] : strlen("-1.23457e-10");
    case TD_COMPLEX:
        return 2 * td_number_width(dtype->part) + 1;
    case TD_STRING:
        return 24;
    default:
        return integers[dtype->size];
    }
}

struct td_word td_double(double value)
{
    return td_number(TD_DTYPE(TD_FLOAT64), (struct td_value){ .real = value });
}

struct td_word td_rounded(double value, int digits)
{
    struct td_word word = { .length = 0 };
    put_rounded(&word, value, digits);
    return word;
}

struct td_word td_figure(double value)
{
    return td_rounded(value, fabs(value) >= 1e4 && fabs(value) < 1e6 ? 6 - (fabs(value) < 1e5) : 4);
}

struct td_word td_size(uint64_t bytes)
{
    struct td_word word = { .length = 0 };
    int unit = bytes >= 1 << 30 ? 3 : bytes >= 1 << 20 ? 2 : bytes >= 1 << 10;
    word.length = unit ? snprintf(word.text, sizeof word.text, "%.2f%c", ldexp((double)bytes, -10 * unit), " kMG"[unit])
                       : td_write_unsigned(bytes, word.text);
    return word;
}

unsigned td_value_style(struct td_value value)
{
    return isnan(value.real) || isnan(value.imaginary)   ? TD_NAN
           : isinf(value.real) || isinf(value.imaginary) ? TD_INF
                                                         : TD_PLAIN;
}

/* Appends a string element as Python writes one. */
static void add_string_literal(const struct td_dtype *dtype, const char *bytes, size_t length, struct td_buffer *out)
{
    bool unicode = dtype == TD_DTYPE(TD_UNICODE);
    char quote = memchr(bytes, '\'', length) && !memchr(bytes, '"', length) ? '"' : '\'';
    td_buffer_printf(out, "%s%c", unicode ? "" : "b", quote);
    for (size_t at = 0, size; at < length; at += size) {
        uint32_t code = (uint8_t)bytes[at];
        size = unicode ? td_utf8_decode(bytes + at, length - at, &code) : code < 0x80;
        if (code == '\\' || code == (uint32_t)quote)
            td_buffer_printf(out, "\\%c", (char)code);
        else if (code == '\n' || code == '\t' || code == '\r')
            td_buffer_puts(out, code == '\n' ? "\\n" : code == '\t' ? "\\t" : "\\r");
        else if (size && td_is_printable(code))
            td_buffer_add(out, bytes + at, size);
        else
            td_buffer_printf(out, code > 0xff ? "\\u%04x" : "\\x%02x", code);
        size = TD_MAX(size, 1);
    }
    td_buffer_putc(out, quote);
}

bool td_element_text(const struct td_tensor *tensor, uint64_t flat, size_t limit, struct td_buffer *out,
                     struct td_error *err)
{
    struct td_value value;
    struct td_buffer raw = { 0 };
    bool string = tensor->dtype->kind == TD_STRING;
    bool ok =
        string ? td_tensor_string(tensor, flat, limit + 1, &raw, err) : td_tensor_value(tensor, flat, &value, err);
    td_buffer_truncate(out, 0);
    if (ok && string) {
        add_string_literal(tensor->dtype, td_buffer_text(&raw), TD_MIN(raw.length, limit), out);
        td_buffer_puts(out, raw.length > limit ? "..." : "");
    } else if (ok) {
        td_buffer_puts(out, td_number_exact(tensor->dtype, value).text);
    }
    td_buffer_free(&raw);
    return ok;
}

void td_index_text(const struct td_shape *shape, uint64_t flat, struct td_buffer *out)
{
    uint64_t index[TD_MAX_RANK];
    td_shape_unravel(shape, flat, index);
    td_buffer_putc(out, '[');
    for (size_t axis = 0; axis < shape->rank; axis++)
        td_buffer_printf(out, "%s%" PRIu64, axis ? ", " : "", index[axis]);
    td_buffer_putc(out, ']');
}

/* In hex, and for a float also as sign, exponent and mantissa. */
static void add_bits(const struct td_dtype *dtype, const uint8_t *element, struct td_line *line)
{
    uint64_t bits = 0;
    memcpy(&bits, element, dtype->size);
    td_line_printf(line, TD_ACCENT, "  0x%0*" PRIx64, 2 * dtype->size, bits);
    int fields = dtype->exponent_bits + dtype->mantissa_bits;
    for (int bit = fields; dtype->kind == TD_FLOAT && dtype->size <= sizeof(float) && bit >= 0; bit--)
        td_line_printf(line, TD_DIM, "%s%d", bit >= fields - 1 || bit == dtype->mantissa_bits - 1 ? " " : "",
                       (int)(bits >> bit & 1));
}

bool td_element_report(const struct td_tensor *tensor, uint64_t flat, bool bits, struct td_line *line,
                       struct td_error *err)
{
    const struct td_dtype *dtype = tensor->dtype, *part = dtype->kind == TD_COMPLEX ? dtype->part : dtype;
    struct td_buffer index = { 0 }, value = { 0 };
    uint8_t element[TD_LARGEST_ELEMENT];
    bool ok = td_element_text(tensor, flat, 400, &value, err) &&
              (!dtype->size || td_tensor_read(tensor, flat, 1, element, err));
    if (ok) {
        td_index_text(&tensor->shape, flat, &index);
        td_line_printf(line, TD_PLAIN, "%s = ", index.data);
        td_line_put(line, TD_BOLD | (dtype->size ? td_value_style(td_decode(dtype, element)) : TD_PLAIN), value.data);
    }
    for (size_t at = 0; ok && bits && at < dtype->size; at += part->size)
        add_bits(part, element + at, line);
    td_buffer_free(&index);
    td_buffer_free(&value);
    return ok;
}
