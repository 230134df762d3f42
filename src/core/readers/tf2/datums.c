/* From traces and executions to datums. This is the hot path of a scan: a record allocates nothing, and leaves
 * nothing behind but its datums, their tensor ids and the time of a call. */
#include "core/base/text.h"
#include "core/readers/tf2/tf2.h"

#include <inttypes.h>

/* Finds or adds the entry for an output of an op in a graph, or of an eager op if `graph_id` is empty. */
static struct td_entry *tensor_entry(struct tf2_pass *pass, bool eager, struct td_wire graph_id, struct td_wire op,
                                     uint32_t slot)
{
    struct {
        uint32_t set_and_kind, slot;
        char texts[2 * (TD_MAX_NAME + 1)];
    } key;
    key.set_and_kind = 2 * pass->set->index + eager;
    key.slot = slot;
    if (!td_wire_name(graph_id, key.texts) || !td_wire_name(op, key.texts + tf2_length(graph_id) + 1))
        return NULL;
    size_t length = offsetof(__typeof__(key), texts) + tf2_length(graph_id) + 1 + tf2_length(op);
    return td_map_at(&pass->tf2->tensors_by_key, &key, length);
}

/* The sets of one program share their series, so the tensor may be known under another key. */
static struct tf2_tensor *add_tensor(struct tf2 *tf2, const struct td_series *wanted, struct tf2_graph *graph)
{
    const struct td_series *series = td_dump_add_series(tf2->dump, wanted);
    if (series->id == tf2->tensors.count) {
        const struct td_entry *rank = graph ? td_map_at(&graph->ranks, series->node, strlen(series->node)) : NULL;
        TD_PUSH(tf2->tensors, TD_NEW(struct tf2_tensor, series, graph, rank));
    }
    return tf2->tensors.items[series->id];
}

static struct tf2_tensor *traced_tensor(struct tf2_pass *pass, const struct tf2_message *trace)
{
    uint64_t slot = trace->number[TF2_TRACE_SLOT];
    if (slot > INT32_MAX || !tf2_length(trace->text[TF2_TRACE_OP])) {
        td_window_fail(trace->whole.window, "corrupt: the trace at byte %" PRIu64 " names no output of an op",
                       pass->record_start);
        return NULL;
    }
    struct td_entry *entry = tensor_entry(pass, false, trace->text[TF2_TRACE_GRAPH], trace->text[TF2_TRACE_OP], slot);
    if (!entry || entry->pointer)
        return entry ? entry->pointer : NULL;
    char id[TD_MAX_NAME + 1], node[TD_MAX_NAME + 1], device[TD_MAX_NAME + 1];
    if (!td_wire_name(trace->text[TF2_TRACE_GRAPH], id) || !td_wire_name(trace->text[TF2_TRACE_OP], node) ||
        !td_wire_name(trace->text[TF2_TRACE_DEVICE], device))
        return NULL;
    struct tf2_graph *graph = td_tf2_graph(pass->tf2, pass->set->program, id);
    struct td_series wanted = { .slot = slot, .node = node, .device = *device ? device : NULL };
    wanted.place = td_tf2_graph_place(pass->tf2, graph);
    return entry->pointer = add_tensor(pass->tf2, &wanted, graph);
}

static void note_mode(struct tf2 *tf2, uint64_t mode)
{
    if (mode <= TF2_FULL_TENSOR)
        tf2->modes |= 1U << mode;
}

bool td_tf2_read_trace(struct tf2_pass *pass, const struct tf2_event *event)
{
    const struct tf2_message *trace = &event->body;
    bool summary = trace->number[TF2_TRACE_MODE] != TF2_FULL_TENSOR;
    struct td_record record = { 0 };
    struct tf2_tensor *tensor = !summary || td_tf2_load_trace(trace, &record) ? traced_tensor(pass, trace) : NULL;
    if (!tensor)
        return false;
    td_id id = td_scan_add(pass->scan, &(struct td_datum){ tensor->series, event->time, pass->record_start,
                                                           pass->record_size, .file = pass->set->index });
    if (summary)
        td_datum_remember(pass->tf2->dump, id, &record.stats, TD_DEPTH_FULL);
    tensor->traces++;
    tensor->graph->traces++;
    pass->set->program->first_trace_time = TD_MIN(pass->set->program->first_trace_time, event->time);
    note_mode(pass->tf2, trace->number[TF2_TRACE_MODE]);
    return true;
}

