/* The table of TensorFlow's ops, and its conventions for naming nodes. */
#include "core/readers/tensorflow/ops.h"

#include "core/base/text.h"

enum {
    EACH = TD_OP_ELEMENTWISE,
    GROWS = TD_OP_MAY_OVERFLOW | TD_OP_ONLY_OVERFLOWS,
    CARRIES = TD_OP_FORWARDS | TD_OP_PLUMBING,
};

static const struct td_op_row rows[] = {
    { "Const HostConst _EagerConst", { TD_OP_CONSTANT, TD_OP_GIVEN } },
    { "Placeholder", { TD_OP_INPUT, TD_OP_GIVEN | TD_OP_ARGUMENT | TD_OP_OPAQUE | TD_OP_HANDLE } },
    { "_Arg PlaceholderV2", { TD_OP_INPUT, TD_OP_GIVEN } },
    { "PlaceholderWithDefault", { TD_OP_OTHER, TD_OP_GIVEN } },
    { "IteratorGetNext", { TD_OP_INPUT } },
    { "Variable VariableV2 VarHandleOp", { TD_OP_VARIABLE } },
    { "ReadVariableOp", { TD_OP_VARIABLE_READ } },
    { "ResourceGather ResourceGatherNd", { TD_OP_VARIABLE_GATHER } },
    { "_Retval", { TD_OP_RESULT, TD_OP_PLUMBING } },

    { "Identity", { TD_OP_OTHER, EACH | TD_OP_FORWARDS | TD_OP_OPAQUE } }, /* a loop's results come out through it */
    { "RefIdentity Snapshot StopGradient PreventGradient", { TD_OP_OTHER, TD_OP_FORWARDS } },
    { "_Send _HostSend", { TD_OP_SEND, CARRIES } },
    { "_Recv", { TD_OP_RECEIVE, CARRIES | TD_OP_GIVEN } }, /* old versions feed through it */
    { "_HostRecv", { TD_OP_RECEIVE, CARRIES } },
    { "IdentityN", { TD_OP_TUPLE } },
    { "Switch RefSwitch", { TD_OP_SWITCH, TD_OP_FORWARDS } },
    { "Merge RefMerge _XlaMerge", { TD_OP_MERGE } },
    { "Enter RefEnter", { TD_OP_LOOP_ENTER, TD_OP_FORWARDS } },
    { "LoopCond", { TD_OP_LOOP_CONDITION } },
    { "NextIteration RefNextIteration", { TD_OP_LOOP_NEXT, TD_OP_FORWARDS } },
    { "Exit RefExit", { TD_OP_LOOP_EXIT, TD_OP_FORWARDS } },
    { "While StatelessWhile If StatelessIf", { TD_OP_SUBGRAPH, TD_OP_OPAQUE } },

    { "Select SelectV2", { TD_OP_SELECT, EACH } },
    { "Less LessEqual Greater GreaterEqual Equal NotEqual", { TD_OP_COMPARE } },
    { "IsNan IsInf IsFinite", { TD_OP_TEST_FINITE } },
    { "Shape ShapeN Size Rank ZerosLike OnesLike", { TD_OP_SHAPE_ONLY } },

    { "Add AddV2 BiasAdd", { TD_OP_ADD, EACH | GROWS } },
    { "Sub", { TD_OP_SUBTRACT, EACH | GROWS } },
    { "SquaredDifference", { TD_OP_SQUARED_DIFFERENCE, EACH | GROWS } },
    { "Mul", { TD_OP_MULTIPLY, EACH | GROWS } },
    { "RealDiv Div FloorDiv TruncateDiv Xdivy", { TD_OP_DIVIDE, EACH | TD_OP_MAY_OVERFLOW } },
    { "DivNoNan", { TD_OP_OTHER, EACH | TD_OP_MAY_OVERFLOW } },
    { "FloorMod Mod TruncateMod", { TD_OP_REMAINDER, EACH } },
    { "Reciprocal Inv", { TD_OP_RECIPROCAL, EACH | TD_OP_MAY_OVERFLOW } },
    { "Pow", { TD_OP_POWER, EACH | TD_OP_MAY_OVERFLOW } },
    { "Sqrt", { TD_OP_SQRT, EACH } },
    { "Rsqrt", { TD_OP_RSQRT, EACH } },
    { "SqrtGrad", { TD_OP_SQRT_GRADIENT, EACH } },
    { "Exp", { TD_OP_EXP, EACH | GROWS | TD_OP_DROPS_NEG_INF } },
    { "Expm1", { TD_OP_EXP, EACH | GROWS } },
    { "Log", { TD_OP_LOG, EACH } },
    { "Log1p", { TD_OP_LOG1P, EACH } },
    { "Xlogy", { TD_OP_XLOGY, EACH } },
    { "Xlog1py", { TD_OP_XLOG1PY, EACH } },
    { "Sin Cos Tan", { TD_OP_TRIGONOMETRIC, EACH } },
    { "Acos", { TD_OP_ACOS, EACH } },
    { "Asin", { TD_OP_ASIN, EACH } },
    { "Acosh", { TD_OP_ACOSH, EACH } },
    { "Atanh", { TD_OP_ATANH, EACH } },
    { "Erfinv", { TD_OP_ERFINV, EACH } },
    { "Lgamma", { TD_OP_GAMMA, EACH | TD_OP_MAY_OVERFLOW } },
    { "Digamma", { TD_OP_GAMMA, EACH } },
    { "Cast", { TD_OP_CAST, EACH | GROWS } },
    { "AddN MulNoNan Square Sinh Cosh Softplus", { TD_OP_OTHER, EACH | GROWS } },
    { "Neg Abs Atan2 Tanh Sigmoid Maximum Minimum Relu LeakyRelu RsqrtGrad ReciprocalGrad TanhGrad SigmoidGrad",
      { TD_OP_OTHER, EACH } },

    { "Max", { TD_OP_REDUCE_MAX } },
    { "Mean", { TD_OP_MEAN, GROWS } },
    { "MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3 Einsum Conv2D Conv3D Sum Prod Cumsum Cumprod L2Loss",
      { TD_OP_OTHER, GROWS } },
    { "Softmax", { TD_OP_SOFTMAX, TD_OP_DROPS_NEG_INF } },
    { "LogSoftmax", { TD_OP_SOFTMAX } },
    { "SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", { TD_OP_OTHER, TD_OP_DROPS_NEG_INF } },
    { NULL },
};

