/* Reading the values of an origin and its inputs at the first bad element. */
#include "core/analysis/diagnosis/evidence.h"

#include "core/analysis/dataflow.h"
#include "core/analysis/diagnosis/growth.h"
#include "core/analysis/diagnosis/recorded_causes.h"
#include "core/base/job.h"
#include "core/base/text.h"
#include "core/dump/datum_stats.h"
#include "core/dump/dump.h"
#include "core/tensor/find.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* The datum's values; NULL if it has none or is damaged. */
static struct td_tensor *values_of(struct td_dump *dump, td_id id)
{
    struct td_error ignored;
    struct td_tensor *tensor = id == TD_NO_ID ? NULL : td_datum_tensor(dump, id, &ignored);
    if (tensor && td_is_numeric(tensor->dtype))
        return tensor;
    td_tensor_unref(tensor);
    return NULL;
}

static bool read_operand(struct td_dump *dump, const struct td_evidence *evidence, struct td_operand *operand,
                         struct td_error *err)
{
    struct td_tensor *tensor = values_of(dump, operand->id);
    struct td_shape joint;
    bool ok = true;
    if (tensor && td_shape_broadcast(&tensor->shape, &evidence->shape, &joint) &&
        td_shape_equal(&joint, &evidence->shape)) {
        struct td_tensor *broadcast = td_tensor_broadcast(tensor, &joint);
        ok = td_tensor_value(broadcast, evidence->flat, &operand->value, err);
        operand->dtype = tensor->dtype;
        td_tensor_unref(broadcast);
    }
    td_tensor_unref(tensor);
    return ok;
}

/* A softmax's input holds nothing but -inf along the last axis, in the row of the first NaN. */
static bool name_masked_row(struct td_dump *dump, struct td_evidence *evidence, struct td_error *err)
{
    struct td_tensor *input = evidence->inputs.count ? values_of(dump, evidence->inputs.items->id) : NULL;
    bool ok = true;
    if (input && evidence->shape.rank && td_shape_equal(&input->shape, &evidence->shape)) {
        uint64_t length = input->shape.dims[input->shape.rank - 1], row = evidence->flat / length;
        struct td_tensor *rows = td_tensor_reshape(input, &(struct td_shape){ 1, { input->count } });
        struct td_stats stats;
        rows->offset += (int64_t)(row * length);
        rows->count = rows->shape.dims[0] = length;
        ok = td_tensor_stats(rows, TD_DEPTH_HEALTH, &stats, err);
        if (ok && stats.neg_inf == length)
            snprintf(evidence->cause, sizeof evidence->cause,
                     "a softmax row is masked whole: all its %" PRIu64 " inputs are -inf, which gives 0/0", length);
        td_tensor_unref(rows);
    }
    td_tensor_unref(input);
    return ok;
}

static bool read_values(struct td_dump *dump, struct td_op op, struct td_evidence *evidence, struct td_error *err)
{
    struct td_tensor *output = values_of(dump, evidence->output.id);
    if (!output)
        return true;
    /* Where a mask became NaN, the output may hold the mask's -inf as well. */
    bool masked = false;
    for (size_t i = 0; i < evidence->inputs.count; i++)
        masked |=
            evidence->inputs.items[i].id != TD_NO_ID && td_datum(dump, evidence->inputs.items[i].id)->health == TD_BAD;
    struct td_find_query query = { masked ? TD_FIND_NAN : TD_FIND_BAD, .end = output->count };
    evidence->shape = output->shape;
    bool ok = td_tensor_find(output, query, &evidence->flat, err);
    td_tensor_unref(output);
    if (!ok || evidence->flat == TD_NOWHERE)
        return ok;
    evidence->elementwise = op.flags & TD_OP_ELEMENTWISE;
    for (size_t i = 0; ok && evidence->elementwise && i < evidence->inputs.count; i++)
        ok = read_operand(dump, evidence, &evidence->inputs.items[i], err);
    return ok && read_operand(dump, evidence, &evidence->output, err) &&
           (op.kind != TD_OP_SOFTMAX || name_masked_row(dump, evidence, err));
}

static void put_cause(struct td_buffer *out, const char *cause, bool overflow, const struct td_dtype *dtype)
{
    td_buffer_puts(out, td_or(cause, ""));
    if (overflow && dtype)
        td_buffer_printf(out, " the range of %s, which ends at %g", dtype->name, td_dtype_highest(dtype));
    else if (overflow)
        td_buffer_puts(out, " the dtype's range");
}

