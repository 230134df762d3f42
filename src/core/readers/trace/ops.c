/* Choosing the table for an op's name: PyTorch's have a namespace, as in "aten.div", and JAX's have none. */
#include "core/readers/trace/ops.h"

#include "core/base/text.h"

static struct td_op describe(const char *op)
{
    if (!strchr(op, '.'))
        return td_op_find(td_jax_op_rows, op);
    if (!td_starts(op, "aten.") && !td_starts(op, "c10d.") &&
        !td_starts(op, "_c10d_functional.")) /* a custom op may bear any name */
        return (struct td_op){ TD_OP_OTHER };
    const char *name = td_after_last_dot(op);
    td_take_token(&name, "_foreach_");
    char *stem = td_strndup(name, strlen(name) - td_ends(name, "_"));
    struct td_op traits = td_op_find(td_pytorch_op_rows, stem);
    free(stem);
    return traits;
}

const struct td_op_table td_trace_ops = { describe, td_after_last_dot };
