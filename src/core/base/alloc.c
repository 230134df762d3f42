#include "core/base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static void (*_Atomic out_of_memory_hook)(void);

void td_on_out_of_memory(void (*hook)(void))
{
    out_of_memory_hook = hook;
}

void td_out_of_memory(void)
{
    void (*hook)(void) = out_of_memory_hook;
    if (hook)
        hook();
    fputs("tensordbg: out of memory\n", stderr);
    _exit(2);
}

static void *checked(void *block)
{
    if (!block)
        td_out_of_memory();
    return block;
}

void *td_malloc(size_t size)
{
    return checked(malloc(size ? size : 1));
}

void *td_calloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *td_realloc(void *block, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        td_out_of_memory();
    return checked(realloc(block, total ? total : 1));
}

void *td_memdup(const void *block, size_t size)
{
    void *copy = td_malloc(size);
    return size ? memcpy(copy, block, size) : copy;
}

char *td_strdup(const char *text)
{
    return td_memdup(text, strlen(text) + 1);
}

char *td_strndup(const char *text, size_t length)
{
    char *copy = td_malloc(length + 1);
    if (length)
        memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *td_sprintf(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return checked(length < 0 ? NULL : text);
}

void td_strings_free(td_strings *strings)
{
    for (size_t i = 0; i < strings->count; i++)
        free(strings->items[i]);
    free(strings->items);
    *strings = (td_strings){ 0 };
}

void td_refs_add(td_refs *refs)
{
    atomic_fetch_add_explicit(refs, 1, memory_order_relaxed);
}

bool td_refs_drop(td_refs *refs)
{
    return atomic_fetch_sub_explicit(refs, 1, memory_order_acq_rel) == 0;
}
