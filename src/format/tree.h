/* The inputs or the recipients of a node, as a tree. */
#pragma once

#include "core/dump/timeline.h"
#include "format/rich_text.h"

struct td_tree {
    const struct td_timeline *timeline; /* must outlive the text */
    uint32_t run;
    const struct td_node *root;
    enum td_direction direction;
    uint64_t depth;
    bool control, op_types;
};

struct td_branch {
    struct td_edge edge;
    bool control;
};
typedef TD_LIST(struct td_branch) td_branches;

/* Replaces `out` by a node's neighbours as tfdbg lists them: no plumbing, and control edges last and by name. */
void td_tree_branches(const struct td_tree *tree, const struct td_node *node, td_branches *out);
void td_tree_title(const struct td_tree *tree, struct td_line *line);
/* The node's name, with the slot if an input spells one, as a link that runs `verb` on it. */
void td_line_edge(struct td_line *line, const struct td_timeline *timeline, const struct td_edge *edge,
                  enum td_direction direction, const char *verb);

/* tfdbg's layout, in which a node appears once for each path to it. Streamed, as paths can be astronomically many. */
RichTextLines *td_tree_plain(const struct td_tree *tree);
/* For the screen: each node is unfolded in one place, and is a link to that place elsewhere. */
RichTextLines *td_tree_folding(const struct td_tree *tree);
