/* Reading the stored values of an origin and its inputs at the first bad element. */
#include "core/analysis/dataflow.h"
#include "core/analysis/diagnosis/evidence_private.h"
#include "core/dump/datum_stats.h"
#include "core/tensor/find.h"

#include <inttypes.h>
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

bool td_evidence_from_tensors(struct td_dump *dump, const struct td_origin *origin, struct td_evidence *out,
                              bool *overflow, struct td_error *err)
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
        const char *words = td_evidence_cause(op, origin, out, figures, &output, overflow);
        td_put_cause(&cause, words, *overflow, output.dtype);
        snprintf(out->cause, sizeof out->cause, "%s", td_buffer_text(&cause));
        td_buffer_free(&cause);
    }
    free(figures);
    free(inputs.items);
    td_timeline_unref(timeline);
    return ok;
}
