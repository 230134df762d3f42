/* Carrying the blame from a bad write to a variable to its bad reads, within a timeline and into later ones. */
#pragma once

#include "core/analysis/diagnosis/propagation.h"

/* A zeroed one knows of no write. */
struct td_variables {
    struct td_map bad_writes; /* by place and variable */
    struct td_map carried;    /* by a bad read's id: the write in an earlier timeline, plus one */
};

/* Links the reads to the writes. The timelines of a rank must come in order, each before its graph is sealed. */
void td_variables_link(struct td_variables *variables, struct td_bad_graph *graph);
/* Call it once the graph's origins are found, so that a write through unrecorded ops goes to the datum to blame. */
void td_variables_settle(struct td_variables *variables, const struct td_bad_graph *graph);
/* The datum in an earlier timeline that was written to the variable which `read` reads, or TD_NO_ID. */
td_id td_variables_carried_from(const struct td_variables *variables, td_id read);
/* Forgets the writes, so that a timeline can be linked again. What was carried stays known. */
void td_variables_rewind(struct td_variables *variables);
void td_variables_free(struct td_variables *variables);
