/* Looking an op up in a reader's table. */
#include "core/dump/op.h"

#include "core/base/text.h"

struct td_op td_op_find(const struct td_op_row *rows, const char *name)
{
    while (rows->names && !td_word_in(name, rows->names))
        rows++;
    return rows->op;
}

struct td_op td_op_describe(const struct td_op_table *table, const char *op)
{
    return table && op ? table->describe(op) : (struct td_op){ TD_OP_OTHER };
}

const char *td_op_plain_name(const struct td_op_table *table, const char *op)
{
    return op && table && table->plain_name ? table->plain_name(op) : td_or(op, "");
}

bool td_op_is_gradient_of(const struct td_op_table *table, const char *gradient, const char *forward)
{
    return table && table->is_gradient_of && table->is_gradient_of(gradient, forward);
}
