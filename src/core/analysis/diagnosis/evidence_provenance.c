/* The operands of an origin in a trace, with the values that the recorder noted at the first bad element. */
#include "core/analysis/diagnosis/evidence_private.h"
#include "core/analysis/diagnosis/recorded_causes.h"
#include "core/dump/datum_stats.h"
#include "core/dump/dump.h"

#include <math.h>
#include <stdio.h>

static struct td_operand recorded_operand(struct td_dump *dump, td_id id, bool has_value, double value)
{
    const struct td_dtype *dtype = id == TD_NO_ID ? NULL : td_datum_known_stats(dump, id).dtype;
    struct td_operand operand = { id, dtype ? dtype : TD_DTYPE(TD_FLOAT64), { value } };
    bool is_whole = fabs(value) < 0x1p63 && value == floor(value);
    if (!has_value || (operand.dtype->kind != TD_FLOAT && !is_whole) || operand.dtype->kind > TD_FLOAT)
        operand.dtype = NULL;
    operand.value.integer = is_whole ? (int64_t)value : 0;
    return operand;
}

/* An operand that several ops wrote stands for a bad one of them, or else for the first. Its figures get its health
 * alone, since the op may have read only a part of what they wrote. */
static void list_operands(struct td_dump *dump, const struct td_provenance *provenance, struct td_evidence *out,
                          struct td_stats *figures)
{
    for (size_t i = 0; i < provenance->edges.count; i++) {
        const struct td_source_edge *edge = &provenance->edges.items[i];
        struct td_operand operand = recorded_operand(dump, edge->id, edge->has_value, edge->value);
        operand.is_number = edge->gap == TD_GAP_NUMBER;
        if (!i || edge->kind == TD_EDGE_COLLECTIVE || edge[-1].operand != edge->operand) {
            figures[out->inputs.count] = (struct td_stats){ .known = TD_KNOW_HEALTH, .bad = edge->holds };
            TD_PUSH(out->inputs, operand);
            continue;
        }
        struct td_operand *listed = &TD_LAST(out->inputs);
        bool *bad = &figures[out->inputs.count - 1].bad;
        td_id other = edge->holds && !*bad ? listed->id : edge->id;
        if (edge->holds && !*bad)
            *listed = operand;
        *bad |= edge->holds != 0;
        listed->other_writer = other;
        listed->has_other_writer = other != TD_NO_ID;
    }
}

static bool has_all_values(const struct td_evidence *evidence)
{
    size_t tensors = 0;
    for (size_t i = 0; i < evidence->inputs.count; i++) {
        if (!evidence->inputs.items[i].dtype)
            return false;
        tensors += !evidence->inputs.items[i].is_number;
    }
    return tensors > 1; /* the recorder notes a lone tensor's value for any op that keeps its shape */
}

void td_evidence_from_provenance(struct td_dump *dump, const struct td_diagnosis *diagnosis, struct td_evidence *out,
                                 bool *overflow)
{
    td_id id = diagnosis->origin.id;
    struct td_op op = td_op_describe(td_dump_format(dump)->ops, td_datum(dump, id)->series->op);
    struct td_stats output = td_datum_known_stats(dump, id);
    struct td_provenance provenance = { .forward = TD_NO_ID };
    td_datum_provenance(dump, id, true, &provenance);
    struct td_stats *figures = td_calloc(provenance.edges.count, sizeof *figures);
    list_operands(dump, &provenance, out, figures);
    if (provenance.has_evidence && output.rank == provenance.index.rank) {
        out->shape.rank = output.rank;
        out->flat = 0;
        for (size_t axis = 0; axis < output.rank; axis++)
            out->flat = out->flat * (out->shape.dims[axis] = output.dims[axis]) + provenance.index.dims[axis];
        out->output = recorded_operand(dump, id, true, provenance.output);
        out->elementwise = op.flags & TD_OP_ELEMENTWISE || has_all_values(out);
    }
    struct td_buffer cause = { 0 };
    const char *words = td_cause_from_making(dump, id, &provenance);
    if (diagnosis->blame.standing == TD_BY_COMPILER) {
        td_buffer_puts(&cause, "the compiler's arithmetic: run op by op, the same call gives no such value");
    } else if (diagnosis->blame.standing == TD_PROVEN && words) {
        td_buffer_puts(&cause, words);
    } else if (diagnosis->blame.standing == TD_PROVEN) {
        words = td_evidence_cause(op, &diagnosis->origin, out, figures, &output, overflow);
        words = td_settle_cause(op, &provenance, &output, words, overflow);
        td_put_cause(&cause, words, *overflow, output.dtype);
        if (words)
            td_deepen_cause(dump, id, &provenance, out->inputs.items, out->inputs.count, &cause);
    }
    snprintf(out->cause, sizeof out->cause, "%s", td_buffer_text(&cause));
    td_buffer_free(&cause);
    free(figures);
    free(provenance.edges.items);
}
