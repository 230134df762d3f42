/* Numbers are printed as Python would, with the fewest digits that tell them apart. */
#include "core/readers/arrays/formats/pickle/pickle_text.h"

#include "core/base/text.h"
#include "core/readers/arrays/formats/pickle/rebuild.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

static void print_shortest(struct td_buffer *out, const struct td_dtype *dtype, double real)
{
    char text[64];
    for (int digits = dtype == TD_DTYPE(TD_FLOAT64)   ? 15
                      : dtype == TD_DTYPE(TD_FLOAT32) ? 6
                                                      : 3;
         digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, real);
        if (td_round_to(dtype, strtod(text, NULL)) == real)
            break;
    }
    td_buffer_puts(out, text);
}

static bool print_number(struct td_buffer *out, const struct td_dtype *dtype, struct td_value value)
{
    if (dtype->kind == TD_BOOL)
        td_buffer_puts(out, value.integer ? "True" : "False");
    else if (dtype->kind == TD_UNSIGNED)
        td_buffer_printf(out, "%" PRIu64, (uint64_t)value.integer);
    else if (dtype->kind == TD_SIGNED)
        td_buffer_printf(out, "%" PRId64, value.integer);
    else if (dtype->kind == TD_FLOAT)
        print_shortest(out, dtype, value.real);
    return dtype->kind < TD_COMPLEX;
}

static bool print_numpy(struct td_buffer *out, const struct td_pickle *pickle, td_py value)
{
    struct td_tensor *scalar = td_rebuild_scalar(pickle, value);
    struct td_buffer text = { 0 };
    struct td_value number;
    struct td_error ignored;
    bool printed = scalar && (td_is_numeric(scalar->dtype) ? td_tensor_value(scalar, 0, &number, &ignored) &&
                                                                 print_number(out, scalar->dtype, number)
                                                           : td_tensor_string(scalar, 0, TD_MAX_NAME, &text, &ignored));
    td_buffer_puts(out, td_buffer_text(&text));
    td_buffer_free(&text);
    td_tensor_unref(scalar);
    return printed;
}

static bool print_plain(struct td_buffer *out, const struct td_pickle *pickle, td_py value)
{
    const struct td_py_value *scalar = td_py_at(pickle, value);
    switch (scalar->kind) {
    case TD_PY_BOOL:
        return print_number(out, TD_DTYPE(TD_TYPE_BOOL), (struct td_value){ .integer = scalar->integer });
    case TD_PY_INT:
        return print_number(out, TD_DTYPE(TD_INT64), (struct td_value){ .integer = scalar->integer });
    case TD_PY_FLOAT:
        return print_number(out, TD_DTYPE(TD_FLOAT64), (struct td_value){ .real = scalar->real });
    case TD_PY_TEXT:
        td_buffer_printf(out, "%.*s", (int)scalar->length, pickle->strings.data + scalar->at);
        return true;
    default:
        return false;
    }
}

/* A member of an enum is pickled as Class(value) or, by some versions of Python, as getattr(Class, name). */
bool td_py_print(struct td_buffer *out, const struct td_pickle *pickle, td_py value)
{
    const struct td_py_value *call = td_py_at(pickle, value);
    if (call->kind != TD_PY_CALL || call->state || call->first || td_py_at(pickle, call->head)->kind != TD_PY_GLOBAL)
        return print_plain(out, pickle, value);
    td_py first = td_py_argument(pickle, value, 0), second = td_py_argument(pickle, value, 1);
    if (td_ends(td_py_maker(pickle, value).text, ".getattr"))
        return print_plain(out, pickle, second);
    bool by_class = isupper((unsigned char)*td_py_text(pickle, td_py_at(pickle, call->head)->tail));
    return second ? print_numpy(out, pickle, value) : by_class && print_plain(out, pickle, first);
}

bool td_py_real(const struct td_pickle *pickle, td_py value, double *real, bool *is_float)
{
    const struct td_py_value *plain = td_py_at(pickle, value);
    *is_float = plain->kind == TD_PY_FLOAT;
    *real = *is_float ? plain->real : (double)plain->integer;
    if (plain->kind != TD_PY_CALL)
        return *is_float || plain->kind == TD_PY_INT;
    struct td_tensor *scalar = td_rebuild_scalar(pickle, value);
    struct td_value number = { 0 };
    struct td_error ignored;
    bool found = scalar && scalar->dtype->kind < TD_COMPLEX && td_tensor_value(scalar, 0, &number, &ignored);
    *is_float = found && scalar->dtype->kind == TD_FLOAT;
    *real = number.real;
    td_tensor_unref(scalar);
    return found;
}