/* From the values at one element, or else from `inputs`, the statistics beside the evidence's. */
static const char *arithmetic_cause(struct td_op op, const struct td_origin *origin, const struct td_evidence *evidence,
                                    const struct td_stats *inputs, const struct td_stats *output, bool *overflow)
{
    size_t count = evidence->inputs.count;
    const char *cause = evidence->elementwise
                            ? td_cause_from_values(op, evidence->inputs.items, count, &evidence->output, overflow)
                            : NULL;
    cause = cause ? cause : td_cause_from_figures(op, inputs, count, output, overflow);
    if (!cause && origin->mask != TD_NO_ID && op.kind == TD_OP_SOFTMAX)
        return "a softmax row is masked whole: given only -inf and finite values, nothing else makes a softmax NaN";
    return cause;
}

/* Where the dump has the values of whole tensors, or summaries of them. */
static bool read_tensors(struct td_dump *dump, const struct td_origin *origin, struct td_evidence *out, bool *overflow,
                         struct td_error *err)
{
    struct td_timeline *timeline = td_datum_timeline(dump, origin->id);
    struct td_op op = td_dataflow_op(timeline, td_datum(dump, origin->id)->series);
    td_inputs inputs = { 0 };
    td_dataflow_inputs(timeline, origin->id, &inputs);
    struct td_stats *figures = td_calloc(inputs.count, sizeof *figures);
    bool ok = td_measure_datums(dump, &origin->id, 1, TD_DEPTH_FULL, err);
    for (size_t i = 0; ok && i < inputs.count; i++) {
        td_id id = inputs.items[i].id;
        TD_PUSH(out->inputs, (struct td_operand){ id });
        if (id != TD_NO_ID && (ok = td_measure_datums(dump, &id, 1, TD_DEPTH_FULL, err)))
            figures[i] = td_datum_known_stats(dump, id);
    }
    ok = ok && read_values(dump, op, out, err);
    if (ok && !*out->cause) {
        struct td_buffer cause = { 0 };
        struct td_stats output = td_datum_known_stats(dump, origin->id);
        const char *words = arithmetic_cause(op, origin, out, figures, &output, overflow);
        put_cause(&cause, words, *overflow, output.dtype);
        snprintf(out->cause, sizeof out->cause, "%s", td_buffer_text(&cause));
        td_buffer_free(&cause);
    }
    free(figures);
    free(inputs.items);
    td_timeline_unref(timeline);
    return ok;
}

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

/* Where a recorder noted the values at the first bad element. */
static void read_provenance(struct td_dump *dump, const struct td_diagnosis *diagnosis, struct td_evidence *out,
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
        words = arithmetic_cause(op, &diagnosis->origin, out, figures, &output, overflow);
        words = td_settle_cause(op, &provenance, &output, words, overflow);
        put_cause(&cause, words, *overflow, output.dtype);
        if (words)
            td_deepen_cause(dump, id, &provenance, out->inputs.items, out->inputs.count, &cause);
    }
    snprintf(out->cause, sizeof out->cause, "%s", td_buffer_text(&cause));
    td_buffer_free(&cause);
    free(figures);
    free(provenance.edges.items);
}

static void find_growth(struct td_dump *dump, struct td_evidence *evidence)
{
    enum { MOST_INPUTS = 4, WORTH_TELLING = 4 };
    td_ids points = { 0 };
    double most = WORTH_TELLING;
    for (size_t i = 0; i < TD_MIN(evidence->inputs.count, MOST_INPUTS); i++) {
        td_id id = evidence->inputs.items[i].id;
        double factor = id == TD_NO_ID ? 1 : td_growth_of(dump, id, &points);
        if (factor >= most) {
            td_ids unused = evidence->growth;
            evidence->growth = points;
            points = unused;
            most = factor;
        }
    }
    free(points.items);
}

bool td_gather_evidence(struct td_dump *dump, const struct td_diagnosis *diagnosis, struct td_evidence *out,
                        struct td_error *err)
{
    bool overflow = false;
    *out = (struct td_evidence){ .output.id = diagnosis->origin.id, .flat = TD_NOWHERE };
    if (td_dump_format(dump)->has_journal)
        read_provenance(dump, diagnosis, out, &overflow);
    else if (!read_tensors(dump, &diagnosis->origin, out, &overflow, err))
        return false;
    if (overflow)
        find_growth(dump, out);
    return td_job_poll(err);
}

void td_evidence_free(struct td_evidence *evidence)
{
    free(evidence->inputs.items);
    free(evidence->growth.items);
}
