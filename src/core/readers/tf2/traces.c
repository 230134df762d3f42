/* From a trace to a datum: the hot path of a scan.
 *
 * Steps repeat. So most traces are of the tensor that followed the previous one last time, and differ from its last
 * record only in their time and their values. Comparing the other bytes then takes the place of parsing them. */
#include "core/proto/tensor_proto.h"
#include "core/readers/tf2/tf2.h"

#include <inttypes.h>

enum { TIME_TAG = 1 << 3 | TD_FIXED64, TIME_FIELD = 1 + sizeof(double), LONGEST_PATTERN = 1024 };

static struct tf2_tensor *traced_tensor(struct tf2_pass *pass, const struct tf2_message *trace)
{
    uint64_t slot = trace->number[TF2_TRACE_SLOT];
    if (slot > INT32_MAX || !tf2_length(trace->text[TF2_TRACE_OP])) {
        td_window_fail(trace->whole.window, "corrupt: the trace at byte %" PRIu64 " names no output of an op",
                       pass->record_start);
        return NULL;
    }
    struct td_entry *entry =
        td_tf2_tensor_entry(pass, false, trace->text[TF2_TRACE_GRAPH], trace->text[TF2_TRACE_OP], slot);
    if (!entry || entry->pointer)
        return entry ? entry->pointer : NULL;
    char id[TD_MAX_NAME + 1], node[TD_MAX_NAME + 1], device[TD_MAX_NAME + 1];
    if (!td_wire_name(trace->text[TF2_TRACE_GRAPH], id) || !td_wire_name(trace->text[TF2_TRACE_OP], node) ||
        !td_wire_name(trace->text[TF2_TRACE_DEVICE], device))
        return NULL;
    struct tf2_graph *graph = td_tf2_graph(pass->tf2, pass->set->program, id);
    struct td_series wanted = { .slot = slot, .node = node, .device = *device ? device : NULL };
    wanted.place = td_tf2_graph_place(pass->tf2, graph);
    return entry->pointer = td_tf2_add_tensor(pass->tf2, &wanted, graph);
}

/* Unless the mode is FULL_TENSOR, the pass's record holds the trace's summary. */
static void add_trace(struct tf2_pass *pass, struct tf2_tensor *tensor, int64_t time, uint64_t mode)
{
    struct tf2_set *set = pass->set;
    td_id id = td_scan_add(
        pass->scan, &(struct td_datum){ tensor->series, time, pass->record_start, pass->record_size, set->index });
    if (mode != TF2_FULL_TENSOR)
        td_datum_remember(pass->tf2->dump, id, &pass->record.stats, TD_DEPTH_FULL);
    tensor->traces++;
    tensor->graph->traces++;
    set->program->first_trace_time = TD_MIN(set->program->first_trace_time, time);
    if (set->last_traced)
        set->last_traced->successor = tensor;
    set->last_traced = tensor;
}

/* NULL unless the window holds all of it. */
static const uint8_t *bytes_in_view(struct td_wire wire)
{
    const struct td_window *window = wire.window;
    bool inside = wire.at >= window->start && wire.end <= window->start + window->length;
    return inside ? window->data + (wire.at - window->start) : NULL;
}

/* Only a payload of a time and then a trace, whose values are raw bytes, makes a pattern. */
static void keep_pattern(const struct tf2_pass *pass, const struct tf2_message *trace, struct tf2_pattern *pattern)
{
    struct td_wire payload = { trace->whole.window, pass->record_start + TD_RECORD_HEAD,
                               pass->record_start + pass->record_size - TD_RECORD_TAIL };
    const uint8_t *bytes = bytes_in_view(payload);
    struct td_tensor_proto proto;
    if (!bytes || *bytes != TIME_TAG || trace->whole.at - payload.at >= 2ULL * TIME_FIELD ||
        trace->whole.end != payload.end || !td_tensor_proto_parse(trace->text[TF2_TRACE_TENSOR], &proto))
        return;
    struct td_wire values =
        tf2_length(proto.content) ? proto.content : (struct td_wire){ NULL, payload.end, payload.end };
    if (tf2_length(payload) - tf2_length(values) > LONGEST_PATTERN)
        return;
    pattern->mode = trace->number[TF2_TRACE_MODE];
    pattern->values_at = values.at - payload.at;
    pattern->values_end = values.end - payload.at;
    pattern->length = tf2_length(payload);
    td_buffer_truncate(&pattern->bytes, 0);
    td_buffer_add(&pattern->bytes, bytes + TIME_FIELD, pattern->values_at - TIME_FIELD);
    td_buffer_add(&pattern->bytes, bytes + pattern->values_end, pattern->length - pattern->values_end);
}

bool td_tf2_read_trace(struct tf2_pass *pass, const struct tf2_event *event)
{
    const struct tf2_message *trace = &event->body;
    uint64_t mode = trace->number[TF2_TRACE_MODE];
    pass->record.stats = (struct td_stats){ 0 };
    bool sound = mode == TF2_FULL_TENSOR || td_tf2_load_trace(trace, &pass->record);
    struct tf2_tensor *tensor = sound ? traced_tensor(pass, trace) : NULL;
    if (!tensor)
        return false;
    keep_pattern(pass, trace, &tensor->pattern);
    if (trace->whole.window->failed)
        return false;
    add_trace(pass, tensor, event->time, mode);
    td_tf2_note_mode(pass->tf2, mode);
    return true;
}

static bool fits(const struct tf2_pattern *pattern, const uint8_t *bytes, uint64_t length)
{
    size_t head = pattern->values_at - TIME_FIELD;
    return length == pattern->length && *bytes == TIME_TAG &&
           memcmp(bytes + TIME_FIELD, pattern->bytes.data, head) == 0 &&
           memcmp(bytes + pattern->values_end, pattern->bytes.data + head, length - pattern->values_end) == 0;
}

bool td_tf2_read_expected_trace(struct tf2_pass *pass, struct td_wire payload)
{
    struct tf2_tensor *tensor = pass->set->last_traced ? pass->set->last_traced->successor : NULL;
    const uint8_t *bytes = bytes_in_view(payload);
    if (!tensor || !bytes || !fits(&tensor->pattern, bytes, tf2_length(payload)))
        return false;
    const struct tf2_pattern *pattern = &tensor->pattern;
    double seconds;
    int64_t time;
    memcpy(&seconds, bytes + 1, sizeof seconds);
    pass->record.stats = (struct td_stats){ 0 };
    if (!td_tf2_microseconds(seconds, &time) ||
        !td_tf2_read_summary(pattern->mode, bytes + pattern->values_at, pattern->values_end - pattern->values_at,
                             &pass->record))
        return false;
    add_trace(pass, tensor, time, pattern->mode);
    return true;
}
