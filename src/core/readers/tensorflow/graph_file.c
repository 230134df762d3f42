/* A file that holds no tensors: a GraphDef, in binary or as text; a MetaGraphDef; or a RunMetadata
 * with a profile and its graphs. */
#include "core/base/text.h"
#include "core/dump/reader.h"
#include "core/readers/tensorflow/attributes.h"
#include "core/readers/tensorflow/graph_def.h"
#include "core/readers/tensorflow/ops.h"
#include "core/readers/tensorflow/text_graph.h"

enum { GRAPH_NODE = 1, NODE_NAME = 1, NODE_OP = 2 };
enum { META_GRAPH_DEF = 2 };
enum { RUN_STEP_STATS = 1, RUN_GRAPH = 3, STATS_DEVICE = 1, DEVICE_NAME = 1, DEVICE_TIMING = 2 };

enum content { NEITHER, GRAPH, TEXT_GRAPH, META_GRAPH, RUN_METADATA };

struct graph_file {
    struct td_dump *dump;
    enum content content;
    const struct td_graph *graph;
    TD_LIST(struct td_timing) timings;
};

static bool is_word(struct td_wire wire)
{
    char text[TD_MAX_NAME + 1];
    bool word = wire.end > wire.at && wire.end - wire.at <= TD_MAX_NAME && td_wire_name(wire, text);
    for (const char *at = text; word && *at; at++)
        word = (uint8_t)*at > ' ';
    return word;
}

static bool starts_with_a_node(struct td_wire graph)
{
    struct td_wire node, name, op;
    return td_wire_find(graph, GRAPH_NODE, &node) && td_wire_find(node, NODE_OP, &op) && is_word(op) &&
           td_wire_find(node, NODE_NAME, &name) && is_word(name);
}

static bool starts_with_a_profile(struct td_wire wire)
{
    return td_wire_find(wire, RUN_STEP_STATS, &wire) && td_wire_find(wire, STATS_DEVICE, &wire) &&
           td_wire_find(wire, DEVICE_NAME, &wire) && is_word(wire);
}

static bool starts_with_a_partition(struct td_wire wire)
{
    return td_wire_find(wire, RUN_GRAPH, &wire) && starts_with_a_node(wire);
}

static bool holds_a_graph(struct td_wire wire)
{
    return td_wire_find(wire, META_GRAPH_DEF, &wire) && starts_with_a_node(wire);
}

static enum content content_of(struct td_bytes *file)
{
    static const struct {
        bool (*passes)(struct td_wire);
        enum content content;
    } tests[] = {
        { starts_with_a_node, GRAPH },
        { starts_with_a_profile, RUN_METADATA },
        { starts_with_a_partition, RUN_METADATA },
        { holds_a_graph, META_GRAPH },
    };
    for (size_t i = 0; i < TD_COUNT(tests); i++) {
        struct td_error ignored;
        struct td_window window = { .bytes = file, .err = &ignored };
        bool passed = tests[i].passes((struct td_wire){ &window, 0, file->size });
        td_window_close(&window);
        if (passed)
            return tests[i].content;
    }
    return td_is_text_graph(file) ? TEXT_GRAPH : NEITHER;
}

static bool recognise(const struct td_probe *probe)
{
    return probe->file && content_of(probe->file) != NEITHER;
}

/* A label reads "name = Op(inputs)", sometimes after a note in brackets. */
static const char *op_from_label(struct td_dump *dump, const char *label)
{
    const char *equals = strstr(td_or(label, ""), " = ");
    if (!equals)
        return NULL;
    char *op = td_strndup(equals + 3, strcspn(equals + 3, "( "));
    const char *kept = td_dump_intern(dump, op);
    free(op);
    return kept;
}

