/* Comparing the tensors of two runs: pair them, measure each pair, and conclude. */
#pragma once

#include "core/analysis/diff/pairs.h"

/* Adds to `out`, which starts zeroed, so that several runs can be compared into one. */
bool td_diff_runs(const struct td_run *a, const struct td_run *b, const struct td_diff_options *options,
                  struct td_diff *out, struct td_error *err);
/* For a run that only that side has. */
void td_diff_add_unpaired(const struct td_run *run, int side, const struct td_diff_options *options,
                          struct td_diff *out);
/* Sets `first`, the judgement and the rest of the forks, after the last run. */
bool td_diff_finish(struct td_dump *const dumps[2], struct td_diff *diff, struct td_error *err);
void td_diff_free(struct td_diff *diff);
