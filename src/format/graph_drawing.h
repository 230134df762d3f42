/* An op drawn between its inputs and its recipients, as far out as fits. Edges that carry bad values are heavy. */
#pragma once

#include "core/analysis/neighbours.h"
#include "format/rich_text.h"

struct td_graph_view {
    const struct td_timeline *timeline;
    const struct td_neighbourhood *around;
    struct td_vertex centre;
    td_vertices sides[2]; /* by enum td_direction */
    size_t chosen;        /* counts the inputs, then the centre, then the recipients */
};

/* The vertex that `position` counts to, as `chosen` does. */
struct td_vertex td_graph_view_at(const struct td_graph_view *view, size_t position);
const char *td_vertex_name(struct td_dump *dump, struct td_vertex vertex);
const char *td_vertex_op(const struct td_timeline *timeline, struct td_vertex vertex);
/* The command that puts the vertex in the centre. The caller frees it. */
char *td_walk_command(const struct td_timeline *timeline, struct td_vertex vertex);

/* Adds at most layout->height rows. Measures the health of what it shows, so a cancel makes it fail. */
bool td_text_graph(RichTextLines *text, const struct td_graph_view *view, const struct td_layout *layout,
                   struct td_error *err);