static void read_timing(struct graph_file *self, const char *device, struct td_wire wire)
{
    char *raw = td_bytes_load(wire.window->bytes, wire.at, wire.end - wire.at, wire.window->err);
    Td__NodeTiming *stored = raw ? td__node_timing__unpack(NULL, wire.end - wire.at, (uint8_t *)raw) : NULL;
    if (!stored)
        td_window_fail(wire.window, "corrupt: an op's timing cannot be decoded");
    else if (stored->node && !td_word_in(stored->node, "_SOURCE _SINK"))
        TD_PUSH(self->timings, (struct td_timing){ .device = device,
                                                   .node = td_dump_intern(self->dump, stored->node),
                                                   .op = op_from_label(self->dump, stored->label),
                                                   .start = stored->start,
                                                   .op_time = (int64_t)((uint64_t)stored->op_end - stored->op_start),
                                                   .exec_time = stored->end });
    td__node_timing__free_unpacked(stored, NULL);
    free(raw);
}

static void read_step_stats(struct graph_file *self, struct td_wire wire)
{
    for (struct td_field device, field; td_wire_next(&wire, &device);) {
        char name[TD_MAX_NAME + 1];
        struct td_wire name_bytes;
        if (device.number != STATS_DEVICE || !td_wire_find(device.body, DEVICE_NAME, &name_bytes) ||
            !td_wire_name(name_bytes, name))
            continue;
        while (td_wire_next(&device.body, &field))
            if (field.number == DEVICE_TIMING && field.type == TD_DELIMITED)
                read_timing(self, td_dump_intern(self->dump, name), field.body);
    }
}

static void *open_file(struct td_dump *dump, const struct td_probe *probe, struct td_error *err)
{
    struct graph_file *self = TD_NEW(struct graph_file, .dump = dump);
    struct td_graph *graph = td_graph_new(td_dump_add_place(dump, "", NULL, false), probe->path);
    struct td_window window = { .bytes = probe->file, .err = err };
    struct td_wire wire = { &window, 0, probe->file->size };
    self->content = content_of(probe->file);
    if (self->content == TEXT_GRAPH)
        td_text_graph_read(&window, graph);
    else if (self->content == GRAPH || (self->content == META_GRAPH && td_wire_find(wire, META_GRAPH_DEF, &wire)))
        td_graph_def_read(wire, graph);
    for (struct td_field field; self->content == RUN_METADATA && td_wire_next(&wire, &field);) {
        if (field.number == RUN_STEP_STATS)
            read_step_stats(self, field.body);
        else if (field.number == RUN_GRAPH)
            td_graph_def_read(field.body, graph);
    }
    if (!td_window_close(&window))
        td_dump_damage(dump, probe->path, "%s", err->message);
    for (size_t i = 0; i < self->timings.count; i++) {
        const struct td_node *node = td_graph_find(graph, self->timings.items[i].node);
        if (node)
            self->timings.items[i].op = node->op;
    }
    self->graph = td_dump_keep_graph(dump, graph);
    td_dump_add_timeline(dump, NULL);
    return self;
}

static void close_file(void *state)
{
    free(((struct graph_file *)state)->timings.items);
    free(state);
}

static bool discover(void *state, struct td_error *err)
{
    return true;
}

static bool scan(void *state, uint32_t timeline, struct td_scan *into, struct td_error *err)
{
    const struct graph_file *self = state;
    if (!td_scan_has_graph(into, self->graph->place))
        td_scan_set_graph(into, self->graph);
    return true;
}

static const struct td_timing *profile(void *state, size_t *count)
{
    const struct graph_file *self = state;
    *count = self->timings.count;
    return self->timings.items;
}

static bool attributes(void *state, const struct td_node *node, struct td_attributes *out, struct td_error *err)
{
    const struct graph_file *self = state;
    return self->content == TEXT_GRAPH ? td_text_node_attributes(node, out, err)
                                       : td_node_def_attributes(state, node, out, err);
}

/* With no datums, nothing calls path() or load(). */
const struct td_reader td_graph_file_reader = {
    .format = { .name = "TensorFlow graph", .has_graph = true, .graph_only = true, .ops = &td_tensorflow_ops },
    .recognise = recognise,
    .open = open_file,
    .close = close_file,
    .discover = discover,
    .scan = scan,
    .attributes = attributes,
    .profile = profile,
};
