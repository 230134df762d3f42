/* From a trace to a datum: the hot path of a scan.
 *
 * Steps repeat. So most traces are of the tensor that followed the previous one last time, and differ from its last
 * record only in their time and their values. Comparing the other bytes then takes the place of parsing them. Of a
 * summary mostly just the counts of signs change, and then the datums share the rest. */
#include "core/readers/tensorflow/tensor_proto.h"
#include "core/readers/tensorflow/v2/tf2.h"

#include <inttypes.h>

enum { TIME_TAG = 1 << 3 | TD_FIXED64, TIME_FIELD = 1 + sizeof(double), LONGEST_PATTERN = 1024, MOST_REPEATS = 128 };

/* Where the traced tensor is kept, once it is known. NULL after a fault. */
static struct td_entry *entry_of(struct tf2_pass *pass, const struct tf2_message *trace)
{
    uint64_t slot = trace->number[TF2_TRACE_SLOT];
    if (slot <= INT32_MAX && tf2_length(trace->text[TF2_TRACE_OP]))
        return td_tf2_tensor_entry(pass, false, trace->text[TF2_TRACE_GRAPH], trace->text[TF2_TRACE_OP], slot);
    td_window_fail(trace->whole.window, "corrupt: the trace at byte %" PRIu64 " names no output of an op",
                   pass->record_start);
    return NULL;
}

static struct tf2_tensor *new_tensor(struct tf2_pass *pass, const struct tf2_message *trace)
{
    char id[TD_MAX_NAME + 1], node[TD_MAX_NAME + 1], device[TD_MAX_NAME + 1];
    if (!td_wire_name(trace->text[TF2_TRACE_GRAPH], id) || !td_wire_name(trace->text[TF2_TRACE_OP], node) ||
        !td_wire_name(trace->text[TF2_TRACE_DEVICE], device))
        return NULL;
    struct tf2_graph *graph = td_tf2_graph(pass->tf2, pass->set->program, id);
    struct td_series wanted = { .slot = trace->number[TF2_TRACE_SLOT],
                                .node = node,
                                .device = *device ? device : NULL };
    wanted.place = td_tf2_graph_place(pass->tf2, graph);
    return td_tf2_add_tensor(pass->tf2, &wanted, graph);
}

/* The threads take turns at this, so a tensor is written to only if it changes, and stays in all their caches. */
static inline void count_trace(struct tf2_set *set, struct tf2_tensor *tensor, int64_t time)
{
    if (tensor->traces < 2)
        tensor->traces++;
    tensor->graph->traces++;
    set->program->first_trace_time = TD_MIN(set->program->first_trace_time, time);
    if (set->last_traced && set->last_traced->successor != tensor)
        set->last_traced->successor = tensor;
    set->last_traced = tensor;
}

/* Unless the mode is FULL_TENSOR, the pass's record holds the trace's summary. */
static td_id add_trace(struct tf2_pass *pass, struct tf2_tensor *tensor, int64_t time, uint64_t mode)
{
    struct td_datum datum = { tensor->series, time, pass->record_start, pass->record_size, pass->set->index };
    count_trace(pass->set, tensor, time);
    return td_scan_add_summarised(pass->scan, &datum, mode == TF2_FULL_TENSOR ? NULL : &pass->record.stats);
}

/* Makes the trace that was just added the model for those with the same fixed bytes. */
static void keep_model(const struct tf2_pass *pass, struct tf2_pattern *pattern, const uint8_t *bytes, td_id id)
{
    const struct td_stats *summary = &pass->record.stats;
    memcpy(pattern->bytes.data + pattern->values_at - TIME_FIELD, bytes + pattern->values_at,
           pattern->fixed_end - pattern->values_at);
    pattern->finite = td_stats_finite(summary);
    pattern->has_signs = td_stats_know(summary, TD_KNOW_SIGNS) && pattern->values_end > pattern->values_at;
    pattern->repeatable = pattern->mode != TF2_FULL_TENSOR && (!pattern->has_signs || pattern->finite <= UINT32_MAX);
    if (pattern->repeatable)
        pattern->model = *td_datum(pass->tf2->dump, id);
}

/* Only a payload of a time and then a trace, whose values are raw bytes, makes a pattern. Returns its bytes if so. */
static const uint8_t *keep_pattern(const struct td_wire *payload, const struct tf2_message *trace,
                                   struct tf2_pattern *pattern)
{
    const uint8_t *bytes = td_wire_in_view(payload);
    struct td_tensor_proto proto;
    if (!bytes || *bytes != TIME_TAG || trace->whole.at - payload->at >= 2ULL * TIME_FIELD ||
        trace->whole.end != payload->end || !td_tensor_proto_parse(trace->text[TF2_TRACE_TENSOR], &proto))
        return NULL;
    struct td_wire values =
        tf2_length(proto.content) ? proto.content : (struct td_wire){ NULL, payload->end, payload->end };
    if (tf2_length(*payload) - tf2_length(values) > LONGEST_PATTERN)
        return NULL;
    pattern->mode = trace->number[TF2_TRACE_MODE];
    pattern->values_at = values.at - payload->at;
    pattern->fixed_end = pattern->values_at + TD_MIN(tf2_length(values), td_tf2_fixed_length(pattern->mode));
    pattern->values_end = values.end - payload->at;
    pattern->length = tf2_length(*payload);
    td_buffer_truncate(&pattern->bytes, 0);
    td_buffer_add(&pattern->bytes, bytes + TIME_FIELD, pattern->fixed_end - TIME_FIELD);
    td_buffer_add(&pattern->bytes, bytes + pattern->values_end, pattern->length - pattern->values_end);
    return bytes;
}

