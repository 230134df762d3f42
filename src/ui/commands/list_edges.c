/* list_inputs and list_outputs, which differ only in their direction. */
#include "format/tree.h"
#include "ui/commands/shared/operands.h"

enum { NODE, CONTROL, DEPTH, RECURSIVE, OP_TYPE };

extern const struct td_command td_cmd_list_inputs;

static bool run(struct td_call *call, void *result)
{
    const struct td_arg *args = call->args;
    const struct td_answer *answer = call->answer;
    if (!td_call_node(call, args[NODE].text))
        return false;
    uint64_t depth =
        args[DEPTH].text ? (uint64_t)args[DEPTH].integer : td_setting(call->context->settings, TD_GRAPH_DEPTH);
    *(struct td_tree *)result =
        (struct td_tree){ .timeline = answer->run.timeline,
                          .run = answer->run.number,
                          .root = answer->node,
                          .direction = answer->command == &td_cmd_list_inputs ? TD_INPUTS : TD_RECIPIENTS,
                          .depth = args[RECURSIVE].text ? depth : 1,
                          .control = args[CONTROL].text,
                          .op_types = args[OP_TYPE].text };
    return true;
}

static RichTextLines *text(const struct td_answer *answer, const struct td_layout *layout, struct td_error *err)
{
    return layout->screen ? td_tree_folding(answer->result) : td_tree_plain(answer->result);
}

/* Each edge once, breadth first: the tree itself can be exponentially larger. */
static bool json(const struct td_answer *answer, struct td_json *out, struct td_error *err)
{
    const struct td_tree *tree = answer->result;
    uint32_t *depths = td_calloc(tree->root->graph->nodes.count, sizeof *depths);
    TD_LIST(const struct td_node *) queue = { 0 };
    td_branches branches = { 0 };
    bool ok = true;
    td_json_string(out, "node", tree->root->name);
    td_json_open(out, tree->direction == TD_INPUTS ? "inputs" : "recipients", '[');
    TD_PUSH(queue, tree->root);
    depths[tree->root->index] = 1;
    for (size_t next = 0; ok && next < queue.count && depths[queue.items[next]->index] <= tree->depth; next++) {
        const struct td_node *node = queue.items[next];
        td_tree_branches(tree, node, &branches);
        for (size_t i = 0; i < branches.count; i++) {
            const struct td_edge *edge = &branches.items[i].edge;
            td_json_open(out, NULL, '{');
            td_json_edge_keys(out, edge, branches.items[i].control);
            td_json_string(out, "of", node->name);
            td_json_uint(out, "depth", depths[node->index]);
            td_json_close(out, '}');
            if (!depths[edge->node->index]) {
                depths[edge->node->index] = depths[node->index] + 1;
                TD_PUSH(queue, edge->node);
            }
        }
        ok = td_output_drain(out->output, err);
    }
    td_json_close(out, ']');
    free(branches.items);
    free(queue.items);
    free(depths);
    return ok;
}

#define SHARED \
    .params = { \
        [NODE] = { "NODE", NULL, TD_ARG_NODE, NULL, "Its name, or that of one of its tensors" }, \
        [CONTROL] = { "--control", "-c", TD_ARG_FLAG, NULL, "Also follow control edges" }, \
        [DEPTH] = { "--depth", "-d", TD_ARG_COUNT, "N", "With -r, go at most N edges deep" }, \
        [RECURSIVE] = { "--recursive", "-r", TD_ARG_FLAG, NULL, "Go on to theirs, as a tree" }, \
        [OP_TYPE] = { "--op_type", "-t", TD_ARG_FLAG, NULL, "Show op types" }, \
        TD_RUN_PARAM, \
    }, \
    .needs_run = true, .result_size = sizeof(struct td_tree), .run = run, .text = text, .json = json

const struct td_command td_cmd_list_inputs = {
    .name = "list_inputs",
    .aliases = "li",
    .summary = "List a node's inputs",
    .example = "li -r -t -d 3 norm/unit",
    SHARED,
};

const struct td_command td_cmd_list_outputs = {
    .name = "list_outputs",
    .aliases = "lo",
    .summary = "List the nodes that take a node's outputs",
    .example = "lo -c -r -d 2 norm/unit",
    SHARED,
};
