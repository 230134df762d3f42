/* NumPy's formats: .npy, and the ZIP archive of such files, .npz. */
#pragma once

#include "core/readers/arrays/file_contents.h"

/* Reads the header that `bytes` start with into a zeroed `array`: all but its storage. */
bool td_npy_parse(struct td_bytes *bytes, struct td_array *array, struct td_error *err);
/* Sets the array's dtype from a code such as "<f4", or marks it as refused. */
void td_npy_set_dtype(struct td_array *array, const char *code);

bool td_npy_recognise(const struct td_file_head *head);
bool td_npy_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err);
bool td_npz_recognise(const struct td_file_head *head);
bool td_npz_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err);
