/* The recorder's Python package and C library, which the program carries inside it. */
#pragma once

#include "core/base/error.h"

struct td_embedded_file {
    const char *name; /* its path in the unpacked folder */
    const char *start, *end;
};
extern const struct td_embedded_file td_recorder_files[]; /* made by scripts/embed; ends with a NULL name */

/* Unpacks them into a new private folder, for PYTHONPATH, and returns its path. That is a temporary folder if one will
 * do. It is a hidden one in `trace` if not, or if `shared`: other machines must see it too. */
char *td_recorder_unpack(const char *trace, bool shared, struct td_error *err);
