#include "format/tree.h"

#include "core/base/text.h"
#include "format/labels.h"

#include <inttypes.h>
#include <pthread.h>

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct td_branch *)a)->edge.node->name, ((const struct td_branch *)b)->edge.node->name);
}

void td_tree_branches(const struct td_tree *tree, const struct td_node *node, td_branches *out)
{
    out->count = 0;
    for (int control = 0; control <= tree->control; control++) {
        const td_edges *edges = control ? &node->control[tree->direction] : &node->data[tree->direction];
        size_t first = out->count;
        for (size_t i = 0; i < edges->count; i++)
            if (!td_node_is_plumbing(edges->items[i].node))
                TD_PUSH(*out, (struct td_branch){ edges->items[i], control });
        if (control && out->count > first)
            qsort(out->items + first, out->count - first, sizeof *out->items, compare_names);
    }
}

void td_tree_title(const struct td_tree *tree, struct td_line *line)
{
    bool inputs = tree->direction == TD_INPUTS;
    td_line_put(line, TD_PLAIN, inputs ? "Inputs to node \"" : "Recipients of node \"");
    td_line_put(line, TD_BOLD, tree->root->name);
    td_line_printf(line, TD_PLAIN, "\" (Depth limit = %" PRIu64 "%s):", tree->depth,
                   !tree->control ? ""
                   : inputs       ? ", control inputs included"
                                  : ", control recipients included");
}

void td_line_edge(struct td_line *line, const struct td_timeline *timeline, const struct td_edge *edge,
                  enum td_direction direction, const char *verb)
{
    char *command = edge->node->op ? td_node_command(timeline, verb, edge->node) : NULL;
    char *label =
        td_sprintf(edge->slot_written && direction == TD_INPUTS ? "%s:%" PRIu32 : "%s", edge->node->name, edge->slot);
    td_line_link(line, TD_PLAIN, label, command);
    free(label);
    free(command);
}

struct level {
    td_branches branches;
    size_t next;
};

/* A depth-first walk that is kept between rows. */
struct plain_tree {
    RichTextLines base;
    struct td_tree tree;
    pthread_mutex_t lock;
    TD_LIST(struct level) levels;
    uint64_t next_row, legend_rows;
    struct td_map expanded; /* by node: the least depth at which it was, plus one */
};

static void descend(struct plain_tree *self, const struct td_node *node)
{
    struct level level = { 0 };
    td_tree_branches(&self->tree, node, &level.branches);
    TD_PUSH(self->levels, level);
}

static void ascend(struct plain_tree *self)
{
    free(TD_POP(self->levels).branches.items);
}

/* A trace's call sites feed themselves, so their tree would be vast. Other formats repeat a subtree, as tfdbg does. */
static bool is_repeated(struct plain_tree *self, const struct td_node *node, size_t depth)
{
    if (!td_dump_format(self->tree.timeline->dump)->has_journal || !node->data[self->tree.direction].count)
        return false;
    struct td_entry *entry = td_map_at(&self->expanded, &node->index, sizeof node->index);
    bool repeated = node == self->tree.root || (entry->number && entry->number <= depth + 1);
    entry->number = repeated ? entry->number : depth + 1;
    return repeated;
}

static void make_legend_row(struct plain_tree *self, struct td_line *line)
{
    const char *rows[5] = { "", "Legend:", "  (d): d edges away from the node." };
    size_t count = 3;
    if (self->tree.control)
        rows[count++] = "  (Ctrl): a control edge.";
    if (self->tree.op_types)
        rows[count++] = "  [Op]: the node's op type.";
    line->past_end = self->legend_rows == count;
    if (!line->past_end)
        td_line_put(line, TD_DIM, rows[self->legend_rows++]);
}

static void make_next_row(struct plain_tree *self, struct td_line *line)
{
    if (self->next_row++ == 0) {
        td_tree_title(&self->tree, line);
        descend(self, self->tree.root);
        return;
    }
    if (self->next_row == 2 && !self->levels.items[0].branches.count) {
        td_line_put(line, TD_PLAIN, "  [None]");
        return;
    }
    while (self->levels.count && TD_LAST(self->levels).next == TD_LAST(self->levels).branches.count)
        ascend(self);
    size_t depth = self->levels.count;
    if (!depth) {
        make_legend_row(self, line);
        return;
    }
    for (const struct level *above = self->levels.items; above < &TD_LAST(self->levels); above++)
        td_buffer_puts(&line->text, above->next < above->branches.count ? "|  " : "   ");
    td_buffer_puts(&line->text, "|- ");
    if (depth > self->tree.depth) {
        td_buffer_puts(&line->text, "...");
        ascend(self);
        return;
    }
    struct level *level = &TD_LAST(self->levels);
    struct td_branch branch = level->branches.items[level->next++];
    td_line_printf(line, TD_PLAIN, "(%zu) %s", depth, branch.control ? "(Ctrl) " : "");
    if (self->tree.op_types)
        td_line_printf(line, TD_PLAIN, "[%s] ", td_or(branch.edge.node->op, "?"));
    td_line_edge(line, self->tree.timeline, &branch.edge, self->tree.direction, "ni");
    if (is_repeated(self, branch.edge.node, depth))
        td_line_put(line, TD_DIM, " (repeated)");
    else
        descend(self, branch.edge.node);
}

static void rewind_tree(struct plain_tree *self)
{
    while (self->levels.count)
        ascend(self);
    self->next_row = self->legend_rows = 0;
    td_map_free(&self->expanded, NULL);
}

static bool render_plain(const RichTextLines *text, uint64_t row, struct td_line *line, struct td_error *err)
{
    struct plain_tree *self = (struct plain_tree *)text;
    pthread_mutex_lock(&self->lock);
    if (row < self->next_row)
        rewind_tree(self);
    while (self->next_row <= row && !line->past_end) {
        td_line_clear(line);
        make_next_row(self, line);
    }
    pthread_mutex_unlock(&self->lock);
    return true;
}

static void destroy_plain(RichTextLines *text)
{
    rewind_tree((struct plain_tree *)text);
    free(((struct plain_tree *)text)->levels.items);
}

RichTextLines *td_tree_plain(const struct td_tree *tree)
{
    static const struct td_text_type type = { render_plain, destroy_plain };
    return (RichTextLines *)TD_NEW(struct plain_tree, .base = { .type = &type, .rows = TD_ROWS_UNKNOWN }, .tree = *tree,
                                   .lock = PTHREAD_MUTEX_INITIALIZER);
}
