/* Sorting lists, and a stable sort of 32-bit handles that is linear on sorted input. */
#pragma once

#include "core/base/alloc.h"

/* qsort() and qsort_r() for a TD_LIST. An empty one may have NULL for its items, which those two do not take. */
#define TD_SORT_LIST(list, compare) \
    ((list).count ? qsort((list).items, (list).count, sizeof(__typeof__(*(list).items)), compare) : (void)0)
#define TD_SORT_LIST_WITH(list, compare, context) \
    ((list).count ? qsort_r((list).items, (list).count, sizeof(__typeof__(*(list).items)), compare, context) : (void)0)

typedef int td_order(uint32_t a, uint32_t b, const void *context);

/* If `cancellable` and the job is cancelled it returns early, with the items in some order. */
void td_sort(uint32_t *items, size_t count, td_order *order, const void *context, bool cancellable);
/* For items that are in order except at `breaks`: rising positions, each of an item that has one before it. */
void td_sort_stretches(uint32_t *items, size_t count, const uint32_t *breaks, size_t break_count, td_order *order,
                       const void *context);
