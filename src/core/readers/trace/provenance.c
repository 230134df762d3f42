/* From a datum's entry to its edges, and to the evidence of its first bad element. */
#include "core/readers/trace/trace.h"

#include <math.h>

static unsigned making_of(const struct trace_entry *entry, const struct td_series *series)
{
    static const unsigned meanings[][2] = {
        { TRACE_UNSEEN, TD_MADE_UNSEEN },     { TRACE_UNWRITTEN, TD_MADE_UNWRITTEN },
        { TRACE_CONSTANT, TD_MADE_CONSTANT }, { TRACE_MAKES_NAN, TD_MAKES_NAN },
        { TRACE_MAKES_INF, TD_MAKES_INF },    { TRACE_OVERFLOW, TD_MAKES_OVERFLOW },
    };
    unsigned making = series->role == TD_ROLE_OP ? 0 : TD_OBSERVES;
    for (size_t i = 0; i < TD_COUNT(meanings); i++)
        making |= entry->flags & meanings[i][0] ? meanings[i][1] : 0;
    return making;
}

static struct td_source_edge edge_of(struct trace_process *process, const struct trace_input *input, bool whole)
{
    struct td_source_edge edge = { TD_NO_ID, .gap = TD_GAP_UNRECORDED, .rank = process->rank };
    if (input->kind == TRACE_FROM_SCALAR) {
        edge.gap = TD_GAP_NUMBER;
        edge.has_value = true;
        edge.value = input->scalar;
    } else if (input->kind != TRACE_FROM_UNKNOWN && (whole || input->holds)) {
        edge = td_trace_resolve(process, input->source);
    }
    edge.kind = input->kind == TRACE_FROM_MUTATION ? TD_EDGE_MUTATION : TD_EDGE_DATA;
    edge.holds = input->holds;
    edge.passed_over = input->flags & TRACE_PASSED_OVER;
    edge.from_tensor = input->flags & TRACE_FROM_ITEM;
    return edge;
}

static void add_edges(struct trace_segment *segment, const struct trace_entry *entry, bool whole,
                      struct td_provenance *out)
{
    for (size_t i = 0, operands = 0; i < entry->input_count; i++) {
        struct trace_input input = td_trace_input(entry, i);
        if (input.kind == TRACE_FROM_FORWARD && whole)
            out->forward = td_trace_resolve(segment->process, input.source).id;
        if (input.kind == TRACE_FROM_FORWARD || input.kind == TRACE_FROM_COLLECTIVE || input.kind > TRACE_FROM_UNKNOWN)
            continue;
        operands += !operands || !(input.flags & TRACE_SAME_OPERAND);
        TD_PUSH(out->edges, edge_of(segment->process, &input, whole));
        TD_LAST(out->edges).operand = operands - 1;
    }
    for (size_t i = 0; i < entry->input_count; i++) {
        struct trace_input input = td_trace_input(entry, i);
        if (input.kind == TRACE_FROM_COLLECTIVE)
            td_trace_add_senders(segment, &input, whole, out);
    }
}

static bool parse_value(const cJSON *item, double *value)
{
    static const double specials[] = { NAN, INFINITY, -INFINITY };
    int special = td_trace_choice(cJSON_GetStringValue(item), "nan inf -inf");
    if (special < 0 && !cJSON_IsNumber(item) && !cJSON_IsBool(item))
        return false;
    *value = special >= 0 ? specials[special] : cJSON_IsBool(item) ? cJSON_IsTrue(item) : item->valuedouble;
    return true;
}

static bool lies_inside(const struct td_shape *index, const struct td_shape *shape)
{
    for (size_t axis = 0; axis < TD_MIN(index->rank, shape->rank); axis++)
        if (index->dims[axis] >= shape->dims[axis])
            return false;
    return index->rank == shape->rank;
}

static void add_evidence(struct trace *trace, const struct td_datum *datum, const struct td_shape *shape,
                         struct td_provenance *out)
{
    struct trace_location location;
    struct td_error ignored;
    if (!td_trace_location(trace, &trace->evidence, trace_key_of(trace, datum), &location))
        return;
    const struct trace_segment *holder = td_trace_segment(trace_segment_of(trace, datum)->process, location.file);
    struct td_bytes *file = td_trace_open(trace, td_trace_segment_path(holder), UINT64_MAX, &ignored);
    cJSON *json = file ? td_trace_json_at(file, location.offset, &ignored) : NULL;
    out->has_evidence = td_json_counts(td_json_member(json, "index"), TD_MAX_RANK, out->index.dims, &out->index.rank) &&
                        lies_inside(&out->index, shape) && parse_value(td_json_member(json, "output"), &out->output);
    for (size_t i = 0; out->has_evidence && i < out->edges.count; i++) {
        struct td_source_edge *edge = &out->edges.items[i];
        if (edge->kind != TD_EDGE_COLLECTIVE && !edge->has_value)
            edge->has_value =
                parse_value(cJSON_GetArrayItem(td_json_member(json, "inputs"), (int)edge->operand), &edge->value);
    }
    cJSON_Delete(json);
    td_bytes_unref(file);
}

bool td_trace_provenance(void *self, const struct td_datum *datum, bool whole, struct td_provenance *out)
{
    struct trace *trace = self;
    struct trace_entry entry;
    struct td_error err;
    char *bytes;
    bool ok = td_trace_read_entry(trace, datum, &entry, &bytes, &err);
    if (ok) {
        out->making = making_of(&entry, datum->series);
        add_edges(trace_segment_of(trace, datum), &entry, whole, out);
        if (whole)
            add_evidence(trace, datum, &entry.shape, out);
    } else if (!td_error_is_stop(&err) && !td_trace_was_dropped(trace, datum)) {
        td_dump_damage(trace->dump, err.message, "%s", err.message);
    }
    free(bytes);
    return ok;
}

/* Plain numbers are no edges. */
bool td_trace_inputs(void *self, const struct td_datum *datum, td_inputs *inputs)
{
    struct td_provenance provenance = { 0 };
    bool ok = td_trace_provenance(self, datum, true, &provenance);
    for (size_t i = 0; i < provenance.edges.count; i++) {
        const struct td_source_edge *edge = &provenance.edges.items[i];
        if (edge->gap != TD_GAP_NUMBER)
            TD_PUSH(*inputs, (struct td_datum_input){ edge->id, edge->kind });
    }
    free(provenance.edges.items);
    return ok;
}
