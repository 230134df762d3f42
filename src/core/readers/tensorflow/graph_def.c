/* Reading a GraphDef's nodes, with the edges that pass through the debugger's own nodes joined up again. */
#include "core/readers/tensorflow/graph_def.h"

#include "core/base/job.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/readers/tensorflow/ops.h"

#include <inttypes.h>

enum { GRAPH_NODE = 1, NODE_NAME = 1, NODE_INPUT = 3, NODE_ATTRIBUTE = 5, ATTRIBUTE_KEY = 1 };
enum { HASH_BLOCK = 4096 };

static bool next_node(struct td_wire *graph, struct td_wire *node, char *name)
{
    for (struct td_field field; td_wire_next(graph, &field);) {
        struct td_wire name_bytes;
        if (field.number != GRAPH_NODE || field.type != TD_DELIMITED)
            continue;
        *node = field.body;
        graph->window->failed = !td_job_poll(graph->window->err);
        if (td_wire_find(*node, NODE_NAME, &name_bytes))
            return td_wire_name(name_bytes, name);
        return td_window_fail(graph->window, "corrupt: the node at byte %" PRIu64 " has no name", field.start);
    }
    return false;
}

/* The debugger puts a copy node between a watched tensor and its consumers. */
static bool is_debug_copy(const char *name)
{
    return td_starts(name, "__copy_");
}

static bool is_debug_node(const char *name)
{
    return is_debug_copy(name) || td_starts(name, "__dbg_");
}

static void add_placeholder_attribute(struct td_buffer *trimmed, const struct td_field *field)
{
    char key[TD_MAX_NAME + 1] = "";
    struct td_wire key_bytes;
    if (td_wire_find(field->body, ATTRIBUTE_KEY, &key_bytes))
        td_wire_name(key_bytes, key);
    Td__Attribute attribute = TD__ATTRIBUTE__INIT, *attributes = &attribute;
    attribute.key = key;
    attribute.has_omitted_size = true;
    attribute.omitted_size = field->value;
    Td__NodeDef holder = TD__NODE_DEF__INIT; /* messages join by concatenation */
    holder.n_attr = 1;
    holder.attr = &attributes;
    td__node_def__pack(&holder, (uint8_t *)td_buffer_extend(trimmed, td__node_def__get_packed_size(&holder)));
}

/* Decodes a node, with a placeholder for each attribute that is too large to hold. */
static Td__NodeDef *unpack_node(struct td_wire wire)
{
    struct td_buffer trimmed = { 0 };
    for (struct td_field field; td_wire_next(&wire, &field);) {
        uint64_t length = field.body.end - field.start;
        if (field.number == NODE_ATTRIBUTE && length > TD_MAX_ATTRIBUTE_BYTES)
            add_placeholder_attribute(&trimmed, &field);
        else if (field.number <= NODE_ATTRIBUTE && trimmed.length + length > TD_MAX_NODE_BYTES)
            td_window_fail(wire.window, "a node is past the limit of %d MiB", TD_MAX_NODE_BYTES >> 20);
        else if (field.number <= NODE_ATTRIBUTE)
            td_window_read(wire.window, field.start, td_buffer_extend(&trimmed, length), length);
    }
    Td__NodeDef *node =
        wire.window->failed ? NULL : td__node_def__unpack(NULL, trimmed.length, (uint8_t *)trimmed.data);
    if (!node)
        td_window_fail(wire.window, "corrupt: the node that ends at byte %" PRIu64 " cannot be decoded", wire.end);
    td_buffer_free(&trimmed);
    return node;
}

/* Maps the name of each copy node to the tensor that it copies. */
static void find_copies(struct td_wire wire, struct td_map *copies)
{
    char name[TD_MAX_NAME + 1], input[TD_MAX_NAME + 1];
    for (struct td_wire node, bytes; next_node(&wire, &node, name);)
        if (is_debug_copy(name) && !td_map_get(copies, name) && td_wire_find(node, NODE_INPUT, &bytes) &&
            td_wire_name(bytes, input))
            td_map_put(copies, name, td_strdup(input));
}

