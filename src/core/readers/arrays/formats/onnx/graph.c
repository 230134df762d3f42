/* ONNX joins its nodes by the names of values, and a node's own name is optional. Here an initializer and an input are
 * nodes too, and a node without a name of its own takes that of its first output. */
#include "core/readers/arrays/formats/onnx/graph.h"

#include "core/base/job.h"
#include "core/base/text.h"
#include "core/readers/arrays/formats/onnx/attributes.h"
#include "core/readers/arrays/formats/onnx/tensor.h"
#include "core/readers/arrays/formats/protobuf_arrays.h"
#include "core/tensor/blocks.h"

#include <inttypes.h>

enum { GRAPH_NODE = 1, GRAPH_INITIALIZER = 5, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12, GRAPH_SPARSE_INITIALIZER = 15 };
enum { FUNCTION_NAME = 1, FUNCTION_INPUT = 4, FUNCTION_NODE = 7, FUNCTION_DEFAULT = 11 };
enum { NODE_INPUT = 1, NODE_OUTPUT = 2, NODE_NAME = 3, NODE_OP = 4 };
enum { VALUE_NAME = 1, SPARSE_VALUES = 1, SPARSE_INDICES = 2 };
enum { MAX_GRAPH_BYTES = 256 << 20, NODE_BYTES = 400, EDGE_BYTES = 150, UNPACKED_FLOAT_BYTES = 1 + sizeof(float) };

/* The values of one graph. A subgraph sees those of the graphs around it too. */
struct scope {
    struct td_onnx_builder *builder;
    struct td_window *window;
    const struct scope *outer;
    const char *prefix;
    int depth;
    struct td_map producers; /* by the name of a value, its node as td_graph_connect() takes one */
};

/* The first string with that number, or "". */
static char *find_name(struct td_wire message, uint32_t number)
{
    char name[TD_MAX_NAME + 1];
    struct td_wire bytes;
    return td_strdup(td_wire_find(message, number, &bytes) && td_wire_name(bytes, name) ? name : "");
}

static void spend(struct scope *scope, size_t bytes)
{
    if ((scope->builder->memory += bytes) > MAX_GRAPH_BYTES)
        td_window_fail(scope->window, "its graph is past the limit of %d MiB in memory", MAX_GRAPH_BYTES >> 20);
    scope->window->failed = scope->window->failed || !td_job_poll(scope->window->err);
}

static struct td_node *add_node(struct scope *scope, const char *wanted, const char *op)
{
    struct td_graph *graph = scope->builder->graph;
    struct td_buffer name = { 0 };
    td_buffer_printf(&name, "%s%s", scope->prefix, *wanted ? wanted : op);
    if (*name.data == '^') /* that would read as a control edge */
        *name.data = '_';
    struct td_node *node;
    while (!(node = td_graph_add(graph, name.data, op, NULL)))
        td_buffer_printf(&name, "~%zu", graph->nodes.count);
    spend(scope, NODE_BYTES + 2 * name.length);
    td_buffer_free(&name);
    return node;
}

static void define_value(struct scope *scope, const char *value, const struct td_node *node, uint32_t slot)
{
    struct td_entry *entry = td_map_at(&scope->producers, value, strlen(value));
    free(entry->pointer);
    entry->pointer = td_sprintf(slot || strchr(node->name, ':') ? "%s:%" PRIu32 : "%s", node->name, slot);
    spend(scope, entry->length + strlen(node->name));
}

static void connect_value(struct scope *scope, struct td_node *node, const char *value, bool control)
{
    const char *producer = NULL;
    for (const struct scope *around = scope; around && !producer; around = around->outer)
        producer = td_map_get(&around->producers, value);
    char *input = td_sprintf("%s%s", control ? "^" : "", td_or(producer, value));
    td_graph_connect(scope->builder->graph, node, input);
    struct td_edge *edge = &TD_LAST((control ? node->control : node->data)[TD_INPUTS]);
    edge->slot_written = edge->slot; /* a first slot was spelled out only to guard a colon in the name */
    spend(scope, EDGE_BYTES + (producer ? 0 : NODE_BYTES + strlen(value)));
    free(input);
}

static void add_array(struct scope *scope, const char *name, struct td_array *array, bool is_constant)
{
    struct td_window *window = scope->window;
    if (window->failed || (is_constant && !td_constant_deserves_listing(array, window->bytes)))
        return;
    td_contents_add_parsed(scope->builder->contents, window, name, array);
}

