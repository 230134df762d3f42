/* A growable byte string. A zeroed one is empty; once written to, `data` ends in a NUL. */
#pragma once

#include "core/base/alloc.h"

#include <stdarg.h>

struct td_buffer {
    char *data;
    size_t length, capacity;
};

/* Makes the buffer `length` bytes longer and returns the new part, for the caller to fill. */
static inline char *td_buffer_extend(struct td_buffer *buffer, size_t length)
{
    buffer->data = td_grow(buffer->data, buffer->length + length + 1, &buffer->capacity, 1);
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
    return buffer->data + buffer->length - length;
}

static inline void td_buffer_add(struct td_buffer *buffer, const void *bytes, size_t length)
{
    char *room = td_buffer_extend(buffer, length);
    if (length)
        memcpy(room, bytes, length);
}

static inline void td_buffer_puts(struct td_buffer *buffer, const char *text)
{
    td_buffer_add(buffer, text, strlen(text));
}

static inline void td_buffer_putc(struct td_buffer *buffer, char byte)
{
    *td_buffer_extend(buffer, 1) = byte;
}

static inline const char *td_buffer_text(const struct td_buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

void td_buffer_fill(struct td_buffer *buffer, char byte, size_t count);
TD_PRINTF(2) void td_buffer_printf(struct td_buffer *buffer, const char *format, ...);
void td_buffer_vprintf(struct td_buffer *buffer, const char *format, va_list args);
void td_buffer_truncate(struct td_buffer *buffer, size_t length);
/* Replaces `removed` bytes at `at` by `length` new ones. */
void td_buffer_splice(struct td_buffer *buffer, size_t at, size_t removed, const char *bytes, size_t length);
/* Hands the text to the caller and leaves the buffer empty. */
TD_NEVER_NULL char *td_buffer_take(struct td_buffer *buffer);
void td_buffer_free(struct td_buffer *buffer);
