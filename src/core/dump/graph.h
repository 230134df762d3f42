/* The graph of one device or one traced function, without the debugger's own nodes.
 * A reader builds it and hands it to the dump; from then on it is immutable. */
#pragma once

#include "core/base/map.h"
#include "core/dump/op.h"

struct td_node;

/* Seen from either end: `slot` is the producer's output and `position` the consumer's input. */
struct td_edge {
    struct td_node *node; /* the other end */
    uint32_t slot, position;
    bool slot_written; /* the graph spells the input as node:slot */
};

typedef TD_LIST(struct td_edge) td_edges;

enum td_direction { TD_INPUTS, TD_RECIPIENTS };

struct td_node {
    const char *name;
    const char *op;      /* NULL if inputs name this node but the graph lacks it */
    struct td_op traits; /* set by the reader, from its table */
    const char *device;
    const char *channel; /* pairs a send with its receive */
    const struct td_graph *graph;
    uint32_t index;
    uint32_t stack;               /* where it was made, for td_dump_frames(); 0 if unknown */
    uint32_t watched;             /* a bit for each of the first 32 slots whose values were to be dumped */
    td_edges data[2], control[2]; /* by enum td_direction */
    const char *file;             /* holds its definition, and so its attributes; NULL in a format without them */
    uint64_t offset, length;
};

struct td_graph {
    const struct td_place *place;
    char *path;
    bool has_watch_list; /* so that the nodes' `watched` can be trusted */
    TD_LIST(struct td_node *) nodes;
    struct td_map by_name, by_channel[2], strings;
};

struct td_graph *td_graph_new(const struct td_place *place, const char *path);
/* Adds a node with copies of the strings. NULL if the graph has that name already. */
struct td_node *td_graph_add(struct td_graph *graph, const char *name, const char *op, const char *device);
/* `input` is "node", "node:slot" or "^node"; that node may be added later, or never. */
void td_graph_connect(struct td_graph *graph, struct td_node *node, const char *input);
/* The node's traits must say already whether it sends or receives. */
void td_graph_set_channel(struct td_graph *graph, struct td_node *node, const char *channel);
void td_graph_free(struct td_graph *graph);

const struct td_node *td_graph_find(const struct td_graph *graph, const char *name);

static inline bool td_node_is_plumbing(const struct td_node *node)
{
    return node->traits.flags & TD_OP_PLUMBING;
}

/* `node` may be NULL. */
static inline bool td_node_is(const struct td_node *node, enum td_op_kind kind)
{
    return node && node->traits.kind == kind;
}
