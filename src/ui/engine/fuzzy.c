#include "ui/engine/fuzzy.h"

enum { WORST = 1023, BREAK_COST = 24, MID_WORD_COST = 16, SCATTERED_COST = 100 };

static int folded(char c)
{
    return c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c;
}

static bool starts_word(const char *name, const char *at)
{
    return at == name || strchr("/._-: ", at[-1]) || (folded(*at) != *at && folded(at[-1]) == at[-1]);
}

/* Lower is better; negative if it does not match. */
static int cost_of(const char *name, const char *query)
{
    const char *previous = NULL, *at = name;
    int cost = SCATTERED_COST;
    for (const char *wanted = query; *wanted; wanted++, previous = at++) {
        while (*at && folded(*at) != *wanted)
            at++;
        if (!*at)
            return -1;
        if (!previous || at != previous + 1)
            cost += starts_word(name, at) ? BREAK_COST : BREAK_COST + MID_WORD_COST;
    }
    const char *whole = strcasestr(name, query);
    if (whole)
        cost = starts_word(name, whole) ? 0 : MID_WORD_COST;
    return *query ? (int)TD_MIN(cost + strlen(name), WORST) : 0;
}

/* A counting sort, so that it is linear in the names and keeps equals in their order. */
void td_fuzzy_rank(const char *const *names, size_t count, const char *query, td_ids *out)
{
    char *letters = td_strdup(query), *end = letters;
    for (const char *at = query; *at; at++)
        if (*at != ' ')
            *end++ = (char)folded(*at);
    *end = '\0';
    int16_t *costs = td_calloc(count, sizeof *costs);
    uint32_t starts[WORST + 2] = { 0 };
    for (size_t i = 0; i < count; i++) {
        costs[i] = (int16_t)cost_of(names[i], letters);
        starts[costs[i] + 1] += costs[i] >= 0;
    }
    for (int cost = 0; cost <= WORST; cost++)
        starts[cost + 1] += starts[cost];
    out->count = starts[WORST + 1];
    out->items = td_grow(out->items, out->count, &out->capacity, sizeof *out->items);
    for (size_t i = 0; i < count; i++)
        if (costs[i] >= 0)
            out->items[starts[costs[i]]++] = i;
    free(costs);
    free(letters);
}
