/* Allocation that cannot return NULL, growable lists and reference counts. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define TD_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define TD_NEVER_NULL __attribute__((returns_nonnull))
#define TD_COUNT(array) (sizeof(array) / sizeof *(array))
#define TD_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TD_MAX(a, b) ((a) > (b) ? (a) : (b))
#define TD_ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define TD_CEIL_DIV(a, b) ((a) / (b) + ((a) % (b) != 0))

/* When memory runs out these call the hook, print a message and exit with status 2. */
TD_NEVER_NULL void *td_malloc(size_t size);
TD_NEVER_NULL void *td_calloc(size_t count, size_t size);
TD_NEVER_NULL void *td_realloc(void *block, size_t count, size_t size);
TD_NEVER_NULL void *td_memdup(const void *block, size_t size);
TD_NEVER_NULL char *td_strdup(const char *text);
TD_NEVER_NULL char *td_strndup(const char *text, size_t length);
TD_NEVER_NULL TD_PRINTF(1) char *td_sprintf(const char *format, ...);
_Noreturn void td_out_of_memory(void);
void td_on_out_of_memory(void (*hook)(void));

/* A heap copy of a struct: TD_NEW(struct point, .x = 1). */
#define TD_NEW(type, ...) ((type *)td_memdup(&(type){ __VA_ARGS__ }, sizeof(type)))

/* A zeroed list is empty. Its owner frees `items`. */
#define TD_LIST(type) \
    struct { \
        __typeof__(type) *items; \
        size_t count, capacity; \
    }
#define TD_PUSH(list, ...) \
    do { \
        __typeof__(*(list).items) pushed = (__VA_ARGS__); \
        (list).items = td_grow((list).items, (list).count + 1, &(list).capacity, sizeof pushed); \
        (list).items[(list).count++] = pushed; \
    } while (0)
#define TD_POP(list) ((list).items[--(list).count])
#define TD_LAST(list) ((list).items[(list).count - 1])

TD_NEVER_NULL static inline void *td_grow(void *items, size_t needed, size_t *capacity, size_t size)
{
    if (items && needed <= *capacity)
        return items;
    *capacity = TD_MAX(needed + 3, *capacity + *capacity / 2);
    return td_realloc(items, *capacity, size);
}

typedef TD_LIST(char *) td_strings; /* owns its strings */
void td_strings_free(td_strings *strings);

/* Counts the owners besides the first, so a zeroed struct has one owner. */
typedef atomic_int td_refs;
void td_refs_add(td_refs *refs);
bool td_refs_drop(td_refs *refs); /* true for the last owner */
