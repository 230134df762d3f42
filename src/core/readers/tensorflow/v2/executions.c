/* From an eager op, or the call of a function, to a datum for each of its outputs. */
#include "core/base/bisect.h"
#include "core/readers/tensorflow/v2/tf2.h"

static const struct td_series *eager_series(struct tf2_pass *pass, const struct tf2_message *execution, uint32_t slot)
{
    struct td_wire type_text = execution->text[TF2_EXECUTION_OP];
    struct td_entry *entry = td_tf2_tensor_entry(pass, true, (struct td_wire){ type_text.window }, type_text, slot);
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
    struct tf2_tensor *tensor = entry->pointer = td_tf2_add_tensor(pass->tf2, &wanted, NULL);
    free(node);
    return tensor->series;
}

td_id td_tf2_find_eager_tensor(const struct tf2_set *set, uint64_t tensor_id)
{
    size_t at = TD_BISECT(i, 0, set->eager_tensors.count, set->eager_tensors.items[i].tensor_id < tensor_id);
    if (at < set->eager_tensors.count && set->eager_tensors.items[at].tensor_id == tensor_id)
        return set->eager_tensors.items[at].datum;
    const struct td_entry *unordered = td_map_find(&set->unordered_eager_tensors, &tensor_id, sizeof tensor_id);
    return unordered ? unordered->number - 1 : TD_NO_ID;
}

/* An op may hand back a tensor that is older than itself. The first to give an id is its producer. */
static void add_eager_tensor(struct tf2_pass *pass, uint64_t tensor_id, td_id datum)
{
    struct tf2_set *set = pass->set;
    pthread_mutex_lock(&pass->tf2->lock);
    if (!set->eager_tensors.count || TD_LAST(set->eager_tensors).tensor_id < tensor_id)
        TD_PUSH(set->eager_tensors, (struct tf2_eager_tensor){ tensor_id, datum });
    else if (td_tf2_find_eager_tensor(set, tensor_id) == TD_NO_ID)
        td_map_at(&set->unordered_eager_tensors, &tensor_id, sizeof tensor_id)->number = (uint64_t)datum + 1;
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
        output->stats.dims = output->dims;
        td_id id = td_scan_add_summarised(pass->scan, &datum, output->summarised ? &output->stats : NULL);
        if (pass->ids.count == pass->outputs.count)
            add_eager_tensor(pass, pass->ids.items[slot], id);
    }
    if (*graph_id) {
        struct tf2_graph *called = td_tf2_graph(pass->tf2, pass->set->program, graph_id);
        TD_PUSH(called->calls, event->time);
        pass->tf2->steps_changed = true;
    }
    td_tf2_note_mode(pass->tf2, execution->number[TF2_EXECUTION_MODE]);
    return true;
}
