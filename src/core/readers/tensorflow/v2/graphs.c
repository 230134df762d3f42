/* The traced graphs: their ops, how they nest, and the labels that tell them apart. */
#include "core/base/text.h"
#include "core/readers/tensorflow/ops.h"
#include "core/readers/tensorflow/v2/tf2.h"

#include <inttypes.h>

enum { GRAPH_ID = 1, GRAPH_NAME = 2, GRAPH_OUTER = 6 };
enum { OP_TYPE = 1, OP_NAME, OP_GRAPH_NAME, OP_GRAPH, OP_INPUTS = 6, OP_OUTPUTS, OP_STACK };
enum { DEVICE_NAME = 1, DEVICE_ID };

/* A label is typed before a colon, as one word. */
static void label_place(struct tf2 *tf2, struct td_place *place, const struct tf2_program *program, const char *name)
{
    struct td_buffer label = { 0 };
    if (tf2->labels_name_programs)
        td_buffer_printf(&label, "%s.%s/", program->host, program->run_id);
    td_buffer_puts(&label, name);
    for (char *at = label.data; (at = strpbrk(at, ": "));)
        *at = '_';
    for (uint64_t uses; (uses = ++td_map_at(&tf2->labels, label.data, label.length)->number) > 1;)
        td_buffer_printf(&label, "#%" PRIu64, uses);
    place->label = td_dump_intern(tf2->dump, label.data);
    td_buffer_free(&label);
}

static void label_graph(struct tf2 *tf2, const struct tf2_graph *graph)
{
    char *name = graph->name ? td_strdup(*graph->name ? graph->name : "graph") : td_sprintf("graph_%.8s", graph->id);
    label_place(tf2, graph->place, graph->program, name);
    free(name);
}

void td_tf2_label_programs(struct tf2 *tf2)
{
    if (tf2->labels_name_programs || tf2->programs.count < 2)
        return;
    tf2->labels_name_programs = true;
    for (size_t i = 0; i < tf2->graphs.count; i++)
        if (tf2->graphs.items[i]->place)
            label_graph(tf2, tf2->graphs.items[i]);
    for (uint32_t i = 0; i < tf2->sets.count; i++) {
        const struct tf2_set *set = tf2_set_at(tf2, i);
        if (set->eager_place)
            label_place(tf2, set->eager_place, set->program, "eager");
    }
}

static struct td_place *new_place(struct tf2 *tf2, const struct tf2_program *program)
{
    char *key = td_sprintf("%" PRIu32, td_dump_place_count(tf2->dump));
    struct td_place *place = td_dump_add_place(tf2->dump, key, key, false);
    place->origin = program->origin;
    free(key);
    return place;
}

const struct td_place *td_tf2_graph_place(struct tf2 *tf2, struct tf2_graph *graph)
{
    if (!graph->place) {
        graph->place = new_place(tf2, graph->program);
        label_graph(tf2, graph);
    }
    return graph->place;
}

const struct td_place *td_tf2_eager_place(struct tf2 *tf2, struct tf2_set *set)
{
    if (!set->eager_place) {
        set->eager_place = new_place(tf2, set->program);
        label_place(tf2, set->eager_place, set->program, "eager");
    }
    return set->eager_place;
}

struct tf2_graph *td_tf2_graph(struct tf2 *tf2, struct tf2_program *program, const char *id)
{
    struct td_entry *entry = td_map_at(&program->graphs, id, strlen(id));
    if (!entry->pointer) {
        entry->pointer = TD_NEW(struct tf2_graph, .program = program, .id = entry->key);
        TD_PUSH(tf2->graphs, entry->pointer);
    }
    return entry->pointer;
}

/* Both a graph's own record and each of its ops give its id and its name. */
static struct tf2_graph *named_graph(struct tf2_pass *pass, struct td_wire id_text, struct td_wire name_text)
{
    char id[TD_MAX_NAME + 1], name[TD_MAX_NAME + 1];
    if (!td_wire_name(id_text, id) || !td_wire_name(name_text, name))
        return NULL;
    struct tf2_graph *graph = td_tf2_graph(pass->tf2, pass->set->program, id);
    if (!graph->name) {
        graph->name = td_dump_intern(pass->tf2->dump, name);
        graph->path = pass->set->files[TF2_GRAPHS_FILE].path;
        if (graph->place)
            label_graph(pass->tf2, graph);
    }
    return graph;
}

static bool read_graph(struct tf2_pass *pass, const struct tf2_message *body)
{
    char outer[TD_MAX_NAME + 1];
    struct tf2_graph *graph = named_graph(pass, body->text[GRAPH_ID], body->text[GRAPH_NAME]);
    if (!graph || !td_wire_name(body->text[GRAPH_OUTER], outer))
        return false;
    if (*outer)
        graph->outer = td_tf2_graph(pass->tf2, pass->set->program, outer);
    return true;
}

static void add_text(struct td_buffer *texts, const char *text)
{
    td_buffer_add(texts, text, strlen(text) + 1);
}

