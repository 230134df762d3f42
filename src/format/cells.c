#include "format/cells.h"

#include "core/tensor/chunks.h"

#include <math.h>

enum { PRECISION = 8 }; /* NumPy's default: the most digits after the point */

/* What the values seen so far need, in either notation. */
struct needs {
    double least, greatest; /* magnitudes that are neither zero nor infinite; 0 if there are none */
    int before, after, decimals, exponent_digits;
    bool any_finite, any_negative, any_special, any_neg_inf;
};

struct survey {
    struct needs parts[2]; /* real and imaginary */
    size_t longest;        /* of integers */
};

static struct td_decimal positional_digits(double value, const struct td_decimal *shortest)
{
    return shortest->count - 1 - shortest->exponent > PRECISION ? td_decimal_to_place(value, -PRECISION) : *shortest;
}

static void note_float(struct needs *needs, double value, const struct td_dtype *dtype, bool plus)
{
    if (!isfinite(value)) {
        needs->any_special = true;
        needs->any_neg_inf |= value == -INFINITY;
        return;
    }
    double size = fabs(value);
    needs->any_finite = true;
    needs->any_negative |= signbit(value) != 0;
    needs->least = size > 0 && (needs->least == 0 || size < needs->least) ? size : needs->least;
    needs->greatest = TD_MAX(needs->greatest, size);
    struct td_decimal shortest = td_decimal_shortest(value, dtype);
    struct td_decimal scientific =
        shortest.count > PRECISION + 1 ? td_decimal_to_digits(value, PRECISION + 1) : shortest;
    needs->decimals = TD_MAX(needs->decimals, scientific.count - 1);
    needs->exponent_digits = TD_MAX(needs->exponent_digits, abs(scientific.exponent) > 99 ? 3 : 2);
    struct td_decimal positional = positional_digits(value, &shortest);
    needs->before = TD_MAX(needs->before, TD_MAX(positional.exponent, 0) + 1 + (plus || signbit(value)));
    needs->after = TD_MAX(needs->after, positional.count - 1 - positional.exponent);
}

static bool survey_chunk(struct td_chunk *chunk, struct td_error *err)
{
    const struct td_dtype *dtype = chunk->context;
    struct survey *survey = chunk->result;
    for (size_t i = 0; i < chunk->count; i++) {
        struct td_value value = td_decode(dtype, (const char *)chunk->elements + i * dtype->size);
        if (dtype->kind == TD_COMPLEX)
            note_float(&survey->parts[1], value.imaginary, dtype->part, true);
        if (td_is_inexact(dtype)) {
            note_float(&survey->parts[0], value.real, dtype->part ? dtype->part : dtype, false);
        } else {
            size_t length = td_number(dtype, value).length;
            survey->longest = TD_MAX(survey->longest, length);
        }
    }
    return true;
}

static void merge_surveys(void *into, const void *from)
{
    struct survey *total = into;
    const struct survey *part = from;
    total->longest = TD_MAX(total->longest, part->longest);
    for (int i = 0; i < 2; i++) {
        const struct needs a = total->parts[i], b = part->parts[i];
        total->parts[i] =
            (struct needs){ .least = a.least > 0 && b.least > 0 ? fmin(a.least, b.least) : a.least + b.least,
                            .greatest = fmax(a.greatest, b.greatest),
                            .before = TD_MAX(a.before, b.before),
                            .after = TD_MAX(a.after, b.after),
                            .decimals = TD_MAX(a.decimals, b.decimals),
                            .exponent_digits = TD_MAX(a.exponent_digits, b.exponent_digits),
                            .any_finite = a.any_finite || b.any_finite,
                            .any_negative = a.any_negative || b.any_negative,
                            .any_special = a.any_special || b.any_special,
                            .any_neg_inf = a.any_neg_inf || b.any_neg_inf };
    }
}

