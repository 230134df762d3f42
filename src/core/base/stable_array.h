/* An append-only array whose items never move: one thread at a time may append while others read. */
#pragma once

#include "core/base/alloc.h"

enum { TD_PILE_FIRST_BITS = 8 };

struct td_pile {
    size_t item_size;
    _Atomic uint32_t count, capacity, expected;
    char *blocks[32 - TD_PILE_FIRST_BITS]; /* each twice the size of the one before */
};

static inline void *td_pile_at(const struct td_pile *pile, uint32_t index)
{
    uint64_t shifted = (uint64_t)index + (1U << TD_PILE_FIRST_BITS);
    int top = 63 - __builtin_clzll(shifted);
    return pile->blocks[top - TD_PILE_FIRST_BITS] + (shifted - (1ULL << top)) * pile->item_size;
}

void td_pile_grow(struct td_pile *pile);

/* The next item, all zeros. Fill it in, and td_pile_commit() adds it and returns its index. */
static inline void *td_pile_room(struct td_pile *pile)
{
    if (pile->count == pile->capacity)
        td_pile_grow(pile);
    return td_pile_at(pile, pile->count);
}

static inline uint32_t td_pile_commit(struct td_pile *pile)
{
    uint32_t index = pile->count;
    atomic_store_explicit(&pile->count, index + 1, memory_order_release);
    return index;
}

/* Copies `item` and returns its index. A NULL item is zeros, which cost no memory until they are written. */
uint32_t td_pile_add(struct td_pile *pile, const void *item);
/* A hint, from any thread, that so many more items will come: it takes their page faults off the thread that adds. */
void td_pile_expect(struct td_pile *pile, uint32_t items);
void td_pile_free(struct td_pile *pile);