static void add_tensor(struct scope *scope, const char *name, struct td_wire tensor, bool is_constant)
{
    struct td_array array = { 0 };
    td_onnx_describe_tensor(tensor, scope->builder->contents, &array);
    add_array(scope, name, &array, is_constant);
}

static void add_sparse_tensor(struct scope *scope, const char *name, struct td_wire sparse)
{
    for (struct td_field field; td_wire_next(&sparse, &field);) {
        char *part = td_sprintf("%s.%s", name, field.number == SPARSE_VALUES ? "values" : "indices");
        if (field.number == SPARSE_VALUES || field.number == SPARSE_INDICES)
            add_tensor(scope, part, field.body, false);
        free(part);
    }
}

static void add_initializer(struct scope *scope, const struct td_field *field)
{
    bool is_sparse = field->number == GRAPH_SPARSE_INITIALIZER;
    struct td_wire named = field->body;
    if (is_sparse)
        td_wire_find(field->body, SPARSE_VALUES, &named);
    char *value = find_name(named, TD_ONNX_TENSOR_NAME);
    const struct td_node *node = add_node(scope, value, "Initializer");
    define_value(scope, value, node, 0);
    if (is_sparse)
        add_sparse_tensor(scope, node->name, field->body);
    else
        add_tensor(scope, node->name, field->body, false);
    free(value);
}

static void add_input(struct scope *scope, const char *value)
{
    if (!td_map_get(&scope->producers, value)) /* older models name their initializers as inputs too */
        define_value(scope, value, add_node(scope, value, "Input"), 0);
}

static void drop_tags(const uint8_t *fields, size_t count, void *out)
{
    for (size_t i = 0; i < count; i++)
        memcpy((float *)out + i, fields + i * UNPACKED_FLOAT_BYTES + 1, sizeof(float));
}

static struct td_tensor *open_unpacked(const struct td_array *array, struct td_bytes *file, const td_parts *parts,
                                       struct td_error *err)
{
    const struct td_block_format format = { 1, UNPACKED_FLOAT_BYTES, drop_tags };
    return td_tensor_new(array->dtype, &array->shape,
                         td_source_blocks(file, array->storage.offset, array->dtype, &format));
}

/* A list of floats is a constant too: the weights of a linear model, or the thresholds of a forest. `first` is its
 * first field, and `rest` moves past the others. */
static void add_floats(struct scope *scope, const char *name, const struct td_field *first, struct td_wire *rest)
{
    struct td_array array = { TD_DTYPE(TD_FLOAT32), td_wire_extent(first->body), .has_shape = true };
    array.shape = (struct td_shape){ first->number == TD_ONNX_FLOATS, { array.storage.size / sizeof(float) } };
    struct td_wire ahead = *rest;
    for (struct td_field next;
         first->type == TD_FIXED32 && td_wire_next(&ahead, &next) && next.number == TD_ONNX_FLOATS &&
         next.body.end - next.start == UNPACKED_FLOAT_BYTES && next.type == TD_FIXED32;
         *rest = ahead) {
        array.shape.rank = 1;
        array.storage = td_plain_extent(first->body.at - 1, ++array.shape.dims[0] * UNPACKED_FLOAT_BYTES);
        array.open = open_unpacked;
    }
    add_array(scope, name, &array, true);
}

static void add_graph(struct scope *scope, struct td_wire graph, struct td_node *owner);

static void add_subgraph(struct scope *outer, struct td_wire graph, struct td_node *owner, const char *attribute)
{
    char *prefix = td_sprintf("%s/%s/", owner->name, attribute);
    struct scope scope = { outer->builder, outer->window, outer, prefix, outer->depth + 1 };
    if (scope.depth > TD_MAX_NESTING)
        td_window_fail(scope.window, "its graphs are nested past the limit of %d", TD_MAX_NESTING);
    add_graph(&scope, graph, owner);
    free(prefix);
}

/* The value of a Constant goes by the name of its node, and any other by the attribute's name after that. */
static void add_attribute(struct scope *scope, struct td_wire attribute, struct td_node *node)
{
    char *key = find_name(attribute, TD_ONNX_NAME);
    char *name = td_equal(node->op, "Constant") ? td_strdup(node->name) : td_sprintf("%s.%s", node->name, key);
    for (struct td_field field; td_wire_next(&attribute, &field);) {
        if (field.number == TD_ONNX_TENSOR || field.number == TD_ONNX_TENSORS)
            add_tensor(scope, name, field.body, true);
        else if (field.number == TD_ONNX_SPARSE_TENSOR || field.number == TD_ONNX_SPARSE_TENSORS)
            add_sparse_tensor(scope, name, field.body);
        else if (field.number == TD_ONNX_GRAPH || field.number == TD_ONNX_GRAPHS)
            add_subgraph(scope, field.body, node, key);
        else if (field.number == TD_ONNX_FLOATS || (field.number == TD_ONNX_FLOAT && td_equal(node->op, "Constant")))
            add_floats(scope, name, &field, &attribute);
    }
    free(name);
    free(key);
}

