/* Looking a few ops upstream of an origin, and across to its forward op, for what made an operand 0. */
#include "core/analysis/diagnosis/recorded_causes.h"

#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "core/dump/dump.h"

#include <math.h>

enum { MOST_HOPS = 4 }; /* to look upstream, as from a divisor sqrt(v + eps) / correction to its epsilon */

static struct td_op op_of(struct td_dump *dump, td_id id)
{
    return td_op_describe(td_dump_format(dump)->ops, id == TD_NO_ID ? NULL : td_datum(dump, id)->series->op);
}

static const struct td_source_edge *bad_number(const struct td_provenance *provenance, bool nan)
{
    for (size_t i = 0; i < provenance->edges.count; i++) {
        const struct td_source_edge *edge = &provenance->edges.items[i];
        if (edge->gap == TD_GAP_NUMBER && (nan ? isnan(edge->value) : isinf(edge->value)))
            return edge;
    }
    return NULL;
}

const char *td_cause_from_making(struct td_dump *dump, td_id id, const struct td_provenance *provenance)
{
    if (provenance->making & TD_MADE_UNWRITTEN)
        return "memory that was never written: it was allocated here, and read before anything filled it";
    if (provenance->making & TD_MADE_UNSEEN && op_of(dump, id).kind != TD_OP_INPUT)
        return "something that the recorder cannot see wrote these values, such as NumPy; this line only read them";
    if (provenance->making & TD_OBSERVES)
        return td_datum(dump, id)->series->role == TD_ROLE_ARGUMENT ? "it came from outside with these values"
                                                                    : "no recorded op wrote these values";
    if (bad_number(provenance, true))
        return "it was given NaN as a number";
    if (bad_number(provenance, false) && !td_datum_known_stats(dump, id).nan)
        return "it was given an infinity as a number";
    return NULL;
}

const char *td_settle_cause(struct td_op op, const struct td_provenance *provenance, const struct td_stats *output,
                            const char *cause, bool *overflow)
{
    unsigned making = provenance->making;
    bool all_nan = output->nan == output->size, from_finite = making & TD_MAKES_NAN && !(making & TD_MAKES_INF);
    if (op.kind == TD_OP_MEAN && all_nan && (*overflow || !provenance->edges.count)) {
        *overflow = false;
        return "0/0: the mean of no values";
    }
    if (cause)
        return cause;
    *overflow = making & TD_MAKES_OVERFLOW;
    if (*overflow)
        return td_overflow_words(op.kind);
    if (op.kind == TD_OP_VARIANCE && from_finite && all_nan)
        return "0/0: the variance of too few values";
    if (making & TD_MADE_CONSTANT)
        return "it is a constant that holds these values";
    bool divides = op.kind == TD_OP_DIVIDE || op.kind == TD_OP_RECIPROCAL || op.kind == TD_OP_RSQRT;
    return divides && making & TD_MAKES_INF ? "division by zero" : NULL;
}

/* The operand at whose 0 the op has a pole, or -1. */
static int pole_operand(enum td_op_kind kind)
{
    switch (kind) {
    case TD_OP_DIVIDE:
    case TD_OP_XLOGY:
        return 1;
    case TD_OP_ADD_QUOTIENT:
        return 2;
    case TD_OP_RECIPROCAL:
    case TD_OP_RSQRT:
    case TD_OP_POWER:
    case TD_OP_LOG:
        return 0;
    default:
        return -1;
    }
}

static bool keeps_zeros(struct td_op op)
{
    return op.flags & TD_OP_FORWARDS || op.kind == TD_OP_SQRT || op.kind == TD_OP_CAST || op.kind == TD_OP_DIVIDE ||
           op.kind == TD_OP_MULTIPLY || op.kind == TD_OP_POWER;
}

/* A compiler rounds a literal before the recorder sees it, so in a narrow dtype an added 0 may have been an epsilon. */
static bool name_epsilon(const struct td_dtype *dtype, enum td_phase phase, double number, struct td_buffer *cause)
{
    if (!dtype || dtype->kind != TD_FLOAT || td_round_to(dtype, number) != 0)
        return false;
    double least = ldexp(td_dtype_least_normal(dtype), -dtype->mantissa_bits);
    if (number != 0)
        td_buffer_printf(cause, ": the epsilon %g rounds to 0 in %s", number, dtype->name);
    else if (least > 1e-12)
        td_buffer_printf(cause, ": 0 was added to it, and an epsilon below %.0e rounds to 0 in %s", least / 2,
                         dtype->name);
    else if (phase == TD_PHASE_OPTIMIZER)
        td_buffer_puts(cause, ": the epsilon is 0");
    else
        return false;
    return true;
}

