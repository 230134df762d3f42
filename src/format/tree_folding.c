/* The tree for the screen. Only unfolded nodes are visited, breadth first, so each has its home where it is nearest
 * to the root, and the rows are at most as many as the edges. */
#include "core/base/text.h"
#include "format/labels.h"
#include "format/tree.h"

#include <inttypes.h>

enum { MOST_GUIDES = 40 };
enum choice { BY_DEPTH, FOLDED, UNFOLDED };
enum kind { LEAF, OPEN, CLOSED, REPEAT };

struct item {
    struct td_branch branch;
    uint32_t parent, depth, first_child, children, row;
    enum kind kind;
    bool last; /* of its parent's children */
};

struct folding_tree {
    RichTextLines base;
    struct td_tree tree;
    uint8_t *choices;           /* by node */
    uint32_t *homes;            /* by node: its item plus one */
    TD_LIST(struct item) items; /* the root first */
    uint32_t *item_at;          /* by row */
};

static void visit_breadth_first(struct folding_tree *self)
{
    td_branches branches = { 0 };
    TD_PUSH(self->items, (struct item){ .branch.edge.node = (struct td_node *)self->tree.root });
    for (uint32_t i = 0; i < self->items.count; i++) {
        struct item *item = &self->items.items[i];
        const struct td_node *node = item->branch.edge.node;
        enum choice choice = self->choices[node->index];
        uint32_t depth = item->depth;
        if (self->homes[node->index]) {
            item->kind = self->items.items[self->homes[node->index] - 1].kind == LEAF ? LEAF : REPEAT;
            continue;
        }
        self->homes[node->index] = i + 1;
        td_tree_branches(&self->tree, node, &branches);
        bool open = !i || (choice == BY_DEPTH ? depth < self->tree.depth : choice == UNFOLDED);
        item->kind = !branches.count ? LEAF : open ? OPEN : CLOSED;
        item->first_child = self->items.count;
        item->children = open ? branches.count : 0;
        for (size_t k = 0; open && k < branches.count; k++)
            TD_PUSH(self->items, (struct item){ branches.items[k], i, depth + 1, .last = k + 1 == branches.count });
    }
    free(branches.items);
}

static void number_rows(struct folding_tree *self)
{
    td_ids stack = { 0 };
    self->item_at = td_calloc(self->items.count, sizeof *self->item_at);
    TD_PUSH(stack, 0);
    while (stack.count) {
        uint32_t index = TD_POP(stack);
        struct item *item = &self->items.items[index];
        item->row = self->base.rows;
        self->item_at[self->base.rows++] = index;
        for (uint32_t k = item->children; k--;)
            TD_PUSH(stack, item->first_child + k);
    }
    self->base.rows += self->base.rows == 1; /* room to say that there are none */
    free(stack.items);
}

static void add_guides(const struct folding_tree *self, const struct item *item, struct td_line *line)
{
    char guides[2 * MOST_GUIDES];
    size_t count = TD_MIN(item->depth - 1, MOST_GUIDES);
    memset(guides, ' ', sizeof guides);
    for (size_t i = count; i--;) {
        item = &self->items.items[item->parent];
        guides[2 * i] = item->last ? ' ' : '|';
    }
    td_line_add(line, TD_DIM, guides, 2 * count);
}

static bool render_folding(const RichTextLines *text, uint64_t row, struct td_line *line, struct td_error *err)
{
    static const char *const markers[] = { [LEAF] = "  ", [OPEN] = "- ", [CLOSED] = "+ ", [REPEAT] = "^ " };
    const struct folding_tree *self = (const struct folding_tree *)text;
    if (row == 0 || self->items.count == 1) {
        if (row)
            td_line_put(line, TD_PLAIN, "  [None]");
        else
            td_tree_title(&self->tree, line);
        return true;
    }
    const struct item *item = &self->items.items[self->item_at[row]];
    const struct td_node *node = item->branch.edge.node;
    add_guides(self, item, line);
    td_line_link(line, TD_ACCENT | TD_BOLD | TD_UNDECORATED | TD_BUTTON, markers[item->kind],
                 item->kind == LEAF ? NULL : "press fold");
    td_line_printf(line, TD_DIM, "(%" PRIu32 ") %s", item->depth, item->branch.control ? "(Ctrl) " : "");
    if (self->tree.op_types)
        td_line_printf(line, TD_PLAIN, "[%s] ", td_or(node->op, "?"));
    td_line_edge(line, self->tree.timeline, &item->branch.edge, self->tree.direction, "ni");
    td_line_begin_extras(line);
    td_line_printf(line, TD_DIM, "  %s  ", self->tree.op_types ? "" : td_or(node->op, "?"));
    td_id dumped = td_timeline_first_dump(self->tree.timeline, node, self->tree.run);
    if (dumped != TD_NO_ID)
        td_line_health(line, self->tree.timeline->dump, dumped);
    if (item->kind == REPEAT)
        td_line_link(line, TD_DIM | TD_BUTTON, "  (repeated)", "press fold");
    return true;
}

static void destroy_folding(RichTextLines *text)
{
    struct folding_tree *self = (struct folding_tree *)text;
    free(self->choices);
    free(self->homes);
    free(self->items.items);
    free(self->item_at);
}

static RichTextLines *fold(const RichTextLines *text, enum td_gesture gesture, struct td_cursor *cursor);

/* Takes over `choices`. */
static struct folding_tree *build(const struct td_tree *tree, uint8_t *choices)
{
    static const struct td_text_type type = { render_folding, destroy_folding, .gesture = fold };
    struct folding_tree *self = TD_NEW(struct folding_tree, .tree = *tree, .choices = choices);
    self->base = (RichTextLines){ .type = &type, .view = TD_VIEW_TREE, .pinned_rows = 1 };
    self->homes = td_calloc(tree->root->graph->nodes.count, sizeof *self->homes);
    visit_breadth_first(self);
    number_rows(self);
    return self;
}

static RichTextLines *fold(const RichTextLines *text, enum td_gesture gesture, struct td_cursor *cursor)
{
    const struct folding_tree *self = (const struct folding_tree *)text;
    if (!cursor->row || cursor->row >= self->items.count || gesture == TD_GO_TO_CURSOR || gesture > TD_TOGGLE_FOLD)
        return NULL;
    const struct item *item = &self->items.items[self->item_at[cursor->row]];
    uint32_t node = item->branch.edge.node->index;
    if (gesture == TD_GO_LEFT && item->kind != OPEN) {
        cursor->row = item->parent ? self->items.items[item->parent].row : cursor->row;
        return item->parent ? rich_text_ref(text) : NULL;
    }
    if (item->kind == LEAF || (gesture == TD_GO_RIGHT && item->kind == OPEN))
        return NULL;
    if (item->kind == REPEAT) {
        cursor->row = self->items.items[self->homes[node] - 1].row;
        return rich_text_ref(text);
    }
    uint8_t *choices = td_memdup(self->choices, self->tree.root->graph->nodes.count);
    choices[node] = item->kind == OPEN ? FOLDED : UNFOLDED;
    struct folding_tree *changed = build(&self->tree, choices);
    cursor->row = changed->items.items[changed->homes[node] - 1].row;
    return &changed->base;
}

RichTextLines *td_tree_folding(const struct td_tree *tree)
{
    return &build(tree, td_calloc(tree->root->graph->nodes.count, 1))->base;
}
