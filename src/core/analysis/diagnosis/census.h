/* Counting datums by their health. */
#pragma once

#include "core/analysis/diagnosis/findings.h"
#include "core/dump/timeline.h"

/* `exclude` may be NULL. */
static inline bool td_is_excluded(struct td_dump *dump, const struct td_pattern *exclude, td_id id)
{
    return exclude && td_pattern_matches(exclude, td_datum(dump, id)->series->name);
}

/* Adds a measured timeline to the census. `noted` remembers the names that it lists, between calls. `bad` gets the
 * positions of the bad datums in `by_time`, excluded or not. */
void td_census_add(struct td_census *census, const struct td_timeline *timeline, const struct td_pattern *exclude,
                   struct td_map *noted, td_ids *bad);
void td_census_free(struct td_census *census);