static void connect_input(struct td_graph *graph, struct td_node *node, const char *input, const struct td_map *copies)
{
    bool control = *input == '^';
    const struct td_entry *copy = td_map_find(copies, input + control, strcspn(input + control, ":"));
    if (copy && !control)
        td_graph_connect(graph, node, copy->pointer);
    else if (!is_debug_node(input + control))
        td_graph_connect(graph, node, input);
}

/* A _Send and its _Recv have the same `tensor_name`. */
static void read_channel(struct td_graph *graph, struct td_node *node, const Td__NodeDef *definition)
{
    node->traits = td_op_describe(&td_tensorflow_ops, node->op);
    for (size_t i = 0; td_node_is_plumbing(node) && i < definition->n_attr; i++) {
        const Td__Attribute *attribute = definition->attr[i];
        Td__AttrValue *value = td_equal(attribute->key, "tensor_name")
                                   ? td__attr_value__unpack(NULL, attribute->value.len, attribute->value.data)
                                   : NULL;
        if (!value)
            continue;
        char *channel = td_strndup((const char *)value->s.data, value->s.len);
        td_graph_set_channel(graph, node, channel);
        free(channel);
        td__attr_value__free_unpacked(value, NULL);
    }
}

/* The node that dumps a tensor's values is called "__dbg_NODE:SLOT_N_DebugIdentity". */
static void mark_watched(struct td_graph *graph, const char *debug_node)
{
    const char *name = debug_node + strlen("__dbg_"), *colon = strrchr(name, ':');
    const struct td_entry *entry = colon ? td_map_find(&graph->by_name, name, colon - name) : NULL;
    uint64_t slot;
    graph->has_watch_list = true;
    if (entry && td_ends(name, "_DebugIdentity") && td_parse_unsigned(colon + 1, strcspn(colon + 1, "_"), &slot) &&
        slot < 32)
        ((struct td_node *)entry->pointer)->watched |= 1U << slot;
}

bool td_graph_def_read(struct td_wire wire, struct td_graph *graph)
{
    struct td_map copies = { 0 };
    td_strings watches = { 0 };
    char name[TD_MAX_NAME + 1];
    const char *path = wire.window->bytes->path;
    const char *file = td_map_at(&graph->strings, path, strlen(path))->key;
    find_copies(wire, &copies);
    wire.window->failed = false; /* the second pass meets the same fault, after adding what comes before it */
    for (struct td_wire bytes; next_node(&wire, &bytes, name);) {
        if (is_debug_node(name) && !is_debug_copy(name))
            TD_PUSH(watches, td_strdup(name));
        Td__NodeDef *definition = is_debug_node(name) ? NULL : unpack_node(bytes);
        if (!definition)
            continue;
        struct td_node *node = td_graph_add(graph, name, definition->op, definition->device);
        if (node) {
            node->file = file;
            node->offset = bytes.at;
            node->length = bytes.end - bytes.at;
            for (size_t i = 0; i < definition->n_input; i++)
                connect_input(graph, node, definition->input[i], &copies);
            if (*node->op == '_')
                read_channel(graph, node, definition);
        }
        td__node_def__free_unpacked(definition, NULL);
    }
    for (size_t i = 0; i < watches.count; i++)
        mark_watched(graph, watches.items[i]);
    td_strings_free(&watches);
    td_map_free(&copies, free);
    td_tensorflow_describe_nodes(graph);
    return !wire.window->failed;
}

uint64_t td_graph_def_hash(struct td_wire wire, uint64_t hash)
{
    char name[TD_MAX_NAME + 1], block[HASH_BLOCK];
    for (struct td_wire node; next_node(&wire, &node, name);) {
        hash = td_hash(name, strlen(name), hash); /* of the debugger's nodes, all else differs from run to run */
        for (size_t length; !is_debug_node(name) && (length = TD_MIN(sizeof block, node.end - node.at));
             node.at += length)
            if (td_window_read(wire.window, node.at, block, length))
                hash = td_hash(block, length, hash);
    }
    return hash;
}

Td__NodeDef *td_node_definition(const struct td_node *node, struct td_error *err)
{
    struct td_window window = { .bytes = td_bytes_open(node->file, err), .err = err };
    if (!window.bytes)
        return NULL;
    Td__NodeDef *definition = unpack_node((struct td_wire){ &window, node->offset, node->offset + node->length });
    td_window_close(&window);
    td_bytes_unref(window.bytes);
    return definition;
}