static bool starts_alike(const struct tf2_pattern *pattern, const uint8_t *bytes, uint32_t end)
{
    return memcmp(bytes + TIME_FIELD, pattern->bytes.data, end - TIME_FIELD) == 0;
}

static bool ends_alike(const struct tf2_pattern *pattern, const uint8_t *bytes)
{
    const char *tail = pattern->bytes.data + pattern->fixed_end - TIME_FIELD;
    return memcmp(bytes + pattern->values_end, tail, pattern->length - pattern->values_end) == 0;
}

/* Whether the payload has the pattern's length and all that follows its values, and if so its time. */
static inline bool fits_loosely(const struct tf2_pattern *pattern, const uint8_t *bytes, uint64_t length, int64_t *time)
{
    double seconds;
    if (length != pattern->length || *bytes != TIME_TAG || !ends_alike(pattern, bytes))
        return false;
    memcpy(&seconds, bytes + 1, sizeof seconds);
    return td_tf2_microseconds(seconds, time);
}

/* For a payload that fits loosely. If it repeats the pattern's model, `repeat` becomes its datum. */
static inline bool repeats_model(const struct tf2_pass *pass, const struct tf2_pattern *pattern, const uint8_t *bytes,
                                 int64_t time, uint64_t offset, struct td_datum *repeat)
{
    if (!pattern->repeatable || !starts_alike(pattern, bytes, pattern->fixed_end))
        return false;
    *repeat = pattern->model;
    repeat->time = time;
    repeat->offset = offset;
    repeat->file = pass->set->index;
    return !pattern->has_signs || td_tf2_read_signs(bytes + pattern->fixed_end, pattern->finite, repeat);
}

static bool add_with_new_values(struct tf2_pass *pass, struct tf2_tensor *tensor, const uint8_t *bytes, int64_t time)
{
    struct tf2_pattern *pattern = &tensor->pattern;
    pass->record.stats = (struct td_stats){ 0 };
    if (!td_tf2_read_summary(pattern->mode, bytes + pattern->values_at, pattern->values_end - pattern->values_at,
                             &pass->record))
        return false;
    keep_model(pass, pattern, bytes, add_trace(pass, tensor, time, pattern->mode));
    return true;
}

/* False, with no fault and nothing added, unless the payload is a valid trace that fits the tensor's pattern. */
static bool read_by_pattern(struct tf2_pass *pass, struct tf2_tensor *tensor, const struct td_wire *payload)
{
    const struct tf2_pattern *pattern = &tensor->pattern;
    const uint8_t *bytes = td_wire_in_view(payload);
    struct td_datum repeat;
    int64_t time;
    if (!bytes || !fits_loosely(pattern, bytes, tf2_length(*payload), &time))
        return false;
    if (!repeats_model(pass, pattern, bytes, time, pass->record_start, &repeat))
        return starts_alike(pattern, bytes, pattern->values_at) && add_with_new_values(pass, tensor, bytes, time);
    count_trace(pass->set, tensor, time);
    td_scan_add_copies(pass->scan, &repeat, 1);
    return true;
}

static struct tf2_tensor *expected_tensor(const struct tf2_set *set)
{
    return set->last_traced ? set->last_traced->successor : NULL;
}

bool td_tf2_read_expected_trace(struct tf2_pass *pass, const struct td_wire *payload)
{
    struct tf2_tensor *tensor = expected_tensor(pass->set);
    return tensor && read_by_pattern(pass, tensor, payload);
}

size_t td_tf2_read_repeats(struct tf2_pass *pass, struct td_records_batch *batch)
{
    struct td_datum repeats[MOST_REPEATS];
    size_t count = 0;
    for (struct tf2_tensor *tensor;
         count < MOST_REPEATS && batch->at < batch->end && (tensor = expected_tensor(pass->set)); count++) {
        const uint8_t *payload = batch->bytes + TD_RECORD_HEAD;
        int64_t time;
        if (!fits_loosely(&tensor->pattern, payload, td_record_length(batch->bytes), &time) ||
            !repeats_model(pass, &tensor->pattern, payload, time, batch->at, &repeats[count]))
            break;
        count_trace(pass->set, tensor, time);
        td_records_batch_step(batch);
    }
    td_scan_add_copies(pass->scan, repeats, count);
    return count;
}

bool td_tf2_read_trace(struct tf2_pass *pass, const struct tf2_event *event)
{
    const struct tf2_message *trace = &event->body;
    struct td_wire payload = { trace->whole.window, pass->record_start + TD_RECORD_HEAD,
                               pass->record_start + pass->record_size - TD_RECORD_TAIL };
    uint64_t mode = trace->number[TF2_TRACE_MODE];
    struct td_entry *entry = entry_of(pass, trace);
    if (!entry)
        return false;
    /* Where ops run side by side their order varies, but a tensor's pattern still holds. */
    if (entry->pointer && read_by_pattern(pass, entry->pointer, &payload))
        return true;
    pass->record.stats = (struct td_stats){ 0 };
    if (mode != TF2_FULL_TENSOR && !td_tf2_load_trace(trace, &pass->record))
        return false;
    if (!entry->pointer)
        entry->pointer = new_tensor(pass, trace);
    struct tf2_tensor *tensor = entry->pointer;
    const uint8_t *bytes = tensor ? keep_pattern(&payload, trace, &tensor->pattern) : NULL;
    if (!tensor || payload.window->failed)
        return false;
    td_id id = add_trace(pass, tensor, event->time, mode);
    if (bytes)
        keep_model(pass, &tensor->pattern, bytes, id);
    td_tf2_note_mode(pass->tf2, mode);
    return true;
}
