/* Which recorded value fed which: the dump's own edges, or else its graph's, resolved to the right datum across
 * devices and loop turns. */
#pragma once

#include "core/dump/timeline.h"

/* What the op behind the series does. */
struct td_op td_dataflow_op(const struct td_timeline *timeline, const struct td_series *series);
/* The dump of `producer` that the datum `consumer` was computed from, or TD_NO_ID. */
td_id td_dataflow_match(const struct td_timeline *timeline, const struct td_series *producer, td_id consumer);

/* Replaces `inputs` by a datum's inputs, in order, with TD_NO_ID where one was not recorded. Unrecorded nodes
 * that only forward a value are looked through. */
void td_dataflow_inputs(const struct td_timeline *timeline, td_id id, td_inputs *inputs);
/* Replaces `sources` by the recorded values nearest upstream, through unrecorded nodes of any kind. */
void td_dataflow_sources(const struct td_timeline *timeline, td_id id, td_ids *sources);
/* Whether data and control edges make `node` run after `earlier`. */
bool td_dataflow_waits_for(const struct td_node *node, const struct td_node *earlier);
/* The datum that tells most about the same output at the same moment: its values rather than a summary. */
td_id td_dataflow_best(const struct td_timeline *timeline, td_id id);
