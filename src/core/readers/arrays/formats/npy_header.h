/* The header of an .npy file, and NumPy's codes for dtypes. */
#pragma once

#include "core/readers/arrays/array.h"

#define TD_NPY_MAGIC "\x93NUMPY"
#define TD_NPY_KINDS_WITH_FLOATS "fcOV" /* the first letters of the dtypes that may hold some */

/* Reads the header at `offset` into a zeroed `array`: all but its storage. */
bool td_npy_parse(struct td_bytes *bytes, uint64_t offset, struct td_array *array, struct td_error *err);
/* Sets the array's dtype from a code such as "<f4", or marks it as refused. */
void td_npy_set_dtype(struct td_array *array, const char *code);
void td_npy_refuse_record(struct td_array *array);
/* Whether its dtype is object, so that its elements are a pickle. */
bool td_npy_holds_objects(const struct td_array *array);
