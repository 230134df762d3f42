/* Measuring the error of each pair, from the best that both sides hold: values, sketches or summaries. */
#pragma once

#include "core/analysis/diff/pairs.h"

/* Fills in the diff's pairs from `first` on, adds their differences, and counts them. */
bool td_measure_pairs(struct td_dump *const dumps[2], const struct td_diff_options *options, struct td_diff *diff,
                      size_t first, struct td_error *err);
