#include "core/base/sort.h"

#include "core/job.h"

struct sorting {
    td_order *order;
    const void *context;
    uint32_t *spare;
    bool cancellable;
};

static void merge_sort(const struct sorting *s, uint32_t *items, size_t count)
{
    if (count < 2)
        return;
    size_t half = count / 2;
    merge_sort(s, items, half);
    merge_sort(s, items + half, count - half);
    if ((s->cancellable && count > 64 && td_job_cancelled()) || s->order(items[half - 1], items[half], s->context) <= 0)
        return;
    memcpy(s->spare, items, half * sizeof *items);
    for (size_t left = 0, right = half, out = 0; left < half;) {
        bool take_right = right < count && s->order(s->spare[left], items[right], s->context) > 0;
        items[out++] = take_right ? items[right++] : s->spare[left++];
    }
}

void td_sort(uint32_t *items, size_t count, td_order *order, const void *context, bool cancellable)
{
    struct sorting sorting = { order, context, td_calloc(count / 2, sizeof *items), cancellable };
    merge_sort(&sorting, items, count);
    free(sorting.spare);
}
