/* Reading the rank and the step out of the path of a file that a process saved by hand, such as rank1/step_2.pt. */
#pragma once

#include "core/base/buffer.h"

enum { TD_NO_RANK_IN_PATH = -1 };

struct td_rank_path {
    int64_t rank;
    int64_t step;           /* the last number of `label`, or -1 */
    size_t step_part_end;   /* where the part of the path with that number ends, after its slash if it has one */
    struct td_buffer label; /* the parts of the path that tell the step, such as "epoch1_step_2"; may be empty */
    struct td_buffer order; /* the numbers in those, for td_natural_order() */
    struct td_buffer rest;  /* the path without those, the rank and the extension */
};

/* `path` is below the dump's folder. A step is a number after a word such as "step"; with `any_number`, the numbers
 * in the first part of the path that has some. `parsed` comes zeroed, or from an earlier call. */
void td_rank_path_parse(const char *path, bool any_number, struct td_rank_path *parsed);
void td_rank_path_free(struct td_rank_path *parsed);
