/* Which recorded value fed which: the graph's edges, resolved to the right dump across devices and loop turns. */
#pragma once

#include "core/dump/timeline.h"

/* Whether the op hands its first input on unchanged. */
bool td_op_forwards(const char *op);
/* The dump of `producer` that the datum `consumer` was computed from, or TD_NO_ID. */
td_id td_dataflow_match(const struct td_timeline *timeline, const struct td_series *producer, td_id consumer);

/* Replaces `inputs` by a datum's data inputs, in order, with TD_NO_ID where one was not recorded. Unrecorded nodes
 * that only forward a value are looked through. */
void td_dataflow_inputs(const struct td_timeline *timeline, td_id id, td_ids *inputs);
/* Adds the recorded values nearest upstream, through unrecorded nodes of any kind. */
void td_dataflow_sources(const struct td_timeline *timeline, td_id id, td_ids *sources);
/* Whether data and control edges make `node` run after `earlier`. Gives up, with false, far from `node`. */
bool td_dataflow_waits_for(const struct td_node *node, const struct td_node *earlier);
/* The datum that tells most about the same output at the same moment: its values rather than a summary. */
td_id td_dataflow_best(const struct td_timeline *timeline, td_id id);
