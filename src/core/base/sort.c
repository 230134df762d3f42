#include "core/base/sort.h"

#include "core/base/job.h"

struct sorting {
    td_order *order;
    const void *context;
    uint32_t *spare;
    bool cancellable;
};

/* The first `half` of the items are in order, and so are the rest. */
static void merge(const struct sorting *s, uint32_t *items, size_t half, size_t count)
{
    if (s->order(items[half - 1], items[half], s->context) <= 0)
        return;
    memcpy(s->spare, items, half * sizeof *items);
    for (size_t left = 0, right = half, out = 0; left < half;) {
        bool take_right = right < count && s->order(s->spare[left], items[right], s->context) > 0;
        items[out++] = take_right ? items[right++] : s->spare[left++];
    }
}

static void merge_sort(const struct sorting *s, uint32_t *items, size_t count)
{
    if (count < 2)
        return;
    size_t half = count / 2;
    merge_sort(s, items, half);
    merge_sort(s, items + half, count - half);
    if (!(s->cancellable && count > 64 && td_job_cancelled()))
        merge(s, items, half, count);
}

void td_sort(uint32_t *items, size_t count, td_order *order, const void *context, bool cancellable)
{
    struct sorting sorting = { order, context, td_calloc(count / 2, sizeof *items), cancellable };
    merge_sort(&sorting, items, count);
    free(sorting.spare);
}

/* Sorts [first, end), inside which lie the given breaks. */
static void merge_stretches(const struct sorting *s, uint32_t *items, size_t first, size_t end, const uint32_t *breaks,
                            size_t break_count)
{
    if (!break_count)
        return;
    size_t before = break_count / 2, middle = breaks[before];
    merge_stretches(s, items, first, middle, breaks, before);
    merge_stretches(s, items, middle, end, breaks + before + 1, break_count - before - 1);
    merge(s, items + first, middle - first, end - first);
}

void td_sort_stretches(uint32_t *items, size_t count, const uint32_t *breaks, size_t break_count, td_order *order,
                       const void *context)
{
    struct sorting sorting = { order, context, td_calloc(break_count ? breaks[break_count - 1] : 0, sizeof *items) };
    merge_stretches(&sorting, items, 0, count, breaks, break_count);
    free(sorting.spare);
}
