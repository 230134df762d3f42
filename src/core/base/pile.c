#include "core/base/pile.h"

#include <sys/mman.h>

/* Filling a large block a small page at a time costs more in faults than the filling itself. */
static void *new_block(size_t count, size_t size)
{
    enum { PAGE = 4096, HUGE_PAGE = 2 << 20 };
    char *block = td_calloc(count, size);
    if (count * size >= HUGE_PAGE)
        madvise(block + -(uintptr_t)block % PAGE, count * size - PAGE, MADV_HUGEPAGE);
    return block;
}

uint32_t td_pile_add(struct td_pile *pile, const void *item)
{
    uint32_t index = pile->count;
    if (index == UINT32_MAX - 1)
        td_out_of_memory();
    uint64_t shifted = (uint64_t)index + (1U << TD_PILE_FIRST_BITS);
    if ((shifted & (shifted - 1)) == 0)
        pile->blocks[__builtin_ctzll(shifted) - TD_PILE_FIRST_BITS] = new_block(shifted, pile->item_size);
    if (item)
        memcpy(td_pile_at(pile, index), item, pile->item_size);
    atomic_store_explicit(&pile->count, index + 1, memory_order_release);
    return index;
}

void td_pile_free(struct td_pile *pile)
{
    for (size_t i = 0; i < TD_COUNT(pile->blocks); i++)
        free(pile->blocks[i]);
}
