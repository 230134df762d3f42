/* The variables come first. A frozen model has none, and keeps its weights in Const nodes. */
#include "core/readers/arrays/formats/tensorflow/saved_model.h"

#include "core/base/text.h"
#include "core/readers/arrays/formats/protobuf_arrays.h"
#include "core/readers/arrays/formats/tensorflow/checkpoint.h"
#include "core/readers/tensorflow/attributes.h"
#include "core/readers/tensorflow/graph_def.h"
#include "core/readers/tensorflow/tensor_proto.h"

#include <stdio.h>

#define VARIABLES "variables/variables"

enum { MODEL_META_GRAPH = 2, META_GRAPH = 2, GRAPH_NODE = 1, GRAPH_LIBRARY = 2, LIBRARY_FUNCTION = 1 };
enum { FUNCTION_SIGNATURE = 1, SIGNATURE_NAME = 1, FUNCTION_NODE = 3 };
enum { NODE_NAME = 1, NODE_OP = 2, NODE_ATTRIBUTE = 5, ATTRIBUTE_VALUE = 2, VALUE_TENSOR = 8, HALF_VALUES = 13 };

static bool find_name(struct td_wire message, uint32_t number, char *out)
{
    return td_wire_find(message, number, &message) && td_wire_name(message, out);
}

/* A list of typed values may stop early, and its last then fills the shape. Only those stored are described. */
static void describe_typed(struct td_wire values, struct td_array *array)
{
    struct td_field packed;
    uint64_t count = 0, stored = 0;
    if (!td_wire_next(&values, &packed) || values.at != values.end) {
        td_array_mark(array, TD_ARRAY_REFUSED, "its values are split over several fields");
        return;
    }
    array->storage = td_wire_extent(packed.body);
    if (packed.number == HALF_VALUES && array->dtype->size == sizeof(uint16_t))
        td_array_set_repeated(array, TD_VARINTS);
    else
        stored = array->storage.size / array->dtype->size;
    for (; array->open && packed.body.at < packed.body.end && !values.window->failed; stored++)
        td_wire_varint(&packed.body);
    if (td_shape_count(&array->shape, &count) && stored != count) {
        array->shape = (struct td_shape){ 1, { stored } };
        snprintf(array->remark, sizeof array->remark, "the last of these repeats to fill the constant's shape");
    }
}

/* False if it holds nothing to list. */
static bool describe_constant(struct td_wire tensor, struct td_array *array)
{
    struct td_tensor_proto proto;
    td_tensor_proto_parse(tensor, &proto);
    *array = (struct td_array){ proto.dtype, td_wire_extent(proto.content), .has_shape = true, .shape = proto.shape };
    if (!proto.dtype)
        return !td_array_mark(array, TD_ARRAY_REFUSED, "its dtype is unknown");
    if (array->storage.size && td_is_numeric(proto.dtype))
        td_array_require_exact_size(array);
    else if (proto.values.end && td_is_inexact(proto.dtype))
        describe_typed(proto.values, array);
    else
        return false;
    return td_constant_deserves_listing(array, tensor.window->bytes);
}

static void add_constants(struct td_wire nodes, uint32_t number, const char *function,
                          struct td_file_contents *contents)
{
    struct td_window *window = nodes.window;
    for (struct td_field node, field; td_wire_next(&nodes, &node);) {
        char word[TD_MAX_NAME + 1];
        struct td_array array;
        if (node.number != number || !find_name(node.body, NODE_OP, word) || !td_word_in(word, "Const HostConst") ||
            !find_name(node.body, NODE_NAME, word))
            continue;
        char *name = td_sprintf("%s%s%s", function, *function ? "/" : "", word);
        for (struct td_wire value; td_wire_next(&node.body, &field);)
            if (field.number == NODE_ATTRIBUTE && td_wire_find(field.body, ATTRIBUTE_VALUE, &value) &&
                td_wire_find(value, VALUE_TENSOR, &value) && describe_constant(value, &array))
                td_contents_add_parsed(contents, window, name, &array);
        free(name);
    }
}

static void add_graph(struct td_wire graph, struct td_file_contents *contents)
{
    if (!contents->graph) {
        contents->graph = td_graph_new(NULL, graph.window->bytes->path);
        contents->attributes = td_node_def_attributes;
        td_graph_def_read(graph, contents->graph);
    }
    add_constants(graph, GRAPH_NODE, "", contents);
    struct td_wire library = { graph.window }, signature;
    td_wire_find(graph, GRAPH_LIBRARY, &library);
    for (struct td_field function; td_wire_next(&library, &function);) {
        char name[TD_MAX_NAME + 1];
        if (function.number == LIBRARY_FUNCTION && td_wire_find(function.body, FUNCTION_SIGNATURE, &signature) &&
            find_name(signature, SIGNATURE_NAME, name))
            add_constants(function.body, FUNCTION_NODE, name, contents);
    }
}

static bool has_variables(const struct td_graph *graph)
{
    for (size_t i = 0; graph && i < graph->nodes.count; i++)
        if (td_word_in(graph->nodes.items[i]->op, "VarHandleOp VariableV2 Variable"))
            return true;
    return false;
}

/* Its version, which is 1, and then the graphs. */
bool td_saved_model_recognise(const struct td_file_head *head)
{
    if (!td_starts(head->data, "\x08\x01\x12"))
        return false;
    struct td_error ignored;
    struct td_window window = { .bytes = head->file, .err = &ignored };
    struct td_wire wire = { &window, 0, head->file->size };
    bool has_graph = td_wire_find(wire, MODEL_META_GRAPH, &wire) && td_wire_find(wire, META_GRAPH, &wire);
    td_window_close(&window);
    return has_graph || td_equal(td_base_name(head->file->path), TD_SAVED_MODEL);
}

bool td_saved_model_list(struct td_bytes *file, struct td_file_contents *contents, struct td_error *err)
{
    struct td_error missing;
    uint32_t part = td_contents_add_part(contents, file, VARIABLES ".index", &missing);
    struct td_bytes *index = part ? td_part_open(&contents->parts, part, err) : NULL;
    bool ok = !part || (index && td_tf_checkpoint_add(file, index, VARIABLES, contents, err));
    td_bytes_unref(index);
    struct td_window window = { .bytes = file, .err = err, .failed = !ok };
    struct td_wire model = { &window, 0, file->size }, graph;
    for (struct td_field field; td_wire_next(&model, &field);)
        if (field.number == MODEL_META_GRAPH && td_wire_find(field.body, META_GRAPH, &graph))
            add_graph(graph, contents);
    if (!part && has_variables(contents->graph))
        td_contents_note(&contents->damage, "its variables cannot be read: %s", missing.message);
    return td_window_close(&window) || td_contents_keep_partial(contents, file, err);
}