/* The names of the many ops that write to a variable start with these. */
static const char *const writers[] = {
    "Assign",          "Apply",         "SparseApply", "ResourceApply", "ResourceSparseApply",
    "ResourceScatter", "ScatterUpdate", "ScatterAdd",  "ScatterSub",
};

/* Without the prefix of an optimised build: _MklSoftmax is Softmax. */
static const char *plain_name(const char *op)
{
    return td_starts(op, "_MklNative") ? op + strlen("_MklNative") : td_starts(op, "_Mkl") ? op + strlen("_Mkl") : op;
}

static struct td_op describe(const char *op)
{
    op = plain_name(op);
    for (size_t i = 0; i < TD_COUNT(writers); i++)
        if (td_starts(op, writers[i]))
            return (struct td_op){ TD_OP_VARIABLE_WRITE };
    return td_op_find(rows, op);
}

/* The gradient ops of `a/b` are called "gradients/a/b_grad/..." or "gradient_tape/a/b/...". */
static bool is_gradient_of(const char *gradient, const char *forward)
{
    const char *scope = strstr(gradient, "gradient"), *inner = scope ? strchr(scope, '/') : NULL;
    if (!inner || !td_starts(++inner, forward))
        return false;
    return td_starts(inner + strlen(forward), "_grad/") ||
           (td_starts(scope, "gradient_tape/") && inner[strlen(forward)] == '/');
}

const struct td_op_table td_tensorflow_ops = { describe, plain_name, is_gradient_of };

void td_tensorflow_describe_nodes(struct td_graph *graph)
{
    struct td_map described = { 0 }; /* by op: a large graph has few, and the table is searched once for each */
    for (size_t i = 0; i < graph->nodes.count; i++) {
        struct td_node *node = graph->nodes.items[i];
        if (node->op && !td_map_get(&described, node->op)) {
            struct td_op traits = describe(node->op);
            td_map_put(&described, node->op, td_memdup(&traits, sizeof traits));
        }
        node->traits =
            node->op ? *(struct td_op *)td_map_get(&described, node->op) : (struct td_op){ TD_OP_OTHER, TD_OP_OPAQUE };
        if (td_ends(node->name, "resource")) /* as a function calls each variable that it captures */
            node->traits.flags |= TD_OP_HANDLE;
    }
    td_map_free(&described, free);
}