static bool read_op(struct tf2_pass *pass, const struct tf2_message *body)
{
    char name[TD_MAX_NAME + 1], type[TD_MAX_NAME + 1], input[TD_MAX_NAME + 1];
    struct tf2_op op = { 0 };
    struct tf2_graph *graph = named_graph(pass, body->text[OP_GRAPH], body->text[OP_GRAPH_NAME]);
    if (!graph || !td_wire_name(body->text[OP_NAME], name) || !td_wire_name(body->text[OP_TYPE], type) ||
        !td_tf2_intern_stack(pass, body->text[OP_STACK], &op.stack))
        return false;
    struct td_buffer *texts = &pass->scratch;
    struct td_wire rest = body->whole;
    td_buffer_truncate(texts, 0);
    add_text(texts, name);
    add_text(texts, type);
    for (struct td_wire text; td_tf2_next_text(&rest, OP_INPUTS, &text) && td_wire_name(text, input); op.inputs++)
        add_text(texts, input);
    struct td_entry *order = td_map_at(&graph->op_order, name, strlen(name));
    if (rest.window->failed || order->number)
        return !rest.window->failed;
    order->number = ++pass->tf2->op_count;
    if (body->number[OP_OUTPUTS] && !td_equal(type, "Identity"))
        graph->last_order = order->number;
    td_buffer_add(&graph->op_texts, texts->data, texts->length);
    TD_PUSH(graph->ops, op);
    td_tf2_graph_place(pass->tf2, graph);
    return true;
}

static bool read_device(struct tf2_pass *pass, const struct tf2_message *body)
{
    char name[TD_MAX_NAME + 1];
    if (!td_wire_name(body->text[DEVICE_NAME], name))
        return false;
    td_map_at(&pass->set->devices, &body->number[DEVICE_ID], sizeof(uint64_t))->pointer =
        (void *)td_dump_intern(pass->tf2->dump, name);
    return true;
}

bool td_tf2_read_graph_event(struct tf2_pass *pass, const struct tf2_event *event)
{
    switch (event->kind) {
    case TF2_GRAPH:
        return read_graph(pass, &event->body);
    case TF2_OP:
        return read_op(pass, &event->body);
    case TF2_DEVICE:
        return read_device(pass, &event->body);
    default:
        return true;
    }
}

static const char *take_text(const char **texts)
{
    const char *text = *texts;
    *texts += strlen(text) + 1;
    return text;
}

static struct td_graph *build(const struct tf2_graph *graph)
{
    struct td_graph *built = td_graph_new(graph->place, graph->path);
    const char *texts = graph->op_texts.data;
    for (size_t i = 0; i < graph->ops.count; i++) {
        const char *name = take_text(&texts);
        struct td_node *node = td_graph_add(built, name, take_text(&texts), NULL);
        node->stack = graph->ops.items[i].stack;
        for (uint32_t input = 0; input < graph->ops.items[i].inputs; input++)
            td_graph_connect(built, node, take_text(&texts));
    }
    td_tensorflow_describe_nodes(built);
    return built;
}

/* The dump keeps every version, so a graph that is still being traced is built again only when it has doubled. */
static bool is_due(const struct tf2_graph *graph)
{
    bool being_traced = !graph->traces && graph->ops.count > graph->ops_before_scan;
    return graph->ops.count > graph->ops_built && (!being_traced || graph->ops.count >= 2 * graph->ops_built);
}

void td_tf2_build_graphs(struct tf2 *tf2, struct td_scan *scan)
{
    for (size_t i = 0; i < tf2->graphs.count; i++) {
        struct tf2_graph *graph = tf2->graphs.items[i];
        if (is_due(graph)) {
            graph->built = td_dump_keep_graph(tf2->dump, build(graph));
            graph->ops_built = graph->ops.count;
            td_scan_set_graph(scan, graph->built);
        }
    }
}

void td_tf2_finish_graphs(struct tf2 *tf2, struct td_scan *scan)
{
    td_tf2_build_graphs(tf2, scan);
    for (size_t i = 0; i < tf2->graphs.count; i++) {
        struct tf2_graph *graph = tf2->graphs.items[i];
        graph->ops_before_scan = graph->ops.count;
        /* Handing a graph over again makes the scan take a new snapshot, which assigns the runs anew. */
        if (tf2->steps_changed && graph->built) {
            td_scan_set_graph(scan, graph->built);
            tf2->steps_changed = false;
        }
    }
}

void td_tf2_free_graphs(struct tf2 *tf2)
{
    for (size_t i = 0; i < tf2->graphs.count; i++) {
        struct tf2_graph *graph = tf2->graphs.items[i];
        td_map_free(&graph->op_order, NULL);
        td_buffer_free(&graph->op_texts);
        free(graph->ops.items);
        free(graph->calls.items);
        free(graph);
    }
    free(tf2->graphs.items);
    td_map_free(&tf2->labels, NULL);
}
