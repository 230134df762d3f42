#include "core/base/stable_array.h"

#include <sys/mman.h>
#include <unistd.h>

enum { POPULATE_WRITE = 23 }; /* Linux's MADV_POPULATE_WRITE, which kernels before 5.14 refuse */

void td_stable_array_grow(struct td_stable_array *array)
{
    uint64_t items = (uint64_t)array->capacity + (1U << TD_FIRST_BLOCK_BITS);
    if (items > UINT32_MAX)
        td_out_of_memory();
    array->blocks[__builtin_ctzll(items) - TD_FIRST_BLOCK_BITS] = td_calloc(items, array->item_size);
    array->capacity += items;
}

uint32_t td_stable_array_add(struct td_stable_array *array, const void *item)
{
    void *room = td_stable_array_room(array);
    if (item)
        memcpy(room, item, array->item_size);
    return td_stable_array_commit(array);
}

/* Huge pages would cost fewer faults, but a virtual machine may take twice as long to supply them. */
void td_stable_array_expect(struct td_stable_array *array, uint32_t items)
{
    uint32_t capacity = array->capacity, count = array->count, expected = array->expected;
    uint32_t first = TD_MAX(count, expected);
    if (first >= capacity) /* else it lies in the last block, as `count` does */
        return;
    items = TD_MIN(items, capacity - first);
    array->expected = first + items;
    char *start = td_stable_array_at(array, first);
    size_t into_page = (uintptr_t)start % sysconf(_SC_PAGESIZE);
    madvise(start - into_page, into_page + items * array->item_size, POPULATE_WRITE);
}

void td_stable_array_free(struct td_stable_array *array)
{
    for (size_t i = 0; i < TD_COUNT(array->blocks); i++)
        free(array->blocks[i]);
}