static const struct td_series *eager_series(struct tf2_pass *pass, const struct tf2_message *execution, uint32_t slot)
{
    struct td_wire type_text = execution->text[TF2_EXECUTION_OP];
    struct td_entry *entry = tensor_entry(pass, true, (struct td_wire){ type_text.window }, type_text, slot);
    if (!entry || entry->pointer)
        return entry ? ((struct tf2_tensor *)entry->pointer)->series : NULL;
    char type[TD_MAX_NAME + 1];
    tf2_numbers *devices = &pass->ids;
    if (!td_wire_name(type_text, type) || !td_tf2_parse_numbers(execution, TF2_EXECUTION_DEVICE_IDS, devices))
        return NULL;
    const struct td_entry *device =
        slot < devices->count ? td_map_find(&pass->set->devices, &devices->items[slot], sizeof(uint64_t)) : NULL;
    char *node = td_sprintf("eager/%s", type);
    struct td_series wanted = { .slot = slot, .node = node, .device = device ? device->pointer : NULL, .op = type };
    wanted.place = td_tf2_eager_place(pass->tf2, pass->set);
    struct tf2_tensor *tensor = entry->pointer = add_tensor(pass->tf2, &wanted, NULL);
    free(node);
    return tensor->series;
}

td_id td_tf2_find_product(const struct tf2_set *set, uint64_t tensor_id)
{
    for (size_t low = 0, high = set->products.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (set->products.items[middle].tensor_id == tensor_id)
            return set->products.items[middle].datum;
        if (set->products.items[middle].tensor_id < tensor_id)
            low = middle + 1;
        else
            high = middle;
    }
    const struct td_entry *stray = td_map_find(&set->stray_products, &tensor_id, sizeof tensor_id);
    return stray ? stray->number - 1 : TD_NO_ID;
}

/* An op may hand back a tensor that is older than itself. The first to give an id is its producer. */
static void add_product(struct tf2_pass *pass, uint64_t tensor_id, td_id datum)
{
    struct tf2_set *set = pass->set;
    pthread_mutex_lock(&pass->tf2->lock);
    if (!set->products.count || TD_LAST(set->products).tensor_id < tensor_id)
        TD_PUSH(set->products, (struct tf2_product){ tensor_id, datum });
    else if (td_tf2_find_product(set, tensor_id) == TD_NO_ID)
        td_map_at(&set->stray_products, &tensor_id, sizeof tensor_id)->number = (uint64_t)datum + 1;
    pthread_mutex_unlock(&pass->tf2->lock);
}

/* Reads all that may fail, so that an execution adds all of its datums or none. Stored values are left for later. */
static bool gather_outputs(struct tf2_pass *pass, const struct tf2_message *execution)
{
    struct tf2_outputs outputs;
    if (!td_tf2_outputs_open(execution, &outputs))
        return false;
    bool summary = execution->number[TF2_EXECUTION_MODE] != TF2_FULL_TENSOR || !outputs.stored;
    pass->outputs.count = 0;
    for (uint64_t slot = 0; slot < outputs.count; slot++) {
        struct td_record record = { 0 };
        if (summary && !td_tf2_load_output(&outputs, slot, &record))
            return false;
        struct tf2_output output = { eager_series(pass, execution, slot), summary, record.stats };
        if (!output.series)
            return false;
        memcpy(output.dims, record.shape.dims, sizeof output.dims);
        TD_PUSH(pass->outputs, output);
    }
    return td_tf2_parse_numbers(execution, TF2_EXECUTION_OUTPUT_IDS, &pass->ids);
}

bool td_tf2_read_execution(struct tf2_pass *pass, const struct tf2_event *event)
{
    const struct tf2_message *execution = &event->body;
    struct td_datum datum = { NULL, event->time, pass->record_start | TF2_EAGER, pass->record_size, pass->set->index };
    char graph_id[TD_MAX_NAME + 1];
    if (!td_wire_name(execution->text[TF2_EXECUTION_GRAPH], graph_id) ||
        !td_tf2_intern_stack(pass, execution->text[TF2_EXECUTION_STACK], &datum.stack) ||
        !gather_outputs(pass, execution))
        return false;
    for (size_t slot = 0; slot < pass->outputs.count; slot++) {
        struct tf2_output *output = &pass->outputs.items[slot];
        datum.series = output->series;
        td_id id = td_scan_add(pass->scan, &datum);
        output->stats.dims = output->dims;
        if (output->summarised)
            td_datum_remember(pass->tf2->dump, id, &output->stats, TD_DEPTH_FULL);
        if (pass->ids.count == pass->outputs.count)
            add_product(pass, pass->ids.items[slot], id);
    }
    if (*graph_id) {
        struct tf2_graph *called = td_tf2_graph(pass->tf2, pass->set->program, graph_id);
        TD_PUSH(called->calls, event->time);
        pass->tf2->steps_changed = true;
    }
    note_mode(pass->tf2, execution->number[TF2_EXECUTION_MODE]);
    return true;
}
