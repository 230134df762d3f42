/* From the names that users type to datums and nodes, and back.
 *
 * A tensor is [PLACE:]NODE[:SLOT][:DEBUG_OP], where the place is a device or a traced graph. */
#pragma once

#include "core/dump/timeline.h"

enum { TD_ANY_NUMBER = -1 };

/* When a name is ambiguous these fail and fill `choices`, if given, with a full name for each meaning. */
const struct td_series *td_find_series(const struct td_timeline *timeline, const char *name, td_strings *choices,
                                       struct td_error *err);
/* The same, but a name that tells another rank or run, as the path of a rank's file does, moves `run` there. */
const struct td_series *td_find_series_and_run(struct td_run *run, const char *name, td_strings *choices,
                                               struct td_error *err);
const struct td_node *td_find_node(const struct td_timeline *timeline, const char *name, td_strings *choices,
                                   struct td_error *err);
/* Dump `number` of the series. With TD_ANY_NUMBER, its only dump in the run or in the timeline; else an error. */
bool td_pick_dump(const struct td_run *run, const struct td_series *series, int64_t number, td_id *id,
                  struct td_error *err);
/* Where the "[...]" that follows a name begins, or NULL. A name that itself ends in brackets is left whole. */
const char *td_find_subscript(struct td_dump *dump, const char *text);

/* Append the shortest name that means only this. */
void td_series_name(struct td_dump *dump, const struct td_series *series, struct td_buffer *out);
void td_node_name(const struct td_timeline *timeline, const struct td_node *node, struct td_buffer *out);
/* Whether the series' name is also used in another place. */
bool td_series_needs_place(struct td_dump *dump, const struct td_series *series);
/* Appends "rank 2" or "ranks 0, 2-5". The list rises, and is not empty. */
void td_name_ranks(struct td_buffer *out, const td_ids *ranks);
