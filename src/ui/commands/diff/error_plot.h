/* A plot of errors against depth, on a scale of powers of ten. */
#pragma once

#include "format/rich_text.h"

/* Adds nothing unless there are several errors, and one is finite and not 0. `marked` is one of them, or SIZE_MAX. */
void td_add_error_plot(RichTextLines *text, const float *errors, size_t count, size_t marked,
                       const struct td_layout *layout);
