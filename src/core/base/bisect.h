/* Binary search over anything that can be indexed. */
#pragma once

#include <stdint.h>

/* The first index `i` in [low, high) for which the expression `is_before` is false, or `high` if there is none.
 * `is_before` must be true for every index below some point, and false from there on:
 *
 *     size_t at = TD_BISECT(i, 0, count, items[i] < wanted); */
#define TD_BISECT(i, low, high, is_before) \
    ({ \
        uint64_t bisect_low = (low); \
        for (uint64_t bisect_high = (high); bisect_low < bisect_high;) { \
            uint64_t i = bisect_low + (bisect_high - bisect_low) / 2; /* NOLINT(bugprone-macro-parentheses) */ \
            if (is_before) \
                bisect_low = (i) + 1; \
            else \
                bisect_high = (i); \
        } \
        bisect_low; \
    })
