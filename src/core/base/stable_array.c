#include "core/base/stable_array.h"

#include <sys/mman.h>
#include <unistd.h>

enum { POPULATE_WRITE = 23 }; /* Linux's MADV_POPULATE_WRITE, which kernels before 5.14 refuse */

void td_pile_grow(struct td_pile *pile)
{
    uint64_t items = (uint64_t)pile->capacity + (1U << TD_PILE_FIRST_BITS);
    if (items > UINT32_MAX)
        td_out_of_memory();
    pile->blocks[__builtin_ctzll(items) - TD_PILE_FIRST_BITS] = td_calloc(items, pile->item_size);
    pile->capacity += items;
}

uint32_t td_pile_add(struct td_pile *pile, const void *item)
{
    void *room = td_pile_room(pile);
    if (item)
        memcpy(room, item, pile->item_size);
    return td_pile_commit(pile);
}

/* Huge pages would cost fewer faults, but a virtual machine may take twice as long to supply them. */
void td_pile_expect(struct td_pile *pile, uint32_t items)
{
    uint32_t capacity = pile->capacity, count = pile->count, expected = pile->expected;
    uint32_t first = TD_MAX(count, expected);
    if (first >= capacity) /* else it lies in the last block, as `count` does */
        return;
    items = TD_MIN(items, capacity - first);
    pile->expected = first + items;
    char *start = td_pile_at(pile, first);
    size_t into_page = (uintptr_t)start % sysconf(_SC_PAGESIZE);
    madvise(start - into_page, into_page + items * pile->item_size, POPULATE_WRITE);
}

void td_pile_free(struct td_pile *pile)
{
    for (size_t i = 0; i < TD_COUNT(pile->blocks); i++)
        free(pile->blocks[i]);
}
