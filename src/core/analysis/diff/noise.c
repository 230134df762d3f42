#include "core/analysis/diff/noise.h"

#include <math.h>

struct td_noise td_noise_new(struct td_dump *dump, const struct td_diff *diff)
{
    const char **names = td_calloc(diff->pairs.count, sizeof *names);
    for (size_t i = 0; i < diff->pairs.count; i++)
        names[i] = td_datum(dump, diff->pairs.items[i].a)->series->name;
    struct td_noise noise = { diff, td_find_families(names, diff->pairs.count) };
    noise.by_family = td_calloc(noise.families.count, sizeof *noise.by_family);
    free(names);
    return noise;
}

void td_noise_free(struct td_noise *noise)
{
    td_families_free(&noise->families);
    free(noise->by_family);
}

static int by_size(const void *a, const void *b)
{
    return TD_ORDER(*(const float *)a, *(const float *)b);
}

static double recent_growth(const struct td_noise *noise)
{
    float sorted[TD_RECENT_PAIRS];
    size_t count = TD_MIN(noise->growth_count, TD_RECENT_PAIRS);
    memcpy(sorted, noise->growths, sizeof sorted);
    qsort(sorted, count, sizeof *sorted, by_size);
    return count ? fmax(1, sorted[count / 2]) : 1;
}

double td_noise_at(const struct td_noise *noise, size_t pair)
{
    struct td_family_noise siblings = noise->by_family[noise->families.kin[pair].family];
    double expected = noise->largest;
    if (siblings.count >= 2)
        expected = fmin(expected, fmax(siblings.largest, noise->roundoff) * recent_growth(noise));
    return fmax(expected, noise->roundoff);
}

bool td_noise_drowns(const struct td_noise *noise, size_t index)
{
    const struct td_pair *pair = &noise->diff->pairs.items[index], *last = noise->last;
    return last && !last->rounded_copy && pair->error > 0.5 && isfinite(pair->error) &&
           pair->norm / sqrt((double)pair->count) < last->distance / sqrt((double)last->count);
}

void td_noise_add(struct td_noise *noise, size_t index)
{
    const struct td_pair *pair = noise->last = &noise->diff->pairs.items[index];
    struct td_family_noise *siblings = &noise->by_family[noise->families.kin[index].family];
    if (siblings->count++ && noise->roundoff > 0)
        noise->growths[noise->growth_count++ % TD_RECENT_PAIRS] =
            (float)(pair->error / fmax(siblings->largest, noise->roundoff));
    siblings->largest = fmaxf(siblings->largest, pair->error);
    noise->largest = fmax(noise->largest, pair->error);
    noise->count++;
}
