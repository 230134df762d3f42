/* What lies one edge away from an op, by the dump's graph or by the edges of its datums. */
#pragma once

#include "core/dump/timeline.h"

/* An op at one moment. At least one of `node` and `id` is set. */
struct td_vertex {
    const struct td_node *node; /* NULL to go by the datum's own edges */
    td_id id;                   /* TD_NO_ID if it was not recorded */
    bool control;               /* the edge that led here carries no value */
};
typedef TD_LIST(struct td_vertex) td_vertices;

/* The edges around the ops of one run. Immutable. */
struct td_neighbourhood;

/* For vertices without a node this reads every edge of the run and of the next, as datums know only their inputs. NULL
 * if cancelled. */
struct td_neighbourhood *td_neighbourhood_new(const struct td_run *run, bool by_nodes, struct td_error *err);
struct td_neighbourhood *td_neighbourhood_ref(struct td_neighbourhood *around);
void td_neighbourhood_unref(struct td_neighbourhood *around);
/* Adds the inputs in the op's order, or the recipients. Plumbing between devices is passed over. */
void td_neighbours(const struct td_neighbourhood *around, struct td_vertex of, enum td_direction direction,
                   td_vertices *out);
/* The position of the vertex in the worst health, as far as that is measured; of equals the first. */
size_t td_worst_vertex(struct td_dump *dump, const td_vertices *vertices);
