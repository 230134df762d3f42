#include "core/base/pile.h"

#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

/* Filling a large block a small page at a time costs more in faults than the filling itself. */
void td_pile_grow(struct td_pile *pile)
{
    uint64_t items = (uint64_t)pile->capacity + (1U << TD_PILE_FIRST_BITS), size = items * pile->item_size;
    if (items > UINT32_MAX || size > SIZE_MAX - HUGE_PAGE)
        td_out_of_memory();
    int index = __builtin_ctzll(items) - TD_PILE_FIRST_BITS;
    bool large = size >= HUGE_PAGE;
    char *block = pile->allocations[index] = td_calloc(size + (large ? HUGE_PAGE : 0), 1);
    if (large) {
        block += -(uintptr_t)block % HUGE_PAGE;
        madvise(block, size, MADV_HUGEPAGE);
    }
    pile->blocks[index] = block;
    pile->capacity += items;
}

uint32_t td_pile_add(struct td_pile *pile, const void *item)
{
    void *room = td_pile_room(pile);
    if (item)
        memcpy(room, item, pile->item_size);
    return td_pile_commit(pile);
}

void td_pile_free(struct td_pile *pile)
{
    for (size_t i = 0; i < TD_COUNT(pile->allocations); i++)
        free(pile->allocations[i]);
}
