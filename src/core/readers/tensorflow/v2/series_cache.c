/* The reader's own index of series, which spares a record the dump's lock and its search by name. */
#include "core/readers/tensorflow/v2/tf2.h"

struct td_entry *td_tf2_tensor_entry(struct tf2_pass *pass, bool eager, struct td_wire graph_id, struct td_wire op,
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
struct tf2_tensor *td_tf2_add_tensor(struct tf2 *tf2, const struct td_series *wanted, struct tf2_graph *graph)
{
    const struct td_series *series = td_dump_add_series(tf2->dump, wanted);
    if (series->id == tf2->tensors.count) {
        const struct td_entry *order = graph ? td_map_at(&graph->op_order, series->node, strlen(series->node)) : NULL;
        TD_PUSH(tf2->tensors, TD_NEW(struct tf2_tensor, series, graph, order));
    }
    return tf2->tensors.items[series->id];
}

void td_tf2_free_tensors(struct tf2 *tf2)
{
    for (size_t i = 0; i < tf2->tensors.count; i++) {
        td_buffer_free(&tf2->tensors.items[i]->pattern.bytes);
        free(tf2->tensors.items[i]);
    }
    free(tf2->tensors.items);
    td_map_free(&tf2->tensors_by_key, NULL);
}
