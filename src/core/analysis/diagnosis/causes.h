/* What each kind of op must have been given to make a NaN or an infinity. */
#pragma once

#include "core/dump/datum.h"
#include "core/dump/op.h"

/* One input or output of an op, at one element. */
struct td_operand {
    td_id id;                     /* TD_NO_ID if it was not recorded */
    const struct td_dtype *dtype; /* NULL unless `value` is known */
    struct td_value value;        /* after broadcasting */
    bool is_number;               /* it is no tensor, so it has no `id` */
    bool has_other_writer;        /* several ops wrote parts of it, */
    td_id other_writer;           /* and this is the last of those that are not `id` */
};

/* From the values at one element. NULL if they are not enough. `*overflow` asks for the dtype's range to be added. */
const char *td_cause_from_values(struct td_op op, const struct td_operand *inputs, size_t count,
                                 const struct td_operand *output, bool *overflow);
/* Such as "a cast past", for the range to follow. */
const char *td_overflow_words(enum td_op_kind kind);
/* From the inputs' statistics alone. */
const char *td_cause_from_figures(struct td_op op, const struct td_stats *inputs, size_t count,
                                  const struct td_stats *output, bool *overflow);