/* Follows an operand that is 0 upstream, to a small number that was meant to keep it from that. */
static bool find_lost_epsilon(struct td_dump *dump, td_id id, struct td_buffer *cause)
{
    struct td_provenance provenance = { 0 };
    bool found = false;
    for (int hops = 0; !found && hops <= MOST_HOPS && id != TD_NO_ID; hops++) {
        struct td_op op = op_of(dump, id);
        struct td_stats stats = td_datum_known_stats(dump, id);
        if (!stats.zero || !td_datum_provenance(dump, id, true, &provenance))
            break;
        const struct td_source_edge *edges = provenance.edges.items;
        bool guards = op.kind == TD_OP_ADD || op.kind == TD_OP_LOWER_BOUND;
        for (size_t i = 0; guards && !found && i < TD_MIN(provenance.edges.count, 2); i++)
            found = edges[i].gap == TD_GAP_NUMBER && (edges[i].value != 0 || op.kind == TD_OP_ADD) &&
                    name_epsilon(stats.dtype, td_datum(dump, id)->series->phase, edges[i].value, cause);
        id = keeps_zeros(op) && provenance.edges.count ? edges->id : TD_NO_ID;
    }
    free(provenance.edges.items);
    return found;
}

/* Whether the operand is -inf as the maximum of a row, which a softmax that is spelled out subtracts. */
static bool is_masked_maximum(struct td_dump *dump, const struct td_operand *operand)
{
    struct td_provenance provenance = { 0 };
    td_id id = operand->dtype && operand->value.real == -INFINITY ? operand->id : TD_NO_ID;
    for (int hops = 0; hops < MOST_HOPS; hops++) {
        struct td_op op = op_of(dump, id);
        if (!(op.flags & TD_OP_FORWARDS || op.kind == TD_OP_LOWER_BOUND) ||
            !td_datum_provenance(dump, id, false, &provenance))
            break;
        id = TD_NO_ID;
        for (size_t i = 0; id == TD_NO_ID && i < provenance.edges.count; i++)
            id = provenance.edges.items[i].id;
    }
    free(provenance.edges.items);
    return op_of(dump, id).kind == TD_OP_REDUCE_MAX;
}

static bool is_number(const struct td_operand *operand, double number)
{
    return operand->is_number && operand->value.real == number;
}

/* A gradient that is written by hand has a line of its own, and belongs to no single forward op. */
static bool has_source_of(struct td_dump *dump, td_id id, td_id forward)
{
    struct td_frame own = { 0 }, theirs = { 0 };
    td_dump_source_frame(dump, td_datum(dump, id)->stack, &own);
    td_dump_source_frame(dump, td_datum(dump, forward)->stack, &theirs);
    return own.line == theirs.line && td_equal(own.file, theirs.file);
}

static void name_gradient(struct td_dump *dump, td_id id, td_id forward, const struct td_operand *inputs, size_t count,
                          struct td_buffer *cause)
{
    const char *name = td_op_plain_name(td_dump_format(dump)->ops, td_datum(dump, forward)->series->op);
    enum td_op_kind kind = op_of(dump, forward).kind, own = op_of(dump, id).kind;
    bool at_pole = td_starts(cause->data, "0/0") || td_starts(cause->data, "division by zero");
    bool of_root = kind == TD_OP_POWER && own == TD_OP_POWER && count > 1 && is_number(&inputs[1], -0.5);
    if (at_pole && (kind == TD_OP_SQRT || of_root))
        td_buffer_printf(cause, "%s the gradient of sqrt at 0", of_root ? "," : ":");
    else if (td_datum(dump, forward)->health == TD_BAD)
        td_buffer_printf(cause,
                         ", in the gradient of %s: dropping its bad result, as with a where, does not spare "
                         "its gradient",
                         name);
    else
        td_buffer_printf(cause, ", in the gradient of %s", name);
}

void td_deepen_cause(struct td_dump *dump, td_id id, const struct td_provenance *provenance,
                     const struct td_operand *inputs, size_t count, struct td_buffer *cause)
{
    enum td_op_kind kind = op_of(dump, id).kind;
    int pole = pole_operand(kind);
    bool at_zero = pole >= 0 && (size_t)pole < count && inputs[pole].dtype && inputs[pole].value.real == 0;
    td_id zero = at_zero ? inputs[pole].id : TD_NO_ID;
    if (find_lost_epsilon(dump, zero, cause))
        return;
    if (provenance->forward != TD_NO_ID && has_source_of(dump, id, provenance->forward))
        name_gradient(dump, id, provenance->forward, inputs, count, cause);
    else if (kind == TD_OP_SUBTRACT && count >= 2 && is_masked_maximum(dump, &inputs[1]))
        td_buffer_puts(cause, ": a softmax row is masked whole, so its maximum is -inf too");
    else if (at_zero && kind == TD_OP_DIVIDE && is_number(inputs, 0.5) && op_of(dump, zero).kind == TD_OP_SQRT)
        td_buffer_puts(cause, ": 0.5 / sqrt(0), the gradient of sqrt at 0");
}
