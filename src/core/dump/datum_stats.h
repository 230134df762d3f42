/* Statistics of datums, measured once and shared by everything that asks. */
#pragma once

#include "core/dump/datum.h"

/* Measures the datum to `depth` unless that is done. Fails if it is damaged. */
bool td_datum_stats(struct td_dump *dump, td_id id, enum td_depth depth, struct td_stats *stats, struct td_error *err);
/* What has been measured so far, or was recorded as a summary. It reads no values. */
struct td_stats td_datum_known_stats(struct td_dump *dump, td_id id);
/* Measures many, on all threads. Damage is noted in the dump and is no failure; only a cancel is. */
bool td_measure_datums(struct td_dump *dump, const td_id *ids, size_t count, enum td_depth depth, struct td_error *err);
/* The same for td_datum_bytes(). */
bool td_measure_datum_sizes(struct td_dump *dump, const td_id *ids, size_t count, struct td_error *err);
/* How much attention the datum needs, as far as is known: 0 none, then unknown, infinities, damage, and NaN. */
int td_datum_severity(struct td_dump *dump, td_id id);
enum { TD_WORST_SEVERITY = 4 };
