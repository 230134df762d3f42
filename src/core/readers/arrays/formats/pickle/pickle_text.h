/* The keys and the small values of a pickle as text, for names and for run_info. */
#pragma once

#include "core/readers/arrays/formats/pickle/pickle.h"

/* Appends a number, a truth value or text, be it Python's own, NumPy's or an enum's. False for anything else.
 * Text is cut just past the limit on names, and at a NUL. */
bool td_py_print(struct td_buffer *out, const struct td_pickle *pickle, td_py value);
/* Whether the value is a real number, of Python's or NumPy's. */
bool td_py_real(const struct td_pickle *pickle, td_py value, double *real, bool *is_float);
