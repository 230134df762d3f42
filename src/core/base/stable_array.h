/* An append-only array whose items never move: one thread at a time may append while others read. */
#pragma once

#include "core/base/alloc.h"

enum { TD_FIRST_BLOCK_BITS = 8 };

struct td_stable_array {
    size_t item_size;
    _Atomic uint32_t count, capacity, expected;
    char *blocks[32 - TD_FIRST_BLOCK_BITS]; /* each twice the size of the one before */
};

static inline void *td_stable_array_at(const struct td_stable_array *array, uint32_t index)
{
    uint64_t shifted = (uint64_t)index + (1U << TD_FIRST_BLOCK_BITS);
    int top = 63 - __builtin_clzll(shifted);
    return array->blocks[top - TD_FIRST_BLOCK_BITS] + (shifted - (1ULL << top)) * array->item_size;
}

void td_stable_array_grow(struct td_stable_array *array);

/* The next item, all zeros. Fill it in, and td_stable_array_commit() adds it and returns its index. */
static inline void *td_stable_array_room(struct td_stable_array *array)
{
    if (array->count == array->capacity)
        td_stable_array_grow(array);
    return td_stable_array_at(array, array->count);
}

static inline uint32_t td_stable_array_commit(struct td_stable_array *array)
{
    uint32_t index = array->count;
    atomic_store_explicit(&array->count, index + 1, memory_order_release);
    return index;
}

/* Copies `item` and returns its index. A NULL item is zeros, which cost no memory until they are written. */
uint32_t td_stable_array_add(struct td_stable_array *array, const void *item);
/* A hint, from any thread, that so many more items will come: it takes their page faults off the thread that adds. */
void td_stable_array_expect(struct td_stable_array *array, uint32_t items);
void td_stable_array_free(struct td_stable_array *array);
