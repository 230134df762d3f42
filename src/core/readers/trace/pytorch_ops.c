/* The table of PyTorch's ops, as its dispatcher names them. */
#include "core/readers/trace/ops.h"

#include <stddef.h>

enum { EACH = TD_OP_ELEMENTWISE, GROWS = TD_OP_MAY_OVERFLOW | TD_OP_ONLY_OVERFLOWS };

const struct td_op_row td_pytorch_op_rows[] = {
    { "full full_like new_full fill scalar_tensor", { TD_OP_CONSTANT, TD_OP_GIVEN } },
    { "lift_fresh lift_fresh_copy set", { TD_OP_INPUT, TD_OP_GIVEN } },
    { "clone contiguous detach alias", { TD_OP_OTHER, EACH | TD_OP_FORWARDS } },
    { "send isend", { TD_OP_SEND } },
    { "recv irecv recv_any_source", { TD_OP_RECEIVE } },

    { "where", { TD_OP_SELECT, EACH | TD_OP_KEEPS_SIGNS } },
    { "eq ne lt le gt ge", { TD_OP_COMPARE, EACH } },
    { "isnan isinf isfinite isposinf isneginf", { TD_OP_TEST_FINITE, EACH } },
    { "zeros_like ones_like empty_like rand_like randn_like new_zeros new_ones new_empty", { TD_OP_SHAPE_ONLY } },

    { "add", { TD_OP_ADD, EACH | GROWS | TD_OP_KEEPS_SIGNS } },
    { "sub rsub", { TD_OP_SUBTRACT, EACH | GROWS } },
    { "mul", { TD_OP_MULTIPLY, EACH | GROWS } },
    { "div true_divide floor_divide", { TD_OP_DIVIDE, EACH | TD_OP_MAY_OVERFLOW } },
    { "addcdiv", { TD_OP_ADD_QUOTIENT, EACH | TD_OP_MAY_OVERFLOW } },
    { "remainder fmod", { TD_OP_REMAINDER, EACH } },
    { "reciprocal", { TD_OP_RECIPROCAL, EACH | TD_OP_MAY_OVERFLOW } },
    { "pow float_power", { TD_OP_POWER, EACH | TD_OP_MAY_OVERFLOW } },
    { "sqrt", { TD_OP_SQRT, EACH } },
    { "rsqrt", { TD_OP_RSQRT, EACH } },
    { "exp exp2", { TD_OP_EXP, EACH | GROWS | TD_OP_DROPS_NEG_INF } },
    { "expm1", { TD_OP_EXP, EACH | GROWS } },
    { "log log2 log10", { TD_OP_LOG, EACH } },
    { "log1p", { TD_OP_LOG1P, EACH } },
    { "logit", { TD_OP_LOGIT, EACH } },
    { "xlogy", { TD_OP_XLOGY, EACH } },
    { "special_xlog1py", { TD_OP_XLOG1PY, EACH } },
    { "sin cos tan", { TD_OP_TRIGONOMETRIC, EACH } },
    { "acos", { TD_OP_ACOS, EACH } },
    { "asin", { TD_OP_ASIN, EACH } },
    { "acosh", { TD_OP_ACOSH, EACH } },
    { "atanh", { TD_OP_ATANH, EACH } },
    { "erfinv", { TD_OP_ERFINV, EACH } },
    { "lgamma", { TD_OP_GAMMA, EACH | TD_OP_MAY_OVERFLOW } },
    { "digamma", { TD_OP_GAMMA, EACH } },
    { "_to_copy to", { TD_OP_CAST, EACH | GROWS | TD_OP_KEEPS_SIGNS } },
    { "copy", { TD_OP_CAST, GROWS | TD_OP_KEEPS_SIGNS } },
    { "clamp clamp_min maximum", { TD_OP_LOWER_BOUND, EACH } },
    { "masked_fill", { TD_OP_OTHER, EACH | TD_OP_KEEPS_SIGNS } },
    { "cat stack index index_select gather scatter index_put repeat triu tril", { TD_OP_OTHER, TD_OP_KEEPS_SIGNS } },
    { "addcmul lerp square sinh cosh softplus", { TD_OP_OTHER, EACH | GROWS } },
    { "neg abs sign sgn atan atan2 tanh sigmoid erf minimum clamp_max relu leaky_relu elu gelu silu "
      "nan_to_num threshold_backward tanh_backward sigmoid_backward gelu_backward silu_backward",
      { TD_OP_OTHER, EACH } },

    { "amax max", { TD_OP_REDUCE_MAX, TD_OP_KEEPS_SIGNS } },
    { "mean", { TD_OP_MEAN, GROWS } },
    { "var std var_mean std_mean", { TD_OP_VARIANCE, TD_OP_MAY_OVERFLOW } },
    { "mm bmm mv dot addmm addmv baddbmm matmul linear convolution convolution_backward sum nansum prod cumsum cumprod "
      "index_add scatter_add embedding_dense_backward linalg_vector_norm norm",
      { TD_OP_OTHER, GROWS } },
    { "_softmax softmax _safe_softmax", { TD_OP_SOFTMAX, TD_OP_DROPS_NEG_INF } },
    { "_log_softmax log_softmax", { TD_OP_SOFTMAX } },
    { "logsumexp", { TD_OP_OTHER, TD_OP_DROPS_NEG_INF } },
    { "nll_loss_forward nll_loss2d_forward", { TD_OP_LABEL_LOSS, TD_OP_MAY_OVERFLOW } },
    { "_ctc_loss", { TD_OP_ALIGNMENT_LOSS } },
    { NULL },
};
