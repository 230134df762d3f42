/* Building a graph, and finding its nodes by name. */
#include "core/dump/graph.h"

#include "core/base/text.h"

struct td_graph *td_graph_new(const struct td_place *place, const char *path)
{
    return TD_NEW(struct td_graph, .place = place, .path = td_strdup(path));
}

static const char *intern(struct td_graph *graph, const char *text)
{
    return text && *text ? td_map_at(&graph->strings, text, strlen(text))->key : NULL;
}

static struct td_node *node_named(struct td_graph *graph, const char *name, size_t length)
{
    struct td_entry *entry = td_map_at(&graph->by_name, name, length);
    if (!entry->pointer) {
        entry->pointer = TD_NEW(struct td_node, .name = entry->key, .graph = graph, .index = graph->nodes.count);
        TD_PUSH(graph->nodes, entry->pointer);
    }
    return entry->pointer;
}

struct td_node *td_graph_add(struct td_graph *graph, const char *name, const char *op, const char *device)
{
    struct td_node *node = node_named(graph, name, strlen(name));
    if (node->op)
        return NULL;
    node->op = td_or(intern(graph, op), "");
    node->device = intern(graph, device);
    return node;
}

void td_graph_connect(struct td_graph *graph, struct td_node *node, const char *input)
{
    bool control = *input == '^';
    input += control;
    const char *colon = strrchr(input, ':');
    uint64_t slot = 0;
    bool written = colon && td_parse_unsigned(colon + 1, strlen(colon + 1), &slot);
    struct td_node *producer = node_named(graph, input, written ? (size_t)(colon - input) : strlen(input));
    td_edges *inputs = control ? node->control : node->data, *recipients = control ? producer->control : producer->data;
    struct td_edge edge = { producer, (uint32_t)slot, inputs[TD_INPUTS].count, written };
    TD_PUSH(inputs[TD_INPUTS], edge);
    edge.node = node;
    TD_PUSH(recipients[TD_RECIPIENTS], edge);
}

void td_graph_set_channel(struct td_graph *graph, struct td_node *node, const char *channel)
{
    node->channel = intern(graph, channel);
    if (node->channel)
        td_map_put(&graph->by_channel[td_node_is(node, TD_OP_SEND) ? TD_INPUTS : TD_RECIPIENTS], channel, node);
}

static void free_node(void *pointer)
{
    struct td_node *node = pointer;
    for (int direction = TD_INPUTS; direction <= TD_RECIPIENTS; direction++) {
        free(node->data[direction].items);
        free(node->control[direction].items);
    }
    free(node);
}

void td_graph_free(struct td_graph *graph)
{
    if (!graph)
        return;
    td_map_free(&graph->by_name, free_node);
    td_map_free(&graph->by_channel[TD_INPUTS], NULL);
    td_map_free(&graph->by_channel[TD_RECIPIENTS], NULL);
    td_map_free(&graph->strings, NULL);
    free(graph->nodes.items);
    free(graph->path);
    free(graph);
}

const struct td_node *td_graph_find(const struct td_graph *graph, const char *name)
{
    const struct td_node *node = graph ? td_map_get(&graph->by_name, name) : NULL;
    return node && node->op ? node : NULL;
}
