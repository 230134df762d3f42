/* The table of JAX's primitives. */
#include "core/readers/trace/ops.h"

#include <stddef.h>

enum { EACH = TD_OP_ELEMENTWISE, GROWS = TD_OP_MAY_OVERFLOW | TD_OP_ONLY_OVERFLOWS };

const struct td_op_row td_jax_op_rows[] = {
    { "device_put", { TD_OP_INPUT, TD_OP_GIVEN | TD_OP_FORWARDS } },
    { "copy stop_gradient sharding_constraint", { TD_OP_OTHER, EACH | TD_OP_FORWARDS } },
    { "broadcast_in_dim reshape squeeze transpose", { TD_OP_OTHER, TD_OP_FORWARDS } },
    { "shard_map pmap xla_pmap pallas_call ffi_call pure_callback io_callback", { TD_OP_SUBGRAPH, TD_OP_OPAQUE } },

    { "select_n", { TD_OP_SELECT, EACH | TD_OP_KEEPS_SIGNS } },
    { "eq ne lt le gt ge", { TD_OP_COMPARE, EACH } },
    { "is_finite", { TD_OP_TEST_FINITE, EACH } },
    { "gather", { TD_OP_GATHER_OR_NAN } },

    { "add add_any", { TD_OP_ADD, EACH | GROWS | TD_OP_KEEPS_SIGNS } },
    { "sub", { TD_OP_SUBTRACT, EACH | GROWS } },
    { "mul", { TD_OP_MULTIPLY, EACH | GROWS } },
    { "div", { TD_OP_DIVIDE, EACH | TD_OP_MAY_OVERFLOW } },
    { "rem", { TD_OP_REMAINDER, EACH } },
    { "pow integer_pow", { TD_OP_POWER, EACH | TD_OP_MAY_OVERFLOW } },
    { "sqrt", { TD_OP_SQRT, EACH } },
    { "rsqrt", { TD_OP_RSQRT, EACH } },
    { "exp exp2", { TD_OP_EXP, EACH | GROWS | TD_OP_DROPS_NEG_INF } },
    { "expm1", { TD_OP_EXP, EACH | GROWS } },
    { "log", { TD_OP_LOG, EACH } },
    { "log1p", { TD_OP_LOG1P, EACH } },
    { "sin cos tan", { TD_OP_TRIGONOMETRIC, EACH } },
    { "acos", { TD_OP_ACOS, EACH } },
    { "asin", { TD_OP_ASIN, EACH } },
    { "acosh", { TD_OP_ACOSH, EACH } },
    { "atanh", { TD_OP_ATANH, EACH } },
    { "erf_inv", { TD_OP_ERFINV, EACH } },
    { "lgamma", { TD_OP_GAMMA, EACH | TD_OP_MAY_OVERFLOW } },
    { "digamma", { TD_OP_GAMMA, EACH } },
    { "convert_element_type", { TD_OP_CAST, EACH | GROWS | TD_OP_KEEPS_SIGNS } },
    { "max", { TD_OP_LOWER_BOUND, EACH | TD_OP_KEEPS_SIGNS } },
    { "concatenate slice dynamic_slice dynamic_update_slice pad", { TD_OP_OTHER, TD_OP_KEEPS_SIGNS } },
    { "square sinh cosh", { TD_OP_OTHER, EACH | GROWS } },
    { "neg abs sign atan atan2 tanh logistic erf min clamp cbrt", { TD_OP_OTHER, EACH } },

    { "reduce_max", { TD_OP_REDUCE_MAX, TD_OP_KEEPS_SIGNS } },
    { "dot_general conv_general_dilated reduce_sum reduce_prod cumsum cumprod scatter-add", { TD_OP_OTHER, GROWS } },
    { NULL },
};