static struct td_float_format choose_format(const struct needs *needs, const struct td_dtype *dtype, bool plus)
{
    /* NumPy makes these comparisons in the array's own dtype. */
    double too_large = dtype->size == 2 ? 1e3 : dtype->size == 4 ? 1e6 : 1e8;
    struct td_float_format format = { .plus = plus, .before = needs->before, .after = needs->after };
    format.scientific = needs->least > 0 && (needs->greatest >= too_large || needs->least < td_round_to(dtype, 1e-4) ||
                                             td_round_to(dtype, needs->greatest / needs->least) > 1e3);
    if (format.scientific) {
        format.decimals = needs->decimals;
        format.exponent_digits = needs->exponent_digits;
        format.before = 1 + (plus || needs->any_negative);
        format.after = format.decimals + 2 + format.exponent_digits;
    }
    if (needs->any_special)
        format.before = TD_MAX(format.before, (int)strlen("inf") + (plus || needs->any_neg_inf) - format.after - 1);
    return format;
}

bool td_cell_format_measure(const struct td_tensor *shown, bool lone, struct td_cell_format *format,
                            struct td_error *err)
{
    const struct td_dtype *dtype = shown->dtype, *part = dtype->part ? dtype->part : dtype;
    struct survey survey = { .longest = dtype->kind == TD_BOOL && !lone ? strlen("False") : 0 };
    struct td_chunk_pass pass = { .tensor = shown, .visit = survey_chunk, .context = (void *)dtype, .total = &survey };
    pass.result_size = sizeof survey;
    pass.merge = merge_surveys;
    *format = (struct td_cell_format){ .kind = part->npy ? TD_CELLS_ALIGNED : TD_CELLS_RAGGED, .dtype = dtype };
    if (format->kind == TD_CELLS_RAGGED)
        return true;
    if (!td_for_each_chunk(&pass, err))
        return false;
    format->width = survey.longest;
    if (td_is_inexact(dtype)) {
        format->real = choose_format(&survey.parts[0], part, false);
        format->width = format->real.before + 1 + format->real.after;
    }
    if (dtype->kind == TD_COMPLEX) {
        format->imaginary = choose_format(&survey.parts[1], part, true);
        format->width += format->imaginary.before + 1 + format->imaginary.after + 1;
    }
    return true;
}

struct td_cell_format td_cell_format_fixed(const struct td_dtype *dtype)
{
    return (struct td_cell_format){ .kind = TD_CELLS_FIXED, .dtype = dtype, .width = td_number_width(dtype) };
}

static void put_spaces(struct td_word *word, int count)
{
    while (count-- > 0)
        td_word_put(word, " ");
}

static void put_float(struct td_word *word, const struct td_float_format *format, const struct td_dtype *dtype,
                      double value, const char *suffix)
{
    struct td_word bare = { .length = 0 };
    int width = format->before + 1 + format->after, before = width;
    td_word_put(&bare, signbit(value) && !isnan(value) ? "-" : format->plus ? "+" : "");
    if (!isfinite(value)) {
        td_word_put(&bare, isnan(value) ? "nan" : "inf");
    } else {
        struct td_decimal decimal = td_decimal_shortest(value, dtype);
        if (!format->scientific)
            decimal = positional_digits(value, &decimal);
        else if (decimal.count != format->decimals + 1) /* a short value shows its true digits, not zeros */
            decimal = td_decimal_to_digits(value, format->decimals + 1);
        if (format->scientific)
            td_word_scientific(&bare, &decimal, format->decimals, format->exponent_digits);
        else
            td_word_positional(&bare, &decimal, true);
        before = format->before;
    }
    int indent = before - (int)strcspn(bare.text, ".");
    put_spaces(word, indent);
    td_word_put(word, bare.text);
    td_word_put(word, suffix);
    put_spaces(word, width - indent - (int)bare.length);
}

struct td_word td_cell_text(const struct td_cell_format *format, struct td_value value)
{
    const struct td_dtype *dtype = format->dtype;
    struct td_word word = { .length = 0 };
    if (format->kind == TD_CELLS_ALIGNED && td_is_inexact(dtype)) {
        put_float(&word, &format->real, dtype->part ? dtype->part : dtype, value.real, "");
        if (dtype->part)
            put_float(&word, &format->imaginary, dtype->part, value.imaginary, "j");
        return word;
    }
    struct td_word bare = td_number(dtype, value);
    word.length = TD_MAX(format->width, bare.length);
    memset(word.text, ' ', sizeof word.text);
    memcpy(word.text + word.length - bare.length, bare.text, bare.length + 1);
    return word;
}
