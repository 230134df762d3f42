/* Protobuf's wire format. The input is read as a tfdbg tensor's Event, and as a GraphDef with attributes. */
#include "core/readers/tensorflow/attributes.h"
#include "core/readers/tensorflow/graph_def.h"
#include "core/readers/tensorflow/v1/tf1.h"
#include "fuzz.h"

enum { MOST_NODES = 8 };

static void read_event(struct td_bytes *bytes, const char *debug_op)
{
    struct td_record record = { 0 };
    struct td_error err;
    if (td_tf1_load(bytes, debug_op, &record, &err))
        exercise_tensor(record.tensor);
    td_tensor_unref(record.tensor);
}

static void write_number(struct td_buffer *out, const struct td_dtype *dtype, const void *element)
{
    td_buffer_printf(out, "%g", td_decode(dtype, element).real);
}

static void read_graph(struct td_bytes *bytes, const uint8_t *data)
{
    static const struct td_place place = { .label = "/cpu:0", .is_device = true };
    struct td_error err;
    struct td_window window = { .bytes = bytes, .err = &err };
    struct td_graph *graph = td_graph_new(&place, "input");
    td_graph_def_read((struct td_wire){ &window, 0, bytes->size }, graph);
    td_window_close(&window);

    window = (struct td_window){ .bytes = bytes, .err = &err };
    td_graph_def_hash((struct td_wire){ &window, 0, bytes->size }, 0);
    td_window_close(&window);

    const char *path = graph->nodes.count ? fuzz_file("graph", data, bytes->size) : NULL;
    for (size_t i = 0; i < TD_MIN(graph->nodes.count, MOST_NODES); i++) {
        struct td_node node = *graph->nodes.items[i];
        struct td_attributes attributes = { .write_number = write_number };
        node.file = node.file ? path : NULL; /* attributes are read again from the disk */
        if (node.file)
            td_node_def_attributes(NULL, &node, &attributes, &err);
        td_attributes_free(&attributes);
    }
    td_graph_free(graph);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct td_bytes *bytes = fuzz_bytes(data, size);
    read_event(bytes, "DebugIdentity");
    read_event(bytes, "DebugNumericSummary");
    read_event(bytes, "DebugNanCount");
    read_graph(bytes, data);
    td_bytes_unref(bytes);
    return 0;
}
