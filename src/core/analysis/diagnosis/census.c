/* One pass over a timeline that counts, and lists what deserves a word. */
#include "core/analysis/diagnosis/census.h"

enum { MOST_UNRECORDED = 8 };

static bool is_first_of_name(struct td_map *noted, const struct td_datum *datum, unsigned list)
{
    uintptr_t key[] = { (uintptr_t)datum->series->name, list };
    return !td_map_at(noted, key, sizeof key)->number++;
}

void td_census_add(struct td_census *census, const struct td_timeline *timeline, const struct td_pattern *exclude,
                   struct td_map *noted, td_ids *bad)
{
    uint64_t counts[TD_HEALTHS] = { 0 };
    for (uint32_t i = 0; i < timeline->count; i++) {
        const struct td_datum *datum = td_timeline_step(timeline, i);
        enum td_health health = datum->health;
        td_id id = timeline->by_time[i];
        if (health == TD_BAD)
            TD_PUSH(*bad, i);
        if (td_is_excluded(timeline->dump, exclude, id))
            continue;
        counts[health]++;
        if (health == TD_FINE && datum->caution && is_first_of_name(noted, datum, datum->caution))
            TD_PUSH(census->cautions[datum->caution], id);
        else if (health == TD_UNREAD)
            TD_PUSH(census->unread, id);
        else if (health == TD_UNKNOWN && census->unrecorded.count < MOST_UNRECORDED && !datum->number &&
                 is_first_of_name(noted, datum, TD_CAUTIONS))
            TD_PUSH(census->unrecorded, id);
    }
    for (int health = 0; health < TD_HEALTHS; health++)
        census->tensors += counts[health];
    census->bad += counts[TD_BAD];
    census->unknown += counts[TD_UNKNOWN] + counts[TD_UNREAD];
    census->unwritten += counts[TD_UNWRITTEN];
    census->healthy_floats += counts[TD_FINE];
}

void td_census_free(struct td_census *census)
{
    free(census->unread.items);
    free(census->unrecorded.items);
    for (int caution = 0; caution < TD_CAUTIONS; caution++)
        free(census->cautions[caution].items);
}