static struct td_node *add_op(struct scope *scope, struct td_wire message)
{
    struct td_graph *graph = scope->builder->graph;
    char *own = find_name(message, NODE_NAME), *output = find_name(message, NODE_OUTPUT),
         *op = find_name(message, NODE_OP);
    struct td_node *node = add_node(scope, *own ? own : output, op);
    free(op);
    free(output);
    free(own);
    node->file = graph->path;
    node->offset = message.at;
    node->length = message.end - message.at;
    uint32_t slot = 0;
    for (struct td_field field; td_wire_next(&message, &field);) {
        char value[TD_MAX_NAME + 1];
        if (field.number == NODE_OUTPUT && td_wire_name(field.body, value))
            define_value(scope, value, node, slot++);
    }
    return node;
}

static void connect_op(struct scope *scope, struct td_node *node)
{
    struct td_wire message = { scope->window, node->offset, node->offset + node->length };
    for (struct td_field field; td_wire_next(&message, &field);) {
        char value[TD_MAX_NAME + 1];
        if (field.number == TD_ONNX_NODE_ATTRIBUTE)
            add_attribute(scope, field.body, node);
        else if (field.number == NODE_INPUT && td_wire_name(field.body, value) && *value) /* "" is one left out */
            connect_value(scope, node, value, false);
    }
}

/* Each node should follow its inputs, but not every tool sorts them, so all are added before any is connected. */
static void add_ops(struct scope *scope, struct td_wire holder, uint32_t number)
{
    TD_LIST(struct td_node *) ops = { 0 };
    for (struct td_field field; td_wire_next(&holder, &field);)
        if (field.number == number)
            TD_PUSH(ops, add_op(scope, field.body));
    for (size_t i = 0; i < ops.count; i++)
        connect_op(scope, ops.items[i]);
    free(ops.items);
}

/* `owner` is the node that holds a subgraph, and gets its results as control inputs. Releases the scope's values. */
static void add_graph(struct scope *scope, struct td_wire graph, struct td_node *owner)
{
    struct td_field field;
    for (struct td_wire rest = graph; td_wire_next(&rest, &field);)
        if (field.number == GRAPH_INITIALIZER || field.number == GRAPH_SPARSE_INITIALIZER)
            add_initializer(scope, &field);
    for (struct td_wire rest = graph; td_wire_next(&rest, &field);) {
        char *value = field.number == GRAPH_INPUT ? find_name(field.body, VALUE_NAME) : NULL;
        if (value)
            add_input(scope, value);
        free(value);
    }
    add_ops(scope, graph, GRAPH_NODE);
    for (struct td_wire rest = graph; owner && td_wire_next(&rest, &field);) {
        char *value = field.number == GRAPH_OUTPUT ? find_name(field.body, VALUE_NAME) : NULL;
        if (value)
            connect_value(scope, owner, value, true);
        free(value);
    }
    td_map_free(&scope->producers, free);
}

void td_onnx_add_graph(struct td_onnx_builder *builder, struct td_wire graph, const char *prefix)
{
    add_graph(&(struct scope){ builder, graph.window, NULL, prefix }, graph, NULL);
}

void td_onnx_add_function(struct td_onnx_builder *builder, struct td_wire function)
{
    char *name = find_name(function, FUNCTION_NAME), *prefix = td_sprintf("%s/", name), value[TD_MAX_NAME + 1];
    struct scope scope = { builder, function.window, NULL, prefix };
    struct td_wire rest = function;
    for (struct td_field field; td_wire_next(&rest, &field);) {
        if (field.number == FUNCTION_INPUT && td_wire_name(field.body, value))
            add_input(&scope, value);
        else if (field.number == FUNCTION_DEFAULT)
            add_attribute(&scope, field.body, add_node(&scope, "", "Default"));
    }
    add_ops(&scope, function, FUNCTION_NODE);
    td_map_free(&scope.producers, free);
    free(prefix);
    free(name);
}
